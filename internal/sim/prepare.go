package sim

import (
	"reflect"
	"slices"

	"steward/executor"
	"steward/executor/decide"
	"steward/executor/install"
	"steward/internal/record"
	"steward/internal/sim/worktree"
	"steward/manifest"
)

// obstacle says why the executor refuses a copy of the goal, if it does.
func (s *systemd) obstacle(c executor.Copy) record.Reason {
	if c.Content == nil {
		return record.Reason{}
	}
	u := s.units[c.Name]
	var installed *install.Record
	if u != nil {
		installed = &install.Record{Content: u.Content, Paths: []string{c.Name}}
	}
	// The installed version's secrets are decrypted already.
	isDecrypted := u != nil && reflect.DeepEqual(u.Content.Secrets, c.Content.Secrets)
	switch {
	case s.host.hasOwn(c.Content):
		return record.Reason{Code: record.HostHasUnit, Names: []string{"/etc/systemd/system/" + c.Name}}
	case !isDecrypted && !s.host.decrypt(c.Content).IsZero():
		return s.host.decrypt(c.Content)
	case !decide.NeedsPreflight(c, installed):
	case u == nil || !s.host.preflight(c.Content).Equal(s.host.preflight(u.Content)):
		return s.host.preflight(c.Content)
	}
	return record.Reason{}
}

// unfit says why the host could not take some content that it is asked to prepare, if it could not.
func (h *host) unfit(content *manifest.Content) record.Reason {
	return h.decrypt(content).Or(h.preflight(content))
}

// hasOwn reports whether a unit of the host's keeps some content out.
func (h *host) hasOwn(content *manifest.Content) bool {
	return slices.Contains(h.foreign, content.Name) && !content.TakeOver
}

func (h *host) decrypt(content *manifest.Content) record.Reason {
	for _, secret := range content.Secrets {
		if !h.canDecrypt(secret) {
			noKey := record.Reason{Code: record.NoMatchingKey, Names: []string{"/etc/key"}}
			return record.Reason{Code: record.CannotDecrypt, Names: []string{secret.Source}}.Because(noKey)
		}
	}
	return record.Reason{}
}

// preflight finds a missing user or first program without a start. A missing working directory stands for
// the faults that only a start can show.
func (h *host) preflight(content *manifest.Content) record.Reason {
	p := h.w.programOf(content)
	var missing string
	switch {
	case p.isSkippedOn(h):
		return record.Reason{}
	case p.user == worktree.NoSuchUser:
		missing = "no such user"
	case p.first() == worktree.NoSuchProgram:
		missing = "no such program"
	default:
		return record.Reason{}
	}
	return record.Reason{Code: record.CannotStart}.Because(record.Reason{Code: record.Sentence, Detail: missing})
}

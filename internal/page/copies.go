package page

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/unitfile"
)

type unitCopy struct {
	label
	Unit    string `json:"unit"`
	Systemd string `json:"systemd"`
	Commit  string `json:"commit"`
	Reason  prose  `json:"reason,omitempty"`
}

func familyOf(unit string) string { return cmp.Or(unitfile.TemplateOf(unit), unit) }

// failures has the failure that each family's rollout has stopped at.
type failures map[string]*view.Failure

func failuresOf(s view.Status) failures {
	f := failures{}
	for _, r := range s.Rollouts {
		for _, family := range r.Units {
			if r.Failure != nil {
				f[family] = r.Failure
			}
		}
	}
	return f
}

// keeping is the failure that keeps a copy at an earlier commit. It is nil if none does.
func (f failures) keeping(c view.Copy) *view.Failure {
	if failure := f[familyOf(c.Unit)]; failure != nil && c.Cause.Code == record.Quarantined && c.Commit != failure.Commit {
		return failure
	}
	return nil
}

func (f failures) describe(c view.Copy) unitCopy {
	reason := c.Cause
	if failure := f.keeping(c); failure != nil {
		reason = record.Reason{Code: record.RunsBecauseFailed, Commit: c.Commit, Value: words.Short(failure.Commit)}
	}
	return unitCopy{label{c.Label(), c.Tone()}, c.Unit, c.Active + "/" + c.Sub, words.Short(c.Commit), words.Public(reason)}
}

// fallbacks says once for each family which commit it runs in place of one that has failed.
func (f failures) fallbacks(copies []view.Copy) []prose {
	var reasons []record.Reason
	for _, c := range copies {
		failure := f.keeping(c)
		if failure == nil {
			continue
		}
		reason := record.Reason{Code: record.RunsBecauseFailed, Unit: familyOf(c.Unit), Commit: c.Commit, Value: words.Short(failure.Commit)}
		if !slices.ContainsFunc(reasons, reason.Equal) {
			reasons = append(reasons, reason)
		}
	}
	return public(reasons)
}

// counted is a copy's label in the totals, where no reason tells one "running" from another.
func (f failures) counted(c view.Copy) label {
	l := label{c.Label(), c.Tone()}
	failure, gate := f[familyOf(c.Unit)], c.Cause.Gate()
	switch {
	case !c.State.Well() || l.Tone != warning:
	case c.Cause.Code == record.Quarantined && failure != nil && failure.RolledBack:
		l.Text = "rolled back"
	case slices.Contains([]record.Code{record.Quarantined, record.PilotFailed, record.RollbackStalled}, c.Cause.Code),
		gate == record.PrerequisiteFailed, gate == record.AwaitsPromotion:
		l.Text = "kept back"
	default:
		l.Text = "settling"
	}
	return l
}

package executor

import (
	"path/filepath"
	"slices"
	"strconv"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/executor/preflight"
	"steward/internal/record"
	"steward/internal/statefile"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// Content that the host's systemd is too old for is refused, unless the unit has run with that lack already,
// as it may have under an earlier stewardd. Whatever is installed says what systemd ignores of it.

// refusals has the names of the additions to systemd that the machine has refused each unit for. After a reboot,
// they tell content that was refused from content that ran: the machine had been granted both.
type refusals map[string][]string

func refusalsFile(stateDir string) statefile.File[refusals] {
	return statefile.File[refusals]{Path: filepath.Join(stateDir, "too-old.json"), Format: 1}
}

// loadRefusals goes on without them if it must. A unit then runs after a reboot, and says what is ignored.
func (l *loop) loadRefusals() {
	saved, err := refusalsFile(l.options.StateDir).Load()
	if err != nil {
		l.log.Warn("cannot read which units systemd was too old for", "error", err)
	}
	l.refusals = saved
	if saved == nil {
		l.refusals = refusals{}
	}
}

func (l *loop) noteRefusal(unit string, additions []unitfile.Addition) {
	known := len(l.refusals[unit])
	for _, addition := range additions {
		if !slices.Contains(l.refusals[unit], addition.Name) {
			l.refusals[unit] = append(l.refusals[unit], addition.Name)
		}
	}
	if len(l.refusals[unit]) == known {
		return
	}
	if err := refusalsFile(l.options.StateDir).Save(l.refusals); err != nil {
		l.log.Warn("cannot save which units systemd is too old for", "error", err)
	}
}

// checkAge says why the host's systemd is too old for a copy of the goal, or returns the zero reason.
func (l *loop) checkAge(c Copy) record.Reason {
	release := l.SystemdVersion()
	missed := newlyMissed(c, l.store.Records()[c.Name], l.refusals[c.Name], release)
	l.noteRefusal(c.Name, missed)
	return ageReason(record.SystemdTooOld, release, missed)
}

// checkCandidateAge is [loop.checkAge] for a copy that the machine has not been granted.
func (l *loop) checkCandidateAge(c Copy) record.Reason {
	release := l.SystemdVersion()
	return ageReason(record.SystemdTooOld, release, newlyMissed(c, nil, nil, release))
}

// newlyMissed lists the essential additions that a copy uses and a release of systemd lacks, less those that the
// unit has done without already. The record may be nil.
func newlyMissed(c Copy, r *install.Record, refusedFor []string, release int) []unitfile.Addition {
	if c.Content == nil || r.HasFiles() && r.Content.Version == c.Content.Version {
		return nil
	}
	return slices.DeleteFunc(preflight.Lacking(c.Content, release), func(addition unitfile.Addition) bool {
		ranBefore := c.Past != decide.NoPast && !slices.Contains(refusedFor, addition.Name)
		if !addition.Essential || ranBefore || slices.Contains(c.Tolerates, addition.Name) {
			return true
		}
		return r.HasFiles() && slices.Contains(preflight.Lacking(r.Content, release), addition)
	})
}

// ageReason is zero if no addition is lacking.
func ageReason(code record.Code, release int, lacking []unitfile.Addition) record.Reason {
	if len(lacking) == 0 {
		return record.Reason{}
	}
	reason := record.Reason{Code: code, Value: strconv.Itoa(release)}
	for _, addition := range lacking {
		reason.Names = append(reason.Names, addition.Name)
		reason.Count = max(reason.Count, addition.Since)
	}
	return reason
}

// ignoredNote remembers what one release of systemd ignores of one version, since every pass reports that.
type ignoredNote struct {
	version string
	release int
	reason  record.Reason
}

func (n *ignoredNote) of(c *manifest.Content, release int) record.Reason {
	if n.version != c.Version || n.release != release {
		*n = ignoredNote{c.Version, release, ageReason(record.SystemdIgnores, release, preflight.Lacking(c, release))}
	}
	return n.reason
}

// withIgnored adds what systemd ignores to the reason of a copy that is otherwise well.
func (l *loop) withIgnored(e *entry, c CopyStatus) CopyStatus {
	if r := e.facts.Record; r.HasFiles() && c.State.Well() && (c.Cause.IsZero() || c.Cause.Code == record.HostDropIns) {
		if note := e.ignored.of(r.Content, l.SystemdVersion()); !note.IsZero() {
			c.Cause = note.Because(c.Cause)
		}
	}
	return c
}

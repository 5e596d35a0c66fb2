// Package verify says what systemd would make of a unit's values, as `systemd-analyze verify` does, but with no
// host to look at. It does no I/O.
//
// A finding is a refusal only if every supported systemd refuses, on every host. What depends on the version or
// on the host is passed over, or is [Doubtful]. The tests hold this against the real systemd.
//
// To check another key, add it to the table in settings.go, and give the test in systemd_test.go values for it.
package verify

import (
	"cmp"
	"fmt"
	"regexp"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Effect is what systemd does about a finding.
type Effect int

const (
	// Doubtful is for a value that systemd may take, but hardly as its author means it.
	Doubtful Effect = iota
	// Ignored is for a value, or a word of one, that systemd passes over. The unit runs without it.
	Ignored
	// Refused is for a value that systemd does not get past. In a unit file it keeps the unit from loading. In a
	// drop-in it ends the reading of that file, so that the unit runs without the rest.
	Refused
	// Unloadable is for a unit whose settings, each valid, are incomplete or do not fit together.
	Unloadable
)

// Finding is something wrong with a unit. Its position is zero if no line is at fault.
type Finding struct {
	diag.Position
	Effect        Effect
	Message, Hint string
}

// Unit checks each of a unit's entries, and then the whole. With a template's name, it reports only what holds
// for any instance.
func Unit(name unitfile.Name, entries unitfile.Entries) []Finding {
	u := unit{name: name, taken: make(unitfile.Entries, 0, len(entries))}
	for _, e := range entries {
		if e.Section == "Unit" || e.Section == name.Kind.Section() {
			u.read(e)
		}
	}
	u.checkWhole()
	return u.findings()
}

// Values checks entries one by one. With the zero name, it reports only what holds for any unit.
func Values(name unitfile.Name, entries unitfile.Entries) []Finding {
	u := unit{name: name}
	for _, e := range entries {
		u.read(e)
	}
	return u.findings()
}

// unit is a unit as systemd reads it.
type unit struct {
	name unitfile.Name
	// taken has the entries that systemd acts on.
	taken  unitfile.Entries
	faulty []faultyEntry
	// unloadable has the findings about the whole.
	unloadable []Finding
}

type faultyEntry struct {
	unitfile.Entry
	*fault
}

// fault is what is wrong with a value. A check that finds nothing returns nil.
type fault struct {
	effect Effect
	// why completes "systemd ignores Key=value: ".
	why, hint string
}

// invalid returns the fault of a value that systemd ignores.
func invalid(hint, format string, args ...any) *fault {
	return &fault{Ignored, fmt.Sprintf(format, args...), hint}
}

func doubtful(hint, format string, args ...any) *fault {
	return &fault{Doubtful, fmt.Sprintf(format, args...), hint}
}

// fatal returns the fault as it is for a key whose invalid values systemd refuses. It accepts nil.
func (f *fault) fatal() *fault {
	if f == nil || f.effect != Ignored {
		return f
	}
	return &fault{Refused, f.why, f.hint}
}

var (
	trailingComment = regexp.MustCompile(`\s[#;](\s|$)|\s#\w`)
	messageFormats  = map[Effect]string{
		Doubtful: "%s=%s may not do what is meant: %s",
		Ignored:  "systemd ignores %s=%s: %s",
		Refused:  "systemd refuses %s=%s: %s",
	}
)

func (u *unit) read(e unitfile.Entry) {
	var f *fault
	// An empty value resets a key.
	if check := checkOf(e.Section, e.Key); check != nil && e.Value != "" {
		f = check(u.name, e.Value)
	}
	if f == nil || f.effect == Doubtful {
		u.taken = append(u.taken, e)
	}
	if f != nil {
		u.faulty = append(u.faulty, faultyEntry{e, f})
	}
}

func (u *unit) findings() []Finding {
	var findings []Finding
	for _, e := range u.faulty {
		findings = append(findings, e.finding())
	}
	return append(findings, u.unloadable...)
}

func (e faultyEntry) finding() Finding {
	f := Finding{e.Position, e.effect, fmt.Sprintf(messageFormats[e.effect], e.Key, e.Value, e.why), e.hint}
	if e.effect == Ignored && takesWords(e.Key) {
		f.Message = fmt.Sprintf("systemd ignores a part of %s=: %s", e.Key, e.why)
	}
	if !unitfile.IsCommand(e.Key) && trailingComment.MatchString(e.Value) {
		f.Hint = "put the comment on a line of its own; systemd takes it for a part of the value"
	}
	return f
}

// reject reports that the unit cannot be loaded.
func (u *unit) reject(at diag.Position, hint, format string, args ...any) {
	u.unloadable = append(u.unloadable, Finding{at, Unloadable, "systemd refuses " + fmt.Sprintf(format, args...), hint})
}

// rejectWithout reports that the unit lacks what it must have. If that is because systemd has ignored values of
// the given key or list, those count as refused. Otherwise the position is at fault.
func (u *unit) rejectWithout(list string, at diag.Position, hint, what string) {
	blamed := false
	for i, e := range u.faulty {
		if e.effect != Doubtful && cmp.Or(unitfile.ListOf(e.Setting), e.Key) == list {
			u.faulty[i].fault = e.fatal()
			blamed = true
		}
	}
	if !blamed {
		u.reject(at, hint, "%s", what)
	}
}

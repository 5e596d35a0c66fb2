package manifest

import (
	"bytes"
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// Effect is what a change does to a copy on its machine.
//
// It speaks of that copy alone. systemd may stop or restart others with it, such as the units that require it.
type Effect string

// The effects of a change. All but EffectNone install the new content first.
const (
	// EffectNone means that the contents are the same, comments and layout aside.
	EffectNone Effect = "none"
	// EffectReinstall means that only steward's options changed, so no run is affected.
	EffectReinstall Effect = "reinstall"
	// EffectInPlace means that systemd applies the change as it reads it, and nothing stops. That is so for a
	// slice, whose restart or stop would take all its members with it.
	EffectInPlace Effect = "in-place"
	// EffectNextRun means that a run under way goes on as it is, and the next run takes the change.
	EffectNextRun Effect = "next-run"
	// EffectReload reloads the unit if it is active. A launched oneshot that has finished runs again.
	EffectReload Effect = "reload"
	// EffectRestart restarts the unit if it is active, whoever started it.
	// A launched oneshot that has finished runs again.
	EffectRestart Effect = "restart"
	// EffectStart starts a unit that was only loaded. If it is active already, [DiffRun] says what happens.
	EffectStart Effect = "start"
	// EffectStop stops a unit that is no longer to be launched. It stays installed.
	EffectStop Effect = "stop"
)

// Diff says what happens to a copy whose content goes from old to next. It is pure.
//
// Unless next.Start is set, steward starts nothing: a reload or restart then reaches only a run that
// a trigger, another unit or a person has started.
func Diff(old, next Content) Effect {
	if next.Start && !old.Start {
		return EffectStart
	}
	return DiffRun(old, next)
}

// DiffRun is [Diff] for a copy that is known to be active, so it never returns EffectStart.
func DiffRun(old, next Content) Effect {
	switch {
	case old.Hash == next.Hash && old.Start == next.Start:
		return EffectNone
	case next.IsSlice() && (old.Version != next.Version || old.Start != next.Start):
		return EffectInPlace
	case old.Start && !next.Start:
		return EffectStop
	case old.Version == next.Version:
		return EffectReinstall
	case next.OnChange == LeaveAsIs || next.IsTriggeredJob():
		return EffectNextRun
	case unitfile.KindOf(next.Name) == unitfile.Timer && StartsAlike(&old, &next):
		return EffectNextRun // Its schedule stands, and a timer that starts again can fire at once.
	case next.OnChange == Reload && next.CanReload() && sameArtifacts(&old, &next):
		return EffectReload
	}
	return EffectRestart
}

// sameArtifacts reports whether a run of one content sees the artifacts of another. No reload changes what it sees.
func sameArtifacts(a, b *Content) bool { return a.Artifacts.version() == b.Artifacts.version() }

// DiffInputs says what happens to a copy whose version stays while its templates give another result, because
// metadata that they read or its Discover= has changed. That is no cause to run a job again.
func DiffInputs(c Content) Effect {
	if c.runsOnce() {
		return EffectNextRun
	}
	return DiffTemplates(c)
}

// DiffTemplates says what happens to a copy whose content stays while its templates are given other addresses.
func DiffTemplates(c Content) Effect {
	switch {
	case c.IsSlice():
		return EffectInPlace
	case c.OnChange == LeaveAsIs || c.IsTriggeredJob():
		return EffectNextRun
	case c.CanReload() && !c.RestartsForMount():
		return EffectReload
	}
	return EffectRestart
}

// IsTriggeredJob reports whether a trigger starts the unit and its runs end by themselves: it is a
// timer's service, or a oneshot behind a socket or path. Neither a change nor a restart interrupts such a run.
func (c *Content) IsTriggeredJob() bool {
	return c.Triggered && (c.Timed || c.runsOnce())
}

// IsSlice reports whether the unit is a slice.
func (c *Content) IsSlice() bool { return unitfile.KindOf(c.Name) == unitfile.Slice }

// IsOneshot reports whether the unit is a service whose start is all that it does.
func (c *Content) IsOneshot() bool { return c.Entries().Last("Service", "Type").Value == "oneshot" }

// Requires reports whether a Requires=, Requisite= or BindsTo= names a unit. A glob names none.
func (c *Content) Requires(unit string) bool {
	own := unitfile.ParseName(c.Name)
	return slices.ContainsFunc(c.Entries(), func(e unitfile.Entry) bool {
		isUnit := func(word string) bool { return completedName(own, word) == unit }
		return e.Section == "Unit" && unitfile.IsHardDependency(e.Key) && slices.ContainsFunc(linkWords(e), isUnit)
	})
}

// runsOnce reports whether the unit is a oneshot without RemainAfterExit=.
func (c *Content) runsOnce() bool {
	entries := c.Entries()
	return entries.Last("Service", "Type").Value == "oneshot" && !entries.IsTrue("Service", "RemainAfterExit")
}

// CanReload reports whether the unit has a way to load new files without a restart.
func (c *Content) CanReload() bool {
	if unitfile.KindOf(c.Name) == unitfile.Mount {
		return true
	}
	entries := c.Entries()
	return len(entries.List("Service", "ExecReload")) > 0 || entries.Last("Service", "Type").Value == "notify-reload"
}

// StartsAlike reports whether systemd starts two contents in the same way, whatever files they ship.
func StartsAlike(a, b *Content) bool {
	sameSecret := func(x, y Secret) bool { return x.Name == y.Name && bytes.Equal(x.Ciphertext, y.Ciphertext) }
	return a.Port == b.Port && sameArtifacts(a, b) && slices.EqualFunc(a.Secrets, b.Secrets, sameSecret) && slices.Equal(a.startSettings(), b.startSettings())
}

// startSettings returns the settings that can bear on a start, in canonical form.
func (c *Content) startSettings() []unitfile.Setting {
	return slices.DeleteFunc(c.Entries().Canonical(), func(s unitfile.Setting) bool {
		return strings.HasPrefix(s.Section, "X-") || s.Key == "Description" || s.Key == "Documentation" || s.Key == "ExecReload"
	})
}

package manifest

import (
	"strings"

	"steward/manifest/diag"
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
	case old.Hash == next.Hash:
		return EffectNone
	case old.Start && !next.Start:
		return EffectStop
	case old.Version == next.Version:
		return EffectReinstall
	case next.OnChange == LeaveAsIs || next.IsTriggeredJob():
		return EffectNextRun
	case next.OnChange == Reload && next.canReload():
		return EffectReload
	}
	return EffectRestart
}

// DiffTemplates says what happens to a copy whose content stays while its templates give another result.
func DiffTemplates(c Content) Effect {
	switch {
	case c.OnChange == LeaveAsIs || c.IsTriggeredJob():
		return EffectNextRun
	case c.canReload():
		return EffectReload
	}
	return EffectRestart
}

// IsTriggeredJob reports whether a trigger starts the unit and its runs end by themselves: it is a
// timer's service, or a oneshot behind a socket or path. Neither a change nor a restart interrupts such a run.
func (c *Content) IsTriggeredJob() bool {
	if !c.Triggered {
		return false
	}
	if c.Timed {
		return true
	}
	entries := c.entries()
	return entries.Last("Service", "Type").Value == "oneshot" && !entries.IsTrue("Service", "RemainAfterExit")
}

func (c *Content) canReload() bool {
	if unitfile.KindOf(c.Name) == unitfile.Mount {
		return true
	}
	entries := c.entries()
	return len(entries.List("Service", "ExecReload")) > 0 || entries.Last("Service", "Type").Value == "notify-reload"
}

// entries returns the unit's assignments, with those of its drop-ins, presets and overlays.
func (c *Content) entries() unitfile.Entries {
	var entries unitfile.Entries
	var problems diag.Collector // Load has reported them already.
	for _, file := range c.Files {
		// Any other file belongs to the service template of a socket.
		if file.Path == c.Name || strings.HasPrefix(file.Path, c.Name+".d/") {
			entries = append(entries, unitfile.Parse(&problems, file.Path, file.Data).Entries...)
		}
	}
	for _, s := range c.Settings {
		entries = append(entries, unitfile.Entry{Setting: s})
	}
	return entries
}

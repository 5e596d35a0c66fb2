package view

import (
	"slices"

	"steward/internal/record"
)

// audienceSettings has the setting that makes a machine tell each audience.
var audienceSettings = map[record.Audience]string{record.Forge: "--forge", record.Hook: "--notify-url"}

// HasAudience reports whether some machine has the settings to tell a forge or a hook.
func (v *View) HasAudience() bool {
	for _, m := range v.State.Machines {
		if len(m.Tells) > 0 {
			return true
		}
	}
	return false
}

// untold says why the forge and the hook do not hear from the cluster. That never bears on the verdict.
func (v *View) untold() []record.Reason {
	if !v.Stale.IsZero() || !v.HasAudience() {
		return nil
	}
	var warnings []record.Reason
	for _, audience := range record.Audiences {
		able := slices.DeleteFunc(v.State.Names(), func(name string) bool { return !slices.Contains(v.State.Machines[name].Tells, audience) })
		switch {
		case len(able) == 0: // A setback from before the setting was removed no longer matters.
		case !slices.ContainsFunc(able, v.State.Alive):
			warnings = append(warnings, record.Reason{Code: record.NoTeller, Value: audienceSettings[audience], Names: able})
		default:
			warnings = append(warnings, v.Bookmarks[audience.BookmarkKey().Name].Setback.Reason)
		}
	}
	return warnings
}

package leader

import (
	"maps"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/manifest"
)

// keepOverrides is how long runtime metadata waits for a machine that the cluster does not know.
const keepOverrides = 7 * 24 * time.Hour

// overrideWrite identifies one setting of one runtime value.
type overrideWrite struct {
	machine, key string
	set          int64
}

// tidy adds the removal of what has outlived its time: absent machines and runtime metadata.
func (t *term) tidy(state *cluster.State, repo *manifest.Repo, now time.Time, changes *cluster.Changes, again *alarm) {
	changes.Overrides = t.lapsed(state, now, again)
	for name := range state.Machines {
		if early := state.EarlyOverride(name); early != "" {
			changes.Overrides[name], changes.Overrides[early] = state.Override(name), cluster.Override{}
			return // one at a time, since Commit may split the two writes of several
		}
	}
	for name, override := range state.Overrides {
		if _, known := state.Machines[name]; !known && due(override.Touched.Add(keepOverrides), now, again) {
			changes.Overrides[name] = cluster.Override{}
		}
	}
	if repo == nil || len(changes.Assignments) > 0 {
		return
	}
	for name, a := range t.absences {
		if !disposable(state, repo, name) || !due(a.Noticed.Add(t.ForgetAfter), now, again) {
			continue
		}
		changes.Forget = append(changes.Forget, name)
		if override, ok := state.Overrides[name]; ok {
			override.Touched = now
			changes.Overrides[name] = override
		}
	}
}

// disposable reports whether an absent machine may be forgotten: Git does not expect it back, and
// it cannot be running anything that must not run twice.
func disposable(state *cluster.State, repo *manifest.Repo, name string) bool {
	machine := manifest.Machine{Name: name, ID: state.Machines[name].ID}
	return len(state.Assignments[name].Exclusive()) == 0 &&
		!slices.ContainsFunc(repo.Hosts(), func(h manifest.Host) bool { return machine.Is(h.Name) })
}

// lapsed returns the overrides that lose a value to its TTL. A write that this leader saw is timed
// on its own clock, so that hosts' clocks need not agree.
func (t *term) lapsed(state *cluster.State, now time.Time, again *alarm) map[string]cluster.Override {
	changed, lapses := map[string]cluster.Override{}, map[overrideWrite]time.Time{}
	for name, override := range state.Overrides {
		kept := maps.Clone(override.Values)
		maps.DeleteFunc(kept, func(key string, v cluster.OverrideValue) bool {
			if v.TTL == 0 {
				return false
			}
			write := overrideWrite{name, key, v.Set.UnixNano()}
			lapse, seen := t.lapses[write]
			if !seen {
				if lapse = now.Add(v.TTL); t.lapses == nil {
					lapse = lapse.Add(-max(0, now.Sub(v.Set)))
				}
			}
			lapses[write] = lapse
			return due(lapse, now, again)
		})
		if len(kept) != len(override.Values) {
			changed[name] = cluster.Override{Values: kept, Touched: override.Touched}
		}
	}
	t.lapses = lapses
	return changed
}

package leader

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

// keepOverrides is how long runtime metadata waits for a machine that the cluster does not know.
const keepOverrides = 7 * 24 * time.Hour

// overrideWrite identifies one setting of one runtime value.
type overrideWrite struct {
	machine, key string
	set          int64
}

// expiriesOf says when each runtime value with a TTL lapses. A write that this leader has seen happen
// is timed on its own clock, so that hosts' clocks need not agree.
func expiriesOf(state *record.State, last map[overrideWrite]time.Time, now time.Time) map[overrideWrite]time.Time {
	expiries := map[overrideWrite]time.Time{}
	for name, override := range state.Overrides {
		for key, v := range override.Values {
			write := overrideWrite{name, key, v.Set.UnixNano()}
			expiry, seen := last[write]
			switch {
			case v.TTL == 0:
			case seen:
				expiries[write] = expiry
			case last == nil: // It was set before this term began.
				expiries[write] = now.Add(v.TTL - max(0, now.Sub(v.Set)))
			default:
				expiries[write] = now.Add(v.TTL)
			}
		}
	}
	return expiries
}

// tidy returns the changes that remove what has outlived its time: runtime metadata, and absent
// machines. A machine is forgotten only while the assignments are settled.
func tidy(s Snapshot, memory Memory, repo *manifest.Repo, settled bool, now time.Time, again *wake.Deadline) (overrides map[string]record.Override, forget []string) {
	state := s.State
	overrides = withoutLapsed(state, memory.expiries, now, again)
	if name := firstWithEarlyOverride(state); name != "" {
		// One machine is done at a time, since the two writes of several could be split between transactions.
		overrides[name] = state.Override(name)
		overrides[state.EarlyOverride(name)] = record.Override{}
		return overrides, nil
	}
	for name, override := range state.Overrides {
		_, known := state.Machines[name]
		if !known && again.Reached(override.Touched.Add(keepOverrides), now) {
			overrides[name] = record.Override{}
		}
	}
	if repo == nil || !settled {
		return overrides, nil
	}
	for _, name := range slices.Sorted(maps.Keys(memory.absences)) {
		if !disposable(state, repo, name) || !again.Reached(memory.absences[name].Noticed.Add(s.patienceFor(name)), now) {
			continue
		}
		forget = append(forget, name)
		if override, has := state.Overrides[name]; has {
			override.Touched = now
			overrides[name] = override
		}
	}
	return overrides, forget
}

// patienceFor is how long a machine may be absent before it is forgotten. One that is drained may be away for a
// repair, and its drain would go with it.
func (s Snapshot) patienceFor(machine string) time.Duration {
	if s.State.Maintenance.IsDrained(machine) {
		return max(s.ForgetAfter, keepOverrides)
	}
	return s.ForgetAfter
}

// tidyMaintenance returns the drains and stops less those that have run out, or whose machines are forgotten. It
// is nil if there are no such.
func tidyMaintenance(state *record.State, now time.Time, again *wake.Deadline) *record.Maintenance {
	isOver := func(machine string, r record.Request) bool {
		_, known := state.Machines[machine]
		return machine != "" && !known || !r.Until.IsZero() && again.Reached(r.Until, now)
	}
	stored := state.Maintenance
	kept := record.Maintenance{
		Drains: slices.DeleteFunc(slices.Clone(stored.Drains), func(d record.Drain) bool { return isOver(d.Machine, d.Request) }),
		Stops:  slices.DeleteFunc(slices.Clone(stored.Stops), func(s record.Stop) bool { return isOver(s.Machine, s.Request) }),
	}
	if len(kept.Drains) == len(stored.Drains) && len(kept.Stops) == len(stored.Stops) {
		return nil
	}
	return &kept
}

// firstWithEarlyOverride names the first machine that has runtime metadata under its ID, if any has.
func firstWithEarlyOverride(state *record.State) string {
	first := ""
	for name := range state.Machines {
		renamable := state.EarlyOverride(name) != "" && state.Damage(record.OverrideKind.Of(name)).IsZero()
		if renamable && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// withoutLapsed returns the overrides that lose a value to its TTL.
func withoutLapsed(state *record.State, expiries map[overrideWrite]time.Time, now time.Time, again *wake.Deadline) map[string]record.Override {
	changed := map[string]record.Override{}
	for write, expiry := range expiries {
		if !again.Reached(expiry, now) {
			continue
		}
		override, begun := changed[write.machine]
		if !begun {
			override = state.Overrides[write.machine]
			override.Values = maps.Clone(override.Values)
			changed[write.machine] = override
		}
		delete(override.Values, write.key)
	}
	return changed
}

// disposable reports whether an absent machine may be forgotten: Git does not expect it back, it
// cannot be running anything that must not run twice, and it holds no unit's latest data.
func disposable(state *record.State, repo *manifest.Repo, name string) bool {
	machine := manifest.Machine{Name: name, ID: state.Machines[name].ID}
	expected := slices.ContainsFunc(repo.Hosts(), func(h manifest.Host) bool { return machine.Is(h.Name) })
	mayRunExclusive := len(state.Assignments[name].Exclusive()) > 0 || !state.Damage(record.AssignmentKind.Of(name)).IsZero()
	isLatest := func(h record.Holding) bool { return h.Standing == record.Latest }
	mayHoldData := slices.ContainsFunc(state.Holdings[name], isLatest) || !state.Damage(record.HoldingsKind.Of(name)).IsZero()
	return !expected && !mayRunExclusive && !mayHoldData
}

package rollout

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// gather gives each family that is changing to a rollout: the one that has it already, that of a
// family which it follows, or a new one. It returns them with their copies, by name.
func gather(in Input) []rollout {
	records := maps.Clone(in.Stored)
	if records == nil {
		records = map[string]record.Rollout{}
	}
	owners := map[string]string{} // The rollout's name, by family.
	for _, name := range slices.Sorted(maps.Keys(records)) {
		for _, family := range records[name].Families {
			owners[family] = name
		}
	}
	quarantined := func(family string) bool { return records[owners[family]].Phase.Failed() }

	troubled := in.troubledWatches()
	changing := map[string]*model.Target{} // One target of each family that is changing.
	for _, t := range in.Targets {
		family := t.Spec.Family()
		underWay := owners[family] != "" && !quarantined(family)
		inDoubt := len(troubled) > 0 && in.watched(t) && troubled[t.Current.Watch.Until.Unix()]
		if changing[family] == nil && (underWay || inDoubt || in.outdated(t) || keptByGate(t) || in.restartAsked(t)) {
			changing[family] = t
		}
	}

	for _, family := range slices.Sorted(maps.Keys(changing)) {
		if owners[family] != "" {
			continue
		}
		lead := model.Lead(changing[family], func(unit string) *model.Target {
			principal := in.Repo.Unit(unit)
			if principal == nil || quarantined(principal.Family()) {
				return nil
			}
			return changing[principal.Family()]
		})
		leadFamily := lead.Spec.Family()
		if owners[leadFamily] == "" {
			owners[leadFamily] = leadFamily
			records[leadFamily] = record.Rollout{Phase: record.Canary, Families: []string{leadFamily}, Good: lastGoodCommit(lead)}
		}
		if family != leadFamily {
			owners[family] = owners[leadFamily]
			joined := records[owners[family]]
			joined.Families = append(slices.Clone(joined.Families), family)
			records[owners[family]] = joined
		}
	}
	return withCopies(in, records, owners)
}

func withCopies(in Input, records map[string]record.Rollout, owners map[string]string) []rollout {
	if len(records) == 0 {
		return nil
	}
	copies := map[string][]participant{}
	for _, t := range in.Targets {
		if name := owners[t.Spec.Family()]; name != "" {
			copies[name] = append(copies[name], participantOf(t, in.Dependents))
		}
	}
	var rollouts []rollout
	for _, name := range slices.Sorted(maps.Keys(records)) {
		rollouts = append(rollouts, rollout{Rollout: records[name], name: name, copies: copies[name], slots: slotsOf(copies[name])})
	}
	return rollouts
}

// lastGoodCommit is the commit that a target ran before its rollout began.
func lastGoodCommit(t *model.Target) string {
	running := t.Current
	if t.Source != nil {
		running = *t.Source.Copy
	}
	if t.Gate != nil && t.Gate.Predecessor != nil {
		running = *t.Gate.Predecessor.Copy
	}
	if running.OnTrial() || running.Watch != nil && running.Watch.Untried {
		return running.Fallback().Commit
	}
	return running.Commit
}

// outdated reports whether a target needs a rollout to get the accepted version, or is in the middle of one.
func (in Input) outdated(t *model.Target) bool {
	return t.InPlace() && (!t.Current.Same(t.Head) || t.Current.OnTrial()) || in.movesOutdated(t)
}

// movesOutdated reports whether one commit both moves and changes a copy that could be rolled back.
// arrivalOrder says at which version it moves.
func (in Input) movesOutdated(t *model.Target) bool {
	if t.Source == nil || t.InPlace() || !mayGoBackAfterMove(t.Spec) {
		return false
	}
	return !t.Source.On.Matches(t.Source.Version, in.Repo.Render(t.Spec, t.Source.On.Merged))
}

func mayGoBackAfterMove(u *manifest.Unit) bool {
	return u.Rollback == manifest.RollbackAlways || u.Rollback == manifest.RollbackUnlessRun && u.LongRunning()
}

func (in Input) restartAsked(t *model.Target) bool {
	return slices.Contains(in.Restarts, t.Unit) || slices.Contains(in.Restarts, t.Spec.Family())
}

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
func gather(in Input) map[string]rollout {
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

	changing := map[string]*model.Target{} // One target of each family that is changing.
	for _, t := range in.Targets {
		family := t.Spec.Family()
		underWay := owners[family] != "" && !quarantined(family)
		if changing[family] == nil && (underWay || in.outdated(t) || in.restartAsked(t)) {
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
	return withCopies(records, owners, in.Targets)
}

func withCopies(records map[string]record.Rollout, owners map[string]string, targets []*model.Target) map[string]rollout {
	if len(records) == 0 {
		return nil
	}
	copies := map[string][]participant{}
	for _, t := range targets {
		if name := owners[t.Spec.Family()]; name != "" {
			copies[name] = append(copies[name], participantOf(t))
		}
	}
	rollouts := map[string]rollout{}
	for name, stored := range records {
		rollouts[name] = rollout{Rollout: stored, copies: copies[name], slots: slotsOf(copies[name])}
	}
	return rollouts
}

// lastGoodCommit is the commit that a target ran before its rollout began.
func lastGoodCommit(t *model.Target) string {
	running := t.Current
	if t.Source != nil {
		running = *t.Source.Copy
	}
	if running.OnTrial() {
		return running.Previous.Commit
	}
	return running.Commit
}

// outdated reports whether a target needs a rollout to get the accepted version, or is in the middle of one.
func (in Input) outdated(t *model.Target) bool {
	return t.InPlace() && (t.Current.Hash != t.Head.Hash || t.Current.OnTrial()) || in.movesOutdated(t)
}

// movesOutdated reports whether one commit both moves and changes a copy that could be rolled back.
// It then moves as it is, and is updated in its new place.
func (in Input) movesOutdated(t *model.Target) bool {
	return t.Source != nil && !t.InPlace() && t.Spec.Rollback == manifest.RollbackAlways && in.Repo.Render(t.Spec, t.Source.On.Merged).Hash != t.Source.Hash
}

func (in Input) restartAsked(t *model.Target) bool {
	return slices.Contains(in.Restarts, t.Unit) || slices.Contains(in.Restarts, t.Spec.Family())
}

package step

import (
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/place"
)

// Effect is a running copy that does not belong where it is.
type Effect struct {
	record.CopyID
	Fate Fate
	// To is the machine that it moves to.
	To string
	// Reason says why it cannot stay or, if it is stranded, why no machine takes it.
	Reason record.Reason
}

// Effects lists the running copies that are to move or stop, by unit and then by machine. While the
// cluster is recovering, they are those that `stewardd resume` would move or stop.
func Effects(c Cluster) []Effect {
	f := c.forecast()
	var effects []Effect
	dropped := map[*manifest.Unit]bool{}
	for held, fate := range f.copies() {
		spec := c.Repo.Unit(held.Unit)
		handedOver := fate == Stranded && !spec.Global && held.Phase == record.Leave && held.On.Alive
		if fate == Stays || !countsAsRunning(held) && !handedOver {
			continue
		}
		e := Effect{CopyID: held.ID(), Fate: fate}
		switch fate {
		case Moves:
			e.To, e.Reason = f.places[identity(spec, e.Unit, e.Machine)], f.plan.Causes[e.Unit]
		case Stranded:
			e.Reason = f.whyStranded(held)
		case Dropped:
			dropped[spec] = true
		}
		effects = append(effects, e)
	}
	if len(dropped) > 0 {
		refusals := place.Refusals(f.input, slices.Collect(maps.Keys(dropped)))
		for i, e := range effects {
			effects[i].Reason = e.Reason.Or(refusals[e.CopyID])
		}
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return strings.Compare(a.Unit, b.Unit) })
	return effects
}

// EffectsOfChange lists the effects that a change of a cluster adds to those that are under way.
func EffectsOfChange(before, after Cluster) []Effect {
	effects := Effects(after)
	if len(effects) == 0 {
		return nil
	}
	underWay := map[record.CopyID]Fate{}
	for _, e := range Effects(before) {
		underWay[e.CopyID] = e.Fate
	}
	return slices.DeleteFunc(effects, func(e Effect) bool { return underWay[e.CopyID] == e.Fate })
}

// MayDisplace reports whether a change to one host's metadata could move or stop any copy. It needs
// nothing of the cluster, so it spares most changes a plan.
func MayDisplace(repo *manifest.Repo, before, after manifest.Host) bool {
	was, is := repo.Machine(before), repo.Machine(after)
	sameOverlays := was.Metadata[metadata.RoleKey] == is.Metadata[metadata.RoleKey] && (was.Disagreement == nil) == (is.Disagreement == nil)
	if !sameOverlays {
		return true
	}
	differs := func(s metadata.Selector) bool { return s.Match(was.Metadata) != s.Match(is.Metadata) }
	return slices.ContainsFunc(repo.Units, func(u *manifest.Unit) bool {
		// PlacementMetadata= moves nothing, except that a unit which it lets in may push another out.
		return differs(u.MachineMetadata) || len(u.Replaces) > 0 && differs(u.PlacementMetadata)
	})
}

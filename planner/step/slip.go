package step

import (
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// slips finds the edits that stop a running copy as a side effect. Unlike a deletion, State= or Replicas=,
// they do not say that it is to stop, and no rollout would take them for a failure.
type slips struct {
	repo     *manifest.Repo
	baseline Baseline
	// triggers has a trigger of each unit that has one. It is a socket if any of them is.
	triggers map[string]string
	// rivals has, by unit and machine, a unit that is new there and whose start makes systemd stop the other.
	rivals map[record.CopyID]string
	// removed has the running copies whose units the commit deletes or switches off.
	removed map[record.CopyID]bool
}

func (f *forecast) slips(baseline Baseline) slips {
	s := slips{
		repo: f.repo, baseline: baseline,
		triggers: map[string]string{}, rivals: map[record.CopyID]string{}, removed: map[record.CopyID]bool{},
	}
	for _, u := range f.repo.Units {
		if u.Starts != "" && (s.triggers[u.Starts] == "" || unitfile.KindOf(u.Name) == unitfile.Socket) {
			s.triggers[u.Starts] = u.Name
		}
	}
	had := map[record.CopyID]bool{}
	for c, fate := range f.copies() {
		had[c.ID()] = true
		if fate == Unwanted && countsAsRunning(c) && !baseline.stopsAnyway(c) {
			s.removed[c.ID()] = true
		}
	}
	for _, p := range f.plan.Placements {
		if had[record.CopyID{Unit: p.Unit, Machine: p.Machine}] {
			continue
		}
		for _, stopped := range p.Spec.Stops(p.Unit) {
			s.rivals[record.CopyID{Unit: stopped, Machine: p.Machine}] = p.Unit
		}
	}
	return s
}

// of says which slip would stop a copy. It is zero if none would.
func (s slips) of(c model.Held, fate Fate) record.Reason {
	was, spec := s.baseline[c.Unit], s.repo.Unit(c.Unit)
	switch {
	case !countsAsRunning(c) || was.State != manifest.Launched:
	case spec == nil:
		if was.Counted && s.repo.IsUnusedTemplate(was.Family) {
			return record.Reason{Code: record.NoInstancesLeft, Unit: was.Family}
		}
	case !was.LongRunning || fate.Stops() || spec.State != manifest.Launched || spec.IsOneshot():
	case s.triggers[spec.Name] != "":
		// A socket takes the service's requests meanwhile, and starts it for the first.
		if trigger := s.triggers[spec.Name]; unitfile.KindOf(trigger) != unitfile.Socket {
			return record.Reason{Code: record.LeftToTrigger, Unit: trigger}
		}
	case fate == Stays:
		return s.byNeighbour(c, spec)
	}
	return record.Reason{}
}

// byNeighbour says which unit's arrival or removal makes systemd stop a copy. It is zero if none does.
func (s slips) byNeighbour(c model.Held, spec *manifest.Unit) record.Reason {
	if rival := s.rivals[c.ID()]; rival != "" {
		return record.Reason{Code: record.StoppedByConflict, Unit: rival}
	}
	for _, whole := range spec.PartOf(c.Unit) {
		if s.removed[record.CopyID{Unit: whole, Machine: c.On.Name()}] {
			return record.Reason{Code: record.StoppedAsPart, Unit: whole}
		}
	}
	return record.Reason{}
}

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
	// removed has the running copies whose units the commit deletes or switches off.
	removed map[record.CopyID]bool
	// unlaunched has, by machine, the running copies that the commit stops and leaves installed.
	unlaunched map[string][]string
}

func (f *forecast) slips(baseline Baseline) slips {
	s := slips{
		repo: f.repo, baseline: baseline,
		triggers: map[string]string{}, removed: map[record.CopyID]bool{}, unlaunched: map[string][]string{},
	}
	for _, u := range f.repo.Units {
		if u.Starts != "" && (s.triggers[u.Starts] == "" || unitfile.KindOf(u.Name) == unitfile.Socket) {
			s.triggers[u.Starts] = u.Name
		}
	}
	for c, fate := range f.copies() {
		if fate == Unwanted && countsAsRunning(c) && !baseline.stopsAnyway(c) {
			s.removed[c.ID()] = true
		}
		if fate == Stays && countsAsRunning(c) && baseline[c.Unit].KeptActive && isLeftToOthers(f.repo.Unit(c.Unit)) {
			s.unlaunched[c.On.Name()] = append(s.unlaunched[c.On.Name()], c.Unit)
		}
	}
	return s
}

// isLeftToOthers reports whether steward stops a copy that it had launched, when that takes this version of its unit.
func isLeftToOthers(spec *manifest.Unit) bool {
	return !spec.Launched() && unitfile.KindOf(spec.Name) != unitfile.Slice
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
	case was.LongRunning && spec.Use.Handler && !spec.IsOneshot() && c.On.Report.Copy(c.Unit).State != record.Failed:
		return record.Reason{Code: record.BecomesHandler}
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

// byNeighbour says which unit's removal or stop makes systemd stop a copy. It is zero if none does.
func (s slips) byNeighbour(c model.Held, spec *manifest.Unit) record.Reason {
	for _, whole := range spec.PartOf(c.Unit) {
		if s.removed[record.CopyID{Unit: whole, Machine: c.On.Name()}] {
			return record.Reason{Code: record.StoppedAsPart, Unit: whole}
		}
	}
	for _, other := range s.unlaunched[c.On.Name()] {
		if c.On.Names(s.repo.Render(spec, c.On.Merged).Traits.RestartsWith, other) {
			return record.Reason{Code: record.StoppedWithUnlaunched, Unit: other}
		}
	}
	return record.Reason{}
}

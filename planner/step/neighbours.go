package step

import (
	"slices"

	"steward/internal/record"
	"steward/planner/place"
	"steward/planner/step/model"
)

// awaitNeighbours notes the running copies that cannot take their next version yet, since it needs a unit that
// has yet to come to their machine, or would stop a rival that has yet to leave it, or a dependent that is to let go of it.
func (w *work) awaitNeighbours() {
	for _, s := range w.sites {
		for _, t := range s.wanted {
			if !t.InPlace() || t.Current.Same(t.Head) {
				continue
			}
			if len(t.Spec.Ties)+len(t.Head.Conflicts) > 0 {
				t.Awaits = w.awaitedTie(s, t).Or(w.awaitedRival(s, t)).Or(s.stayingRival(t)).Or(s.absentTie(t))
			}
			t.Awaits = t.Awaits.Or(s.stoppedTie(t))
			if isLeftToOthers(t.Spec) && s.Report.Copy(t.Unit).State == record.Running {
				t.Awaits = t.Awaits.Or(w.awaitedDependent(s, t))
			}
		}
	}
}

// awaitedDependent finds an active copy that requires one which is to stop, and whose next version does not, or
// stops too. If the other went first, steward would start the dependent again, and that would bring the other back.
func (w *work) awaitedDependent(s *site, t *task) record.Reason {
	isSelf := func(d model.Granted) bool { return d.Unit == t.Unit }
	for _, d := range w.dependents.Of(t.Unit, s.Machine) {
		other := s.task(d.Unit)
		if other == nil || slices.ContainsFunc(w.dependents.Of(d.Unit, s.Machine), isSelf) {
			continue
		}
		letsGo := !other.Spec.Launched() || !s.Names(other.Head.RestartsWith, t.Unit)
		isOutdated := !d.Same(other.Head) && s.Names(d.RestartsWith, t.Unit) && s.Report.Copy(d.Unit).Active == "active"
		mayGoBack := d.OnTrial() && s.Names(d.Previous.RestartsWith, t.Unit) && s.Health(*d.Copy) == record.Undecided
		if letsGo && (isOutdated || mayGoBack) {
			return record.Reason{Code: record.StillRequired, Unit: d.Unit}
		}
	}
	return record.Reason{}
}

func (w *work) awaitedTie(s *site, t *task) record.Reason {
	for _, other := range s.wanted {
		if !other.InPlace() && place.IsTied(t.Spec, other.Spec.Name) {
			return record.Reason{Code: record.AwaitsPrincipal, Unit: other.Unit}
		}
	}
	return record.Reason{}
}

// awaitedRival passes over a rival that the copy's present version requires, which leaves only after the update.
func (w *work) awaitedRival(s *site, t *task) record.Reason {
	isSelf := func(d model.Granted) bool { return d.Unit == t.Unit }
	for _, c := range s.unwanted {
		if c.Phase.MayRun() && s.names(t.Head.Conflicts, c.Unit) && !slices.ContainsFunc(w.dependents.Of(c.Unit, s.Machine), isSelf) {
			return record.Reason{Code: record.AwaitsRival, Unit: c.Unit}
		}
	}
	return record.Reason{}
}

// absentTie finds a unit that the next version is tied to, and that does not belong on the machine. The copy
// is there all the same, since it is manual.
func (s *site) absentTie(t *task) record.Reason {
	for _, link := range t.Spec.Ties {
		isThere := slices.ContainsFunc(s.wanted, func(other *task) bool { return other.Spec.Name == link.Target })
		// That a copy runs well without a unit says nothing of the first version to require it.
		isNew := s.Names(t.Head.RestartsWith, link.Target) && !s.Names(t.Current.RestartsWith, link.Target)
		if !isThere && (isNew || !slices.Contains(t.Current.Waived, link.Target)) {
			return record.Reason{Code: record.TieIsAbsent, Unit: link.Target}
		}
	}
	return record.Reason{}
}

// stayingRival finds a rival that the next version would bring, and that cannot give way since both are manual.
func (s *site) stayingRival(t *task) record.Reason {
	for _, other := range s.wanted {
		isNewRival := s.names(t.Head.Conflicts, other.Unit) && !s.names(t.Current.Conflicts, other.Unit)
		if isNewRival && place.Conflicts(t.Spec, other.Spec) {
			return record.Reason{Code: record.RivalStays, Unit: other.Unit}
		}
	}
	return record.Reason{}
}

// waitForRivals says which copy keeps a new one from starting, since systemd would have them stop each other. It
// goes by the versions that they run, as the repository may have lost the unit or its line.
func (s *site) waitForRivals(t *task, outdated []*task) *wait {
	for _, c := range s.unwanted {
		if c.Phase.MayRun() && (s.names(c.Conflicts, t.Unit) || s.names(t.Head.Conflicts, c.Unit)) {
			return &wait{reason: record.Reason{Code: record.AwaitsRival, Unit: c.Unit}}
		}
	}
	// Until its rollout has got further, a new copy gets its last good version, whose rivals placement knows nothing of.
	for _, rival := range t.order.Version.Conflicts {
		if other := s.task(rival); other != nil && other.InPlace() && !slices.Contains(t.Head.Conflicts, rival) {
			isQuarantined := t.order.Behind != nil && t.order.Behind.Code == record.Quarantined
			return &wait{reason: record.Reason{Code: record.GoodVersionConflicts, Unit: rival}, stuck: isQuarantined || t.order.Stuck}
		}
	}
	// Placement leaves two rivals together only if both are manual. The one that runs goes on.
	for _, rival := range t.Head.Conflicts {
		if other := s.task(rival); other != nil && other.InPlace() && place.Conflicts(t.Spec, other.Spec) && t.order.Version.Same(t.Head) {
			return &wait{reason: record.Reason{Code: record.RivalStays, Unit: rival}, stuck: true}
		}
	}
	for _, other := range outdated {
		if s.names(other.runningVersion().Conflicts, t.Unit) && !s.names(other.Head.Conflicts, t.Unit) && other.Awaits.Unit != t.Unit {
			isQuarantined := other.order.Behind != nil && other.order.Behind.Code == record.Quarantined
			return &wait{reason: record.Reason{Code: record.AwaitsRivalsUpdate, Unit: other.Unit}, stuck: isQuarantined || other.order.Stuck}
		}
	}
	return nil
}

// outdatedRivals lists the running copies that have yet to be updated from a version with systemd's Conflicts=.
func (s *site) outdatedRivals() []*task {
	var outdated []*task
	for _, t := range s.wanted {
		if running := t.runningVersion(); t.InPlace() && len(running.Conflicts) > 0 && !running.Same(t.Head) {
			outdated = append(outdated, t)
		}
	}
	return outdated
}

// runningVersion is the version that a copy is granted at, or its last one while the machine has yet to change it.
func (t *task) runningVersion() *record.Version {
	if t.Current.OnTrial() && t.On.Report.Copy(t.Unit).IsOf(*t.Current.Previous) {
		return t.Current.Previous
	}
	return &t.Current.Version
}

package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step/model"
)

// awaitArtifacts keeps each running copy from its turn until its machine has the next version's artifacts. So a slow
// or missing download takes no address out of a list, and uses none of the family's budget. Nor does it hold up a failover.
func (w *work) awaitArtifacts() {
	for i := range w.tasks {
		switch t := &w.tasks[i]; {
		case t.InPlace():
			t.Awaits = t.Awaits.Or(t.nextArtifactsLack()).Or(w.tiedArtifactsLack(t))
		case t.Gate == nil:
			t.Gate = w.failoverGate(t)
		}
	}
}

// nextArtifactsLack says why the machine of a copy that runs, moves or fails over does not have the artifacts for its
// update. It is zero if it has them, if there is no update, or if a new place needs the same ones for either version.
func (t *task) nextArtifactsLack() record.Reason {
	if t.InPlace() && t.Current.Hash == t.Head.Hash {
		return record.Reason{}
	}
	if !t.InPlace() {
		if old := t.predecessor(); old == nil || old.Artifacts == t.Head.Artifacts {
			return record.Reason{}
		}
	}
	return t.On.Report.ArtifactsLack(t.Head.Artifacts)
}

// tiedArtifactsLack says why a unit that a copy's next version is tied to cannot be installed on its machine yet.
// systemd would refuse to start that version.
func (w *work) tiedArtifactsLack(t *task) record.Reason {
	if len(t.Spec.Ties) == 0 || t.InPlace() && t.Current.Hash == t.Head.Hash {
		return record.Reason{}
	}
	for _, other := range w.siteNamed[t.On.Name()].wanted {
		if other.Head.Artifacts == "" || !place.IsTied(t.Spec, other.Spec.Name) {
			continue
		}
		reported := t.On.Report.Copy(other.Unit)
		isInstalled := reported.State.Installed() && reported.Hash != ""
		if lack := t.On.Report.ArtifactsLack(other.Head.Artifacts); !lack.IsZero() && !isInstalled {
			return lack
		}
	}
	return record.Reason{}
}

// failoverGate has a copy fail over with the version that it had, while its new machine lacks the next artifacts of
// the copy, of the principal that it changes with, or of a unit that it is tied to. Those may never come. It is nil
// for any other copy.
func (w *work) failoverGate(t *task) *model.Gate {
	if !t.failsOver() || t.Spec.RunOnce {
		return nil
	}
	lead := model.Lead(&t.Target, func(unit string) *model.Target {
		if principal := w.byUnit[unit]; principal != nil && principal.failsOver() {
			return &principal.Target
		}
		return nil
	})
	lack := t.nextArtifactsLack().Or(w.byUnit[lead.Unit].nextArtifactsLack()).Or(w.tiedArtifactsLack(t))
	if old := t.predecessor(); !lack.IsZero() && old.Hash != t.Head.Hash {
		return &model.Gate{Lack: lack, Predecessor: old}
	}
	return nil
}

// failsOver reports whether a copy that is not granted yet takes over from one whose machine has gone.
func (t *task) failsOver() bool {
	if t.InPlace() || t.Spec.Global || t.Spec.Failover == manifest.Manual {
		return false
	}
	old := t.predecessor()
	return old != nil && (old.Phase == record.Run && isGone(old.On) || old.Phase == record.Prepare && len(old.Origins) > 0)
}

// standbyCommits is for [record.Assignment.StandbyCommits]. While a release is unfinished or has failed, a unit can
// fail over with its last good version.
func (w *work) standbyCommits(s *site) map[string]string {
	var commits map[string]string
	for _, unit := range w.plan.Standbys[s.Name()] {
		t := w.byUnit[unit]
		if t == nil {
			continue
		}
		good := t.order.Version
		if t.order.Trial.OnTrial() && t.Spec.Rollback == manifest.RollbackAlways {
			good = *t.order.Trial.Previous
		}
		if good.Artifacts == "" || good.Artifacts == t.Head.Artifacts {
			continue
		}
		if commits == nil {
			commits = map[string]string{}
		}
		commits[unit] = good.Commit
	}
	return commits
}

// findUnfetchedWaiters names, for each job that runs once, a started unit that waits for it, however indirectly, and
// whose next artifacts no machine has. A migration cannot be undone, so none runs for a release that may not exist,
// not even while that unit fails over or its machine is away.
func (p *prerequisites) findUnfetchedWaiters() map[string]string {
	waiters := map[string]string{}
	seen := map[string]bool{}
	for i := range p.tasks {
		t := &p.tasks[i]
		if len(t.Spec.WaitFor) == 0 || t.nextArtifactsLack().IsZero() || !p.needsNewVersion(t) {
			continue
		}
		label := t.Head.Artifacts
		if seen[t.Spec.Name] || p.anyMachineHas(label) {
			continue
		}
		seen[t.Spec.Name] = true
		for _, job := range p.jobsBefore(t.Spec) {
			// A job with the same artifacts waits for its own download.
			if waiters[job.Name] == "" && job.Artifacts().Label() != label {
				waiters[job.Name] = t.Spec.Name
			}
		}
	}
	return waiters
}

// anyMachineHas takes a joined host's word only for the artifacts of its own units.
func (w *work) anyMachineHas(label string) bool {
	needsThem := func(t *task) bool { return t.Head.Artifacts == label }
	return slices.ContainsFunc(w.sites, func(s *site) bool {
		return s.Report.ArtifactsLack(label).IsZero() && (s.Trust == model.HoldsKey || slices.ContainsFunc(s.wanted, needsThem))
	})
}

// jobsBefore lists the jobs that run once among the units that WaitFor= leads to from a unit.
func (w *work) jobsBefore(spec *manifest.Unit) (jobs []*manifest.Unit) {
	reached := map[string]bool{}
	for queue := slices.Clone(spec.WaitFor); len(queue) > 0; queue = queue[1:] {
		if reached[queue[0]] {
			continue
		}
		reached[queue[0]] = true
		unit := w.Repo.Unit(queue[0])
		queue = append(queue, unit.WaitFor...)
		if unit.RunOnce {
			jobs = append(jobs, unit)
		}
	}
	return jobs
}

// fetchedArtifacts lists the labels of the artifacts that a machine has.
func fetchedArtifacts(m *model.Machine) []string {
	var labels []string
	for _, a := range m.Report.Artifacts {
		if a.Lack.IsZero() {
			labels = append(labels, a.Label)
		}
	}
	return labels
}

package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// awaitArtifacts keeps each running copy from its turn until its machine has the next version's artifacts. So a slow
// or missing download takes no address out of a list, and uses none of the family's budget.
func (w *work) awaitArtifacts() {
	for i := range w.tasks {
		t := &w.tasks[i]
		t.Awaits = t.Awaits.Or(t.nextArtifactsLack())
	}
}

// nextArtifactsLack says why the machine of a running copy does not have the artifacts for its update. It is zero
// if it has them, or if there is no update.
func (t *task) nextArtifactsLack() record.Reason {
	if !t.InPlace() || t.Current.Hash == t.Head.Hash {
		return record.Reason{}
	}
	return t.On.Report.ArtifactsLack(t.Spec.Artifacts().Label())
}

// findUnfetchedWaiters names, for each job that runs once, a running unit that waits for it, however indirectly, and
// whose next artifacts no machine has. A migration cannot be undone, so none runs for a release that may not exist.
func (p *prerequisites) findUnfetchedWaiters() map[string]string {
	waiters := map[string]string{}
	seen := map[string]bool{}
	for i := range p.tasks {
		t := &p.tasks[i]
		if len(t.Spec.WaitFor) == 0 || !t.On.Reachable() || t.nextArtifactsLack().IsZero() || !p.needsNewVersion(t) {
			continue
		}
		label := t.Spec.Artifacts().Label()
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

func (w *work) anyMachineHas(label string) bool {
	return slices.ContainsFunc(w.sites, func(s *site) bool { return s.Report.ArtifactsLack(label).IsZero() })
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

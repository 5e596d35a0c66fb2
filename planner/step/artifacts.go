package step

import "steward/planner/step/model"

// awaitArtifacts keeps each running copy from its turn until its machine has the next version's artifacts. So a slow
// or missing download takes no address out of a list, and uses none of the family's budget.
func (w *work) awaitArtifacts() {
	for i := range w.tasks {
		t := &w.tasks[i]
		if t.InPlace() && t.Current.Hash != t.Head.Hash {
			t.Awaits = t.Awaits.Or(t.On.Report.ArtifactsLack(t.Spec.Artifacts().Label()))
		}
	}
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

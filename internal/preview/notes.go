package preview

import (
	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
	"steward/planner/step/model"
)

// quarantine is what failed rollouts would go on holding back.
type quarantine struct {
	families map[string]bool
	// withheld are the units that would wait to start: those of these families, and those whose prerequisites have failed.
	withheld map[string]bool
	notes    []view.UnitNote
}

func quarantineOf(repo *manifest.Repo, steps step.Result, hosts map[string][]string) quarantine {
	q := quarantine{families: map[string]bool{}, withheld: map[string]bool{}}
	for _, r := range steps.Rollouts {
		if r.Phase.Failed() {
			q.notes = append(q.notes, view.NoteOn(r.Failure.Unit, record.Reason{Code: record.StillQuarantined}.Because(r.Reason())))
			for _, family := range r.Families {
				q.families[family] = true
			}
		}
	}
	for _, w := range steps.Behind {
		if family := model.FamilyOf(w.Unit); w.Reason.Code == record.PilotFailed && !q.families[family] {
			q.notes = append(q.notes, view.NoteOn(w.Unit, w.Reason))
			q.families[family] = true
		}
	}
	running := map[string]bool{}
	for unit := range hosts {
		running[model.FamilyOf(unit)] = true
	}
	for _, w := range steps.Waits {
		// A preview lacks the last good commit. A family that comes back as a whole will get its versions from that.
		comesBack := w.Reason.Code == record.NoGoodVersion && !running[model.FamilyOf(w.Unit)]
		if q.families[repo.Unit(w.Unit).Family()] && !comesBack {
			q.notes = append(q.notes, view.NoteOn(w.Unit, w.Reason))
			q.withheld[w.Unit] = true
		}
		if w.Reason.Gate() == record.PrerequisiteFailed {
			q.withheld[w.Unit] = true
		}
	}
	return q
}

// blockedMoves notes the moves that cannot finish until a lost machine's copy is known to have stopped.
func (s Scenario) blockedMoves(changes []Change) []view.UnitNote {
	absent := map[string]model.Member{}
	for _, m := range s.Cluster.Members {
		if !m.Alive && !s.isLost(m.Host.Name) {
			absent[m.Host.Name] = m
		}
	}
	var notes []view.UnitNote
	for _, change := range changes {
		if m, ok := absent[change.From]; ok {
			if c, _ := m.Assignment.Copy(change.Unit); c.Exclusive() {
				notes = append(notes, view.NoteOn(c.Unit, m.AwaitedStop(c)))
			}
		}
	}
	return notes
}

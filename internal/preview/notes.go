package preview

import (
	"steward/manifest"
	"steward/planner"
)

// quarantine is what failed rollouts would go on holding back.
type quarantine struct {
	families map[string]bool
	// withheld are the units of those families that would wait to start.
	withheld map[string]bool
	notes    []planner.Reason
}

func quarantineOf(repo *manifest.Repo, steps planner.Steps) quarantine {
	q := quarantine{families: map[string]bool{}, withheld: map[string]bool{}}
	for _, r := range steps.Rollouts {
		if r.Failure != nil {
			q.notes = append(q.notes, planner.Reason{Unit: r.Failure.Unit, Reason: "still quarantined: " + r.Failure.String()})
			for _, family := range r.Families {
				q.families[family] = true
			}
		}
	}
	for _, w := range steps.Waits {
		if q.families[repo.Unit(w.Unit).Family()] {
			q.notes = append(q.notes, planner.Reason{Unit: w.Unit, Reason: w.Reason})
			q.withheld[w.Unit] = true
		}
	}
	return q
}

// stuck notes the moves that cannot finish until a lost machine's copy is known to have stopped.
func (s Scenario) stuck(changes []Change) []planner.Reason {
	absent := map[string]planner.Member{}
	for _, m := range s.Cluster.Members {
		if !m.Alive && !s.lost[m.Host.Name] {
			absent[m.Host.Name] = m
		}
	}
	var notes []planner.Reason
	for _, change := range changes {
		if m, ok := absent[change.From]; ok {
			if c, _ := m.Assignment.Copy(change.Unit); c.Token != 0 {
				notes = append(notes, planner.Reason{Unit: c.Unit, Reason: m.AwaitedStop(c)})
			}
		}
	}
	return notes
}

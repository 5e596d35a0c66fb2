// Package preview works out what a commit would change in a cluster, and words it for a reviewer.
//
// It runs the leader's own planner, on the live cluster's records or on a cluster imagined from
// the repository alone.
package preview

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest"
	"steward/planner"
)

// Preview is where everything would run, and what would change to get there.
type Preview struct {
	Placements []planner.Placement `json:"placements"`
	Unplaced   []planner.Reason    `json:"unplaced"`
	Changes    []Change            `json:"changes"` // by machine, then unit
	// Notes are about units that would wait, or stay where they no longer fit.
	Notes []planner.Reason `json:"notes,omitempty"`
	// Hold says why the commit would wait for approval.
	Hold        string            `json:"hold,omitempty"`
	Warnings    manifest.Problems `json:"warnings,omitempty"`
	Assumptions []string          `json:"assumptions,omitempty"`
	Machines    int               `json:"machines"`
}

// Action is what happens to a copy.
type Action string

// The actions.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Move    Action = "move"
	Restart Action = "restart"
	Reload  Action = "reload"
	Install Action = "install" // new, and left for a trigger or a person to start
	Update  Action = "update"  // changed, with no restart
)

// Change is one action. For a move, Machine is where the unit goes.
type Change struct {
	Action  Action `json:"action"`
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
	From    string `json:"from"`
	Reason  string `json:"reason,omitempty"`
	// Diff has the unit's changed lines, each after "-" or "+", under a line that names the file.
	Diff string `json:"diff,omitempty"`
}

// Copy names a copy that is granted now.
type Copy struct {
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
}

// Preview plans the scenario.
func (s Scenario) Preview() (Preview, error) {
	steps := planner.Step(s.Cluster)
	p := Preview{
		Placements: []planner.Placement{}, Unplaced: append([]planner.Reason{}, steps.Plan.Unplaced...),
		Assumptions: s.Assumptions, Machines: len(s.Cluster.Members) - len(s.lost),
		Warnings: planner.Lint(steps.Input.Units, steps.Input.Machines),
	}
	if removal := planner.MassRemoval(s.Cluster, s.Base); removal != "" && len(s.lost) == 0 {
		p.Hold = removal + "; " + planner.ApproveRemoval
	}
	c := s.compare(steps)
	for _, placed := range steps.Plan.Placements {
		switch {
		case !s.lost[placed.Machine]:
			p.Placements = append(p.Placements, placed)
			c.add(placed)
		case !placed.Spec.Global:
			delete(c.granted, Copy{placed.Unit, placed.Machine})
			p.Unplaced = append(p.Unplaced, planner.Reason{Unit: placed.Unit, Reason: "it waits for " + placed.Machine + " to return, because it or its group has Failover=manual"})
		}
	}
	updates, err := s.updates(c.replaced)
	p.Changes = slices.Concat(c.changes, updates, s.stops(c.granted, steps))
	p.Notes = slices.Concat(steps.Plan.Stays, c.quarantine.notes, s.stuck(p.Changes))
	p.sort()
	return p, err
}

func (p *Preview) sort() {
	if p.Changes == nil {
		p.Changes = []Change{}
	}
	slices.SortFunc(p.Changes, func(a, b Change) int {
		return cmp.Or(strings.Compare(a.Machine, b.Machine), strings.Compare(a.Unit, b.Unit))
	})
	slices.SortStableFunc(p.Notes, func(a, b planner.Reason) int { return strings.Compare(a.Unit, b.Unit) })
	slices.SortFunc(p.Unplaced, func(a, b planner.Reason) int { return strings.Compare(a.Unit, b.Unit) })
}

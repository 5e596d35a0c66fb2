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

// Scenario is a cluster, with the repository that it would get.
type Scenario struct {
	Cluster planner.Cluster
	// Base is the repository that the cluster runs now, if that is at hand.
	Base *manifest.Repo
	// Contents returns the present content of some of its copies, in the same order; nil where unknown.
	Contents    func([]Copy) ([]*manifest.Content, error)
	Assumptions []string
	lost        map[string]bool
}

// replacement is a copy that gets other content, in place or on another machine.
type replacement struct {
	change  Change
	content manifest.Content
}

// Preview plans the scenario.
func (s Scenario) Preview() (Preview, error) {
	steps := planner.Step(s.Cluster)
	p := Preview{
		Placements: []planner.Placement{}, Unplaced: append([]planner.Reason{}, steps.Plan.Unplaced...), Changes: []Change{},
		Notes: steps.Plan.Stays, Assumptions: s.Assumptions, Machines: len(s.Cluster.Members) - len(s.lost),
		Warnings: planner.Lint(steps.Input.Units, steps.Input.Machines),
	}
	machines := map[string]planner.Machine{}
	for _, m := range steps.Input.Machines {
		machines[m.Name] = m
	}
	if removal := planner.MassRemoval(s.Cluster, s.Base); removal != "" && len(s.lost) == 0 {
		p.Hold = removal + "; " + planner.ApproveRemoval
	}
	quarantined, withheld := map[string]bool{}, map[string]bool{}
	for _, r := range steps.Rollouts {
		if r.Failure != nil {
			p.Notes = append(p.Notes, planner.Reason{Unit: r.Failure.Unit, Reason: "still quarantined: " + r.Failure.String()})
			for _, family := range r.Families {
				quarantined[family] = true
			}
		}
	}
	for _, w := range steps.Waits {
		if quarantined[s.Cluster.Repo.Unit(w.Unit).Family()] {
			p.Notes = append(p.Notes, planner.Reason{Unit: w.Unit, Reason: w.Reason})
			withheld[w.Unit] = true
		}
	}
	granted, hosts := s.granted()
	var replaced []replacement
	for _, placed := range steps.Plan.Placements {
		if s.lost[placed.Machine] {
			if !placed.Spec.Global {
				delete(granted, Copy{placed.Unit, placed.Machine})
				p.Unplaced = append(p.Unplaced, planner.Reason{Unit: placed.Unit, Reason: "it waits for " + placed.Machine + " to return, because it or its group has Failover=manual"})
			}
			continue
		}
		p.Placements = append(p.Placements, placed)
		content := s.Cluster.Repo.Render(placed.Spec, machines[placed.Machine].Machine)
		change, from := Change{Unit: placed.Unit, Machine: placed.Machine, Reason: placed.Cause}, Copy{placed.Unit, placed.Machine}
		if _, stays := granted[from]; !stays && !placed.Spec.Global && len(hosts[placed.Unit]) > 0 {
			from.Machine = hosts[placed.Unit][0]
			change.Action, change.From = Move, from.Machine
		}
		hash, known := granted[from]
		delete(granted, from)
		switch {
		case !known && withheld[placed.Unit]:
		case !known && content.Start:
			change.Action = Start
		case !known:
			change.Action = Install
		case hash != content.Hash && !quarantined[placed.Spec.Family()]:
			replaced = append(replaced, replacement{change, content})
			continue
		}
		if change.Action != "" {
			p.Changes = append(p.Changes, change)
		}
	}
	updates, err := s.updates(replaced)
	p.Changes = slices.Concat(p.Changes, updates, s.stops(granted, steps))
	p.Notes = append(p.Notes, s.stuck(p.Changes)...)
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

// granted returns the hash of each copy that may run now, and each unit's machines.
func (s Scenario) granted() (map[Copy]string, map[string][]string) {
	granted, hosts := map[Copy]string{}, map[string][]string{}
	for _, m := range s.Cluster.Members {
		for _, c := range m.Assignment.Copies {
			if c.Phase == planner.Run {
				granted[Copy{c.Unit, m.Host.Name}], hosts[c.Unit] = c.Hash, append(hosts[c.Unit], m.Host.Name)
			}
		}
	}
	return granted, hosts
}

// updates tells restarts from changes that need none, and adds the changed lines.
func (s Scenario) updates(replaced []replacement) ([]Change, error) {
	if len(replaced) == 0 {
		return nil, nil
	}
	copies := make([]Copy, len(replaced))
	for i, r := range replaced {
		copies[i] = Copy{r.change.Unit, cmp.Or(r.change.From, r.change.Machine)}
	}
	contents, err := s.Contents(copies)
	if err != nil {
		return nil, err
	}
	changes, diffs := make([]Change, len(replaced)), map[[2]string]string{}
	for i, r := range replaced {
		changes[i] = r.change
		old := contents[i]
		if changes[i].Action == "" {
			changes[i].Action, changes[i].Reason = inPlace(old, r.content)
		}
		if old != nil && old.Version != r.content.Version {
			versions := [2]string{old.Version, r.content.Version}
			if _, done := diffs[versions]; !done {
				diffs[versions] = changedLines(*old, r.content, s.Cluster.Repo.Unit(r.change.Unit).Path)
			}
			changes[i].Diff = diffs[versions]
		}
	}
	return changes, nil
}

func inPlace(old *manifest.Content, next manifest.Content) (Action, string) {
	switch {
	case old == nil:
		return Restart, "it changed"
	case next.Start && !old.Start:
		return Start, "it is now to be launched"
	case old.Start && !next.Start:
		return Stop, "it stays installed, but is no longer to be launched"
	case old.Version == next.Version:
		return Update, "only its options changed"
	case next.OnChange == manifest.Reload:
		return Reload, "it changed"
	case next.OnChange == manifest.LeaveAsIs:
		return Update, "it changed, and has OnChange=none"
	case !next.Start:
		return Update, "it changed; steward does not start it"
	}
	return Restart, "it changed"
}

// stops explains the copies that would go.
func (s Scenario) stops(granted map[Copy]string, steps planner.Steps) []Change {
	unplaced := map[string]bool{}
	for _, u := range steps.Plan.Unplaced {
		unplaced[u.Unit] = true
	}
	var stops []Change
	var globals []*manifest.Unit
	for c := range granted {
		stop := Change{Action: Stop, Unit: c.Unit, Machine: c.Machine}
		switch u := s.Cluster.Repo.Unit(c.Unit); {
		case s.lost[c.Machine]:
			stop.Reason = "its machine is gone"
		case u == nil:
			stop.Reason = "it is no longer in the repository"
		case u.State == manifest.Inactive:
			stop.Reason = "State=inactive"
		case !u.Global && unplaced[u.Name]:
			stop.Reason = "it fits nowhere"
		case !u.Global:
			stop.Reason = "it has one copy now"
		case !slices.Contains(globals, u):
			globals = append(globals, u)
		}
		stops = append(stops, stop)
	}
	if len(globals) > 0 {
		refusals := planner.Refusals(steps.Input, globals)
		for i, stop := range stops {
			stops[i].Reason = cmp.Or(stop.Reason, refusals[planner.Move{Unit: stop.Unit, From: stop.Machine}])
		}
	}
	return stops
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

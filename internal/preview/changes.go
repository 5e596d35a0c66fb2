package preview

import (
	"cmp"
	"slices"

	"steward/manifest"
	"steward/planner"
)

// comparison sets a plan's placements against the copies that are granted now.
type comparison struct {
	repo       *manifest.Repo
	machines   map[string]manifest.Machine
	quarantine quarantine
	// granted has the hash of each copy that no placement has accounted for, and hosts each unit's machines.
	granted map[Copy]string
	hosts   map[string][]string

	changes  []Change
	replaced []replacement
}

// replacement is a copy that gets other content, in place or on another machine.
type replacement struct {
	change  Change
	content manifest.Content
}

func (s Scenario) compare(steps planner.Steps) *comparison {
	c := &comparison{
		repo: s.Cluster.Repo, machines: map[string]manifest.Machine{}, quarantine: quarantineOf(s.Cluster.Repo, steps),
		granted: map[Copy]string{}, hosts: map[string][]string{},
	}
	for _, m := range steps.Input.Machines {
		c.machines[m.Name] = m.Machine
	}
	for _, m := range s.Cluster.Members {
		for _, held := range m.Assignment.Copies {
			if held.Phase == planner.Run {
				c.granted[Copy{held.Unit, m.Host.Name}] = held.Hash
				c.hosts[held.Unit] = append(c.hosts[held.Unit], m.Host.Name)
			}
		}
	}
	return c
}

// add notes what it takes to get a copy where it belongs, if anything.
func (c *comparison) add(placed planner.Placement) {
	content := c.repo.Render(placed.Spec, c.machines[placed.Machine])
	change, from := Change{Unit: placed.Unit, Machine: placed.Machine, Reason: placed.Cause}, Copy{placed.Unit, placed.Machine}
	if _, stays := c.granted[from]; !stays && !placed.Spec.Global && len(c.hosts[placed.Unit]) > 0 {
		from.Machine = c.hosts[placed.Unit][0]
		change.Action, change.From = Move, from.Machine
	}
	hash, known := c.granted[from]
	delete(c.granted, from)
	switch {
	case !known && c.quarantine.withheld[placed.Unit]:
	case !known && content.Start:
		change.Action = Start
	case !known:
		change.Action = Install
	case hash != content.Hash && !c.quarantine.families[placed.Spec.Family()]:
		c.replaced = append(c.replaced, replacement{change, content})
		return
	}
	if change.Action != "" {
		c.changes = append(c.changes, change)
	}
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

package preview

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step"
)

// comparison sets a plan's placements against the copies that are granted now.
type comparison struct {
	repo       *manifest.Repo
	machines   map[string]manifest.Machine
	quarantine quarantine
	causes     map[string]record.Reason
	// granted has the hash of each copy that no placement has accounted for yet.
	granted map[record.CopyID]string
	// hosts has the machines on which each unit is granted.
	hosts map[string][]string

	changes  []Change
	replaced []replacement
}

// replacement is a copy that gets other content, in place or on another machine.
type replacement struct {
	change  Change
	content manifest.Content
}

func (s Scenario) compare(steps step.Result) *comparison {
	c := &comparison{
		repo: s.Cluster.Repo, machines: map[string]manifest.Machine{}, quarantine: quarantineOf(s.Cluster.Repo, steps),
		causes: steps.Plan.Causes, granted: map[record.CopyID]string{}, hosts: map[string][]string{},
	}
	for _, m := range steps.Input.Machines {
		c.machines[m.Name] = m.Machine
	}
	for _, m := range s.Cluster.Members {
		for _, held := range m.Assignment.Copies {
			if held.Phase == record.Run {
				c.granted[record.CopyID{Unit: held.Unit, Machine: m.Host.Name}] = held.Hash
				c.hosts[held.Unit] = append(c.hosts[held.Unit], m.Host.Name)
			}
		}
	}
	return c
}

// add notes what it takes to get a copy where it belongs, if anything.
func (c *comparison) add(placed place.Placement) {
	content := c.repo.Render(placed.Spec, c.machines[placed.Machine])
	change := Change{Unit: placed.Unit, Machine: placed.Machine, Explanation: explain(c.causes[placed.Unit])}
	from := record.CopyID{Unit: placed.Unit, Machine: placed.Machine}
	if _, stays := c.granted[from]; !stays && !placed.Spec.Global && len(c.hosts[placed.Unit]) > 0 {
		from.Machine = c.hosts[placed.Unit][0]
		change.Action = Move
		change.From = from.Machine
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
	copies := make([]record.CopyID, len(replaced))
	for i, r := range replaced {
		copies[i] = record.CopyID{Unit: r.change.Unit, Machine: cmp.Or(r.change.From, r.change.Machine)}
	}
	contents, err := s.Contents(copies)
	if err != nil {
		return nil, err
	}
	reports := map[string]record.Report{}
	for _, m := range s.Cluster.Members {
		reports[m.Host.Name] = m.Report
	}
	changes := make([]Change, len(replaced))
	diffs := map[[2]string]string{}
	for i, r := range replaced {
		changes[i] = r.change
		old := contents[i]
		if changes[i].Action == "" {
			changes[i].Action, changes[i].Explanation = inPlace(old, r.content, reports[r.change.Machine].Copy(r.change.Unit))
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

// inPlace words what [manifest.Diff] says of a copy that stays on its machine. old is nil if it is not at hand.
func inPlace(old *manifest.Content, next manifest.Content, reported record.CopyReport) (Action, Explanation) {
	if old == nil {
		return Restart, because(record.ContentChanged)
	}
	effect := manifest.Diff(*old, next)
	if reported.Active == "active" {
		effect = manifest.DiffRun(*old, next)
	}
	action := Restart
	switch effect {
	case manifest.EffectStart:
		return Start, because(record.NowLaunched)
	case manifest.EffectStop:
		return Stop, because(record.NoLongerLaunched)
	case manifest.EffectNone, manifest.EffectReinstall:
		return Update, because(record.OptionsChanged)
	case manifest.EffectInPlace:
		return Update, because(record.ChangedInPlace)
	case manifest.EffectNextRun:
		if next.OnChange == manifest.LeaveAsIs {
			return Update, because(record.ChangedLeftAsIs)
		}
		return Update, because(record.ChangedForNextRun)
	case manifest.EffectReload:
		action = Reload
	}
	switch {
	case next.Start || reported.Active == "active":
		return action, because(record.ContentChanged)
	case reported.Active == "inactive" && !next.Triggered:
		return Update, because(record.ChangedAtRest)
	}
	// Offline nothing is known of its runs, and a trigger can start it at any moment.
	return action, because(record.ChangedIfRunning)
}

// stops explains the copies that would go.
func (s Scenario) stops(granted map[record.CopyID]string, steps step.Result) []Change {
	unplaced := map[string]bool{}
	for _, u := range steps.Plan.Unplaced {
		unplaced[u.Unit] = true
	}
	var stops []Change
	var globals []*manifest.Unit
	for c := range granted {
		stop := Change{Action: Stop, Unit: c.Unit, Machine: c.Machine}
		switch u := s.Cluster.Repo.Unit(c.Unit); {
		case s.isLost(c.Machine):
			stop.Explanation = because(record.MachineGone)
		case u == nil:
			stop.Explanation = because(record.UnitRemoved)
		case u.State == manifest.Inactive:
			stop.Explanation = because(record.UnitSwitchedOff)
		case !u.Global && unplaced[u.Name]:
			stop.Explanation = because(record.NoPlaceLeft)
		case !u.Global:
			stop.Explanation = because(record.NowOneCopy)
		case !slices.Contains(globals, u):
			globals = append(globals, u)
		}
		stops = append(stops, stop)
	}
	if len(globals) > 0 {
		refusals := place.Refusals(steps.Input, globals)
		for i, stop := range stops {
			if stop.Code == "" {
				stops[i].Explanation = explain(refusals[record.CopyID{Unit: stop.Unit, Machine: stop.Machine}])
			}
		}
	}
	return stops
}

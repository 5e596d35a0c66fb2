package preview

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step"
	"steward/planner/step/model"
)

// comparison sets a plan's placements against the copies that are granted now.
type comparison struct {
	repo       *manifest.Repo
	heads      *model.Heads
	machines   map[string]*model.Machine
	quarantine quarantine
	causes     map[string]record.Reason
	// granted has each copy that no placement has accounted for yet.
	granted map[record.CopyID]model.Held
	// hosts has the machines on which each unit is granted, and placements where each is to be.
	hosts      map[string][]string
	placements []place.Placement
	// fixesUse has the machines whose handlers stay as they are until an upgrade is complete.
	fixesUse map[string]bool

	// placed has, by machine, the copies that belong there, and isPlaced has each of them.
	placed   map[string][]place.Placement
	isPlaced map[record.CopyID]bool
	// base is the repository that an imagined cluster runs. It is nil for a live one.
	base *manifest.Repo

	changes   []Change
	replaced  []replacement
	consumers []consumer
	// assumesOtherPlaintext says that some change does nothing if its secrets have only been encrypted again.
	assumesOtherPlaintext bool
}

func (s Scenario) compare(steps step.Result) *comparison {
	repo := s.Cluster.Repo
	c := &comparison{
		repo: repo, heads: model.NewHeads(repo, ""), machines: map[string]*model.Machine{}, placements: steps.Plan.Placements,
		causes: steps.Plan.Causes, granted: map[record.CopyID]model.Held{}, hosts: map[string][]string{}, fixesUse: map[string]bool{},
		placed: map[string][]place.Placement{}, isPlaced: map[record.CopyID]bool{}, base: s.base,
	}
	for i, member := range s.Cluster.Members {
		m := &model.Machine{Member: &s.Cluster.Members[i], Copies: member.Assignment.Copies}
		c.machines[m.Name()] = m
		for j, granted := range m.Copies {
			if held := (model.Held{Copy: &m.Copies[j], On: m}); granted.Phase == record.Run {
				c.granted[held.ID()] = held
				c.hosts[held.Unit] = append(c.hosts[held.Unit], m.Name())
			}
		}
	}
	c.quarantine = quarantineOf(repo, steps, c.hosts)
	for _, m := range steps.Input.Machines {
		c.machines[m.Name].Merged = m.Machine
		c.machines[m.Name].InDoubt = m.InDoubt
		c.fixesUse[m.Name] = m.FixesOnDemand
	}
	return c
}

// add notes what it takes to get a copy where it belongs, if anything.
func (c *comparison) add(placed place.Placement) {
	c.placed[placed.Machine] = append(c.placed[placed.Machine], placed)
	c.isPlaced[record.CopyID{Unit: placed.Unit, Machine: placed.Machine}] = true
	change := Change{Unit: placed.Unit, Machine: placed.Machine, Explanation: explain(c.causes[placed.Unit])}
	from := record.CopyID{Unit: placed.Unit, Machine: placed.Machine}
	if _, stays := c.granted[from]; !stays && !placed.Spec.Global && len(c.hosts[placed.Unit]) > 0 {
		from.Machine = c.hosts[placed.Unit][0]
		change.Action = Move
		change.From = from.Machine
	}
	old, known := c.granted[from]
	delete(c.granted, from)

	on := c.machines[placed.Machine]
	use := placed.Spec.Use
	if known && (c.fixesUse[placed.Machine] || slices.Contains(old.Waived, placed.Spec.Name)) {
		use = old.Use
	}
	content := c.repo.Render(placed.Spec, on.Merged).In(use)
	target := model.Target{Unit: placed.Unit, Spec: placed.Spec, On: on}
	if known {
		target.Current = *old.Copy
		c.heads.Aim(&target)
	}
	if known && old.On == on && content.Traits.ListsAddresses && (content.Start || isActive(on, placed.Unit, c.repo)) {
		c.consumers = append(c.consumers, consumer{old, manifest.DiffTemplates(content)})
	}
	switch {
	case !known && c.quarantine.withheld[placed.Unit]:
	case !known && content.Start:
		change.Action = Start
	case !known:
		change.Action = Install
	case old.On == on && !on.InDoubt.IsZero(): // It keeps the version that it has.
	case !old.Same(target.Head) && !c.quarantine.families[placed.Spec.Family()], old.Use.Handler != use.Handler:
		old.Copy = &target.Current
		c.replaced = append(c.replaced, replacement{change, old, target, content})
		return
	}
	if change.Action != "" {
		c.changes = append(c.changes, change)
	}
}

// stops explains the copies that would go.
func (s Scenario) stops(granted map[record.CopyID]model.Held, steps step.Result) []Change {
	var stops []Change
	for c, reason := range view.WhyStopped(s.Cluster.Repo, steps, slices.Collect(maps.Keys(granted))) {
		if s.isLost(c.Machine) {
			reason = record.Reason{Code: record.MachineGone}
		}
		stops = append(stops, Change{Action: Stop, Unit: c.Unit, Machine: c.Machine, Explanation: explain(reason)})
	}
	return stops
}

package manifest

import (
	"cmp"
	"slices"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// target names the unit that d starts. It is empty if d is no trigger.
func (d *draft) target() string {
	n := d.name
	switch {
	case !n.Kind.IsTrigger():
		return ""
	case d.source.accepts:
		return n.Prefix + "@.service"
	case d.source.activates.Value != "":
		target, _ := n.Expand(d.source.activates.Value)
		return target
	}
	n.Kind = n.Kind.Starts()
	return n.String()
}

// tieTriggers makes one group of each service and its triggers.
func (l *loader) tieTriggers() {
	for _, d := range l.made {
		target := publicName(d.target())
		switch service := l.units[target]; {
		case target == "" || service == d:
		case d.source.accepts && l.files[target] != nil:
			d.accepted = l.read(l.templates[target].name, l.files[target])
			l.instantiated[target] = true
			l.checkWithoutInstance(d.accepted)
		case service != nil:
			d.service, service.triggered = service, true
			service.content.Timed = service.content.Timed || d.name.Kind == unitfile.Timer
		default:
			at := cmp.Or(d.source.activates.Position, diag.Position{Path: d.Path})
			l.warnOfUnknown(at, target, "it starts %q, which is not in the repository, so every machine must have it")
		}
	}
	for _, d := range l.made {
		last := d
		for steps := 0; last.service != nil && steps < maxDepth; steps++ {
			last = last.service
		}
		if last.service != nil {
			l.Errorf(diag.Position{Path: d.Path}, "make it start a service", "triggers start each other without end")
		} else if last != d {
			last.group = append(last.group, d)
		}
	}
	for _, d := range l.made {
		if d.accepted != nil {
			l.share([]*draft{d, d.accepted})
			d.MachineOf, d.MachineOfAll = slices.Concat(d.MachineOf, d.accepted.MachineOf), slices.Concat(d.MachineOfAll, d.accepted.MachineOfAll)
			d.Conflicts, d.Replaces = slices.Concat(d.Conflicts, d.accepted.Conflicts), slices.Concat(d.Replaces, d.accepted.Replaces)
		}
		if d.group != nil && l.spend(diag.Position{Path: d.Path}, (1+len(d.group))*weightOf(d.group)) {
			d.group = slices.Insert(d.group, 0, d)
			l.share(d.group)
			tie(d.group)
		}
	}
}

func weightOf(group []*draft) int {
	weight := 0
	for _, d := range group {
		weight += d.source.weight
	}
	return weight
}

// share makes what is written on any member hold for all. Resources count once, on the first.
func (l *loader) share(group []*draft) {
	shareUpdates(group)
	all := Unit{Replica: true}
	for _, d := range group {
		all.absorb(d.Unit)
	}
	for _, d := range group {
		if all.Global && (d.notGlobal || d.Replica) {
			l.Errorf(d.Position("Global"), "a trigger and its service run on the same machines", "%s is not global, but its trigger or service is", d.source.main.name)
		}
		if all.State == Inactive {
			d.State = Inactive
		}
		d.MachineID, d.Spread = cmp.Or(d.MachineID, all.MachineID), cmp.Or(d.Spread, all.Spread)
		d.Roles, d.MachineMetadata, d.PlacementMetadata = all.Roles, all.MachineMetadata, all.PlacementMetadata
		d.Failover, d.Resources = all.Failover, nil
	}
	for _, d := range group {
		d.Global = all.Global
		if group[0].accepted == nil {
			d.Replica = all.Replica
		}
	}
	group[0].Resources = all.Resources
}

// absorb adds the options of another member of the group.
func (u *Unit) absorb(v *Unit) {
	u.Global, u.Replica, u.Failover = u.Global || v.Global, u.Replica && v.Replica, stricter(u.Failover, v.Failover)
	u.MachineID, u.Spread = cmp.Or(u.MachineID, v.MachineID), cmp.Or(u.Spread, v.Spread)
	u.MachineMetadata, u.PlacementMetadata = u.MachineMetadata.And(v.MachineMetadata), u.PlacementMetadata.And(v.PlacementMetadata)
	if v.State == Inactive {
		u.State = Inactive
	}
	if u.Roles == nil {
		u.Roles = v.Roles
	} else if v.Roles != nil && !slices.Equal(u.Roles, v.Roles) {
		u.MachineMetadata = u.MachineMetadata.And(metadata.Selector{{Key: metadata.RoleKey, Op: "=", Values: v.Roles}})
	}
	for name, amount := range v.Resources {
		if u.Resources == nil {
			u.Resources = metadata.Resources{}
		}
		u.Resources[name] = max(u.Resources[name], amount)
	}
}

// tie keeps triggers beside their service, which comes first in the group.
func tie(group []*draft) {
	service := group[0]
	inside := func(pattern string) bool {
		return slices.ContainsFunc(group, func(d *draft) bool { return unitfile.Match(publicName(pattern), d.Name) })
	}
	if service.Global {
		// Globals are placed one by one, so each needs every constraint. One that
		// names a member would set the members against each other, or make a cycle.
		var of, ofAll, conflicts []string
		for _, d := range group {
			d.MachineOf, d.MachineOfAll = slices.DeleteFunc(d.MachineOf, inside), slices.DeleteFunc(d.MachineOfAll, inside)
			of, ofAll = append(of, d.MachineOf...), append(ofAll, d.MachineOfAll...)
			conflicts = append(conflicts, slices.DeleteFunc(slices.Clone(d.Conflicts), inside)...)
		}
		for _, d := range group {
			d.MachineOf, d.MachineOfAll, d.Conflicts = slices.Clone(of), slices.Clone(ofAll), slices.Concat(d.Conflicts, conflicts)
		}
	}
	for _, trigger := range group[1:] {
		trigger.MachineOf = append(trigger.MachineOf, service.name.String())
		if !service.Global {
			service.MachineOf = append(service.MachineOf, trigger.Name)
		}
	}
}

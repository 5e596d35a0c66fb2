package manifest

import (
	"cmp"
	"slices"

	"steward/manifest/internal/limit"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// maxTriggerChain is far above any real chain of triggers that start each other, so a longer one is a cycle.
const maxTriggerChain = 32

// startedName returns the name of the unit that b starts. It is empty if b is no trigger.
func (b *unitBuilder) startedName() string {
	n := b.name
	switch {
	case !n.Kind.IsTrigger():
		return ""
	case b.definition.accepts:
		return n.ConnectionTemplate()
	case b.definition.starts.Value != "":
		name, _ := n.Expand(b.definition.starts.Value)
		return name
	}
	n.Kind = n.Kind.Starts()
	return n.String()
}

// tieTriggers makes one group of each service and its triggers, which is placed as a whole.
func (l *loader) tieTriggers() {
	for _, b := range l.units {
		l.findStarted(b)
	}
	triggers := l.triggersByService()
	for _, b := range l.units {
		if b.connectionTemplate != nil {
			l.absorbConnectionTemplate(b)
		}
		if triggers[b] == nil {
			continue
		}
		group := append([]*unitBuilder{b}, triggers[b]...)
		// Each member may get the constraints of each trigger.
		words := 0
		for _, trigger := range triggers[b] {
			words += trigger.definition.words
		}
		if l.totals.Add(limit.Comparisons, b.at(), len(group)*words) {
			l.shareOptions(group)
			keepTogether(group)
		}
	}
}

// findStarted sets starts or connectionTemplate, if b is a trigger.
func (l *loader) findStarted(b *unitBuilder) {
	name := withoutUnknownInstance(b.startedName())
	service := l.byName[name]
	switch {
	case name == "" || service == b || l.totals.Exceeded():
	case b.definition.accepts && l.catalog.Units[name] != nil && l.catalog.Units[name].Kind.IsQuadlet():
		l.Errorf(b.Position("Accept"), "use Accept=no", "a socket with Accept=yes cannot start the Quadlet file %s", l.catalog.Units[name].Name)
	case b.definition.accepts && l.catalog.Units[name] != nil:
		b.connectionTemplate = l.readUnit(l.templates[name].name, l.catalog.Units[name])
		l.instantiated[name] = true
		l.checkNeedsNoInstance(b.connectionTemplate)
	case service != nil:
		b.starts = service
		service.content.Triggered = true
		if b.name.Kind == unitfile.Timer {
			service.content.Timed = true
		}
	default:
		at := cmp.Or(b.definition.starts.Position, b.at())
		l.warnOfUnknownUnit(at, name, "it starts %q, which is not in the repository, so every machine must have it")
	}
}

// triggersByService lists the triggers that lead to each unit, directly or through other triggers.
func (l *loader) triggersByService() map[*unitBuilder][]*unitBuilder {
	triggers := map[*unitBuilder][]*unitBuilder{}
	for _, b := range l.units {
		last := b
		for steps := 0; last.starts != nil && steps < maxTriggerChain; steps++ {
			last = last.starts
		}
		if last.starts != nil {
			l.Errorf(b.at(), "make it start a service", "triggers start each other without end")
		} else if last != b {
			triggers[last] = append(triggers[last], b)
		}
	}
	return triggers
}

// absorbConnectionTemplate gives a socket the options of its service template, which is not placed on its own.
func (l *loader) absorbConnectionTemplate(socket *unitBuilder) {
	t := socket.connectionTemplate
	l.shareOptions([]*unitBuilder{socket, t})
	socket.MachineOf = slices.Concat(socket.MachineOf, t.MachineOf)
	socket.MachineOfAll = slices.Concat(socket.MachineOfAll, t.MachineOfAll)
	socket.Conflicts = slices.Concat(socket.Conflicts, t.Conflicts)
	socket.Replaces = slices.Concat(socket.Replaces, t.Replaces)
}

// shareOptions makes what is written on any member hold for all. Resources count once, on the first.
func (l *loader) shareOptions(group []*unitBuilder) {
	shareRollout(group)
	shareWaits(group)
	all := Unit{Replica: true}
	for _, b := range group {
		all.mergePlacement(b.Unit)
	}
	for _, b := range group {
		if all.Global && (b.notGlobal || b.Replica) {
			l.Errorf(b.Position("Global"), "a trigger and its service run on the same machines", "%s is not global, but its trigger or service is", b.definition.main.Name)
		}
		if all.State == Inactive {
			b.State = Inactive
		}
		if group[0].connectionTemplate == nil {
			b.Replica = all.Replica
		}
		b.Global = all.Global
		b.Failover = all.Failover
		b.MachineID = cmp.Or(b.MachineID, all.MachineID)
		b.Spread = cmp.Or(b.Spread, all.Spread)
		b.Roles = all.Roles
		b.MachineMetadata = all.MachineMetadata
		b.PlacementMetadata = all.PlacementMetadata
		b.Resources = nil
	}
	group[0].Resources = all.Resources
}

// mergePlacement adds the options of another member of the group.
func (u *Unit) mergePlacement(other *Unit) {
	u.Global = u.Global || other.Global
	u.Replica = u.Replica && other.Replica
	u.Failover = stricter(u.Failover, other.Failover)
	u.MachineID = cmp.Or(u.MachineID, other.MachineID)
	u.Spread = cmp.Or(u.Spread, other.Spread)
	u.MachineMetadata = u.MachineMetadata.And(other.MachineMetadata)
	u.PlacementMetadata = u.PlacementMetadata.And(other.PlacementMetadata)
	if other.State == Inactive {
		u.State = Inactive
	}
	if u.Roles == nil {
		u.Roles = other.Roles
	} else if other.Roles != nil && !slices.Equal(u.Roles, other.Roles) {
		u.MachineMetadata = u.MachineMetadata.And(metadata.Selector{anyRoleOf(other.Roles)})
	}
	for name, amount := range other.Resources {
		if u.Resources == nil {
			u.Resources = metadata.Resources{}
		}
		u.Resources[name] = max(u.Resources[name], amount)
	}
}

// anyRoleOf returns what Role= means as a condition.
func anyRoleOf(roles []string) metadata.Condition {
	return metadata.Condition{Key: metadata.RoleKey, Op: "=", Values: roles}
}

// keepTogether keeps triggers beside their service, which comes first in the group.
func keepTogether(group []*unitBuilder) {
	service := group[0]
	if service.Global {
		shareRelations(group)
	}
	for _, trigger := range group[1:] {
		trigger.MachineOf = append(trigger.MachineOf, service.name.String())
		if !service.Global {
			service.MachineOf = append(service.MachineOf, trigger.Name)
		}
	}
}

// shareRelations gives each member the relations of all, since globals are placed one by one. It leaves
// out those that name a member, which would set the members against each other or make a cycle.
func shareRelations(group []*unitBuilder) {
	namesMember := func(pattern string) bool {
		return slices.ContainsFunc(group, func(b *unitBuilder) bool { return unitfile.Match(withoutUnknownInstance(pattern), b.Name) })
	}
	var of, ofAll, conflicts []string
	for _, b := range group {
		of = append(of, b.MachineOf...)
		ofAll = append(ofAll, b.MachineOfAll...)
		conflicts = append(conflicts, b.Conflicts...)
	}
	of = slices.DeleteFunc(of, namesMember)
	ofAll = slices.DeleteFunc(ofAll, namesMember)
	conflicts = slices.DeleteFunc(conflicts, namesMember)
	for _, b := range group {
		b.MachineOf = slices.Clone(of)
		b.MachineOfAll = slices.Clone(ofAll)
		b.Conflicts = slices.Concat(b.Conflicts, conflicts)
	}
}

// notInConnectionTemplate gives the hint for each option that needs a copy of its own.
var notInConnectionTemplate = map[string]string{
	"Files": moveToSocket, "Discover": moveToSocket, "OnChange": moveToSocket,
	"HealthCheck": moveToSocket, "HealthyAfter": moveToSocket, "HealthDeadline": moveToSocket,
	"Secrets": dropAccept, "Port": dropAccept, "Artifact": dropAccept,
}

const (
	moveToSocket = "put it in the socket"
	dropAccept   = "remove it, or use Accept=no"
)

// checkConnectionOptions reports options of a template that is no copy of its own, but comes along with its socket.
func (l *loader) checkConnectionOptions(def *definition) {
	for _, f := range def.files() {
		for _, e := range f.Entries {
			if hint := notInConnectionTemplate[e.Key]; hint != "" && unitfile.IsOptionSection(e.Section) && e.Value != "" {
				l.Errorf(e.Position, hint, "%s= does not work in the template of a socket with Accept=yes", e.Key)
			}
		}
	}
}

package place

import (
	"slices"

	"steward/internal/record"
)

// replacers lists the units that may displace what they replace. One that is itself replaced may
// not, so that units never take turns.
func (b *board) replacers() (units []*unit) {
	replaced := map[string]bool{}
	for _, u := range b.units {
		for _, name := range u.Replaces {
			replaced[name] = true
		}
		if !u.Global && len(u.Replaces) > 0 {
			units = append(units, u)
		}
	}
	return slices.DeleteFunc(units, func(u *unit) bool { return replaced[u.Name] })
}

// replace gives a unit that is not placed the machine of one that it replaces.
func (b *board) replace(u *unit) {
	for _, name := range u.Replaces {
		if old := b.named[name]; u.on == nil && old != nil && old.on != nil {
			b.displace(u, old.on)
		}
	}
}

// displace puts a unit on a machine in place of the groups that it replaces there, if they may leave.
func (b *board) displace(u *unit, n *node) {
	start, causes := b.checkpoint(), map[*unit]record.Reason{}
	for _, name := range u.Replaces {
		if old := b.named[name]; old != nil && old.on == n && old.group != u.group {
			for _, member := range b.liftGroup(old.group, n) {
				causes[member] = record.Reason{Code: record.Displaced, Unit: u.Name, Value: old.Name}
			}
		}
	}
	for _, o := range b.liftStranded(n, nil) {
		causes[o.unit] = o.on(n)
	}
	b.admitAll(u.group.pending(), n)
	allowed := u.on == n
	for d := range causes { // a bystander with Replaces= of its own could strike back
		allowed = allowed && !d.tethered() && (len(d.Replaces) == 0 || slices.Contains(u.Replaces, d.Name))
	}
	if !allowed {
		b.undo(start)
		return
	}
	for d, cause := range causes {
		d.cause = cause
	}
}

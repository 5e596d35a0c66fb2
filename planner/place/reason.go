package place

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
)

// maxNames is how many machines a reason names. It only counts the rest, so that it stays small.
const maxNames = 5

// onMachines says that a reason holds on some machines.
func onMachines(names []string, reason record.Reason) record.Reason {
	first := slices.Clone(names[:min(len(names), maxNames)])
	return record.Reason{Code: record.OnMachines, Names: first, Total: len(names)}.Because(reason)
}

// constraint gives the obstacle as a reason that holds for every machine that has it.
func (o obstacle) constraint() record.Reason {
	u := o.unit
	switch o.rule {
	case ruleLost:
		return record.Reason{Code: record.IsLost}
	case ruleClosed:
		return record.Reason{Code: record.IsClosed}
	case ruleProblem:
		return record.Reason{Code: record.IsInDoubt}
	case ruleState:
		return record.Reason{Code: record.IsCordonedOrDrained}
	case rulePin:
		return record.Reason{Code: record.NeedsMachineID, Value: u.MachineID}
	case ruleRole:
		return record.Reason{Code: record.NeedsRole, Names: u.Roles}
	case ruleMetadata:
		return record.Reason{Code: record.NeedsMetadata, Value: u.MachineMetadata.String()}
	case rulePlacement:
		return forPlacementMetadata(record.Reason{Code: record.NeedsMetadata, Value: u.PlacementMetadata.String()})
	case ruleForeign:
		return record.Reason{Code: record.HasForeignUnit}
	case ruleFollow:
		return missingPrincipal(u, o.pattern)
	case ruleOpposes:
		return record.Reason{Code: record.Excludes, Value: o.pattern.text}
	case ruleOpposed:
		return record.Reason{Code: record.ExcludedBy, Value: o.pattern.text}
	case ruleCopies:
		return record.Reason{Code: record.HasMaxCopies, Count: MaxCopies}
	}
	return record.Reason{Code: record.NeedsResource, Value: u.demand[o.demand].String()}
}

func (d demand) String() string {
	return d.resource + "=" + manifest.FormatAmount(d.resource, d.amount)
}

func forPlacementMetadata(reason record.Reason) record.Reason {
	return record.Reason{Code: record.ForPlacementMetadata}.Because(reason)
}

// missingPrincipal says what has become of the units that a follower's pattern matches.
func missingPrincipal(follower *unit, p *pattern) record.Reason {
	principal := p.only()
	switch {
	case len(p.matches) == 0:
		return record.Reason{Code: record.PrincipalInactive, Value: p.text}
	case len(p.matches) == 1 && follower.clashes(p.matches[0]):
		return record.Reason{Code: record.PrincipalConflicts, Unit: p.matches[0].Name}
	case principal == nil:
		return record.Reason{Code: record.NeedsPrincipal, Value: p.text}
	case principal.on == nil:
		return record.Reason{Code: record.PrincipalUnplaced, Value: p.text}
	}
	return record.Reason{Code: record.PrincipalElsewhere, Value: p.text, Machine: principal.on.Name}
}

// detail gives the obstacle as a reason with one machine's own values.
func (o obstacle) detail(n *node) record.Reason {
	u := o.unit
	switch o.rule {
	case ruleClosed:
		return n.Closed
	case ruleProblem:
		return n.InDoubt
	case ruleState:
		return record.Reason{Code: record.IsInState, Value: string(n.State)}
	case ruleRole:
		return record.Reason{Code: record.LacksRole, Names: u.Roles, Value: strings.Join(n.roles, " ")}
	case ruleMetadata:
		return mismatch(u.MachineMetadata, n.Metadata)
	case rulePlacement:
		return forPlacementMetadata(mismatch(u.PlacementMetadata, n.Metadata))
	case ruleOpposes, ruleOpposed:
		return o.conflict(n)
	case ruleCapacity:
		d := u.demand[o.demand]
		free := manifest.FormatAmount(d.resource, max(0, n.free[d.index]))
		return record.Reason{Code: record.LacksResource, Value: d.String(), Names: []string{free}}
	}
	return o.constraint()
}

// mismatch names the first condition of a selector that some metadata fails. There must be one.
func mismatch(selector manifest.Selector, has manifest.Metadata) record.Reason {
	i := slices.IndexFunc(selector, func(c manifest.Condition) bool { return !manifest.Selector{c}.Match(has) })
	failed := selector[i]
	written := func(op, value string) string {
		return manifest.Selector{{Key: failed.Key, Op: op, Values: []string{value}}}.String()
	}
	var wanted []string
	for _, value := range failed.Values {
		wanted = append(wanted, written(failed.Op, value))
	}
	value, set := has[failed.Key]
	if !set {
		return record.Reason{Code: record.LacksMetadata, Names: wanted, Value: failed.Key}
	}
	return record.Reason{Code: record.OtherMetadata, Names: wanted, Value: written("=", value)}
}

// conflict names the first unit on a machine that is in the way, and the option unless that is plain.
func (o obstacle) conflict(n *node) record.Reason {
	var rival *unit
	for _, other := range n.units {
		patterns := other.opposes
		if o.rule == ruleOpposes {
			patterns = other.matchedBy
		}
		if other != o.unit && (rival == nil || other.Name < rival.Name) && slices.Contains(patterns, o.pattern) {
			rival = other
		}
	}
	switch {
	case rival == nil: // it was only on trial there
		return o.constraint()
	case slices.Contains(rival.Replaces, o.unit.Name):
		return record.Reason{Code: record.ReplacedBy, Unit: rival.Name}
	case slices.Contains(o.unit.Replaces, rival.Name):
		return record.Reason{Code: record.CannotDisplace, Unit: rival.Name}
	case manifest.IsGlob(o.pattern.text):
		return record.Reason{Code: record.ConflictsByGlob, Unit: rival.NameOn(n.Name), Value: o.pattern.text}
	}
	return record.Reason{Code: record.ConflictsWith, Unit: rival.NameOn(n.Name)}
}

// on says why a unit cannot stay on a machine.
func (o obstacle) on(n *node) record.Reason {
	switch o.rule {
	case ruleLost:
		return record.Reason{Code: record.MachineIsLost, Machine: n.Name}
	case ruleState:
		return record.Reason{Code: record.MachineIsInState, Machine: n.Name, Value: string(n.State)}
	case rulePin:
		return record.Reason{Code: record.PlacedByPin, Value: o.unit.MachineID}
	case ruleProblem, ruleClosed:
		return onMachines([]string{n.Name}, o.detail(n))
	case ruleForeign:
		return record.Reason{Code: record.MachineHasForeignUnit, Machine: n.Name}
	case ruleFollow:
		return record.Reason{Code: record.PrincipalAbsent, Value: o.pattern.text, Machine: n.Name}
	}
	return record.Reason{Code: record.UnfitOnMachine, Machine: n.Name}.Because(o.detail(n))
}

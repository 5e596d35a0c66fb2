package place

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// generalReason gives a rejection as a reason that holds for every machine that has its obstacle.
// Every rule needs a case here. The other methods fall back on this one.
func (r rejection) generalReason() record.Reason {
	u := r.unit
	switch r.rule {
	case ruleMaxCopies:
		return record.Reason{Code: record.HasMaxCopies, Count: MaxCopies}
	case ruleCapacity:
		return record.Reason{Code: record.NeedsResource, Value: r.demand.String()}
	case ruleExcludes:
		return record.Reason{Code: record.Excludes, Value: r.pattern.text}
	case ruleExcluded:
		return record.Reason{Code: record.ExcludedBy, Value: r.pattern.text}
	case ruleRival:
		return linkReason(record.HasRival, u.rivalLinks, r.pattern.text)
	case ruleForeign:
		return record.Reason{Code: record.HasForeignUnit}
	case ruleState:
		return record.Reason{Code: record.IsCordonedOrDrained}
	case ruleClosed:
		return record.Reason{Code: record.IsClosed}
	case ruleLost:
		return record.Reason{Code: record.IsLost}
	case ruleInDoubt:
		return record.Reason{Code: record.IsInDoubt}
	case rulePlacementMetadata:
		return forPlacementMetadata(record.Reason{Code: record.NeedsMetadata, Value: u.placement.String()})
	case ruleMachineMetadata:
		return record.Reason{Code: record.NeedsMetadata, Value: u.metadata.String()}
	case rulePodman:
		return record.Reason{Code: record.NoPodman}
	case ruleRole:
		return record.Reason{Code: record.NeedsRole, Names: u.roles}
	case ruleMachineID:
		return record.Reason{Code: record.NeedsMachineID, Value: u.machineID}
	case ruleFollows:
		return missingPrincipal(u, r.pattern)
	case ruleData:
		return record.Reason{Code: record.DataElsewhere, Machine: u.dataOn}
	}
	return record.Reason{}
}

// specificReason gives a rejection as a reason with one machine's own values.
func (r rejection) specificReason(m *machine) record.Reason {
	u := r.unit
	switch r.rule {
	case ruleCapacity:
		return shortage(record.LacksResource, r.demand, m.freeFor(r.demand))
	case ruleExcludes, ruleExcluded:
		return r.conflictOn(m)
	case ruleState:
		return record.Reason{Code: record.IsInState, Value: string(m.State)}
	case ruleClosed:
		return m.Closed
	case ruleInDoubt:
		return m.InDoubt
	case rulePlacementMetadata:
		return forPlacementMetadata(mismatch(u.placement, m.Metadata))
	case ruleMachineMetadata:
		return mismatch(u.metadata, m.Metadata)
	case ruleRole:
		return record.Reason{Code: record.LacksRole, Names: u.roles, Value: strings.Join(m.roles, " ")}
	}
	return r.generalReason()
}

// whyNotOn gives a rejection as a reason that stands alone: why the copy cannot be on one machine.
func (r rejection) whyNotOn(m *machine) record.Reason {
	switch r.rule {
	case ruleForeign:
		return record.Reason{Code: record.MachineHasForeignUnit, Machine: m.Name}
	case ruleState:
		return record.Reason{Code: record.MachineIsInState, Machine: m.Name, Value: string(m.State)}
	case ruleClosed, ruleInDoubt:
		return onMachines([]string{m.Name}, 1, r.specificReason(m))
	case ruleLost:
		return record.Reason{Code: record.MachineIsLost, Machine: m.Name}
	case ruleMachineID:
		return record.Reason{Code: record.PlacedByPin, Value: r.unit.machineID}
	case ruleFollows:
		if r.unit.isTiedBy(r.pattern) {
			reason := linkReason(record.TiedAbsent, r.unit.tieLinks, r.pattern.text)
			reason.Machine = m.Name
			return reason
		}
		return record.Reason{Code: record.PrincipalAbsent, Value: r.pattern.text, Machine: m.Name}
	}
	return record.Reason{Code: record.UnfitOnMachine, Machine: m.Name}.Because(r.specificReason(m))
}

func forPlacementMetadata(reason record.Reason) record.Reason {
	return record.Reason{Code: record.ForPlacementMetadata}.Because(reason)
}

// shortage says that a demand is for more than is free.
func shortage(code record.Code, d *demand, free int64) record.Reason {
	return record.Reason{Code: code, Value: d.String(), Names: []string{metadata.FormatAmount(d.resource, free)}}
}

// missingPrincipal says what has become of the units that a follower's pattern matches.
func missingPrincipal(follower *unit, p *pattern) record.Reason {
	principal := p.only()
	switch {
	case follower.isTiedBy(p):
		return missingTie(follower, p)
	case len(p.matches) == 0:
		return record.Reason{Code: record.PrincipalInactive, Value: p.text}
	case len(p.matches) == 1 && keptApart(follower, p.matches[0]):
		return record.Reason{Code: record.PrincipalConflicts, Unit: p.matches[0].Name}
	case principal == nil:
		return record.Reason{Code: record.NeedsPrincipal, Value: p.text}
	case !principal.isPlaced():
		return record.Reason{Code: record.PrincipalUnplaced, Value: p.text}
	}
	return record.Reason{Code: record.PrincipalElsewhere, Value: p.text, Machine: principal.planned.Name}
}

// mismatch names the first condition of a selector that some metadata fails. There must be one.
func mismatch(selector metadata.Selector, has metadata.Metadata) record.Reason {
	i := slices.IndexFunc(selector, func(c metadata.Condition) bool { return !metadata.Selector{c}.Match(has) })
	failed := selector[i]
	asWritten := func(op, value string) string {
		return metadata.Selector{{Key: failed.Key, Op: op, Values: []string{value}}}.String()
	}
	var wanted []string
	for _, value := range failed.Values {
		wanted = append(wanted, asWritten(failed.Op, value))
	}
	value, set := has[failed.Key]
	if !set {
		return record.Reason{Code: record.LacksMetadata, Names: wanted, Value: failed.Key}
	}
	return record.Reason{Code: record.OtherMetadata, Names: wanted, Value: asWritten("=", value)}
}

// conflictOn names the unit on a machine that is in the way, and the pattern unless that is its name.
func (r rejection) conflictOn(m *machine) record.Reason {
	rival := r.rivalOn(m)
	switch {
	case rival == nil:
		// The rival is one of the units that were tried there together.
		return r.generalReason()
	case slices.Contains(rival.replaces, r.unit.Name):
		return record.Reason{Code: record.ReplacedBy, Unit: rival.Name}
	case slices.Contains(r.unit.replaces, rival.Name):
		return record.Reason{Code: record.CannotDisplace, Unit: rival.Name}
	case unitfile.IsGlob(r.pattern.text):
		return record.Reason{Code: record.ConflictsByGlob, Unit: rival.NameOn(m.Name), Value: r.pattern.text}
	}
	return record.Reason{Code: record.ConflictsWith, Unit: rival.NameOn(m.Name)}
}

// rivalOn finds the first unit by name on a machine that is on the other side of the conflict.
func (r rejection) rivalOn(m *machine) *unit {
	var rival *unit
	for other := range m.copies() {
		patterns := other.excludes
		if r.rule == ruleExcludes {
			patterns = other.matchedBy
		}
		isRival := other != r.unit && slices.Contains(patterns, r.pattern)
		if isRival && (rival == nil || other.Name < rival.Name) {
			rival = other
		}
	}
	return rival
}

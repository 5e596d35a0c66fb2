package place

import (
	"slices"

	"steward/manifest"
	"steward/manifest/metadata"
)

// The checks in this file change nothing, and each returns the first obstacle that it finds.

// checkMode says whether a copy would be new on a machine. More rules apply to one that is.
type checkMode uint8

const (
	arriving checkMode = iota
	staying
	// spared is staying, although the machine is drained.
	spared
)

// modeFor says which rules apply when a unit is put on the machine.
func (m *machine) modeFor(u *unit) checkMode {
	if u.global && slices.Contains(m.currentGlobals, u) {
		return staying
	}
	if u.current == m && !m.Lost {
		return staying
	}
	return arriving
}

// checkMachine makes every check that does not depend on what else is on the machine.
func (m *machine) checkMachine(c *constraints, mode checkMode) obstacle {
	if c.dataOn != "" && c.dataOn != m.Name {
		return obstacle{rule: ruleData}
	}
	var o obstacle
	if mode == arriving {
		o = m.checkArrival(&c.selectors, c.global)
	} else {
		o = m.checkStay(&c.selectors, c.global || mode == spared)
	}
	if o.found() || c.ruledOut == nil {
		return o
	}
	return obstacle{rule: c.ruledOut[m]}
}

// checkArrival tests the machine's own properties for a copy that would be new there.
func (m *machine) checkArrival(sel *selectors, global bool) obstacle {
	// Metadata that is in doubt is not given as a reason. The doubt itself is.
	if !m.inDoubt {
		if o := m.checkSelectors(sel); o.found() {
			return o
		}
	}
	return m.checkSchedulable(global)
}

// checkStay tests the machine's own properties for a copy that is there already.
func (m *machine) checkStay(sel *selectors, outlastsDrain bool) obstacle {
	switch {
	case m.isRepinned(sel):
		return obstacle{rule: ruleMachineID}
	case m.State == manifest.Drained && !outlastsDrain:
		return obstacle{rule: ruleState}
	case m.inDoubt:
		return obstacle{}
	}
	return m.checkMetadata(sel)
}

// checkSchedulable tests whether the machine takes new copies at all.
func (m *machine) checkSchedulable(global bool) obstacle {
	switch {
	case m.Lost:
		return obstacle{rule: ruleLost}
	case m.closed:
		return obstacle{rule: ruleClosed}
	case m.inDoubt:
		return obstacle{rule: ruleInDoubt}
	case !global && (m.State == manifest.Cordoned || m.State == manifest.Drained):
		return obstacle{rule: ruleState}
	}
	return obstacle{}
}

// checkSelectors tests all of a unit's selectors, as for a new copy.
func (m *machine) checkSelectors(sel *selectors) obstacle {
	if m.breaksPin(sel) {
		return obstacle{rule: ruleMachineID}
	}
	if o := m.checkMetadata(sel); o.found() {
		return o
	}
	if !sel.placement.Match(m.Metadata) {
		return obstacle{rule: rulePlacementMetadata}
	}
	if sel.needsPodman && !m.isOffline() && m.Metadata[metadata.PodmanKey] == "" {
		return obstacle{rule: rulePodman}
	}
	return obstacle{}
}

// checkMetadata tests the metadata that a machine must have for as long as a copy is on it.
func (m *machine) checkMetadata(sel *selectors) obstacle {
	switch {
	case len(sel.roles) > 0 && !slices.ContainsFunc(sel.roles, m.hasRole):
		return obstacle{rule: ruleRole}
	case !sel.metadata.Match(m.Metadata):
		return obstacle{rule: ruleMachineMetadata}
	}
	return obstacle{}
}

func (m *machine) hasRole(role string) bool { return slices.Contains(m.roles, role) }

// breaksPin reports whether there is a MachineID= that is not known to mean this machine.
func (m *machine) breaksPin(sel *selectors) bool {
	return sel.machineID != "" && !m.Is(sel.machineID)
}

// isRepinned reports whether MachineID= sends a copy away from this machine. It does not while the
// machine's ID is unknown, since the pin may well name that ID.
func (m *machine) isRepinned(sel *selectors) bool {
	idUnknown := m.ID == "" && m.inDoubt
	return m.breaksPin(sel) && !idUnknown
}

// checkConflicts tests whether a unit may be beside the copies that are on the machine.
func (m *machine) checkConflicts(c *constraints) obstacle {
	for _, p := range c.excludes {
		if m.counts[p].matches > 0 {
			return obstacle{rule: ruleExcludes, pattern: p}
		}
	}
	for _, p := range c.matchedBy {
		if m.counts[p].excluders > 0 {
			return obstacle{rule: ruleExcluded, pattern: p}
		}
	}
	for _, p := range c.rivals {
		if m.counts[p].matches > 0 && !c.waives(p.text, m) {
			return obstacle{rule: ruleRival, pattern: p}
		}
	}
	return obstacle{}
}

// checkCapacity tests whether the machine has room for one more copy with these demands.
func (m *machine) checkCapacity(c *constraints) obstacle {
	for i := range c.demands {
		d := &c.demands[i]
		if d.amount > m.freeFor(d) {
			return obstacle{rule: ruleCapacity, demand: d}
		}
	}
	if m.isFull() {
		return obstacle{rule: ruleMaxCopies}
	}
	return obstacle{}
}

// freeFor is how much the machine has left of the resource that a demand is for.
func (m *machine) freeFor(d *demand) int64 { return max(0, m.free[d.index]) }

// checkKeep tests whether a running copy may be put back on its machine, leaving its principals aside.
func (m *machine) checkKeep(c *constraints) obstacle { return m.checkKeepAs(c, staying) }

func (m *machine) checkKeepAs(c *constraints, mode checkMode) obstacle {
	if o := m.checkMachine(c, mode); o.found() {
		return o
	}
	if o := m.checkConflicts(c); o.found() {
		return o
	}
	// A machine's capacity is as doubtful as its metadata.
	if m.inDoubt {
		return obstacle{}
	}
	return m.checkCapacity(c)
}

// checkAffinity tests whether a unit has its principals on the machine, or would have them there. Until
// it is put there, the principals of its own gang that have yet to be placed count as present.
//
// This is the one check that sees more than constraints, which is why a unit with ties has no fitKey.
func (m *machine) checkAffinity(u *unit) obstacle {
	for _, p := range u.follows {
		if m.hasOtherMatch(u, p) || u.waives(p.text, m) {
			continue
		}
		principal := p.only()
		comesAlong := principal != nil && principal.gang == u.gang && !principal.isPlaced() && !m.has(u)
		if !comesAlong {
			return obstacle{rule: ruleFollows, pattern: p}
		}
	}
	return obstacle{}
}

// hasOtherMatch reports whether a copy on the machine, other than a unit's own, matches a pattern.
func (m *machine) hasOtherMatch(u *unit, p *pattern) bool {
	matches := m.counts[p].matches
	if matches == 1 && m.has(u) {
		return !u.isMatchedBy(p)
	}
	return matches > 0
}

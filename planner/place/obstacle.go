package place

// rule is a kind of constraint.
type rule uint8

// The rules are in the order in which a reason lists them. Those that are checked last come first,
// because a machine that breaks only such a rule is a near miss.
const (
	ruleNone rule = iota
	// ruleMaxCopies says that the machine has MaxCopies copies.
	ruleMaxCopies
	// ruleCapacity says that the machine has too little of a resource free.
	ruleCapacity
	// ruleExcludes says that a unit on the machine matches a pattern which this one excludes.
	ruleExcludes
	// ruleExcluded says that a unit on the machine excludes a pattern which this one matches.
	ruleExcluded
	// ruleRival says that a unit on the machine and this one would stop each other, for systemd's Conflicts=.
	ruleRival
	// ruleForeign says that the host has a unit of its own by this name.
	ruleForeign
	// ruleState says that the machine is cordoned or drained.
	ruleState
	// These three stand for the fields of [Machine] with the same names.
	ruleClosed
	ruleLost
	ruleInDoubt
	// rulePodman says that the unit comes from a Quadlet file, and the machine has no Podman.
	rulePodman
	// These four stand for the options with the same names.
	rulePlacementMetadata
	ruleMachineMetadata
	ruleRole
	ruleMachineID
	// ruleFollows says that nothing on the machine matches a pattern which the unit follows.
	ruleFollows
	// ruleData says that the unit waits for the data on another machine.
	ruleData
	// ruleCount is the number of rules.
	ruleCount
)

// obstacle is what keeps a unit off a machine. The zero value is none. It is cheap to make and to
// compare, and becomes a reason only if someone is to read it.
type obstacle struct {
	rule rule
	// pattern is set for ruleExcludes, ruleExcluded, ruleRival and ruleFollows.
	pattern *pattern
	// demand is set for ruleCapacity.
	demand *demand
}

func (o obstacle) none() bool  { return o.rule == ruleNone }
func (o obstacle) found() bool { return o.rule != ruleNone }

// isLackOfRoom reports whether the machine would take the unit if it had less on it.
func (o obstacle) isLackOfRoom() bool { return o.rule == ruleCapacity || o.rule == ruleMaxCopies }

// rejection is an obstacle and the unit that met it. The zero value is none.
type rejection struct {
	unit *unit
	obstacle
}

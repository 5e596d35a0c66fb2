package record

// Changes are the leader's writes, worked out from one state.
type Changes struct {
	// Head, Intent and Outcomes are nil if they do not change.
	Head   *Head
	Intent *Intent
	// Outcomes must be stored together with Head.
	Outcomes *Outcomes
	// Rollouts replace those of the same name. They must be stored no later than Assignments.
	Rollouts map[string]Rollout
	// Finished names the rollouts to delete.
	Finished []string
	// Jobs replace those of the same unit, and one that is zero is deleted. They must be stored no later than Assignments.
	Jobs Jobs
	// Holdings replace the records of some machines' data. They must be stored no later than Assignments and Intent.
	Holdings map[string]Holdings
	// Assignments are each safe without the others, and in any order.
	Assignments []Write
	// Overrides replace machines' runtime metadata. One with no values is deleted.
	Overrides map[string]Override
	// Maintenance is nil if it does not change.
	Maintenance *Maintenance
	// Forget names the machines whose records are deleted.
	Forget []string
}

// Write is a machine's next assignment.
type Write struct {
	Machine    string
	Assignment Assignment
}

// Package place decides where every unit belongs, and says why.
//
// [Solve] reads no clock, disk or network, and the order of its input never matters, so a preview
// shows exactly what the leader will do. A unit that fits nowhere is not an error: the [Plan] lists
// it with the reason. A plan is no permission to start anything. Package step decides when.
//
// [Why], [Refusals] and [Rebalance] solve the same input and then ask questions of the result.
// [Lint] judges a repository's constraints without placing anything.
//
// # Terms
//
//   - A unit is one thing to place, and a copy is a unit on a machine. A global has a copy on every
//     machine that suits it. Any other unit has at most one.
//   - A pattern is a unit's name or a glob, as an option holds it.
//   - A follower must be beside a unit that its pattern matches, its principal. A follower without
//     its principal is an orphan.
//   - A link is a line of systemd's that refers to another unit (link.go). One such as Requires= makes a
//     follower as MachineOf= does, and Conflicts= makes two rivals, which are kept apart. A waiver lets a
//     running copy stay where it is in spite of a link.
//   - An on-demand unit is a handler or a slice that is installed wherever a unit needs it. No pattern
//     matches it, and no check but its own sees it.
//   - A tie joins a follower to its principal if the pattern can mean only that one unit, and
//     neither is global. Other patterns are met by any match, and join nothing.
//   - A group is all the units that ties connect. It moves as one.
//   - A gang is units whose ties form a cycle, so that all are placed or none. Most gangs are one unit.
//   - A family is units that are spread apart: a template's instances, or plain units with one Spread=.
//   - A held unit stays on its lost machine. A sticky unit stays on its machine whatever its
//     constraints say, because it, or another of its group, has Failover=manual or is stopped.
//   - A spared unit stays on a machine that an operator has drained, because no other takes it or its group.
//   - An obstacle is the rule that keeps a unit off a machine.
//   - A machine is excluded for a unit if it has turned out not to run it. That is no obstacle, but
//     makes it the unit's last resort.
//   - A unit's home is the machine with the data that it goes to when it is granted nowhere. It then
//     counts as being there already, so a manual one is sticky there, or waits while that is away.
//   - A unit's origins are the machines that failovers and drains took it from. A replica is crowded
//     if another of its family is on its machine, or at its Spread= value.
//
// # Stages
//
// The function runStages runs these in order. Each changes one shared state through put and remove,
// which keep a journal, so that any attempt can be undone.
//
//  1. Index the input (state.go), form groups (group.go), and note where each unit is (current.go)
//     or has its data (home.go).
//  2. Keep every running copy that may stay (keep.go).
//  3. Make the moves that operators asked for (move.go).
//  4. Let each new unit with Replaces= take the machine of the unit that it names (replace.go).
//  5. Put globals wherever they fit (globals.go).
//  6. Place more units by the first of these means that places any, and then go back to stage 5:
//     give each group the best machine that it fits on (order.go, choose.go, score.go);
//     place units that follow each other through a glob or a global (cycle.go);
//     make room by sending a newly placed group elsewhere (room.go);
//     let any unit with Replaces= displace another (replace.go).
//  7. Move groups off excluded machines (exclusion.go), and crowded replicas back to their origins
//     (return.go). If any moved, repeat stages 5 and 6.
//  8. Add the on-demand units (ondemand.go).
//  9. Read off the plan (plan.go), with a reason for each unit that is left out (unplaced.go).
//
// If that leaves a unit of a sparing machine without a place, all stages run again with it spared (maintenance.go).
//
// Every stage asks the same checks (check.go) whether a unit fits, mostly through admit (admit.go).
//
// # Adding a constraint
//
// Units with equal constraints share work: the set of machines that suit them, the knowledge that
// they fit nowhere, and the reason for it. So that this stays true, the checks see a unit only as its
// constraints (constraints.go), and a test fails if the keys of those caches overlook a field.
//
// A new tie between units needs no new check. Add its link to [manifest.Unit.Ties], and groups,
// caches and [Follows] all learn of it.
//
// To rule out certain machines for one unit, call ruleOut while the input is indexed, as
// ruleOutForeign does. Such a unit shares nothing but its set of suitable machines. Then take steps
// 3 and 4 below.
//
// For any other constraint:
//
//  1. Add a field to selectors if it tests only the machine's own properties, or else to
//     constraints. Fill it in readConstraints, and add it to that type's key.
//  2. Test it in check.go. If it depends on what else is on the machine, keep the count that it
//     needs in apply (journal.go).
//  3. Declare its rule (obstacle.go), and give the rule a reason (reason.go), with a code in package
//     record and a sentence in package words. [Lint] meets every rule of selectors, so such a rule
//     also needs a case in asWritten (lint.go).
//  4. Teach it to the tests' checker and generator (checker_test.go, property_test.go), and show it
//     in a script in testdata.
//
// A preference rules no machine out, and no cache holds one. Add a criterion to score (score.go) at
// its rank, with zero as its best value. A preference that outranks the machine which a unit is on,
// or is going to, also needs its machine tried early in choose.
package place

// Package sim runs steward's core in a deterministic simulation.
//
// The real leader, agent, planner and manifest code run in one goroutine on a virtual clock. What they
// act on is modelled.
//
//	store.go     etcd: keys, revisions, leases, watches, quorum; and the network to it
//	systemd.go   systemd on one host; program.go says what a unit's files make it do, and guard.go is the guard
//	executor.go  the executor; prepare.go has what it checks beforehand
//	git.go       the remote and each host's clone; package worktree draws the commits, and push.go publishes them
//	daemon.go    one stewardd: the drivers around agent.Pass and leader.Consult, as events
//	cli.go       what status, plan and wait say
//
// A seed draws a cluster and plays rounds on it (rounds.go). Each round deals faults and operators'
// commands (faults.go, operator.go) or makes releases (release.go), and then waits for the cluster to converge
// (settle.go). All that happens goes into a history, with surveys of what the hosts really run (truth.go).
// Package history judges that with one checker for each promise.
//
// Nothing here may range over a map or read the real clock, or a seed would not replay.
package sim

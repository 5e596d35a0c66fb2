// Package sim runs steward's core in a deterministic simulation.
//
// The real leader, agent, planner and manifest code run in one goroutine on a virtual clock. What they
// act on is modelled.
//
//	store.go     etcd: keys, revisions, leases, watches, quorum; and the network to it
//	systemd.go   the executor, systemd and the guard on one host
//	git.go       the remote and each host's clone; repo.go draws its commits
//	daemon.go    one stewardd: the drivers around agent.Pass and leader.Consult, as events
//
// A seed draws a cluster and plays rounds on it (rounds.go). Each round deals faults and operators'
// commands (faults.go, operator.go), ends them, and waits for the cluster to converge (settle.go). All that
// happens goes into a history, which package history judges with one checker for each promise.
//
// Nothing here may range over a map or read the real clock, or a seed would not replay.
package sim

package place

import (
	"steward/internal/record"
	"steward/manifest"
)

// MaxCopies is the most copies that one machine takes, so that its assignment and its report fit in etcd.
const MaxCopies = 16_000

// Input is all that placement depends on. The order of its slices never matters.
type Input struct {
	Units    []*manifest.Unit
	Machines []Machine
	Current  []Current
	// Moves are moves that an operator asked for. Each is made, with the unit's group, if it fits.
	Moves []record.Move
	// Exclusions has at most one entry for a unit and a machine.
	Exclusions []Exclusion
	// Holdings has the data on each machine, by name. A machine that Machines lacks counts as lost.
	Holdings map[string]record.Holdings
}

// Exclusion says that a machine has turned out not to run a unit. The unit goes there, or stays there,
// only if no other machine would do, so an exclusion never leaves it unplaced.
type Exclusion struct {
	Unit, Machine string
	Reason        record.Reason
}

// Machine is a machine as placement sees it.
type Machine struct {
	manifest.Machine
	// Lost marks a machine without a lease. It takes nothing new and keeps only its globals and held copies.
	Lost bool
	// Closed says why a live machine takes nothing new, globals included. It is zero if the machine is open.
	Closed record.Reason
	// InDoubt says why the machine's metadata cannot be trusted. Such a machine keeps what it has and
	// takes nothing new. If its ID is unknown too, it also keeps the copies that MachineID= pins.
	InDoubt record.Reason
	// Foreign lists the unit names that the host has of its own.
	Foreign []string
	// Artifacts has the labels of the units' artifacts that it has fetched.
	Artifacts []string
	// Spares marks a drained machine that keeps the units which no other machine takes.
	Spares bool
	// Settling marks a machine that has not been back for long enough for replicas to return to it.
	Settling bool
	// FixesOnDemand marks a machine that keeps the on-demand units which it has, and gets no others.
	FixesOnDemand bool
}

// Current is a copy where it is now.
type Current struct {
	Unit, Machine string
	// Held means that the loss of its machine is not, or not yet, a cause to move it or its group.
	Held bool
	// Stopped means that an operator keeps it stopped there, so that it and its group stay.
	Stopped bool
	// Ungranted means that it is only about to start there, or to stop, so that its data counts for more.
	Ungranted bool
	// Next is the machine that it is already on its way to. If it must move, it goes there if it fits.
	Next string
	// Origins are the machines that failovers and drains took it from, the latest first.
	Origins []string
	// Waived names the units whose ties and rivalries with it do not count while it stays on this machine.
	// Its own name keeps an on-demand unit there.
	Waived []string
}

// Offline returns the machines that the repository's overlays name, all alive and with no facts.
func Offline(repo *manifest.Repo) []Machine {
	var machines []Machine
	for _, host := range repo.HostsOfEnv() {
		machines = append(machines, Machine{Machine: repo.Machine(host)})
	}
	return machines
}

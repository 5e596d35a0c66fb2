// Package belief says what the cluster believes of a host that joined by token. Whoever has stolen such a
// host writes its record and its report, and a lie in them must reach no further than its own copies.
//
// Each kind of lie is dealt with where there is enough at hand to tell it:
//
//	Lie                                           Dealt with by
//	being a server, sizes, impossible values      [BoundMachine] and [BoundReport], before the store takes the record
//	its ID, features, a departure once revoked    [Of], for every reader of the store
//	units, jobs and data that it was not given    [Of]; while it has no assignment, credit.go of package step
//	roles, its address                            [record.State.Host]
//	an epoch, a serial, a commit                  the leader's withEpoch and survivorsCommit
//
// Nothing here touches a machine that holds the cluster key.
package belief

import (
	"steward/internal/record"
)

// leastFeatures are those that the cluster waits for every machine to have, and that every release which can
// join by token has. The list never changes.
var leastFeatures = record.Features{record.Compression, record.DrainsAndStops}

// Of replaces the records of a state's joined hosts with what is believed of them. It changes the state's
// maps, and none of the records that were in them.
func Of(state *record.State) {
	for name, enrolment := range state.Enrolments {
		// Its compressed record is no sign that every machine can read one.
		delete(state.Compressed, record.MachineKind.Of(name))
		delete(state.Compressed, record.ReportKind.Of(name))
		if machine, known := state.Machines[name]; known {
			state.Machines[name] = believedMachine(machine, enrolment)
		}
		report, hasReported := state.Reports[name]
		if !hasReported {
			continue
		}
		report.Fencing = true // Only a lone machine does not fence.
		if state.HasAssignment(name) {
			assignment := state.Assignments[name]
			report = report.Within(assignment)
			// Otherwise it could confirm a stop before that is ordered, and so cut short the wait for its fence.
			report.Acted = report.Acted && (report.Epoch != assignment.Epoch || report.Serial <= assignment.Serial)
		}
		state.Reports[name] = report
	}
}

func believedMachine(m record.Machine, enrolment record.Enrolment) record.Machine {
	// A host can give itself any ID, and would get the units, the overlay and the metadata that go by it.
	m.ID = ""
	for _, feature := range leastFeatures {
		m.Features = m.Features.With(feature)
	}
	if enrolment.IsRevoked() {
		m.Departure, m.Shutdown = record.Unannounced, record.NotShuttingDown
	}
	return m
}

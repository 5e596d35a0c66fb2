package events

import (
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
)

// Witness turns a series of states into events. The zero value has seen nothing.
type Witness struct {
	// machines is nil before the first state.
	machines map[string]*machine
}

// machine is what a witness remembers of one.
type machine struct {
	lease int64
	boot  string
	// report is the last that was compared, and reported the revision of the last that was seen.
	report   record.Report
	reported int64
	// causes say, by unit, why a copy is about to start or change, and stops why one is about to stop.
	causes map[string]cause
	stops  map[string]record.Reason
}

// cause is a reason that holds once a machine has read the assignment with some serial.
type cause struct {
	record.Reason
	serial int64
}

// See returns what has happened since the last state. Of the first it only takes note.
func (w *Witness) See(state *record.State) []record.Event {
	isFirst := w.machines == nil
	if isFirst {
		w.machines = map[string]*machine{}
	}
	var events []record.Event
	for name := range state.Machines {
		m, known := w.machines[name]
		if !known {
			m = firstSight(state, name)
			w.machines[name] = m
		}
		if presence := m.seePresence(state, name); !isFirst {
			events = append(events, presence...)
		}
		events = append(events, m.seeReport(state, name)...)
	}
	maps.DeleteFunc(w.machines, func(name string, _ *machine) bool {
		_, known := state.Machines[name]
		return !known
	})
	slices.SortStableFunc(events, func(a, b record.Event) int { return strings.Compare(a.Machine, b.Machine) })
	return events
}

// firstSight takes what a machine runs for granted, since that may be old: the store may be what is new.
func firstSight(state *record.State, name string) *machine {
	return &machine{
		boot: state.Machines[name].Boot, report: state.Reports[name], reported: state.Modified[record.ReportKind.Of(name)],
		causes: map[string]cause{}, stops: map[string]record.Reason{},
	}
}

// seePresence leaves a machine's loss to the leader's decision, which knows whether an earlier leader has told of it.
func (m *machine) seePresence(state *record.State, name string) []record.Event {
	said, lease := state.Machines[name], state.Leases[name]
	if lease == m.lease {
		return nil
	}
	m.lease = lease
	event := record.Event{Machine: name}
	switch {
	case lease != 0 && said.Boot != m.boot:
		event.Kind, event.Reason.Code = record.MachineJoined, record.HostBooted
		m.seeBoot(state, name)
	case lease != 0:
		event.Kind = record.MachineJoined
	case said.Departure == record.DaemonStopped:
		event.Kind = record.MachineStopped
	case said.Departure == record.ShutDown:
		event.Kind = record.MachineLeft
	default:
		return nil
	}
	return []record.Event{event}
}

// seeBoot forgets the runs of the boot before, whose end nobody has seen.
func (m *machine) seeBoot(state *record.State, name string) {
	m.boot = state.Machines[name].Boot
	m.report = record.Report{}
	clear(m.causes)
	clear(m.stops)
	for _, c := range state.Assignments[name].Copies {
		if c.Phase == record.Run {
			m.causes[c.Unit] = cause{Reason: record.Reason{Code: record.HostBooted}}
		}
	}
}

// seeReport passes over a report that is not complete, such as the first of a stewardd that has restarted.
func (m *machine) seeReport(state *record.State, name string) []record.Event {
	report, revision := state.Reports[name], state.Modified[record.ReportKind.Of(name)]
	if revision == m.reported || !report.Acted {
		return nil
	}
	before := m.report
	m.report, m.reported = report, revision

	var events []record.Event
	compare := func(unit string) {
		assigned, _ := state.Assignments[name].Copy(unit)
		c := change{
			machine: m, id: record.CopyID{Unit: unit, Machine: name}, was: before.Copy(unit), is: report.Copy(unit),
			assigned: assigned, host: state.Machines[name],
		}
		events = append(events, c.events()...)
	}
	for _, c := range before.Copies {
		if report.Copy(c.Unit).Unit == "" {
			compare(c.Unit)
		}
	}
	for _, c := range report.Copies {
		compare(c.Unit)
	}
	m.forgetDeparted(state.Assignments[name])
	return events
}

// forgetDeparted drops what is noted of the copies that are neither assigned nor reported.
func (m *machine) forgetDeparted(assignment record.Assignment) {
	hasDeparted := func(unit string) bool {
		_, assigned := assignment.Copy(unit)
		return !assigned && m.report.Copy(unit).Unit == ""
	}
	maps.DeleteFunc(m.causes, func(unit string, _ cause) bool { return hasDeparted(unit) })
	maps.DeleteFunc(m.stops, func(unit string, _ record.Reason) bool { return hasDeparted(unit) })
}

package step

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// observe returns the members by name, each with the copies that it has now.
func (c *Cluster) observe() []*model.Machine {
	members := slices.Clone(c.Members)
	machines := make([]*model.Machine, len(members))
	for i := range members {
		if members[i].Assignment.Epoch != c.Head.Epoch {
			members[i].Assignment = record.Assignment{Epoch: c.Head.Epoch}
		}
		machines[i] = model.MachineOf(&members[i], c.Repo, c.Head.Needs)
	}
	slices.SortFunc(machines, func(a, b *model.Machine) int { return strings.Compare(a.Name(), b.Name()) })
	noteOutage(machines)

	var assigned map[string]record.Phase // It is made on first use, which a settled cluster never comes to.
	for _, m := range machines {
		m.Copies = slices.DeleteFunc(slices.Clone(m.Assignment.Copies), m.ConfirmedStop)
		for _, reported := range m.Report.Copies {
			_, known := m.Assignment.Copy(reported.Unit)
			if known || !reported.State.Installed() && !mayYetStart(m, reported) {
				continue
			}
			if assigned == nil {
				assigned = assignedPhases(machines)
			}
			m.Copies = append(m.Copies, c.adopt(m, reported, assigned[reported.Unit]))
		}
		slices.SortFunc(m.Copies, byUnit)
		withdrawLingering(m)
		c.noteWaivers(m)
		m.Stops = c.stopsAmong(m, m.Copies)
	}
	c.noteExclusions(machines)
	c.noteComebacks(machines)
	return machines
}

// mayYetStart reports whether a lost assignment may have granted a copy that only lacks its content. The
// machine would start it as soon as that arrives, until it hears otherwise.
func mayYetStart(m *model.Machine, reported record.CopyReport) bool {
	return !m.Assignment.Exists() && reported.State == record.Missing && reported.Version != nil
}

// assignedPhases gives Run for each unit that some machine is granted, and otherwise a phase in which
// some machine prepares it or may still run it.
func assignedPhases(machines []*model.Machine) map[string]record.Phase {
	phases := map[string]record.Phase{}
	for _, m := range machines {
		for _, c := range m.Assignment.Copies {
			if c.Phase == record.Run || phases[c.Unit] == record.Absent && c.Phase != record.Gone {
				phases[c.Unit] = c.Phase
			}
		}
	}
	return phases
}

func byUnit(a, b record.Copy) int { return strings.Compare(a.Unit, b.Unit) }

// adopt makes a copy of something that a machine runs and the store does not know of. elsewhere is the
// phase that the other machines have it in.
func (c *Cluster) adopt(m *model.Machine, reported record.CopyReport, elsewhere record.Phase) record.Copy {
	adopted := record.Copy{
		Unit: reported.Unit, Version: record.Version{Commit: c.Head.Accepted, Hash: reported.Hash, Filling: reported.Filling}, Trial: reported.Trial,
		Phase: record.Leave, Port: reported.Port, Restart: reported.Restart, HasLocalData: true, Stopped: reported.State == record.Stopped,
		Waived: reported.Waived,
	}
	spec := c.Repo.Unit(reported.Unit)
	if spec == nil {
		if reported.Version != nil {
			adopted.Marks = reported.Version.Marks
		}
		return adopted
	}
	if exclusive(spec) {
		adopted.Token = c.token()
	}
	if !runsFirstRelease(m) {
		adopted.Use = spec.Use
	}
	head := m.VersionOf(c.Repo.Render(spec, m.Merged), c.Head.Accepted)
	switch {
	case reported.Version != nil:
		// It is what the machine was given, whether or not that has started yet.
		adopted.Version = *reported.Version
		if adopted.Hash == head.Hash {
			adopted.Commit = head.Commit
		}
	case reported.Hash == head.Hash, reported.Hash == "":
		adopted.Version = head
		adopted.Filling = reported.Filling
	default:
		adopted.BasePort = head.BasePort
	}
	if m.Report.Fencing && reported.Confirms(adopted.Version) {
		adopted.KilledWithin = adopted.Fence
	}
	adopted.Phase = adoptedPhase(m, spec, reported, elsewhere)
	return adopted
}

func adoptedPhase(m *model.Machine, spec *manifest.Unit, reported record.CopyReport, elsewhere record.Phase) record.Phase {
	switch {
	case m.Assignment.Exists(), elsewhere == record.Run && !spec.Global:
		return record.Leave
	case reported.State == record.Stopping, reported.State == record.Missing:
		return record.Leave
	case !exclusive(spec), reported.State.Well(), reported.State == record.Stopped, m.Unheard():
		return record.Run
	case elsewhere == record.Absent:
		// It is not known to run here, so it needs a grant like any other start.
		return record.Prepare
	}
	return record.Leave
}

// exclusive reports whether a unit must never run twice.
func exclusive(u *manifest.Unit) bool { return !u.Global && u.Failover != manifest.Immediate }

// copiesByUnit lists the copies of each unit, by machine.
func copiesByUnit(machines []*model.Machine) map[string][]model.Held {
	size := 0
	for _, m := range machines {
		size += len(m.Copies)
	}
	index := make(map[string][]model.Held, size)
	for _, m := range machines {
		for i := range m.Copies {
			c := &m.Copies[i]
			index[c.Unit] = append(index[c.Unit], model.Held{Copy: c, On: m})
		}
	}
	return index
}

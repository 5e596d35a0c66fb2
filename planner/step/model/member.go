// Package model is a cluster as one step of the planner sees it: its members, the copies that they
// hold, and the copies that they should hold. It answers questions about them and changes nothing.
package model

import (
	"time"

	"steward/internal/record"
	"steward/manifest"
)

const (
	// MassLossWait is how long nothing is replaced after most machines vanished together.
	MassLossWait = time.Minute
	// fenceMargin covers two etcd election timeouts, during which a deposed etcd leader still
	// acknowledges renewals, and a second for the kill.
	fenceMargin = 3 * time.Second
)

// Trust is how a machine has come to be a member.
type Trust int

// The kinds of trust.
const (
	// HoldsKey is that of a machine with the cluster key, or with access to an external etcd. Its word is taken.
	HoldsKey Trust = iota
	// Joined is that of a host that joined by token. Its word is taken only for its own copies.
	Joined
	// Revoked is that of a joined host that has been shut out. Its lease may have a few seconds left.
	Revoked
)

// Member is all that the store says of one machine.
type Member struct {
	Host   manifest.Host
	Server bool
	Trust  Trust
	// Doubt says why Host may be untrue. Only a recovery sets it.
	Doubt record.Reason
	// Version and Features are those of its stewardd.
	Version  string
	Features record.Features

	// Drained says that an operator has drained it, with no commit.
	Drained bool

	Alive bool
	// LostFor is how long the machine has certainly been without a lease.
	LostFor   time.Duration
	Loss      record.Loss
	Departure record.Departure
	Shutdown  record.ShutdownStage
	// FenceDelay bounds how long its guard lasts after its last renewal.
	FenceDelay time.Duration
	InGrace    bool
	// StopPost is what some of its units get after their stop timeouts.
	StopPost record.StopPostTimes

	Assignment record.Assignment
	Report     record.Report
	// Unreadable has those of its records that cannot be decoded. Their fields above are zero.
	Unreadable map[record.Kind]record.Unreadable
}

// machineKinds are the kinds of record that belong to one machine.
var machineKinds = []record.Kind{record.MachineKind, record.OverrideKind, record.AssignmentKind, record.ReportKind}

// Members lists a state's machines by name. It leaves Loss and LostFor to the caller, who has the clock.
func Members(state *record.State) []Member {
	members := make([]Member, 0, len(state.Machines))
	for _, name := range state.Names() {
		members = append(members, MemberOf(state, name))
	}
	return members
}

// MemberOf is one of the [Members].
func MemberOf(state *record.State, name string) Member {
	self := state.Machines[name]
	return Member{
		Host: state.Host(name), Server: self.Server, Trust: trustOf(state, name),
		Version: self.Version, Features: self.Features, Drained: state.Maintenance.IsDrained(name),
		Alive: state.Alive(name), Departure: self.Departure, Shutdown: self.Shutdown, FenceDelay: self.FenceDelay,
		InGrace: self.InGrace, StopPost: self.StopPost, Assignment: state.Assignments[name], Report: state.Reports[name], Unreadable: unreadableOf(state, name),
	}
}

func trustOf(state *record.State, name string) Trust {
	switch {
	case !state.IsEnrolled(name):
		return HoldsKey
	case state.Enrolments[name].IsRevoked():
		return Revoked
	}
	return Joined
}

func unreadableOf(state *record.State, name string) map[record.Kind]record.Unreadable {
	if len(state.Unreadable) == 0 {
		return nil
	}
	found := map[record.Kind]record.Unreadable{}
	for _, kind := range machineKinds {
		if unreadable, is := state.Unreadable[kind.Of(name)]; is {
			found[kind] = unreadable
		}
	}
	return found
}

// Damage says why one of the machine's records cannot be decoded. It is zero if it can.
func (m *Member) Damage(kind record.Kind) record.Reason { return m.Unreadable[kind].Reason }

// Damages lists all the machine's records that cannot be decoded.
func (m *Member) Damages() []record.Reason {
	var reasons []record.Reason
	for _, kind := range machineKinds {
		if reason := m.Damage(kind); !reason.IsZero() {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// TooOld says why the machine's stewardd cannot read a commit with these needs. It is zero if it can.
func (m *Member) TooOld(needs record.Features) record.Reason {
	if !m.Damage(record.MachineKind).IsZero() {
		return record.Reason{} // Nothing is known of its stewardd.
	}
	return record.Machine{Version: m.Version, Features: m.Features}.Lacks(needs)
}

// Grace is how much longer a machine without a lease keeps all its units.
func (m *Member) Grace() time.Duration {
	switch {
	case m.Alive || m.Departure == record.ShutDown || m.Trust == Revoked:
		return 0
	case m.Departure == record.DaemonStopped:
		return max(0, record.PlannedStop-m.LostFor)
	case m.MayHaveStopped():
		return max(0, record.PlannedStop-m.LostFor)
	case m.Loss.Mass:
		return max(0, MassLossWait-m.LostFor)
	}
	return 0
}

// MayHaveStopped reports whether the machine is a server that went while others were stopped cleanly. It may
// well have been stopped too, with no quorum left to record that.
func (m *Member) MayHaveStopped() bool {
	return m.Server && m.InGrace && m.Departure == record.Unannounced
}

// Present reports whether the machine is alive, or still counts as alive.
func (m *Member) Present() bool { return m.Alive || m.Grace() > 0 }

// ShuttingDown reports whether the machine is handing over before its host shuts down. Its copies still
// run, and it can neither start, reload nor stop one.
func (m *Member) ShuttingDown() bool { return m.Alive && m.Shutdown != record.NotShuttingDown }

// FenceWait is how much longer a copy on a machine without a lease may be running. It reports false
// if no wait makes it certain that the copy is dead.
//
//	last renewal      lease lapses       guard ends        copy is killed      successor starts
//	     |----- Lease -----|                  |                   |                   |
//	     |------------ FenceDelay ------------|-- KilledWithin ---|--- fenceMargin ---|
//	                       |----------------------- the wait -------------------------|
//
// A copy with ExecStopPost= is killed later, by the time that its machine has recorded for that.
func (m *Member) FenceWait(c record.Copy) (wait time.Duration, certain bool) {
	if m.Alive || !c.Bound() || !m.Damage(record.MachineKind).IsZero() {
		return 0, false
	}
	reportedStop := m.Report.Acted && !m.Report.Copy(c.Unit).State.Installed()
	if m.Departure == record.ShutDown && reportedStop {
		return 0, true
	}
	return max(0, m.FenceDelay+c.KilledWithin+m.StopPost[c.Unit]+fenceMargin-record.Lease-m.LostFor), true
}

// FencedOut reports whether a copy on a lost machine is certainly dead.
func (m *Member) FencedOut(c record.Copy) bool {
	wait, certain := m.FenceWait(c)
	return certain && wait == 0
}

// AwaitedStop says what must happen before a copy on this machine counts as stopped.
func (m *Member) AwaitedStop(c record.Copy) record.Reason {
	if m.Alive {
		return record.Reason{Code: record.AwaitsStop, Machine: m.Host.Name}
	}
	if wait, certain := m.FenceWait(c); certain {
		return record.Reason{Code: record.AwaitsFence, Machine: m.Host.Name, Wait: wait.Round(time.Second)}
	}
	return record.Reason{Code: record.MayStillRun, Machine: m.Host.Name}
}

// ActedOn reports whether the machine's report is complete for the given serial or a later one.
func (m *Member) ActedOn(serial int64) bool {
	return m.Report.Acted && m.Report.Epoch == m.Assignment.Epoch && m.Report.Serial >= serial
}

// MayRun reports whether a copy on the machine may have a running process. One that was adopted as a
// preparation may: it can be in the middle of a start or a restart.
func (m *Member) MayRun(c record.Copy) bool {
	return c.Phase.MayRun() || c.Phase == record.Prepare && m.Report.Copy(c.Unit).State.Installed()
}

// ConfirmedStop reports whether the machine has said that a withdrawn copy is stopped.
func (m *Member) ConfirmedStop(c record.Copy) bool {
	return c.Phase.Withdrawn() && m.ActedOn(c.WithdrawnAt) && !m.Report.Copy(c.Unit).State.Installed()
}

// Unheard reports whether the store has lost a machine's assignment, and the machine has yet to say
// what it runs now. It gets no assignment until it has: one made from an older report could start or
// stop anything.
func (m *Member) Unheard() bool {
	switch {
	case m.Assignment.Exists():
		return false
	case m.MayHaveUnknownGrants(), !m.Damage(record.ReportKind).IsZero():
		return true
	}
	hadAssignment := m.Report.Serial != 0 || m.Report.Commit != "" // A lone machine forgets its serial.
	return hadAssignment && (!m.Report.Acted || m.Report.SeenEpoch != m.Assignment.Epoch)
}

// MayHaveUnknownGrants reports whether the machine's assignment cannot be read, and its report may
// be older than the last grant in it.
func (m *Member) MayHaveUnknownGrants() bool {
	unreadable, is := m.Unreadable[record.AssignmentKind]
	complete := m.Report.Acted || m.Report.Serial == 0 // A machine that has never had an assignment runs nothing.
	return is && (!complete || m.Report.SeenUnreadable != unreadable.Revision)
}

// Health is the machine's verdict on a copy as it is assigned, not on an earlier version or run.
func (m *Member) Health(c record.Copy) record.Health {
	reported := m.Report.Copy(c.Unit)
	if !reported.Confirms(c.Version) || reported.Restart < c.Restart {
		return record.Undecided
	}
	return reported.Health
}

// Broken reports whether the machine's copy of a unit is of no use as it is.
func (m *Member) Broken(unit string) bool { return ConditionOf(m.Report.Copy(unit)).OutOfService() }

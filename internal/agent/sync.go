package agent

import (
	"time"

	"steward/internal/record"
	"steward/internal/wake"
)

// storeTimeout is how long a starting agent waits for its assignment before it acts on the saved one,
// which may list replicas that have moved since.
const storeTimeout = 10 * time.Second

// Sync is how far the agent trusts the assignment that it holds. The package's doc has the table.
type Sync string

// The states of Sync.
const (
	Waiting   Sync = ""
	Holding   Sync = "holding"
	FromDisk  Sync = "from-disk"
	Confirmed Sync = "confirmed"
	Displaced Sync = "displaced"
)

// trusted reports whether the held assignment may start or change anything.
func (s Sync) trusted() bool { return s != Waiting && s != Holding }

// Disk is how the saved assignment compares with the held one.
type Disk int

// The states of Disk.
const (
	// Current means that the disk has the held assignment, with all its content.
	Current Disk = iota
	// Incomplete means that the disk lacks some content, or has no assignment at all.
	Incomplete
	// Outdated means that the disk may have an earlier assignment, which a reboot would act on.
	Outdated
)

// follow takes in what the store says, and moves the agent to its next state.
func (m Memory) follow(s Snapshot, now time.Time, again *wake.Deadline) (Memory, []record.Event) {
	if s.State != nil {
		m = m.read(s)
	}
	switch s.Standing {
	case AwaitingEarlierBoot:
		m.cleared = s.Cleared
	case NameTaken:
		m.cleared = nil
	case OutOfTouch, InTouch:
	}
	hasLease := s.Claim.Lease != 0
	switch {
	case hasLease && m.confirmedBy == s.Claim:
		m.sync = Confirmed
		m.cleared = nil
	case !m.held.Exists():
	case s.Standing == NameTaken || m.sync == Displaced:
		m.sync = Displaced
	case m.sync.trusted():
		m.sync = FromDisk
	case s.Standing == AwaitingEarlierBoot && again.Reached(m.started.Add(storeTimeout), now):
		m.sync = Displaced
	case m.isOnOtherHardware(s.Identity) && again.Reached(m.started.Add(storeTimeout), now):
		m.sync = Displaced
		return m, []record.Event{{Kind: record.RunningFromDisk, Reason: record.Reason{Code: record.OtherHardware}}}
	case again.Reached(m.started.Add(storeTimeout), now):
		m.sync = FromDisk
		return m, []record.Event{{Kind: record.RunningFromDisk, Reason: record.Reason{Code: record.NoNewAssignment}}}
	case s.State != nil:
		m.sync = Holding
	}
	return m, nil
}

// isOnOtherHardware reports whether the disk has come from another host, which may still be running its units.
func (m Memory) isOnOtherHardware(id Identity) bool {
	return m.held.Hardware != "" && m.held.Hardware != id.Hardware
}

// read takes the head from the store, and the assignment too if that can be used.
func (m Memory) read(s Snapshot) Memory {
	state := s.State
	m.head = state.Head
	m.seenUnreadable = state.Unreadable[record.AssignmentKind.Of(s.Name)].Revision
	if state.Head.Store != state.Store {
		return m // The store is new or restored, and no leader has begun its epoch yet.
	}
	m.seenEpoch = state.Head.Epoch

	next, last := state.Assignments[s.Name], m.held.Assignment
	switch {
	case !next.Exists(), next.Epoch != state.Head.Epoch:
		return m // A missing assignment is not an empty one.
	case next.Epoch < last.Epoch, next.Epoch == last.Epoch && next.Serial < last.Serial:
		return m // The store has gone back in time, which the report will tell the leader.
	case next.Epoch != last.Epoch || next.Serial != last.Serial:
		m.held.Name, m.held.ID = s.Name, s.ID
		m.held.Lone = !s.fences()
		m.held.Assignment = next
		m.disk = Outdated
	}
	m.confirmedBy = s.Claim
	if m.held.Hardware != s.Hardware {
		m.held.Hardware = s.Hardware
		m.disk = max(m.disk, Incomplete)
	}
	if accepted := state.Head.Accepted; accepted != "" && accepted != m.held.Commit {
		m.held.Commit = accepted
		m.disk = max(m.disk, Incomplete)
	}
	return m
}

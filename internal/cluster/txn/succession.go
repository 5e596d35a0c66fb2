package txn

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/planner/step/model"
)

const (
	// overlapProof is how long another boot's lease must stay fresh to prove that it is being renewed. An
	// election in etcd refreshes a dead host's lease too, but only once.
	overlapProof = 2 * record.Lease
	// unknownStopTimeout stands for that of the copies in an assignment that is lost. It is systemd's default.
	unknownStopTimeout = 90 * time.Second
	// unfencedWait is how long after the lapse of its lease another boot keeps this one's manual units down. No wait
	// ends them, so this only gives a host that was cut off the time to return that the usual fence would.
	unfencedWait = 3 * record.Lease
)

// Succession decides when a boot may take over the name that another boot with its machine ID has. A clone
// of the disk, whose original may still run, can pass for a reboot. So the new boot waits as a leader
// does before it gives a lost machine's units to another: for the lease, and then for the fence.
//
// The zero value is ready for a process's first attempt to join.
type Succession struct {
	// HoldsStore says that this host is the only server. A clone of it has a store of its own, so no wait would help.
	HoldsStore bool
	// Ended are the boots that are known to be over, by a mark on this disk.
	Ended []string

	// absent is the other boot's record as it stood when that was first seen without a lease, at absentSince.
	absent      recordVersion
	absentSince time.Time
	// freshSince and freshUntil bound the latest run of attempts that found the other boot's lease fresh.
	freshSince, freshUntil time.Time
	// overlapped says that both boots have been seen running at once, so that this one is no reboot.
	overlapped bool
}

type recordVersion struct {
	store    uint64
	revision int64
}

// Refusal is [JoinRefusal], followed by the wait for another boot. now must be no earlier than the read of the
// state. The verdict holds for as long as the machine's record is unchanged, which [Claim.Join] requires.
// While it waits, the refusal's Names are the one-copy units that the new boot may run already.
func (s *Succession) Refusal(state *record.State, name string, machine record.Machine, report record.Report, rivalFading bool, now time.Time) record.Reason {
	holder := state.Machines[name]
	isSuccessor := holder.ID == machine.ID && holder.Boot != machine.Boot
	if !isSuccessor {
		s.overlapped = false
	} else if state.Alive(name) && !rivalFading {
		s.noteFresh(now)
	}
	refusal := JoinRefusal(state, name, machine, report, rivalFading)
	if !refusal.IsZero() || !isSuccessor || s.HoldsStore || slices.Contains(s.Ended, holder.Boot) || predatesEpoch(state, name) {
		return refusal
	}

	awaited := record.Reason{Code: record.AwaitsEarlierBoot, Machine: name, Value: holder.Boot}
	if state.Alive(name) {
		return awaited
	}
	if version := (recordVersion{state.Store, state.Joined(name)}); version != s.absent {
		s.absent, s.absentSince = version, now
	}
	earlier := model.MemberOf(state, name)
	earlier.LostFor = now.Sub(s.absentSince)
	wait, unfenced := outlasting(&earlier)

	isNoReboot := s.overlapped || holder.Hardware != "" && holder.Hardware != machine.Hardware
	mayBeUp := holder.Departure == record.DaemonStopped || holder.Departure == record.Unannounced && isNoReboot
	if mayBeUp && len(unfenced) > 0 {
		return record.Reason{Code: record.EarlierBootMayRun, Machine: name, Value: holder.Boot, Names: unfenced}
	}
	if earlier.LostFor >= unfencedWait {
		awaited.Names = grantedUnfenced(earlier.Assignment)
	}
	if wait > 0 || keepsItsPlace(earlier, now) {
		return awaited
	}
	return record.Reason{}
}

// grantedUnfenced names the one-copy units that an assignment lets run, and that need no guard.
func grantedUnfenced(a record.Assignment) []string {
	var units []string
	for _, c := range a.Copies {
		if c.Phase == record.Run && c.Exclusive() && !c.Fenced() && !c.Bound() {
			units = append(units, c.Unit)
		}
	}
	return units
}

func (s *Succession) noteFresh(now time.Time) {
	if now.Sub(s.freshUntil) > record.Lease/2 {
		s.freshSince = now
	}
	s.freshUntil = now
	s.overlapped = s.overlapped || now.Sub(s.freshSince) >= overlapProof
}

// predatesEpoch reports whether a machine's records come from a snapshot, so that they may be of a boot that
// ended long ago. Such a store grants no one-copy unit until an operator has vouched for every machine.
func predatesEpoch(state *record.State, name string) bool {
	assignment := state.Assignments[name]
	return assignment.Exists() && (state.Head.Store != state.Store || assignment.Epoch != state.Head.Epoch)
}

// outlasting says how much longer a boot without a lease may run its fenced units, and names the one-copy
// units that no wait is certain to end.
func outlasting(m *model.Member) (wait time.Duration, unfenced []string) {
	copies := m.Assignment.Copies
	if !m.Assignment.Exists() {
		for _, reported := range m.Report.Copies {
			copies = append(copies, record.Copy{
				Unit: reported.Unit, Version: record.Version{Fence: unknownStopTimeout}, Phase: record.Run, Fencing: record.Fencing{Token: 1},
			})
		}
	}
	for _, c := range copies {
		if !c.Exclusive() || !m.MayRun(c) {
			continue
		}
		if !c.Bound() {
			unfenced = append(unfenced, c.Unit)
		}
		// Fenced content is most likely bound, even before the leader knows that.
		c.KilledWithin = max(c.KilledWithin, c.Fence)
		left, _ := m.FenceWait(c)
		wait = max(wait, left)
	}
	return wait, unfenced
}

// keepsItsPlace reports whether a boot's stewardd was stopped too recently for the machine to count as lost.
// No safety rests on it, so the leader's wall clock will do.
func keepsItsPlace(m model.Member, now time.Time) bool {
	if noticed := m.Assignment.Loss.Noticed; !noticed.IsZero() {
		m.LostFor = max(m.LostFor, now.Sub(noticed))
	}
	return m.Departure == record.DaemonStopped && m.Grace() > 0
}

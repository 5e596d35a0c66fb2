package leader

import (
	"time"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/wake"
)

// fetchTimeout is how long a leader that cannot fetch keeps the lead from machines that perhaps can.
const fetchTimeout = 30 * time.Second

// Ineligible says why a machine may not lead, or is zero if it may. The state needs the head and, if
// the machine's source is not the head's, every machine's record.
func Ineligible(state *record.State, features record.Features, source record.Source) record.Reason {
	if damage := state.Damage(record.HeadKey); damage.Code == record.NewerRecord {
		return damage
	}
	if tooOld := (record.Machine{Features: features}).Lacks(state.Head.Needs); !tooOld.IsZero() {
		return tooOld
	}
	// A machine with another source leads only once every machine has that source, so that one host's
	// slip cannot point the cluster at the wrong repository. Of the joined hosts half will do, so that one
	// of several cannot leave the cluster without a leader. One that is alone must be revoked.
	mismatch := state.Head.Mismatch(source)
	if mismatch.IsZero() {
		return mismatch
	}
	joined, dissenting := 0, 0
	for name, m := range state.Machines {
		enrolment, isJoined := state.Enrolments[name]
		if !isJoined && m.Source != source {
			return mismatch
		}
		if isJoined && !enrolment.IsRevoked() {
			joined++
			if m.Source != source {
				dissenting++
			}
		}
	}
	if dissenting > joined/2 {
		return mismatch
	}
	return record.Reason{}
}

// mustResign says why the machine may decide nothing more.
func mustResign(s Snapshot) record.Reason {
	if !s.Claim.LeadsIn(s.State) {
		return record.Reason{Code: record.LeaseLapsed}
	}
	return Ineligible(s.State, s.Features, s.Source)
}

// shouldResign says why another machine should try to lead. A change of leader starts every wait for a
// lost machine again, so trouble with fetching alone is no reason while one is running.
func shouldResign(s Snapshot, memory Memory, head record.Head, accepted *commits.Commit, waiting bool, now time.Time, again *wake.Deadline) record.Reason {
	if s.Lone || s.Servers == 1 || len(s.State.Leases) == 1 {
		return record.Reason{}
	}
	if head.Accepted != "" && accepted.Valid() == nil {
		hasFetched := s.Fetch.Tip != nil || !s.Fetch.Error.IsZero()
		if hasFetched || again.Reached(memory.began.Add(record.Lease), now) {
			reason := record.Reason{Code: record.CannotReadCommit, Commit: head.Accepted}
			if accepted != nil {
				return reason.Because(accepted.Errors[0])
			}
			return reason.Because(s.Fetch.Error)
		}
	}
	if !s.Fetch.Error.IsZero() && !waiting && again.Reached(s.Fetch.FailingSince.Add(fetchTimeout), now) {
		return s.Fetch.Error
	}
	return record.Reason{}
}

package leader

import (
	"maps"
	"slices"
	"time"

	"steward/internal/record"
)

// justJoined is how long after taking a lease the leader cannot tell other machines' absence from
// the outage that it has itself just come through.
const justJoined = record.Lease / 2

// absence is one spell of a machine without a lease, timed from when this leader first saw it.
type absence struct {
	record.Loss
	// joined is the revision of the machine's record. A machine that came and went between two
	// decisions has a newer one, and its absence starts again.
	joined int64
	// sudden marks an unplanned loss that no earlier leader had recorded.
	sudden bool
}

// noteAbsences brings the absences up to date with a snapshot.
func noteAbsences(s Snapshot, last map[string]absence, now time.Time) (map[string]absence, []record.Event, Questions) {
	state := s.State
	absences := map[string]absence{}
	var newlyLost []string
	for name, m := range state.Machines {
		if state.Alive(name) {
			continue
		}
		a, known := last[name]
		if !known || a.joined != state.Joined(name) {
			recorded := state.Assignments[name].Loss
			a = absence{
				Loss: record.Loss{Noticed: now, Mass: recorded.Mass}, joined: state.Joined(name),
				sudden: m.Departure == record.Unannounced && recorded.Noticed.IsZero(),
			}
			if a.sudden {
				newlyLost = append(newlyLost, name)
			}
		}
		absences[name] = a
	}
	if len(newlyLost) == 0 {
		return absences, nil, Questions{}
	}

	var recent []string
	for name, a := range absences {
		if a.sudden && now.Sub(a.Noticed) < record.Lease {
			recent = append(recent, name)
		}
	}
	mass, questions := isMassLoss(s, len(recent), now)
	var events []record.Event
	slices.Sort(newlyLost)
	for _, name := range newlyLost {
		events = append(events, record.Event{Kind: record.MachineLost, Machine: name})
	}
	if mass {
		for _, name := range recent {
			a := absences[name]
			a.Mass = true
			absences[name] = a
		}
		events = append(events, record.Event{Kind: record.MassLossNoticed})
	}
	return absences, events, questions
}

// isMassLoss reports whether most machines are gone or going, so that the network is the likelier cause.
// The leases of machines that were cut off at one moment lapse up to a second apart, and the first must
// not pass for a lone loss. So it asks how many of the rest are still being renewed.
func isMassLoss(s Snapshot, lost int, now time.Time) (bool, Questions) {
	if now.Sub(s.Joined) <= justJoined {
		return true, Questions{}
	}
	half := (lost + len(s.State.Leases) + 1) / 2
	if s.Answers.Renewing == nil {
		return false, Questions{Leases: slices.Sorted(maps.Values(s.State.Leases)), Enough: half}
	}
	return *s.Answers.Renewing < half, Questions{}
}

package leader

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/internal/cluster"
	"steward/planner"
)

// justJoined is how long after taking a lease the leader cannot tell other machines' absence from
// the outage that it has itself just come through.
const justJoined = planner.Lease / 2

// absence is one spell of a machine without a lease, timed from when this leader first saw it.
type absence struct {
	planner.Loss
	joined int64
	// sudden marks an unplanned loss that no earlier leader had recorded.
	sudden bool
}

// noteAbsences brings the absences up to date with a state.
func (t *term) noteAbsences(ctx context.Context, state *cluster.State, now time.Time) {
	maps.DeleteFunc(t.absences, func(name string, a absence) bool {
		// A machine that came and went between two looks has a newer record, and starts again.
		return state.Alive(name) || state.Joined(name) != a.joined
	})
	news := false
	for name, m := range state.Machines {
		if _, known := t.absences[name]; known || state.Alive(name) {
			continue
		}
		recorded := state.Assignments[name].Loss
		sudden := !m.Stopped && !m.Left && recorded.Noticed.IsZero()
		t.absences[name] = absence{planner.Loss{Noticed: now, Mass: recorded.Mass}, state.Joined(name), sudden}
		if sudden {
			news = true
			t.Log.Warn("machine lost", "machine", name)
		}
	}
	if news {
		t.brake(ctx, state, now)
	}
}

// brake marks the recent losses if most machines are gone or going.
func (t *term) brake(ctx context.Context, state *cluster.State, now time.Time) {
	var recent []string
	for name, a := range t.absences {
		if a.sudden && now.Sub(a.Noticed) < planner.Lease {
			recent = append(recent, name)
		}
	}
	if now.Sub(t.lease.Began) > justJoined && !t.mostAreGoing(ctx, state, len(recent)) {
		return
	}
	for _, name := range recent {
		a := t.absences[name]
		a.Mass = true
		t.absences[name] = a
	}
	t.Log.Warn("machines vanished together, which is more likely the network; replacing nothing of theirs for now", "machines", len(recent), "wait", planner.MassLossWait)
}

// mostAreGoing asks etcd about the remaining leases: those of machines that were cut off at one
// moment lapse up to a second apart, and the first must not pass for a lone loss.
func (t *term) mostAreGoing(ctx context.Context, state *cluster.State, lost int) bool {
	total := lost + len(state.Leases)
	var renewing atomic.Int64
	mass := func() bool { n := int(renewing.Load()); return planner.MassLoss(total-n, n) }
	var probes errgroup.Group
	probes.SetLimit(32)
	for _, lease := range state.Leases {
		if !mass() {
			break
		}
		probes.Go(func() error {
			if fading, _ := t.Store.Fading(ctx, lease); !fading { // no answer is no sign of loss
				renewing.Add(1)
			}
			return nil
		})
	}
	_ = probes.Wait()
	return mass()
}

package step

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/planner/step/model"
)

// A machine that returns between the end of its guard and the end of the leader's wait keeps its fenced
// units. If it does so over and over, they are down most of the time. So a machine that is fenced twice in a
// short time has them withdrawn at once, and a return no longer saves them.
//
// That only moves the withdrawal forward. The successor still waits for the fence, or for a confirmed stop.

// flapWindow is how soon a second fencing must follow the first to cost a machine its units.
const flapWindow = 10 * time.Minute

// withFencings returns a machine's comeback with the times of its fencings brought up to date. A loss of
// most machines is not held against any of them.
func withFencings(m *model.Machine, now time.Time) record.Comeback {
	c := m.Comeback
	switch timed := !c.GuardEnds.IsZero(); {
	case timed && m.Alive:
		if !now.Before(c.GuardEnds) {
			c.LastFenced = c.GuardEnds
		}
		c.GuardEnds = time.Time{}
	case !timed && !m.Present() && slices.ContainsFunc(m.Copies, isGrantedAndBound):
		c.GuardEnds = now.Add(m.FenceDelay - record.Lease - m.LostFor)
	}
	return c
}

func isGrantedAndBound(c record.Copy) bool { return c.Phase == record.Run && c.Bound() }

// untilFlapping is how much longer a lost machine must stay away to be fenced again. It reports false for
// one that has not been fenced lately.
func untilFlapping(c record.Comeback, now time.Time) (left time.Duration, fencedLately bool) {
	if c.GuardEnds.IsZero() || c.GuardEnds.Sub(c.LastFenced).Abs() > flapWindow {
		return 0, false
	}
	return max(0, c.GuardEnds.Sub(now)), true
}

// isFlapping reports whether a lost machine has been fenced again.
func isFlapping(m *model.Machine, now time.Time) bool {
	left, fencedLately := untilFlapping(m.Comeback, now)
	return fencedLately && left == 0
}

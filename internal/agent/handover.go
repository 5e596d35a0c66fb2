package agent

import (
	"time"

	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// HandOverTime is the longest that a hand-over holds up a shutdown.
	HandOverTime = 40 * time.Second
	// successorsTime bounds its first stage, so that a slow successor leaves consumers time to drop the addresses.
	successorsTime = 30 * time.Second
	// leaderPatience is how long a hand-over goes on without an answer from the leader.
	leaderPatience = 5 * time.Second
)

// HandOver is what a host that is shutting down remembers, while its copies still run.
type HandOver struct {
	// Stage is what the machine's record must say.
	Stage record.ShutdownStage
	// began is when the host entered the first stage.
	began time.Time
	// silentSince is when the leader's answer went missing. It is zero while there is one.
	silentSince time.Time
}

// HandOverEnd says how a hand-over ended.
type HandOverEnd string

// The ends of a hand-over.
const (
	StillHandingOver HandOverEnd = ""
	HandedOver       HandOverEnd = "no consumer has this machine's addresses"
	ConsumersTooSlow HandOverEnd = "some consumer may still have this machine's addresses, and the time is up"
	LeaderSilent     HandOverEnd = "no leader answers"
)

// BeginHandOver returns a hand-over whose first stage begins now.
func BeginHandOver(now time.Time) HandOver {
	return HandOver{Stage: record.StartingSuccessors, began: now, silentSince: now}
}

// Next takes a hand-over further, given the answer in the machine's assignment. It also says when time
// alone changes the outcome.
func (h HandOver) Next(answer record.ShutdownAnswer, standing Standing, now time.Time) (next HandOver, end HandOverEnd, wakeAt time.Time) {
	var again wake.Deadline
	answered := standing == InTouch && answer.Stage == h.Stage
	done := answered && answer.Done
	if answered {
		h.silentSince = time.Time{}
	} else if h.silentSince.IsZero() {
		h.silentSince = now
	}
	if !answered && again.Reached(h.silentSince.Add(leaderPatience), now) {
		return h, LeaderSilent, time.Time{}
	}

	switch {
	case h.Stage == record.StartingSuccessors:
		if done || again.Reached(h.began.Add(successorsTime), now) {
			return HandOver{Stage: record.WithdrawingAddresses, began: h.began}.Next(answer, standing, now)
		}
	case done:
		return h, HandedOver, time.Time{}
	case again.Reached(h.began.Add(HandOverTime), now):
		return h, ConsumersTooSlow, time.Time{}
	}
	return h, StillHandingOver, again.At
}

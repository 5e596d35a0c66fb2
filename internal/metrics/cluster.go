package metrics

import (
	"context"

	"steward/internal/record"
	"steward/internal/view"
)

func (c *collector) collectCluster(ctx context.Context, s series) {
	leads := c.leads(ctx)
	s.with("machine", c.Machine).flag(leading, leads)
	if !leads {
		return
	}
	// A stale status has only this machine, which would pass for a small and healthy cluster.
	if status := c.Status(ctx); status.Stale == "" {
		s.cluster(status)
	}
}

func (c *collector) leads(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	return c.Agent.JoinError() == nil && c.Leads(ctx)
}

func (s series) cluster(status view.Status) {
	verdicts := zeroes(view.Verdicts()...)
	verdicts[string(status.Verdict)] = 1
	s.counts(verdict, "verdict", verdicts)
	s.flag(converged, status.Converged)
	s.flag(tipRejected, status.Refusal != nil && !status.Refusal.Held)
	s.flag(tipHeld, status.Refusal != nil && status.Refusal.Held)
	s.flag(syncFailing, status.FetchError != "")
	s.flag(paused, status.Pause != nil)
	s.flag(recovering, status.Recovering)
	s.flag(storeAlarm, status.StoreProblem != "")
	s.set(unplaced, float64(len(status.Unplaced)))

	machines := zeroes(view.Alive, view.Stopped, view.Left, view.Lost)
	for _, m := range status.Machines {
		machines[string(m.Presence)]++
	}
	s.counts(machineCount, "presence", machines)

	copies := zeroes(append(view.CopyStates(), record.CopyState(record.Unhealthy))...)
	for _, c := range status.Units {
		c.Untried = false // Such a copy counts under its state, which alerts go by.
		copies[c.Label()]++
	}
	s.counts(copyCount, "state", copies)

	rollouts := zeroes("in_progress", "waiting", "awaiting_promotion", "halted")
	for _, r := range status.Rollouts {
		rollouts[rolloutState(r)]++
	}
	s.counts(rolloutCount, "state", rollouts)
}

func rolloutState(r view.Rollout) string {
	switch {
	case r.Failure != nil:
		return "halted"
	case r.Phase == record.AwaitingPromotion:
		return "awaiting_promotion"
	case r.Cause.Gate() != "":
		return "waiting"
	}
	return "in_progress"
}

// zeroes starts a count, so that "none" is a 0 and not a gap.
func zeroes[T ~string](values ...T) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[string(value)] = 0
	}
	return counts
}

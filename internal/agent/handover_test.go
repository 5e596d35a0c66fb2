package agent_test

import (
	"testing"
	"time"

	"steward/internal/agent"
	"steward/internal/record"
)

func TestHandOverEndsInTime(t *testing.T) {
	const never = time.Hour
	// A leader is done with each stage so long after it began, and answers until it falls silent.
	for name, c := range map[string]struct {
		successors, withdrawal, silent, outOfTouch time.Duration
		end                                        agent.HandOverEnd
		after                                      time.Duration
	}{
		"nothing to wait for":        {0, 0, never, never, agent.HandedOver, 0},
		"an ordinary one":            {7 * time.Second, time.Second, never, never, agent.HandedOver, 8 * time.Second},
		"a successor never starts":   {never, time.Second, never, never, agent.HandedOver, 31 * time.Second},
		"a consumer never reloads":   {0, never, never, never, agent.ConsumersTooSlow, agent.HandOverTime},
		"consumers restart in turn":  {7 * time.Second, 20 * time.Second, never, never, agent.HandedOver, 27 * time.Second},
		"neither":                    {never, never, never, never, agent.ConsumersTooSlow, agent.HandOverTime},
		"no leader answers":          {0, 0, 0, never, agent.LeaderSilent, 5 * time.Second},
		"an older leader takes over": {never, 0, 3 * time.Second, never, agent.LeaderSilent, 8 * time.Second},
		"the store goes":             {never, 0, never, 3 * time.Second, agent.LeaderSilent, 8 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Unix(1000, 0)
			h, elapsed, stageBegan := agent.BeginHandOver(start), time.Duration(0), time.Duration(0)
			for {
				takes := map[record.ShutdownStage]time.Duration{record.StartingSuccessors: c.successors, record.WithdrawingAddresses: c.withdrawal}
				answer, standing := record.ShutdownAnswer{Stage: h.Stage, Done: elapsed-stageBegan >= takes[h.Stage]}, agent.InTouch
				if elapsed >= c.silent {
					answer = record.ShutdownAnswer{}
				}
				if elapsed >= c.outOfTouch {
					standing = agent.OutOfTouch
				}
				next, end, wakeAt := h.Next(answer, standing, start.Add(elapsed))
				switch {
				case end == c.end && elapsed == c.after:
					return
				case end != agent.StillHandingOver, elapsed > c.after:
					t.Fatalf("after %v: %q, want %q after %v", elapsed, end, c.end, c.after)
				case !wakeAt.After(start.Add(elapsed)):
					t.Fatalf("after %v, nothing would wake it", elapsed)
				case next.Stage != h.Stage:
					stageBegan = elapsed
				default:
					elapsed += time.Second
				}
				h = next
			}
		})
	}
}

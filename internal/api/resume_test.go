package api

import (
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

func TestResumeEndsOneThingAtATime(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, c := range []struct{ inForce, which, left, says string }{
		{"", "", "", "nothing was paused"},
		{"pause", "", "", "new commits apply again"},
		{"recovery", "", "", "one-copy units may start again"},
		{"pause recovery", "", "pause recovery", "say which to end"},
		{"pause recovery", "pause", "recovery", "new commits apply again"},
		{"pause recovery", "recovery", "pause", "one-copy units may start again"},
		{"pause recovery", "both", "pause recovery", "give pause or recovery"},
		{"pause", "recovery", "pause", "the store is not recovering"},
		{"recovery", "pause", "recovery", "nothing was paused"},
		{"lapsed recovery", "", "", "one-copy units may start again"},
		{"pause recovery ended", "", "", "new commits apply again"},
		{"damage", "", "", "new commits apply again"},
		{"damage recovery", "", "recovery", "say which to end"},
		{"damage recovery", "recovery", "recovery", "`stewardd resume pause` first"},
	} {
		state := record.NewState()
		state.Head.Epoch = 7
		for _, what := range strings.Fields(c.inForce) {
			switch what {
			case "pause":
				state.Intent.Pause = &record.Pause{By: "root", Note: "freeze"}
			case "lapsed":
				state.Intent.Pause = &record.Pause{Until: now}
			case "recovery":
				state.Head.Recovering = true
			case "ended": // The leader has yet to notice.
				state.Intent.Resumed = 7
			case "damage":
				state.Unreadable[record.IntentKey] = record.Unreadable{Reason: record.Reason{Code: record.UnreadableRecord}}
			}
		}
		says, err := resume(state, c.which, now)
		if err != nil {
			says = err.Error()
		}
		var left []string
		if state.Intent.Pause.InForce(now) {
			left = append(left, "pause")
		}
		if state.Head.Recovering && state.Intent.Resumed != 7 {
			left = append(left, "recovery")
		}
		if strings.Join(left, " ") != c.left || !strings.Contains(says, c.says) {
			t.Errorf("with %q in force, resume %q leaves %q and says %q", c.inForce, c.which, left, says)
		}
	}
}

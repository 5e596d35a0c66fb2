package agent

import (
	"testing"

	"steward/executor/decide"
	"steward/internal/record"
	"steward/manifest"
)

func TestPastOfAVersion(t *testing.T) {
	old, next := record.Version{Hash: "old"}, record.Version{Hash: "next"}
	refilled := record.Version{Hash: "old", Filling: "other"}
	trial, jobsTrial := record.Trial{Previous: &old}, record.Trial{Previous: &old, Was: record.Finished}
	for _, test := range []struct {
		name            string
		saved, assigned record.Version
		trial           record.Trial
		// reported is the reason in the last report of this boot.
		reported record.Code
		want     decide.Past
	}{
		{"an update", old, next, jobsTrial, "", decide.NoPast},
		{"another filling", old, refilled, trial, "", decide.NoPast},
		{"a rollback", next, old, trial, "", decide.Returning},
		{"a job's rollback", next, old, jobsTrial, "", decide.HasFinished},
		{"a reboot", old, old, record.Trial{}, "", decide.Resumed},
		{"a reboot in a rollout", next, next, trial, "", decide.ResumedOnTrial},
		{"a restart of stewardd after a refusal", next, next, record.Trial{}, record.CannotStart, decide.NoPast},
	} {
		const unit = "a.service"
		saved := record.Saved{
			Assignment: record.Assignment{Serial: 1, Copies: []record.Copy{{Unit: unit, Phase: record.Run, Version: test.saved}}},
			Contents:   map[string]*manifest.Content{old.Hash: {}, next.Hash: {}},
		}
		report := record.Report{Copies: []record.CopyReport{{Unit: unit, Reason: record.Reason{Code: test.reported}}}}
		s := situation{memory: Memory{held: saved, resumed: resumedVersions(saved.Assignment, report)}}
		if got := s.pastOf(record.Copy{Unit: unit, Phase: record.Run, Version: test.assigned, Trial: test.trial}); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

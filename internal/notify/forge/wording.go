package forge

import (
	"strings"

	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/words"
)

// maxDescription is GitHub's limit, which is the lowest.
const maxDescription = 140

// states are the forges' words for an outcome.
type states struct{ usual, gitlab string }

// statesOf gives success where a wait exits with 0, and failure where it exits with 1.
// GitLab takes a new description only with a new state, so the two open outcomes differ there.
var statesOf = map[record.CommitOutcome]states{
	record.OutcomeUnderWay:   {"pending", "pending"},
	record.OutcomePromotable: {"pending", "running"},
	record.OutcomeLive:       {"success", "success"},
	record.OutcomeRolledBack: {"failure", "failed"},
	record.OutcomeFailed:     {"failure", "failed"},
	record.OutcomeRejected:   {"failure", "failed"},
	record.OutcomeHeld:       {"failure", "failed"},
}

// noVerdict is for every other outcome.
var noVerdict = states{"error", "canceled"}

// describe says no more than the status page would.
func describe(d record.Deployment) string {
	text := string(d.Outcome)
	switch {
	case d.Outcome == "":
		text = "unknown: the cluster's history no longer has this commit"
	case d.Outcome == record.OutcomeReplaced:
		text += ": a force-push took it off the branch"
	case len(d.Reasons) > 0:
		text += ": " + words.Public(d.FirstReason()).String()
	}
	// GitHub refuses a character that takes four bytes, such as most emoji.
	narrow := func(r rune) rune {
		if r > 0xFFFF {
			return '\uFFFD'
		}
		return r
	}
	return strings.Map(narrow, post.Line(text, maxDescription))
}

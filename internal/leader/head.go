package leader

import (
	"cmp"
	"time"

	"steward/internal/cluster"
	"steward/planner"
)

// epochOrigin keeps epochs, which count seconds, small enough to be the upper half of a fencing token.
const epochOrigin = 1_700_000_000

// withEpoch returns the head with a new epoch if the store is new or has gone back in time, and
// with Recovering set while machines may be running what it does not know of.
func withEpoch(state *cluster.State, lone bool, now time.Time) cluster.Head {
	head := state.Head
	restored := head.Epoch != 0 && head.Store != state.Store
	highest, survivors := head.Epoch, false
	for name := range state.Leases {
		report, assignment := state.Reports[name], state.Assignments[name]
		highest = max(highest, report.Epoch)
		survivors = survivors || report.Epoch != 0 && report.Epoch != head.Epoch
		ahead := report.Serial > state.Revision || assignment.Epoch == head.Epoch && report.Serial > assignment.Serial
		restored = restored || head.Epoch != 0 && (report.Epoch > head.Epoch || report.Epoch == head.Epoch && ahead)
	}
	if head.Epoch == 0 || restored {
		head.Epoch, head.Store = max(highest+1, now.Unix()-epochOrigin), state.Store
	}
	head.Recovering = (head.Recovering || restored || survivors) && !lone && state.Intent.Resumed != head.Epoch
	return head
}

// withSource returns the head for a leader's source. What was accepted from another means nothing in it.
func withSource(head cluster.Head, source cluster.Source) cluster.Head {
	if head.Source != source {
		head.Source, head.Announced, head.Accepted, head.Subject, head.Refusal = source, "", "", "", nil
	}
	return head
}

// withSurvivors returns the head with the commit that the machines last ran as the accepted one, until
// the epoch has a plan. A wiped store knows of none, and a restored one of one that may be long past.
func withSurvivors(head cluster.Head, state *cluster.State) cluster.Head {
	var latest planner.Report
	for _, name := range state.Names() {
		report := state.Reports[name]
		if state.Assignments[name].Epoch == head.Epoch {
			return head
		}
		if state.Alive(name) && report.Commit != "" && cmp.Or(cmp.Compare(report.Epoch, latest.Epoch), cmp.Compare(report.Serial, latest.Serial)) >= 0 {
			latest = report
		}
	}
	if latest.Commit != "" && latest.Commit != head.Accepted {
		head.Accepted, head.Subject = latest.Commit, ""
	}
	return head
}

// withFetch returns the head with the outcome of a fetch. A bad commit is announced, never accepted;
// nor is a good one while holds gives reasons to wait.
func withFetch(head cluster.Head, f fetched, holds []string) cluster.Head {
	head.Synced = max(head.Synced, f.sync)
	switch {
	case f.err != nil:
		head.FetchError = f.err.Error()
	case f.tip == nil:
	case f.tip.Repo == nil:
		head.FetchError, head.Announced, head.Refusal = "", f.tip.ID, &cluster.Refusal{Problems: f.tip.Problems}
	case len(holds) > 0:
		head.FetchError, head.Announced, head.Refusal = "", f.tip.ID, &cluster.Refusal{Held: true, Problems: holds}
	default:
		head.FetchError, head.Announced, head.Refusal = "", f.tip.ID, nil
		head.Accepted, head.Subject = f.tip.ID, f.tip.Subject
	}
	return head
}

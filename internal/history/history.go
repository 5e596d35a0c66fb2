// Package history keeps the list of deployments: each tip of the branch, with what it changed and what has become of it.
//
// An outcome is the one that a wait for the commit would end with. While a wait would go on, as during a failover,
// a commit that has had an outcome keeps it. [Advance] reads only commits, through its caller. The leader stores its
// result, and a reader calls it too, so that the history never lags behind a wait.
package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"steward/internal/commits"
	"steward/internal/outcome"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/view"
)

const (
	// Room is how many deployments are kept, and Lifetime for how long. That of the accepted commit always is.
	Room     = 200
	Lifetime = 365 * 24 * time.Hour
	// maxCatchUp bounds the commits that are read at once, as after an upgrade or a time with a full store.
	maxCatchUp = 5
	maxReasons = 3
	// maxLag is far above the time that a leader takes to list a commit that it has accepted.
	maxLag = 10 * time.Second
)

// Clone is what the history needs of a host's clone. [commits.Cache] documents each method.
type Clone interface {
	Find(id string) *commits.Commit
	Descends(commit, ancestor string) (bool, error)
	Between(base, tip string) commits.Log
}

// Stored lists the deployments in a state that has the history, the oldest first.
func Stored(state *record.State) []record.Deployment {
	return slices.SortedFunc(maps.Values(state.Deployments), func(a, b record.Deployment) int { return cmp.Compare(a.Number, b.Number) })
}

// Update is the history as it should be.
type Update struct {
	// Deployments has the oldest first.
	Deployments []record.Deployment
	// Conclusive says that no outcome can change until the head or the record of outcomes does.
	Conclusive bool
}

// Advance brings the stored deployments up to date with a view. It changes none of its arguments.
func Advance(stored []record.Deployment, v *view.View, clone Clone, now time.Time) Update {
	now = now.UTC().Truncate(time.Second)
	a := advance{list: slices.Clone(stored), view: v, clone: clone, now: now}
	a.accepted = outcome.Adopt(v.State.Outcomes, v.State.Head.Accepted, now).Commits
	a.addAccepted()
	a.addRefused()
	conclusive := a.judge()
	return Update{a.kept(), conclusive}
}

// advance is the list while it is being brought up to date.
type advance struct {
	list     []record.Deployment
	accepted []record.Acceptance
	view     *view.View
	clone    Clone
	now      time.Time
}

// lastAccepted is the index of the latest deployment that was not refused, or -1.
func (a *advance) lastAccepted() int {
	for i, d := range slices.Backward(a.list) {
		if !d.Outcome.Refused() {
			return i
		}
	}
	return -1
}

// add appends a deployment. It replaces the last if that is a refusal of the same commit, as when a hold has ended.
func (a *advance) add(d record.Deployment) {
	d.Number = 1
	if len(a.list) == 0 {
		a.list = append(a.list, d)
		return
	}
	last := &a.list[len(a.list)-1]
	if last.Commit == d.Commit && last.Outcome.Refused() {
		d.Number = last.Number
		*last = d
		return
	}
	d.Number = last.Number + 1
	a.list = append(a.list, d)
}

func (a *advance) addAccepted() {
	var last record.Deployment
	if i := a.lastAccepted(); i >= 0 {
		last = a.list[i]
	}
	// A commit is found again, with another time, after the record of outcomes has been lost.
	isListed := func(c record.Acceptance) bool {
		return c.Commit == last.Commit && (c.At.Equal(last.At) || c.Adopted)
	}
	first := len(a.accepted)
	for first > max(0, len(a.accepted)-maxCatchUp) && !isListed(a.accepted[first-1]) {
		first--
	}
	base := last.Commit
	if first > 0 {
		base = a.accepted[first-1].Commit
	}
	for _, c := range a.accepted[first:] {
		d := describe(a.clone, a.view.State, base, c.Commit)
		d.At, d.Outcome = c.At, record.OutcomeUnderWay
		d.Untimed = c.Adopted || c.Settled && a.now.Sub(c.At) > maxLag
		if c.Adopted && base == "" {
			d.Edits, d.MoreEdits = nil, 0 // What ran before it is not known.
		}
		a.add(d)
		base = c.Commit
	}
}

func (a *advance) addRefused() {
	head := a.view.State.Head
	if head.Refusal == nil {
		return
	}
	if n := len(a.list); n == 0 || a.list[n-1].Commit != head.Announced || !a.list[n-1].Outcome.Refused() {
		d := describe(a.clone, a.view.State, head.Accepted, head.Announced)
		d.At = a.now
		a.add(d)
	}
	d := &a.list[len(a.list)-1]
	d.Outcome, d.Reasons = record.OutcomeRejected, brief(head.Refusal.Reasons)
	if head.Refusal.Held {
		d.Outcome = record.OutcomeHeld
	}
}

// judge gives the latest deployment of each accepted commit its outcome, and reports whether all have one.
func (a *advance) judge() (conclusive bool) {
	if a.view.Repo == nil {
		return a.view.State.Head.Accepted == ""
	}
	order := map[string]int{}
	for i, c := range a.accepted {
		order[c.Commit] = i + 1
	}
	conclusive = true
	judge, judged := a.view.Judge(), map[string]bool{}
	for i, d := range slices.Backward(a.list) {
		switch {
		case d.Outcome.Refused():
			continue
		case d.Outcome.Open() && judged[d.Commit]:
			a.list[i].Outcome = record.OutcomeReplaced
		case d.Outcome.Open():
			a.list[i] = a.concluded(d, judge.Progress(d.Commit, a.descendantsOf(d.Commit)))
			conclusive = conclusive && !a.list[i].Outcome.Open()
		case d.Outcome != record.OutcomeReplaced && order[d.Commit] != 0 && !judged[d.Commit]:
			// The order of acceptance spares a walk through Git for each old commit.
			progress := judge.Progress(d.Commit, func(later string) bool { return order[later] >= order[d.Commit] })
			a.list[i] = a.concluded(d, progress)
			conclusive = conclusive && progress.Outcome != ""
		}
		judged[d.Commit] = true
	}
	return conclusive
}

// descendantsOf takes a history that cannot be read for one that was not rewritten.
func (a *advance) descendantsOf(commit string) func(string) bool {
	return func(later string) bool {
		if later == commit {
			return true
		}
		descends, err := a.clone.Descends(later, commit)
		return descends || err != nil
	}
}

// concluded returns a deployment with what a wait for it says.
func (a *advance) concluded(d record.Deployment, p view.Progress) record.Deployment {
	next := record.CommitOutcome(p.Outcome)
	switch {
	case d.Outcome.Open() && (next.Refused() || slices.Contains(p.Codes, record.NotOnBranch)):
		next = record.OutcomeReplaced
	case d.Outcome.Open() && next == "":
		next = record.OutcomeUnderWay
	case next == "", next.Refused(), next.Open() && !d.Outcome.Open():
		return d
	}
	d.Reasons = reasonsFor(next, d, p)
	if next == d.Outcome {
		return d
	}
	d.Outcome, d.Culprit = next, p.Culprit
	if d.Ended.IsZero() && !d.Untimed && (next.Failed() || next == record.OutcomeLive) {
		d.Ended, d.EndedAs = a.now, next
	}
	return d
}

// reasonsFor gives the reasons that a deployment has with its next outcome. Once a later commit has ended a failure,
// a wait says only that. So the first reasons are kept, from before the outcome if a revert comes that early.
func reasonsFor(next record.CommitOutcome, d record.Deployment, p view.Progress) []record.Reason {
	hasEarlyReasons := d.Outcome == record.OutcomeUnderWay && len(d.Reasons) > 0
	switch {
	case next == record.OutcomeUnderWay && !hasEarlyReasons:
		return brief(p.Failures)
	case next.Failed() && d.EndedAs == record.OutcomeLive && len(p.Failures) > 0:
		return brief(p.Causes) // What has come of running it may pass, and other trouble take its place.
	case next == d.Outcome, next.Failed() && hasEarlyReasons && len(p.Failures) == 0:
		return d.Reasons
	case next.Failed(), next == record.OutcomePromotable:
		return brief(p.Causes)
	}
	return nil
}

func (a *advance) kept() []record.Deployment {
	running := a.lastAccepted()
	var kept []record.Deployment
	for i, d := range a.list {
		isRecent := len(a.list)-i <= Room && a.now.Sub(d.At) <= Lifetime
		if isRecent || i == running || i == len(a.list)-1 {
			kept = append(kept, d)
		}
	}
	return kept
}

func brief(reasons []record.Reason) []record.Reason {
	var kept []record.Reason
	for _, r := range reasons[:min(len(reasons), maxReasons)] {
		if r.Code == record.DiffersFromGit && len(r.Causes) == 1 {
			r = r.Causes[0] // That will not stay true.
		}
		kept = append(kept, codec.Brief(r))
	}
	if more := len(reasons) - maxReasons; more > 0 {
		kept = append(kept, record.Reason{Code: record.AndMore, Count: more + countedIn(reasons[len(reasons)-1])})
	}
	return kept
}

// countedIn is how many further reasons the last of a list stands for.
func countedIn(last record.Reason) int {
	if last.Code == record.AndMore || last.Code == record.MoreErrors {
		return last.Count - 1
	}
	return 0
}

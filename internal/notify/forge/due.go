package forge

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"steward/internal/record"
)

// maxAge is how long a deployment's first status is worth setting, if a later one has been accepted since.
const maxAge = 7 * 24 * time.Hour

// Status is one that is due.
type Status struct {
	Commit, Context string
	// Pipeline is the one in which GitLab has this status pending, or 0.
	Pipeline int64
	// Deployment has the outcome. It is zero for a commit that the history has lost while its status was pending.
	Deployment record.Deployment
	// OfTip is set for the branch's latest tip, which the forge must have.
	OfTip bool
	// told is the deployment's once this status is set. It is zero for one that only ends a pending status.
	told record.Told
}

// Due finds the next status to set, or nil if the forge is up to date with a history, which has the oldest first.
// It also returns what is to be stored before that is sent, so that a post whose fate is unknown is never lost sight of.
// It changes none of its arguments.
//
// Only a commit's present outcome is ever due, so a forge that has been away does not get those in between.
func Due(history []record.Deployment, stored record.Statuses, context string, now time.Time) (record.Statuses, *Status) {
	if len(history) == 0 {
		return stored, nil
	}
	next := record.Statuses{Context: context, Told: toldOf(history, stored, context, now), Pending: slices.Clone(stored.Pending)}
	owners := ownersOf(history)
	status := firstUntold(history, owners, next)
	if status == nil {
		status = firstLeftPending(owners, next.Pending)
	}
	if status == nil {
		return next, nil
	}
	status.OfTip = status.Commit == history[len(history)-1].Commit
	if i := slices.IndexFunc(next.Pending, status.is); i >= 0 {
		status.Pipeline = next.Pending[i].Pipeline
	} else if status.isPending() {
		next.Pending = append(next.Pending, record.PendingStatus{Commit: status.Commit, Context: status.Context})
	}
	return next, status
}

// After returns what the forge has been told once the status is set, or given up on. before is what [Due] has returned
// with it, and pipeline where GitLab has put it.
func (s Status) After(before record.Statuses, pipeline int64) record.Statuses {
	after := record.Statuses{Context: before.Context, Told: maps.Clone(before.Told), Pending: slices.DeleteFunc(slices.Clone(before.Pending), s.is)}
	if s.told != (record.Told{}) {
		after.Told[s.Deployment.Number] = s.told
	}
	if s.isPending() {
		after.Pending = append(after.Pending, record.PendingStatus{Commit: s.Commit, Context: s.Context, Pipeline: pipeline})
	}
	return after
}

func (s Status) is(p record.PendingStatus) bool {
	return p.Commit == s.Commit && p.Context == s.Context
}

func (s Status) isPending() bool { return s.Deployment.Outcome.Open() }

// toldOf has an entry for each deployment. One whose outcome has changed begins again.
func toldOf(history []record.Deployment, stored record.Statuses, context string, now time.Time) map[int64]record.Told {
	told := map[int64]record.Told{}
	isPast := false
	for _, d := range slices.Backward(history) {
		was, known := stored.Told[d.Number]
		is := record.Told{Digest: digest(d)}
		switch {
		case !isPast && stored.Context != context: // Under a new name, the present is told again.
		case was.Digest == is.Digest:
			is = was
		case isPast && !known && !d.Outcome.Open() && (stored.Context == "" || now.Sub(d.At) > maxAge):
			is.Commits = len(commitsOf(d))
		}
		told[d.Number] = is
		isPast = isPast || !d.Outcome.Refused()
	}
	return told
}

// digest leaves out the wording, so that a release which changes that does not set every status again.
func digest(d record.Deployment) string {
	sum := sha256.Sum256(fmt.Appendln(nil, d.Commit, d.Outcome, d.Culprit, d.FirstReason().Code))
	return fmt.Sprintf("%x", sum[:4])
}

func commitsOf(d record.Deployment) []string {
	commits := []string{d.Commit}
	for _, c := range d.Earlier {
		commits = append(commits, c.Commit)
	}
	return commits
}

// ownersOf gives each commit the deployment whose outcome it has: the latest that lists it. But a tip that was rejected
// keeps that outcome under the commit that mends it.
func ownersOf(history []record.Deployment) map[string]record.Deployment {
	owners := map[string]record.Deployment{}
	for _, d := range history {
		for _, c := range d.Earlier {
			if owner := owners[c.Commit]; owner.Commit != c.Commit || owner.Outcome != record.OutcomeRejected {
				owners[c.Commit] = d
			}
		}
		owners[d.Commit] = d
	}
	return owners
}

// firstUntold goes from the latest deployment back, and takes every tip before any commit that came with one.
func firstUntold(history []record.Deployment, owners map[string]record.Deployment, statuses record.Statuses) *Status {
	var earlier *Status
	for _, d := range slices.Backward(history) {
		told := statuses.Told[d.Number]
		for i, commit := range commitsOf(d) {
			if i < told.Commits || owners[commit].Number != d.Number {
				continue
			}
			status := &Status{Commit: commit, Context: statuses.Context, Deployment: d, told: record.Told{Digest: told.Digest, Commits: i + 1}}
			if i == 0 {
				return status
			}
			if earlier == nil {
				earlier = status
			}
			break
		}
	}
	return earlier
}

// firstLeftPending finds a status that nothing else would end: the cluster has another name now, or the history has lost the commit.
func firstLeftPending(owners map[string]record.Deployment, pending []record.PendingStatus) *Status {
	for _, p := range pending {
		if d := owners[p.Commit]; !d.Outcome.Open() {
			return &Status{Commit: p.Commit, Context: p.Context, Deployment: d}
		}
	}
	return nil
}

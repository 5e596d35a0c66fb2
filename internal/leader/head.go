package leader

import (
	"cmp"
	"reflect"
	"time"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/planner/step"
)

const (
	// epochOrigin keeps epochs, which count seconds, small enough to be the upper half of a fencing token.
	epochOrigin = 1_700_000_000
	// epochSlack is how far ahead of the leader's clock a joined host's epoch may be, and still be believed.
	epochSlack = 24 * time.Hour
	// joinedWitnesses is how many joined hosts must say that the store has gone back in time. Every move leaves two.
	joinedWitnesses = 2
	// fetchSpacing keeps the Git server to about a hundred fetches a second after a commit.
	fetchSpacing = 10 * time.Millisecond
)

// resumeHead returns the head as it should be before any fetch is taken into account.
func resumeHead(s Snapshot, now time.Time) record.Head {
	head := withEpoch(s.State, s.Lone, now)
	if head.Source != s.Source {
		// What was accepted from another source means nothing in this one.
		head.Source = s.Source
		head.Announced, head.Refusal = "", nil
		head.Accepted, head.Subject, head.Needs = "", "", nil
	}
	if commit := survivorsCommit(s.State, head.Epoch); commit != "" && commit != head.Accepted {
		head.Accepted, head.Subject = commit, ""
	}
	head.Enabled = enabledFeatures(s.State)
	return head
}

// withEpoch returns the head with a new epoch if the store is new or has gone back in time, and
// with Recovering set while machines may be running what it does not know of.
//
// A recovery holds up the whole cluster, so no joined host can begin one by its word alone. It is a survivor
// only if the store had lost its enrolment too.
func withEpoch(state *record.State, lone bool, now time.Time) record.Head {
	head := state.Head
	isNew := head.Epoch == 0
	restored := !isNew && head.Store != state.Store
	highest, hasSurvivors := head.Epoch, false
	joinedAhead := 0
	for name := range state.Leases {
		report := state.Reports[name]
		isSurvivor := report.Epoch != 0 && report.Epoch != head.Epoch
		isAhead := !isNew && isFromTheFuture(report, state.Assignments[name], state)
		enrolment, isJoined := state.Enrolments[name]
		if !isJoined {
			highest = max(highest, report.Epoch)
			hasSurvivors = hasSurvivors || isSurvivor
			restored = restored || isAhead
			continue
		}
		if enrolment.IsRevoked() || report.Epoch > now.Add(epochSlack).Unix()-epochOrigin {
			continue
		}
		highest = max(highest, report.Epoch)
		hasSurvivors = hasSurvivors || isSurvivor && enrolment.Restored && !state.HasAssignment(name)
		if isAhead {
			joinedAhead++
		}
	}
	restored = restored || joinedAhead >= joinedWitnesses
	if isNew || restored {
		head.Epoch = max(highest+1, now.Unix()-epochOrigin)
		head.Store = state.Store
	}
	resumed := state.Intent.Resumed == head.Epoch
	// A lone machine has no other to wait for. Its recovery begins and ends in recoversAlone.
	head.Recovering = (head.Recovering || (restored || hasSurvivors) && !lone) && !resumed
	return head
}

// recoversAlone reports whether a lone machine's store has lost metadata on which its running copies depend.
// That can be found only before the epoch's first plan, and it ends once the values have been set again.
func recoversAlone(state *record.State, cluster step.Cluster) bool {
	epoch := cluster.Head.Epoch
	possible := cluster.Head.Recovering || !hasPlan(state, epoch) && state.Intent.Resumed != epoch
	return possible && step.LostMetadataMatters(cluster)
}

// isFromTheFuture reports whether a machine has read an assignment that the store has yet to write.
func isFromTheFuture(report record.Report, assignment record.Assignment, state *record.State) bool {
	if report.Epoch != state.Head.Epoch {
		return report.Epoch > state.Head.Epoch
	}
	return report.Serial > state.Revision || assignment.Epoch == report.Epoch && report.Serial > assignment.Serial
}

// survivorsCommit is the commit that the machines last ran, until the epoch has a plan. A wiped store
// knows of none, and a restored one of one that may be long past. A joined host has no say, or it could choose any commit.
func survivorsCommit(state *record.State, epoch int64) string {
	if hasPlan(state, epoch) {
		return ""
	}
	var latest record.Report
	for _, name := range state.Names() {
		report := state.Reports[name]
		newer := cmp.Or(cmp.Compare(report.Epoch, latest.Epoch), cmp.Compare(report.Serial, latest.Serial)) >= 0
		if state.Alive(name) && !state.IsEnrolled(name) && report.Commit != "" && newer {
			latest = report
		}
	}
	return latest.Commit
}

// enabledFeatures lists what records may use. Any machine may read any record, to answer `stewardd
// status`, so it takes all of them and not only those that can lead. What is in use stays enabled, or one
// old machine that joined would keep a large one's records from ever changing.
func enabledFeatures(state *record.State) record.Features {
	if len(state.Compressed) > 0 {
		return record.Features{record.Compression}
	}
	for name, m := range state.Machines {
		if !m.Features.Has(record.Compression) && state.Damage(record.MachineKind.Of(name)).IsZero() {
			return nil
		}
	}
	return record.Features{record.Compression}
}

// withFetch returns the cluster's head with the outcome of a fetch. A bad commit is announced and
// never accepted, and nor is a good one while the planner holds it.
func withFetch(s Snapshot, cluster step.Cluster, fetch Fetch, now time.Time) (record.Head, Questions) {
	head, tip := cluster.Head, fetch.Tip
	head.Synced = max(head.Synced, fetch.Sync)
	if tip == nil {
		head.FetchError = fetch.Error.Or(head.FetchError)
		return head, Questions{}
	}
	head.FetchError = record.Reason{}
	head.Announced = tip.ID
	if tip.Repo == nil {
		head.Refusal = &record.Refusal{Reasons: record.Unquoted(tip.Errors)}
		return head, Questions{}
	}
	if tip.ID != head.Accepted {
		accepted, questions := s.Answers.commit(head.Accepted)
		if questions.Any() {
			return head, questions
		}
		if rejections := tip.Rejections(accepted); len(rejections) > 0 {
			head.Refusal = &record.Refusal{Reasons: record.Unquoted(rejections)}
			return head, Questions{}
		}
	}
	if refusal := fetch.Signature.Refusal; tip.ID != head.Accepted && !refusal.IsZero() {
		head.Refusal = &record.Refusal{Reasons: []record.Reason{refusal}}
		return head, Questions{}
	}
	if tip.ID != head.Accepted {
		proposal, questions := proposalOf(s, cluster)
		if questions.Any() {
			return head, questions
		}
		if holds := step.Admit(cluster, proposal, now); len(holds) > 0 {
			head.Refusal = &record.Refusal{Held: true, Reasons: holds}
			return head, Questions{}
		}
	}
	head.Refusal = nil
	head.Accepted, head.Subject = tip.ID, tip.Subject
	head.SignerExpires, head.SignerRefused = fetch.Signature.Expires, !fetch.Signature.Refusal.IsZero()
	if head.Accepted != s.State.Head.Accepted {
		head.Spread = time.Duration(len(s.State.Leases)) * fetchSpacing
	}
	return head, Questions{}
}

// proposalOf describes the fetched tip for admission.
func proposalOf(s Snapshot, cluster step.Cluster) (step.Proposal, Questions) {
	tip := s.Fetch.Tip
	accepted, questions := s.Answers.commit(cluster.Head.Accepted)
	mustDescend := s.Signed && cluster.Head.Accepted != ""
	descends, known := s.Answers.Descents[Descent{tip.ID, cluster.Head.Accepted}]
	if mustDescend && !known {
		questions.Descent = &Descent{tip.ID, cluster.Head.Accepted}
	}
	log, logQuestions := s.Answers.log(Span{Base: cluster.Head.Accepted, Tip: tip.ID})
	questions.Spans = logQuestions.Spans
	if questions.Any() {
		return step.Proposal{}, questions
	}
	return step.Proposal{
		Commit: tip.ID, Repo: tip.Repo, Needs: tip.Needs, ApprovesRemoval: log.ApprovesRemoval(),
		RewritesHistory: mustDescend && !descends, Baseline: step.BaselineOf(accepted.Valid(), cluster),
	}, Questions{}
}

// changedHead returns the head to write, or nil if the store would then hold what it holds now.
func changedHead(stored, next record.Head) *record.Head {
	if reflect.DeepEqual(stored, next) || reflect.DeepEqual(stored, codec.StoredHead(next)) {
		return nil
	}
	return &next
}

package view

import (
	"slices"
	"strings"
	"sync"

	"steward/internal/record"
	"steward/internal/words"
)

// maxDetails keeps progress readable in a large cluster.
const maxDetails = 20

// Progress is how far the cluster has got with a commit.
type Progress struct {
	Commit string `json:"commit"`
	// Outcome is empty while the wait goes on. It is then Live, Rejected, Held, RolledBack, Failed or
	// AwaitingPromotion.
	Outcome Verdict `json:"outcome,omitempty"`
	// Culprit is the commit at fault for an outcome of RolledBack or Failed, if one is known to be.
	Culprit string `json:"culprit,omitempty"`
	// Verdict is the status's. It is about the whole cluster, so it may be bad although this commit is live.
	Verdict Verdict `json:"verdict"`
	// Done of Total copies are as they should be.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Details say what it is waiting for or, with an outcome, what went wrong. With Live, they are the trouble
	// that does not count against the commit. Codes has their codes.
	Details []string      `json:"details,omitempty"`
	Codes   []record.Code `json:"codes,omitempty"`
	// Failed are the first few copies whose failure counts against the commit.
	Failed []record.CopyID `json:"failed,omitempty"`
	// Causes are the reasons behind Details. They are not sent.
	Causes []record.Reason `json:"-"`
	// Failures are those of the present that count against the commit, also while the wait goes on. They are not sent either.
	Failures []record.Reason `json:"-"`
}

func (p Progress) with(details ...record.Reason) Progress {
	p.Details = words.Sentences(details)
	p.Codes = words.Codes(details)
	p.Causes = details
	return p
}

// Progress follows a commit. includes reports whether a commit is that one or descends from it.
func (v *View) Progress(commit string, includes func(later string) bool) Progress {
	return v.Judge().Progress(commit, includes)
}

// Judge follows any number of commits for the cost of one.
type Judge struct {
	view     *View
	copies   []Copy
	findings []finding
	outcomes func() (current record.Outcomes, pending bool)
}

// Judge looks at the cluster once.
func (v *View) Judge() Judge {
	copies := v.Copies()
	findings := v.findings(copies, v.rollouts(copies))
	return Judge{v, copies, findings, sync.OnceValues(func() (record.Outcomes, bool) { return v.outcomes(copies, findings) })}
}

// Progress is [View.Progress].
func (j Judge) Progress(commit string, includes func(later string) bool) Progress {
	v, copies, findings := j.view, j.copies, j.findings
	head := v.State.Head
	p := Progress{Commit: commit, Verdict: gravest(findings)}
	// A push back to an earlier commit can be refused although the accepted one descends from it.
	refused := head.Refusal != nil && strings.HasPrefix(head.Announced, commit)
	switch {
	case head.Accepted != "" && includes(head.Accepted) && !refused:
		p.Done, p.Total = countSettled(copies)
		outcomes, pending := j.outcomes()
		a := accountOf(outcomes, commit, includes)
		judged := p.judged(findings, a)
		if len(a.faults) > 0 {
			judged = p.failedForGood(a.faults)
		}
		if pending && judged.Outcome != "" {
			// Only the leader searches the history for the commit at fault.
			p.Failures = judged.Failures
			return p.with(record.Reason{Code: record.AwaitsOutcome})
		}
		return judged
	case head.Refusal != nil && includes(head.Announced):
		refusal := RefusalOf(head, v.clone)
		p.Outcome = refusal.Verdict()
		return p.with(refusal.Causes...)
	}
	if faults := faultsOf(v.State.Outcomes, commit); len(faults) > 0 {
		return p.failedForGood(faults) // A force-push has taken it off the branch.
	}
	return p.with(FetchProblem(head).Or(record.Reason{Code: record.NotOnBranch, Commit: commit}))
}

// judged gives an accepted commit its outcome, by the findings that count against it.
func (p Progress) judged(findings []finding, a account) Progress {
	var awaited, failures, consequences, promotions, notes []finding
	for _, f := range findings {
		switch {
		case f.bearing == circumstance:
		case f.bearing == underWay:
			awaited = append(awaited, f)
		case f.bearing == promotion:
			if a.isOpen {
				promotions = append(promotions, f)
			}
		case f.bearing == consequence:
			if a.answersFor(f) {
				consequences = append(consequences, f)
			}
		case f.bearing == aside, !a.answersFor(f):
			notes = append(notes, f)
		case f.bearing == failure:
			failures = append(failures, f)
		default:
			awaited = append(awaited, f)
		}
	}
	if len(promotions) > 0 {
		awaited = slices.DeleteFunc(awaited, finding.isAtGate) // They may be waiting for what is to be promoted.
	}
	p.Failures = reasonsOf(slices.Concat(failures, consequences))
	switch {
	case len(awaited) > 0:
		reasons := reasonsOf(slices.Concat(failures, awaited))
		if len(reasons) == 0 {
			reasons = []record.Reason{{Code: record.AwaitsLeader}}
		}
		return p.with(reasons...)
	case len(failures) > 0:
		p.Outcome = outcomeOf(failures)
		p.Failed = failedCopies(failures)
		p.Culprit = a.culprit(failures[0])
		if p.Culprit == "" {
			p.Outcome = Failed // What was rolled back was no commit.
		}
		keptBack := slices.DeleteFunc(consequences, func(f finding) bool { return !f.followsFailedPrerequisite() })
		return p.with(reasonsOf(slices.Concat(failures, keptBack))...)
	case len(consequences) > 0:
		// What the commit asked for is kept from it by older trouble.
		p.Outcome = Failed
		return p.with(reasonsOf(slices.Concat(consequences, notes))...)
	case len(promotions) > 0:
		p.Outcome = AwaitingPromotion
		return p.with(reasonsOf(promotions)...)
	}
	p.Outcome = Live
	return p.with(reasonsOf(notes)...)
}

// failedForGood gives the outcome of a commit that has faults.
func (p Progress) failedForGood(faults []record.Fault) Progress {
	var found []finding
	for _, f := range faults {
		found = append(found, faultFinding(f))
	}
	p.Outcome = outcomeOf(found)
	p.Culprit = faults[0].Culprit
	return p.with(reasonsOf(found)...)
}

// failedCopies lists the first few copies that the findings say have failed, each once.
func failedCopies(findings []finding) []record.CopyID {
	var failed []record.CopyID
	for _, f := range findings {
		if f.hasBrokenRun && len(failed) < maxDetails && !slices.Contains(failed, f.copy) {
			failed = append(failed, f.copy)
		}
	}
	return failed
}

func outcomeOf(failures []finding) Verdict {
	if gravest(failures) == RolledBack {
		return RolledBack
	}
	return Failed
}

// Strict is the progress for one who takes any trouble for a failure, however old it is.
func (p Progress) Strict() Progress {
	if p.Outcome == Live && len(p.Details) > 0 {
		p.Outcome = Failed
	}
	return p
}

// countSettled leaves out the globals of absent machines, which nothing waits for.
func countSettled(copies []Copy) (settled, total int) {
	for _, c := range copies {
		switch {
		case !c.Settled:
			total++
		case c.State != record.Unknown:
			settled++
			total++
		}
	}
	return settled, total
}

// reasonsOf lists the first of the findings' reasons.
func reasonsOf(findings []finding) []record.Reason {
	var reasons []record.Reason
	for _, f := range findings {
		if !f.reason.IsZero() {
			reasons = append(reasons, f.reason)
		}
	}
	return firstReasons(reasons)
}

// firstReasons cuts a list short, and counts the rest.
func firstReasons(reasons []record.Reason) []record.Reason {
	if more := len(reasons) - maxDetails; more > 0 {
		return append(reasons[:maxDetails], record.Reason{Code: record.AndMore, Count: more})
	}
	return reasons
}

package view

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/words"
)

// maxDetails keeps progress readable in a large cluster.
const maxDetails = 20

// Progress is how far the cluster has got with a commit.
type Progress struct {
	Commit string `json:"commit"`
	// Outcome is empty while the wait goes on. It is then Live, Rejected, Held, RolledBack or Failed.
	Outcome Verdict `json:"outcome,omitempty"`
	// Verdict is the status's. It is about the whole cluster, so it may be bad although this commit is live.
	Verdict Verdict `json:"verdict"`
	// Done of Total copies are as they should be.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Details say what it is waiting for or, with an outcome, what went wrong. Codes has their codes.
	Details []string      `json:"details,omitempty"`
	Codes   []record.Code `json:"codes,omitempty"`
}

func (p Progress) with(details ...record.Reason) Progress {
	p.Details = words.Sentences(details)
	p.Codes = words.Codes(details)
	return p
}

// Progress follows a commit. includes reports whether a commit is that one or descends from it.
func (v *View) Progress(commit string, includes func(later string) bool) Progress {
	head := v.State.Head
	copies := v.Copies()
	findings := v.findings(copies, v.rollouts(copies))
	p := Progress{Commit: commit, Verdict: gravest(findings)}
	// A push back to an earlier commit can be refused although the accepted one descends from it.
	refused := head.Refusal != nil && strings.HasPrefix(head.Announced, commit)
	switch {
	case head.Accepted != "" && includes(head.Accepted) && !refused:
		p.Done, p.Total = countSettled(copies)
		return p.judged(findings, includes)
	case head.Refusal != nil && includes(head.Announced):
		refusal := RefusalOf(head, v.clone)
		p.Outcome = refusal.Verdict()
		return p.with(refusal.Causes...)
	}
	return p.with(FetchProblem(head).Or(record.Reason{Code: record.NotOnBranch, Commit: commit}))
}

// judged gives an accepted commit its outcome, by the findings that it, or a later one, is to blame for.
func (p Progress) judged(findings []finding, includes func(string) bool) Progress {
	var awaited, failures, notes []finding
	for _, f := range findings {
		switch {
		case f.bearing == circumstance, f.bearing == consequence:
		case f.bearing == aside, f.bearing != underWay && !includes(f.commit):
			notes = append(notes, f)
		case f.bearing == failure:
			failures = append(failures, f)
		default:
			awaited = append(awaited, f)
		}
	}
	switch {
	case len(awaited) > 0:
		return p.with(reasonsOf(slices.Concat(failures, awaited))...)
	case len(failures) == 0:
		p.Outcome = Live
		return p.with(reasonsOf(notes)...)
	case gravest(failures) == RolledBack:
		p.Outcome = RolledBack
	default:
		p.Outcome = Failed
	}
	return p.with(reasonsOf(failures)...)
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
	if more := len(reasons) - maxDetails; more > 0 {
		return append(reasons[:maxDetails], record.Reason{Code: record.AndMore, Count: more})
	}
	return reasons
}

package view

import (
	"fmt"
	"strings"

	"steward/internal/commits"
	"steward/planner"
)

// Outcome is how a wait for a commit ends. It is empty while the wait goes on.
type Outcome string

// The outcomes. A refused commit's is its verdict: rejected or held.
const (
	Live       Outcome = "live"
	Failed     Outcome = "failed"
	RolledBack Outcome = "rolled back"
)

// maxDetails keeps progress readable in a large cluster.
const maxDetails = 20

// Progress is how far the cluster has got with a commit.
type Progress struct {
	Commit  string  `json:"commit"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Done of Total copies are as they should be.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Details say what it is waiting for or, with an outcome, what went wrong.
	Details []string `json:"details,omitempty"`
}

// Progress follows a commit. includes reports whether a commit is that one or descends from it.
func (v *View) Progress(commit string, includes func(later string) bool) Progress {
	head := v.State.Head
	// A push back to an earlier commit can be refused although the accepted one descends from it.
	refused := head.Refusal != nil && strings.HasPrefix(head.Announced, commit)
	switch {
	case head.Accepted != "" && includes(head.Accepted) && !refused:
		return v.judge(commit, includes)
	case head.Refusal != nil && includes(head.Announced):
		return Progress{Commit: commit, Outcome: Outcome(head.Refusal.Verdict()), Details: head.Refusal.Problems}
	case head.FetchError != "":
		return Progress{Commit: commit, Details: []string{FetchText(head.FetchError)}}
	}
	return Progress{Commit: commit, Details: []string{fmt.Sprintf("%s is not on the branch yet; has it been pushed?", commits.Short(commit))}}
}

// findings are what there is to say of a commit. Notes are trouble that is not its fault.
type findings struct {
	waiting, failures, notes []string
	rolledBack               bool
	halted                   map[string]bool // by family
}

// judge judges an accepted commit by the copies that it, or a later one, changed.
func (v *View) judge(commit string, includes func(string) bool) Progress {
	p, copies := Progress{Commit: commit}, v.Copies()
	f := judgeRollouts(v.rollouts(copies), includes)
	p.Done, p.Total = v.judgeCopies(&f, copies, includes)
	for _, u := range v.Steps.Plan.Unplaced {
		f.notes = append(f.notes, fmt.Sprintf("%s is unplaced: %s", u.Unit, u.Reason))
	}
	switch {
	case !v.planned() || len(f.waiting) > 0:
		p.Details = append(f.failures, f.waiting...)
	case f.rolledBack:
		p.Outcome, p.Details = RolledBack, f.failures
	case len(f.failures) > 0:
		p.Outcome, p.Details = Failed, f.failures
	default:
		p.Outcome, p.Details = Live, f.notes
	}
	if more := len(p.Details) - maxDetails; more > 0 {
		p.Details = append(p.Details[:maxDetails], fmt.Sprintf("and %d more", more))
	}
	return p
}

func judgeRollouts(rollouts []Rollout, includes func(string) bool) findings {
	f := findings{halted: map[string]bool{}}
	for _, r := range rollouts {
		if r.Failure == nil {
			continue
		}
		if includes(r.Failure.Commit) {
			f.failures, f.rolledBack = append(f.failures, r.String()), f.rolledBack || r.Failure.RolledBack
		} else {
			f.notes = append(f.notes, r.String())
		}
		for _, family := range r.Units {
			f.halted[family] = true
		}
	}
	return f
}

// judgeCopies adds the copies that are not as they should be to the findings, and counts those that are.
func (v *View) judgeCopies(f *findings, copies []Copy, includes func(string) bool) (done, total int) {
	// A copy that cannot be updated stalls those behind it, for as long as nobody mends its machine.
	stalled := v.familiesWith(copies, func(c Copy) bool { return c.State == planner.Blocked && !c.Behind })
	unwell := v.familiesWith(copies, func(c Copy) bool { return c.Health == planner.Unhealthy })
	for _, c := range copies {
		if c.Settled && c.State == Unknown {
			continue
		}
		total++
		failed, family := c.State == planner.Blocked || c.Health == planner.Unhealthy, v.family(c.Unit)
		switch {
		case c.Settled:
			done++
		case f.halted[family] && (failed || c.State == Waiting || c.Behind && c.Health == planner.Healthy), stalled[family] && c.Behind:
		case unwell[family] && c.State == Waiting && c.stuck, (failed || c.stuck) && !includes(c.Commit):
			f.notes = append(f.notes, c.String())
		case failed:
			f.failures = append(f.failures, c.String())
		default:
			f.waiting = append(f.waiting, c.String())
		}
	}
	return done, total
}

func (v *View) familiesWith(copies []Copy, chosen func(Copy) bool) map[string]bool {
	families := map[string]bool{}
	for _, c := range copies {
		if chosen(c) {
			families[v.family(c.Unit)] = true
		}
	}
	return families
}

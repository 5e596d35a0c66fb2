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

// judge judges an accepted commit by the copies that it, or a later one, changed. Trouble that was
// there before it is mentioned, but is not its fault.
func (v *View) judge(commit string, includes func(string) bool) Progress {
	p := Progress{Commit: commit}
	var waiting, failures, notes []string
	copies, halted, outcome := v.Copies(), map[string]bool{}, Failed
	for _, r := range v.rollouts(copies) {
		switch {
		case r.Failure == nil:
			continue
		case !includes(r.Failure.Commit):
			notes = append(notes, r.String())
		case r.Failure.RolledBack:
			outcome = RolledBack
			fallthrough
		default:
			failures = append(failures, r.String())
		}
		for _, family := range r.Units {
			halted[family] = true
		}
	}
	// A copy that cannot be updated stalls those behind it, for as long as nobody mends its machine.
	stalled, unwell := map[string]bool{}, map[string]bool{}
	for _, c := range copies {
		if c.State == planner.Blocked && !c.Behind {
			stalled[v.family(c.Unit)] = true
		}
		if c.Health == planner.Unhealthy {
			unwell[v.family(c.Unit)] = true
		}
	}
	for _, c := range copies {
		if c.Settled && c.State == Unknown {
			continue
		}
		p.Total++
		failed, family := c.State == planner.Blocked || c.Health == planner.Unhealthy, v.family(c.Unit)
		switch {
		case c.Settled:
			p.Done++
		case halted[family] && (failed || c.State == Waiting || c.Behind && c.Health == planner.Healthy), stalled[family] && c.Behind:
		case unwell[family] && c.State == Waiting && c.stuck:
			notes = append(notes, c.String())
		case (failed || c.stuck) && !includes(c.Commit):
			notes = append(notes, c.String())
		case failed:
			failures = append(failures, c.String())
		default:
			waiting = append(waiting, c.String())
		}
	}
	for _, u := range v.Steps.Plan.Unplaced {
		notes = append(notes, fmt.Sprintf("%s is unplaced: %s", u.Unit, u.Reason))
	}
	switch {
	case !v.planned() || len(waiting) > 0:
		p.Details = append(failures, waiting...)
	case len(failures) > 0:
		p.Outcome, p.Details = outcome, failures
	default:
		p.Outcome, p.Details = Live, notes
	}
	if more := len(p.Details) - maxDetails; more > 0 {
		p.Details = append(p.Details[:maxDetails], fmt.Sprintf("and %d more", more))
	}
	return p
}

func (c Copy) String() string {
	text := fmt.Sprintf("%s on %s is %s", c.Unit, c.Machine, c.Condition())
	if c.Reason != "" {
		text += ": " + c.Reason
	}
	return text
}

// Condition is the copy's state in one word, which tells a running copy that is unhealthy.
func (c Copy) Condition() string {
	if c.State == planner.Running && c.Health == planner.Unhealthy {
		return string(c.Health)
	}
	return string(c.State)
}

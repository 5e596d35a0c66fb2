package view

import (
	"steward/internal/commits"
	"steward/internal/record"
	"steward/planner/step/model"
)

// The store has no message that may quote a file, only its place. These functions work such messages
// out again from this host's clone, and return what is stored if they cannot.

// refusalWithQuotes gives the reasons why the announced commit is refused.
func refusalWithQuotes(head record.Head, clone Clone) []record.Reason {
	if head.Refusal.Held {
		return head.Refusal.Reasons
	}
	return clone(head.Announced).WithQuotes(head.Refusal.Reasons)
}

// problemWithQuotes completes a machine's rejection of a commit.
func (v *View) problemWithQuotes(problem record.Reason) record.Reason {
	if problem.Code != record.RejectsCommit {
		return problem
	}
	if commit := v.clone(problem.Commit); commit != nil && commit.Repo == nil {
		return problem.Because(commit.Errors[0])
	}
	return problem
}

// reasonWithQuotes completes the reason that a machine reports for a copy.
func (v *View) reasonWithQuotes(m *model.Member, unit string, reason record.Reason) record.Reason {
	c, assigned := m.Assignment.Copy(unit)
	if reason.Code != record.TemplateFails || !assigned {
		return v.problemWithQuotes(reason)
	}
	content := Contents(v.State, v.clone, []record.CopyID{{Unit: unit, Machine: m.Host.Name}})[0]
	if content == nil {
		return reason
	}
	_, failure := commits.Expand(content, commits.Surroundings(m.Host.Name, m.Assignment, c, content))
	return failure.Or(reason)
}

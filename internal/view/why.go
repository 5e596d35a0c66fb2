package view

import (
	"slices"

	"steward/internal/record"
	"steward/internal/words"
	"steward/planner/place"
)

// maxInstances is how many of a template's instances one answer explains.
const maxInstances = 20

// Why explains a unit, or each instance of a template.
type Why struct {
	Units []Explained `json:"units"`
	// More counts the instances that are left out.
	More int `json:"more,omitempty"`
	// Failed are the first few copies that have failed, or whose failure has stopped a rollout.
	Failed []record.CopyID `json:"failed,omitempty"`
}

// Explained is where a unit belongs and why, and how its copies are doing.
type Explained struct {
	Unit     string   `json:"unit"`
	Machines []string `json:"machines"`
	words.Worded
	// Possible are the other machines that would do, and RuledOut the rest.
	Possible []string   `json:"possible"`
	RuledOut []RuledOut `json:"ruledOut"`
	Copies   []Copy     `json:"copies"`
	// Problems tells of each copy that is not settled, or is untried.
	Problems
}

// RuledOut is some machines that do not suit a unit, for one reason.
type RuledOut struct {
	words.Worded
	Machines []string `json:"machines"`
}

// Why explains a unit of the accepted commit.
func (v *View) Why(name string) Why {
	var names []string
	for _, u := range v.Repo.Units {
		if u.Template == name {
			names = append(names, u.Name)
		}
	}
	if len(names) == 0 {
		names = []string{name}
	}
	why := Why{More: max(0, len(names)-maxInstances)}
	copies := v.Copies()
	for _, e := range place.Why(v.Next.Input, names[:len(names)-why.More]...) {
		why.Units = append(why.Units, v.explained(e, copies))
	}
	isOthers := func(f finding) bool {
		spec := v.Repo.Unit(f.copy.Unit)
		return spec == nil || f.copy.Unit != name && !slices.Contains(names, spec.Name)
	}
	why.Failed = failedCopies(slices.DeleteFunc(v.findings(copies, v.rollouts(copies)), isOthers))
	return why
}

func (v *View) explained(e place.Explanation, copies []Copy) Explained {
	out := Explained{Unit: e.Unit, Machines: e.Machines, Worded: words.Of(e.Reason), Possible: e.Possible, RuledOut: []RuledOut{}, Copies: []Copy{}}
	for _, verdict := range e.RuledOut {
		out.RuledOut = append(out.RuledOut, RuledOut{words.Of(verdict.Reason), verdict.Machines})
	}
	spec := v.Repo.Unit(e.Unit)
	var unsettled []record.Reason
	for _, c := range copies {
		if v.Repo.Unit(c.Unit) != spec {
			continue
		}
		out.Copies = append(out.Copies, c)
		if !c.Settled {
			unsettled = append(unsettled, c.summary())
		} else if c.Untried {
			unsettled = append(unsettled, c.summary().Because(record.Reason{Code: record.NotStartedYet}))
		}
	}
	out.Problems = ProblemsOf(unsettled)
	return out
}

package view

import (
	"slices"

	"steward/planner"
)

// maxInstances is how many of a template's instances one answer explains.
const maxInstances = 20

// Why explains a unit, or each instance of a template.
type Why struct {
	Units []Explained `json:"units"`
	// More counts the instances that are left out.
	More int `json:"more,omitempty"`
}

// Explained is where a unit belongs and why, and how its copies are doing.
type Explained struct {
	planner.Explanation
	Copies []Copy `json:"copies"`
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
	why, copies := Why{More: max(0, len(names)-maxInstances)}, v.Copies()
	for _, e := range planner.Why(v.Steps.Input, names[:len(names)-why.More]...) {
		spec := v.Repo.Unit(e.Unit)
		why.Units = append(why.Units, Explained{e, slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return v.Repo.Unit(c.Unit) != spec })})
	}
	return why
}

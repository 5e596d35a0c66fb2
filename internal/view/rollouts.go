package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/planner"
)

// Rollout is an update that is under way, or that has failed.
type Rollout struct {
	// Units are the units and templates that it changes together.
	Units []string `json:"units"`
	// Updated of Total copies are healthy at the accepted commit's version.
	Updated int              `json:"updated"`
	Total   int              `json:"total"`
	Failure *planner.Failure `json:"failure,omitempty"`
}

func (r Rollout) String() string {
	if r.Failure != nil {
		return "the cluster differs from Git: " + r.Failure.String()
	}
	return fmt.Sprintf("rolling out %s: %d of %d copies done", strings.Join(r.Units, ", "), r.Updated, r.Total)
}

func (v *View) family(unit string) string {
	if u := v.Repo.Unit(unit); u != nil {
		return u.Family()
	}
	return unit
}

func (v *View) rollouts(copies []Copy) []Rollout {
	current := v.Steps.Rollouts
	if v.Repo == nil {
		current = v.State.Rollouts
	}
	rollouts, index := []Rollout{}, map[string]int{}
	for i, name := range slices.Sorted(maps.Keys(current)) {
		rollouts = append(rollouts, Rollout{Units: current[name].Families, Failure: current[name].Failure})
		for _, family := range current[name].Families {
			index[family] = i
		}
	}
	for i := 0; len(index) > 0 && i < len(copies); i++ {
		if r, ok := index[v.family(copies[i].Unit)]; ok && copies[i].State != Unknown {
			if rollouts[r].Total++; copies[i].Settled {
				rollouts[r].Updated++
			}
		}
	}
	return rollouts
}

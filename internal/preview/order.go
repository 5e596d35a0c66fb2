package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/step"
)

// Stage is a unit, or a template with all its instances, whose change WaitFor= or Promote=manual puts in order.
type Stage struct {
	// Step counts from 1. A unit has a higher one than all the changing units that it waits for.
	Step int    `json:"step"`
	Unit string `json:"unit"`
	// After has all that it waits for, whether or not that changes.
	After []string `json:"after,omitempty"`
	// Promote says that its rollout stops until an operator promotes it.
	Promote bool `json:"promote,omitempty"`
}

// Detail says what the stage waits for.
func (s Stage) Detail() string {
	var parts []string
	if len(s.After) > 0 {
		parts = append(parts, "after "+words.NameList(s.After))
	}
	if s.Promote {
		parts = append(parts, fmt.Sprintf("one copy, and the rest after `stewardd promote %s`", s.Unit))
	}
	return strings.Join(parts, "; ")
}

// newVersions lists the families that get a first start or another version. The value says that a copy is updated.
func (c *comparison) newVersions(edits []UnitEdit) map[string]bool {
	families := map[string]bool{}
	if len(c.machines) == 0 {
		for _, edit := range edits {
			if edit.Edit != Removed {
				families[edit.Unit] = edit.Edit == Changed
			}
		}
	}
	for _, change := range c.changes {
		if change.Action == Start || change.Action == Install {
			families[c.repo.Unit(change.Unit).Family()] = false
		}
	}
	for _, r := range c.replaced {
		family := r.target.Spec.Family()
		families[family] = families[family] || !r.target.Reverts()
	}
	return families
}

// stages orders the changing families that wait, are waited for, or need a promotion.
func stages(repo *manifest.Repo, changing map[string]bool) []Stage {
	listed := map[string]*Stage{}
	list := func(family string) *Stage {
		if listed[family] == nil {
			listed[family] = &Stage{Unit: family}
		}
		return listed[family]
	}
	var last *manifest.Unit
	for _, u := range repo.Units {
		isUpdated, changes := changing[u.Family()]
		if !changes {
			continue
		}
		hasTwin := last != nil && last.Family() == u.Family()
		if isUpdated && u.Promote == manifest.PromoteManual && (u.Global || hasTwin) {
			list(u.Family()).Promote = true
		}
		if !hasTwin || !slices.Equal(last.WaitFor, u.WaitFor) {
			for _, name := range u.WaitFor {
				first, stage := repo.Unit(name).Family(), list(u.Family())
				if !slices.Contains(stage.After, first) {
					stage.After = append(stage.After, first)
				}
				if _, changes := changing[first]; changes {
					list(first)
				}
			}
		}
		last = u
	}
	var ordered []Stage
	for _, family := range slices.Sorted(maps.Keys(listed)) {
		number(listed, family)
		ordered = append(ordered, *listed[family])
	}
	slices.SortStableFunc(ordered, func(a, b Stage) int { return cmp.Compare(a.Step, b.Step) })
	return ordered
}

// number gives a family's stage its step, and returns that. It is 0 for a family that does not change.
func number(listed map[string]*Stage, family string) int {
	stage := listed[family]
	if stage == nil {
		return 0
	}
	if stage.Step == 0 {
		stage.Step = 1
		for _, first := range stage.After {
			stage.Step = max(stage.Step, number(listed, first)+1)
		}
	}
	return stage.Step
}

// failedPrerequisites notes each family that a failed or unplaced unit would keep back.
func failedPrerequisites(repo *manifest.Repo, steps step.Result) []view.UnitNote {
	var notes []view.UnitNote
	noted := map[string]bool{}
	for _, w := range slices.Concat(steps.Behind, steps.Waits) {
		if w.Reason.Gate() != record.PrerequisiteFailed {
			continue
		}
		if family := repo.Unit(w.Unit).Family(); !noted[family] {
			noted[family] = true
			notes = append(notes, view.NoteOn(family, w.Reason))
		}
	}
	return notes
}

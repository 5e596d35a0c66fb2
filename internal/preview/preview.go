// Package preview works out what a commit would change in a cluster, and words it for a reviewer.
//
// It runs the leader's own planner, on the live cluster's records or on a cluster imagined from
// the repository alone.
package preview

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest/diag"
	"steward/planner/place"
	"steward/planner/step"
)

// Preview is where everything would run, and what would change to get there.
type Preview struct {
	Placements []place.Placement `json:"placements"`
	Unplaced   []view.UnitNote   `json:"unplaced"`
	// Units are the edits since the base commit, by unit. They are nil if there is none.
	Units []UnitEdit `json:"units,omitzero"`
	// Order is sorted by step, and then by unit.
	Order []Stage `json:"order,omitempty"`
	// Changes are sorted by machine, and then by unit.
	Changes []Change `json:"changes"`
	// Notes are about units that would wait, or stay where they no longer fit.
	Notes []view.UnitNote `json:"notes,omitempty"`
	// Hold says why the commit would be held, and HoldCodes has the codes of those reasons.
	Hold        string        `json:"hold,omitempty"`
	HoldCodes   []record.Code `json:"holdCodes,omitempty"`
	Warnings    diag.Problems `json:"warnings,omitempty"`
	Assumptions []string      `json:"assumptions,omitempty"`
	Machines    int           `json:"machines"`
}

// Action is what happens to a copy.
type Action string

// The actions.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Move    Action = "move"
	Restart Action = "restart"
	Reload  Action = "reload"
	// Install adds a copy, and leaves it for a trigger or a person to start.
	Install Action = "install"
	// Update changes a copy without restarting it.
	Update Action = "update"
)

// Change is one action. For a move, Machine is where the unit goes.
type Change struct {
	Action  Action `json:"action"`
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
	From    string `json:"from"`
	Explanation
	// Diff has the unit's changed lines, each after "-" or "+", under a line that names the file.
	Diff string `json:"diff,omitempty"`
}

// Explanation is why a change happens. A plan can have a change for every copy, so it keeps only what is shown.
type Explanation struct {
	Reason string      `json:"reason,omitempty"`
	Code   record.Code `json:"code,omitempty"`
}

func explain(r record.Reason) Explanation { return Explanation{words.Sentence(r), r.Code} }

func because(code record.Code) Explanation { return explain(record.Reason{Code: code}) }

func notesOn(outcomes []place.Outcome) []view.UnitNote {
	notes := []view.UnitNote{}
	for _, o := range outcomes {
		notes = append(notes, view.NoteOn(o.Unit, o.Reason))
	}
	return notes
}

// Preview plans the scenario.
func (s Scenario) Preview() (Preview, error) {
	proposal := step.Proposal{Repo: s.Cluster.Repo, Needs: commits.NeedsOf(s.Cluster.Repo), ApprovesRemoval: s.ApprovesRemoval, Baseline: s.Baseline}
	s.Cluster.Head.Needs = proposal.Needs
	s.Cluster.SkipSettling = true
	if s.base != nil {
		proposal.Repo = withFactsMet(proposal.Repo)
	}
	resumed := s.Cluster
	if resumed.Head.Recovering {
		resumed.Head.Recovering = false
		s.Assumptions = append(s.Assumptions, "`stewardd resume` ends the store's recovery; until then nothing stops or moves, and machines keep their metadata")
	}
	steps := view.Step(resumed, view.NoClone)
	p := Preview{
		Placements: []place.Placement{}, Unplaced: notesOn(steps.Plan.Unplaced),
		Assumptions: s.Assumptions, Machines: len(s.Cluster.Members) - len(s.lost),
		Warnings: s.warnings(steps),
	}
	// What an imagined loss stops is not the commit's doing.
	holds := step.Admit(s.beforeLosses(), proposal, s.Now)
	if len(holds) == 0 && s.base != nil {
		var assumption string
		if holds, assumption = s.holdsAnywhere(proposal); len(holds) > 0 {
			p.Assumptions = append(p.Assumptions, assumption)
		}
	}
	p.Hold = strings.Join(words.Sentences(holds), "; ")
	p.HoldCodes = words.Codes(holds)

	c := s.compare(steps)
	for _, placed := range steps.Plan.Placements {
		switch {
		case !s.isLost(placed.Machine):
			p.Placements = append(p.Placements, placed)
			c.add(placed)
		case !placed.Spec.Global:
			delete(c.granted, record.CopyID{Unit: placed.Unit, Machine: placed.Machine})
			p.Unplaced = append(p.Unplaced, view.NoteOn(placed.Unit, record.Reason{Code: record.AwaitsReturn, Machine: placed.Machine}))
		}
	}
	updates, err := s.updates(c)
	p.Changes = c.withRipples(slices.Concat(c.changes, updates, s.stops(c.granted, steps)))
	if c.assumesOtherPlaintext {
		p.Assumptions = append(p.Assumptions, "each secret with other ciphertext has other plaintext; one that is only encrypted again restarts and reloads nothing, and runs no job")
	}
	p.Notes = slices.Concat(notesOn(steps.Plan.Stays), c.quarantine.notes, failedPrerequisites(s.Cluster.Repo, steps), s.blockedMoves(p.Changes))
	p.sort()
	if s.base != nil {
		p.Units = unitEdits(s.base, s.Cluster.Repo, p.Changes)
		if len(s.Cluster.Members) == 0 {
			p.Unplaced = []view.UnitNote{} // That is no more than the want of machines/, which the assumptions tell of.
		}
	}
	p.Order = stages(s.Cluster.Repo, c.newVersions(p.Units))
	return p, err
}

// warnings lists placement's warnings, less those that are silenced.
func (s Scenario) warnings(steps step.Result) diag.Problems {
	silencers := s.Cluster.Repo.Silencers()
	return slices.DeleteFunc(place.Lint(steps.Input.Units, steps.Input.Machines), silencers.Silence)
}

func (p *Preview) sort() {
	if p.Changes == nil {
		p.Changes = []Change{}
	}
	slices.SortFunc(p.Changes, func(a, b Change) int {
		return cmp.Or(strings.Compare(a.Machine, b.Machine), strings.Compare(a.Unit, b.Unit))
	})
	slices.SortStableFunc(p.Notes, func(a, b view.UnitNote) int { return strings.Compare(a.Unit, b.Unit) })
	slices.SortFunc(p.Unplaced, func(a, b view.UnitNote) int { return strings.Compare(a.Unit, b.Unit) })
}

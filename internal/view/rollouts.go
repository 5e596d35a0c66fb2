package view

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/words"
)

// Rollout is an update that is under way, or that has failed.
type Rollout struct {
	// Units are the units and templates that it changes together.
	Units []string            `json:"units"`
	Phase record.RolloutPhase `json:"phase"`
	// Updated of Total copies are healthy at the accepted commit's version.
	Updated int `json:"updated"`
	Total   int `json:"total"`
	// Worded says how far it has got, or why it has stopped.
	words.Worded
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is the copy whose failure stopped a rollout.
type Failure struct {
	Unit    string `json:"unit"`
	Machine string `json:"machine"`
	Commit  string `json:"commit"`
	words.Worded
	RolledBack bool `json:"rolledBack,omitempty"`
}

// rolloutFinding is what a rollout means for the cluster. One that is under way is only a consequence: it is
// its copies that a wait goes by.
func (v *View) rolloutFinding(r Rollout) finding {
	if r.Phase == record.AwaitingPromotion {
		return finding{verdict: AwaitingPromotion, bearing: promotion, reason: r.Cause}
	}
	if !r.Phase.Failed() {
		return finding{verdict: RollingOut, bearing: consequence, reason: r.Cause}
	}
	f := finding{
		verdict: Halted, bearing: failure, reason: r.Cause, commit: r.Failure.Commit, hasBrokenRun: true,
		copy: record.CopyID{Unit: r.Failure.Unit, Machine: r.Failure.Machine}, trouble: v.rolloutTrouble(r.Phase, r.Failure.Unit),
	}
	if r.Phase == record.RolledBack {
		f.verdict = RolledBack
	}
	return f
}

func (v *View) family(unit string) string {
	if u := v.Repo.Unit(unit); u != nil {
		return u.Family()
	}
	return unit
}

// rollouts lists the rollouts by name, each with a count of its copies.
func (v *View) rollouts(copies []Copy) []Rollout {
	current := v.Next.Rollouts
	if v.Repo == nil {
		current = v.State.Rollouts
	}
	byFamily := map[string][]Copy{}
	if len(current) > 0 {
		for _, c := range copies {
			if c.State != record.Unknown {
				family := v.family(c.Unit)
				byFamily[family] = append(byFamily[family], c)
			}
		}
	}
	rollouts := []Rollout{}
	for _, name := range slices.Sorted(maps.Keys(current)) {
		r := rolloutOf(current[name], byFamily)
		if v.Repo == nil && !r.Phase.Failed() {
			// Without the commit, an outdated copy cannot be told from one that is done.
			r.Updated, r.Total, r.Worded = 0, 0, words.Of(record.Reason{Code: record.RollingOutUnseen, Names: r.Units})
		}
		rollouts = append(rollouts, r)
	}
	return rollouts
}

func rolloutOf(stored record.Rollout, copies map[string][]Copy) Rollout {
	r := Rollout{Units: stored.Families, Phase: stored.Phase}
	var hold record.Reason
	var promotable string
	for _, family := range stored.Families {
		for _, c := range copies[family] {
			if c.Cause.Code == record.AwaitsPilot || c.Cause.Code == record.PilotFailed {
				hold = c.Cause
			}
			if c.gate.Code == record.AwaitsPromotion {
				promotable = c.gate.Unit
			} else if c.gate.Gate() != "" {
				hold = c.gate
			}
		}
		settled, total := countSettled(copies[family])
		r.Updated += settled
		r.Total += total
	}
	if stored.Phase == record.AwaitingPromotion {
		r.Worded = words.Of(record.Reason{Code: record.CanaryIsHealthy, Unit: cmp.Or(promotable, r.Units[0]), Names: r.Units, Count: r.Updated, Total: r.Total})
		return r
	}
	if !stored.Phase.Failed() {
		r.Worded = words.Of(record.Reason{Code: record.RollingOut, Names: r.Units, Count: r.Updated, Total: r.Total})
		if !hold.IsZero() {
			r.Worded = words.Of(record.Reason{Code: record.HeldBack, Names: r.Units}.Because(hold))
		}
		return r
	}
	f := stored.Failure
	r.Worded = words.Of(record.Reason{Code: record.DiffersFromGit}.Because(stored.Reason()))
	r.Failure = &Failure{f.Unit, f.Machine, f.Commit, words.Of(f.Reason), stored.Phase == record.RolledBack}
	return r
}

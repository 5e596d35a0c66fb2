package model

import (
	"cmp"

	"steward/manifest"
)

// defaultUnavailable is the percentage that MaxUnavailable= defaults to.
const defaultUnavailable = 25

// Budget counts a family's copies that are out of service, or doubled, because steward is changing them.
// Moves, rollouts and restarts for addresses draw on the same budget.
type Budget struct {
	// Size is how many copies the family has.
	Size     int
	Changing int
	// Stalled counts the copies that a move or an update has left unhealthy. They hold up further moves, but no update.
	Stalled int
	// Serving counts those of Changing that go on serving, because they cannot take their new version, or wait with
	// a unit that they restart with.
	Serving int
}

// Limit is how many copies of a unit's family may be changing at once.
func (b Budget) Limit(u *manifest.Unit) int {
	share := b.Size * cmp.Or(u.MaxUnavailable.Percent, defaultUnavailable) / 100
	return max(1, cmp.Or(u.MaxUnavailable.Copies, share))
}

// Budgets has each family's budget.
type Budgets struct {
	targets  []*Target
	byFamily map[string]*Budget
}

// NewBudgets returns budgets with nothing charged to them.
func NewBudgets(targets []*Target) *Budgets { return &Budgets{targets: targets} }

// Of returns the budget of a unit's family. The families are counted on first use, which a settled
// cluster never comes to.
func (b *Budgets) Of(u *manifest.Unit) *Budget {
	if b.byFamily == nil {
		b.byFamily = map[string]*Budget{}
		for _, t := range b.targets {
			b.Of(t.Spec).Size++
		}
	}
	if b.byFamily[u.Family()] == nil {
		b.byFamily[u.Family()] = &Budget{}
	}
	return b.byFamily[u.Family()]
}

// Charge counts some copies as changing.
func (b *Budgets) Charge(copies []Granted) {
	for _, c := range copies {
		b.Of(c.Spec).Changing++
	}
}

// CountServing adds a number to Serving for each of some copies that are charged.
func (b *Budgets) CountServing(copies []Granted, n int) {
	for _, c := range copies {
		b.Of(c.Spec).Serving += n
	}
}

// Spare reports whether some copies that go down together may do so now. If they are more than their
// family's limit, they go once nothing else of that family is down.
func (b *Budgets) Spare(copies []Granted) bool {
	together := map[*Budget]int{}
	for _, c := range copies {
		budget := b.Of(c.Spec)
		together[budget]++
		if down := budget.Changing - budget.Serving; down > 0 && down+together[budget] > budget.Limit(c.Spec) {
			return false
		}
	}
	return true
}

package model

import (
	"cmp"

	"steward/manifest"
)

// defaultUnavailable is the percentage that MaxUnavailable= defaults to.
const defaultUnavailable = 25

// Budget counts a family's copies that are out of service, or doubled, because steward is changing them.
// Moves and rollouts draw on the same budget.
type Budget struct {
	// Size is how many copies the family has.
	Size     int
	Changing int
	// Stalled counts the moves whose new copy has failed. They hold up further moves, but no update.
	Stalled int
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

// Of returns the budget of a target's family. The families are counted on first use, which a settled
// cluster never comes to.
func (b *Budgets) Of(u *manifest.Unit) *Budget {
	if b.byFamily == nil {
		b.byFamily = map[string]*Budget{}
		for _, t := range b.targets {
			family := t.Spec.Family()
			if b.byFamily[family] == nil {
				b.byFamily[family] = &Budget{}
			}
			b.byFamily[family].Size++
		}
	}
	return b.byFamily[u.Family()]
}

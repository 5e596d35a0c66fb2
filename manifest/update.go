package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"steward/manifest/diag"
)

func (d *draft) readOnChange(word string) error {
	// Writing the default changes no hash.
	if OnChange(word) != Restart {
		d.content.OnChange = OnChange(word)
	}
	return diag.CheckChoice("OnChange=", word, string(Restart), string(Reload), string(LeaveAsIs))
}

func (d *draft) readBudget(word string) error {
	digits, percent := strings.CutSuffix(word, "%")
	switch count, err := strconv.Atoi(digits); {
	case err != nil || count < 1 || percent && count > 100:
		return diag.Errorf("write a whole number from 1, or a percentage from 1% to 100%", "invalid value %q of MaxUnavailable=", word)
	case percent:
		d.MaxUnavailable = Budget{Percent: count}
	default:
		d.MaxUnavailable = Budget{Copies: count}
	}
	return nil
}

func (d *draft) readRollback(word string) error {
	rollback, err := parseBool("Rollback", word)
	d.rollback = &rollback
	return err
}

// shareUpdates gives the members of a trigger's group what another says of updates, unless they say it themselves.
func shareUpdates(group []*draft) {
	var budget Budget
	var rollback *bool
	for _, d := range group {
		budget, rollback = cmp.Or(budget, d.MaxUnavailable), cmp.Or(rollback, d.rollback)
	}
	for _, d := range group {
		d.MaxUnavailable, d.rollback = cmp.Or(d.MaxUnavailable, budget), cmp.Or(d.rollback, rollback)
	}
}

// defaultUpdates applies the defaults, once it is settled what is a replica.
func (d *draft) defaultUpdates() {
	interchangeable := d.Global || d.Replica
	if d.Rollback = interchangeable; d.rollback != nil {
		d.Rollback = *d.rollback
	}
	if d.Template != "" && !interchangeable {
		d.MaxUnavailable = cmp.Or(d.MaxUnavailable, Budget{Copies: 1})
	}
}

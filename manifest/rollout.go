package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"steward/manifest/diag"
)

func (b *unitBuilder) readOnChange(word string) error {
	// Writing the default changes no hash.
	if OnChange(word) != Restart {
		b.content.OnChange = OnChange(word)
	}
	return diag.CheckChoice("OnChange=", word, string(Restart), string(Reload), string(LeaveAsIs))
}

func (b *unitBuilder) readMaxUnavailable(word string) error {
	digits, percent := strings.CutSuffix(word, "%")
	count, err := strconv.Atoi(digits)
	switch {
	case err != nil || count < 1 || percent && count > 100:
		return diag.Errorf("write a whole number from 1, or a percentage from 1% to 100%", "invalid value %q of MaxUnavailable=", word)
	case percent:
		b.MaxUnavailable = Budget{Percent: count}
	default:
		b.MaxUnavailable = Budget{Copies: count}
	}
	return nil
}

func (b *unitBuilder) readRollback(word string) error {
	rollback, err := parseBool("Rollback", word)
	b.rollback = &rollback
	return err
}

func (b *unitBuilder) readPromote(word string) error {
	b.Promote = Promote(word)
	return diag.CheckChoice("Promote=", word, string(PromoteAuto), string(PromoteManual))
}

// lintPromote lets the option pass if it comes from a preset or a drop-in, which may serve other units too.
func (l *loader) lintPromote(b *unitBuilder) {
	if b.Promote != PromoteManual || b.Global || b.Template != "" {
		return
	}
	if at := b.Position("Promote"); at.Path == b.Path && at.Line != 0 {
		l.Warnf(at, diag.NoEffect, "remove it; `stewardd pause` keeps commits waiting", "Promote=manual stops a rollout after its first copy, and %s has only one", b.Name)
	}
}

// shareRollout gives the members of a trigger's group what another says of rollouts, unless they say it themselves.
func shareRollout(group []*unitBuilder) {
	var budget Budget
	var rollback *bool
	var promote Promote
	for _, b := range group {
		promote = cmp.Or(promote, b.Promote)
		budget = cmp.Or(budget, b.MaxUnavailable)
		rollback = cmp.Or(rollback, b.rollback)
	}
	for _, b := range group {
		b.MaxUnavailable = cmp.Or(b.MaxUnavailable, budget)
		b.rollback = cmp.Or(b.rollback, rollback)
		b.Promote = cmp.Or(b.Promote, promote)
	}
}

// defaultRollout applies the defaults, once it is settled what is a replica.
func (b *unitBuilder) defaultRollout() {
	interchangeable := b.Global || b.Replica || b.Use.OnDemand
	switch {
	case b.rollback == nil && !interchangeable:
		b.Rollback = RollbackUnlessRun
	case b.rollback == nil || *b.rollback:
		b.Rollback = RollbackAlways
	default:
		b.Rollback = RollbackNever
	}
	if b.Template != "" && !interchangeable {
		b.MaxUnavailable = cmp.Or(b.MaxUnavailable, Budget{Copies: 1})
	}
}

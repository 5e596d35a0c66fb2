package history

import (
	"fmt"
	"iter"
	"slices"
)

// releases yields each release's preview, and the runs that began or ended during its rollout.
func (h *History) releases() iter.Seq2[*Preview, []Run] {
	return func(yield func(*Preview, []Run) bool) {
		for _, r := range h.Rounds {
			p := r.Preview
			if p == nil {
				continue
			}
			outside := func(run Run) bool {
				return run.From > p.To || run.From < p.From && (!run.Ended || run.To < p.From || run.To > p.To)
			}
			if !yield(p, slices.DeleteFunc(slices.Clone(h.Runs), outside)) {
				return
			}
		}
	}
}

// oneCanary checks that a faulty version which is released into a calm cluster starts on one copy.
func oneCanary(h *History) error {
	for _, runs := range h.releases() {
		faulty := slices.DeleteFunc(runs, func(run Run) bool { return !run.Faulty })
		for _, run := range faulty {
			if first := faulty[0]; run.Unit != first.Unit || run.Machine != first.Machine {
				return fmt.Errorf("%s follows %s", run, first)
			}
		}
	}
	return nil
}

func rolledBack(h *History) error {
	for p := range h.releases() {
		if len(p.NotRolledBack) > 0 {
			return fmt.Errorf("at %.3f %v still have the version that failed", p.To.Seconds(), p.NotRolledBack)
		}
	}
	return nil
}

// withinAllowance checks that, whenever a copy starts in a release, few enough others have started too
// recently to be healthy.
func withinAllowance(h *History) error {
	for p, runs := range h.releases() {
		for _, run := range runs {
			unproven := 0
			for _, other := range runs {
				isNew := other.From >= p.From && other.From <= run.From && !other.Faulty && other.EndedBy != Exited
				if isNew && run.From < other.From+p.HealthyAfter {
					unproven++
				}
			}
			if p.Allowance > 0 && unproven > p.Allowance {
				return fmt.Errorf("%s is one of %d unproven copies, and %d are allowed", run, unproven, p.Allowance)
			}
		}
	}
	return nil
}

func drained(h *History) error {
	for p, runs := range h.releases() {
		for _, run := range runs {
			if run.Listed && run.Ended && run.To <= p.To {
				return fmt.Errorf("%s, while a balancer had its address", run)
			}
		}
	}
	return nil
}

// held checks that a pause keeps commits out, where no other fault races with it, and that a release
// which leaves fewer than half of the copies waits for approval.
func held(h *History) error {
	for _, w := range h.Writes {
		if w.AcceptsInPause && h.roundAt(w.At).Kind == Breeze {
			return fmt.Errorf("a commit was accepted at %.3f, during a pause", w.At.Seconds())
		}
	}
	for p := range h.releases() {
		removed := p.Before - len(p.Happened.Placed)
		if removed >= 3 && 2*removed > p.Before && !p.Approved && !p.Happened.Held {
			return fmt.Errorf("the commit at %.3f removed %d of %d copies, and was not held", p.From.Seconds(), removed, p.Before)
		}
	}
	return nil
}

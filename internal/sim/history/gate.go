package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
)

// reportDelay is ample time for the leader to hear of something, and for a host to hear its answer.
const reportDelay = 250 * time.Millisecond

// withinAllowance checks that, whenever steward takes a serving copy down, it has no more of that family out
// of service than MaxUnavailable= allows. Every cause counts together: updates, moves, returns, restarts for
// addresses, and what systemd stops along with another unit.
func withinAllowance(h *History, r *Release) error {
	runs := h.during(r)
	takedowns := slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return !r.takesDown(run) })
	for _, run := range takedowns {
		var out []Run
		for _, other := range takedowns {
			counted := slices.ContainsFunc(out, func(known Run) bool { return r.standsInFor(known, other) })
			// A failed update may wait for an operator for days, and neither addresses nor other units' updates can wait for so long.
			leftFailed := (run.EndedBy == Readdressed || run.EndedBy == Propagated) && other != run && slices.ContainsFunc(r.After.copiesOf(other.Unit), func(c Copy) bool {
				return c.CopyID == other.copyID() && (c.Condition == Failed || c.Condition == Skipped)
			})
			// Nor can they wait for a verdict from a machine that has been lost in the middle of its turn.
			lostInTurn := other.Machine == r.Flapping && other.EndedBy == Readdressed && run.Machine != r.Flapping
			if familyOf(other.Unit) == familyOf(run.Unit) && !leftFailed && !lostInTurn && other.Stopping <= run.Stopping && !counted && !r.relieved(other, runs, run.Stopping) {
				out = append(out, other)
			}
		}
		// One restart takes down all that requires it on its machine, however many those are.
		inOneGo := !slices.ContainsFunc(out, func(other Run) bool {
			return other.EndedBy != Propagated || other.Machine != run.Machine || other.Stopping != run.Stopping
		})
		before, after := r.Before.family(run.Unit), r.After.family(run.Unit)
		if allowance := max(before.Allowance, after.Allowance); len(out) > allowance && !inOneGo && !r.movesWithPrincipal(out) {
			return fmt.Errorf("at %.3f steward has %d copies out of service, and %d are allowed: %v", run.Stopping.Seconds(), len(out), allowance, out)
		}
		if run.EndedBy == Withdrawn && before.NewBeforeOld && after.NewBeforeOld && !r.hadSuccessor(run, runs) {
			return fmt.Errorf("%s, before its successor served", run)
		}
	}
	return nil
}

// takesDown reports whether steward ends, in the release, a run that serves and that Git still wants.
func (r *Release) takesDown(run Run) bool {
	if !run.EndedBy.BySteward() || !run.WasServing || !r.spans(run.Stopping) {
		return false
	}
	before, after := r.Before.family(run.Unit), r.After.family(run.Unit)
	if run.Stopping < run.Up+max(before.HealthyAfter, after.HealthyAfter)+reportDelay {
		return false // It is not in service yet. If steward stopped the run before it, that one counts.
	}
	if !r.After.wants(run.Unit) || !after.Launched || before.Global != after.Global {
		return false
	}
	if after.Global {
		c, stays := r.After.find(run.copyID())
		return stays && c.Condition != Skipped
	}
	// A unit that is left with no place has a checker of its own.
	return !r.strands(run.Unit)
}

// strands reports whether a unit that Git wants is nowhere at the end.
func (r *Release) strands(unit string) bool {
	return r.After.wants(unit) && !r.After.family(unit).OnDemand && len(r.After.copiesOf(unit)) == 0
}

// standsInFor reports whether one run does the work of another: it is of the same unit, and for a global on the same machine.
func (r *Release) standsInFor(run, other Run) bool {
	return run.Unit == other.Unit && (run.Machine == other.Machine || !r.After.family(run.Unit).Global)
}

// relieved reports whether, by some time, another run has proved itself in the place of one that was taken down.
func (r *Release) relieved(run Run, runs []Run, by time.Duration) bool {
	return slices.ContainsFunc(runs, func(other Run) bool {
		outlasts := other.EndedBy == "" || other.Stopping > run.Stopping
		return r.standsInFor(other, run) && outlasts && other.servedBy(other.Up+r.healthyAfter(run.Unit), by)
	})
}

// hadSuccessor reports whether a run on another machine had proved itself when one began to stop.
func (r *Release) hadSuccessor(run Run, runs []Run) bool {
	return slices.ContainsFunc(runs, func(other Run) bool {
		return other.Unit == run.Unit && other.Machine != run.Machine && other.servedBy(other.Up+r.healthyAfter(run.Unit), run.Stopping)
	})
}

func (r *Release) healthyAfter(unit string) time.Duration {
	return min(r.Before.family(unit).HealthyAfter, r.After.family(unit).HealthyAfter)
}

// servedBy reports whether a run has served up to a time, and that is no later than a deadline.
func (run Run) servedBy(until, deadline time.Duration) bool {
	return run.Up != 0 && until <= deadline && (run.EndedBy == "" || run.Stopping >= until)
}

// oneCopyFirst checks that a change disturbs no second serving copy until it has proved itself on some copy.
// That holds within each family, and among all families for a change to a file that they share.
func oneCopyFirst(h *History, r *Release) error {
	if r.Outage {
		return nil
	}
	runs := h.during(r)
	updates := slices.DeleteFunc(slices.Clone(h.Updates), func(u Update) bool { return !r.spans(u.At) })
	acrossFamilies := r.Shared && r.Before.allSound()
	for i, u := range updates {
		if !u.Disturbs || !r.Before.sound(familyOf(u.Unit)) {
			continue
		}
		earlier := slices.DeleteFunc(slices.Clone(updates[:i]), func(other Update) bool {
			return familyOf(other.Unit) != familyOf(u.Unit) && !acrossFamilies
		})
		first := slices.IndexFunc(earlier, func(other Update) bool {
			putBack := other.Skipped && r.After.family(other.Unit).Global
			return other.Disturbs && !putBack && !r.inStep(other.CopyID, u.CopyID) && !r.isReturn(other, earlier)
		})
		if first >= 0 && !r.isReturn(u, earlier) && !slices.ContainsFunc(earlier, func(other Update) bool { return r.proves(other, runs, u.At) }) {
			return fmt.Errorf("%s on %s takes it at %.3f, before it has proved itself on %s on %s", u.Unit, u.Machine, u.At.Seconds(), earlier[first].Unit, earlier[first].Machine)
		}
	}
	return nil
}

// isReturn reports whether a copy has had an update before, so that this one takes it back.
func (r *Release) isReturn(u Update, updates []Update) bool {
	return slices.ContainsFunc(updates, func(other Update) bool { return other.CopyID == u.CopyID && other.At < u.At })
}

// inStep reports whether two copies change as one: they are on one machine, and have the same principal.
func (r *Release) inStep(a, b record.CopyID) bool {
	lead := func(unit string) string {
		if principal := r.After.family(unit).Principal; principal != "" {
			return principal
		}
		return unit
	}
	return a.Machine == b.Machine && lead(a.Unit) == lead(b.Unit)
}

// proves reports whether an updated copy has served for long enough by some time.
func (r *Release) proves(u Update, runs []Run, by time.Duration) bool {
	return !u.Fails && slices.ContainsFunc(runs, func(run Run) bool {
		hasIt := run.From >= u.At || u.InPlace
		return run.copyID() == u.CopyID && hasIt && run.servedBy(max(run.Up, u.At)+r.healthyAfter(u.Unit), by)
	})
}

// rolledBack checks that a unit which was sound before a change is not left failed by it, if the manual says that it goes back.
func rolledBack(h *History, r *Release) error {
	if r.Outage || !r.Before.allSound() {
		return nil
	}
	for _, c := range r.After.Copies {
		family := r.After.family(c.Unit)
		before, ran := r.Before.find(c.CopyID)
		isDown := c.Condition == Failed || c.Condition == Skipped && !r.After.servesSomewhere(c.Unit)
		goesBack := family.Rollback == "yes" || family.Rollback == "" && c.NeverExecuted
		if !c.Launched && !c.NeverExecuted {
			goesBack = false // A first run fails its version only if it cannot start.
		}
		if principal, follows := r.After.Families[family.Principal]; follows && principal.Rollback != "yes" {
			goesBack = false // It goes back only with its principal.
		}
		isJobAtRest := c.Launched && before.Launched && c.Condition == Resting && before.Condition == Resting
		if ran && isJobAtRest && before.Has == c.Has && c.Has != c.Wants && h.ranAgain(r, c) {
			return fmt.Errorf("%s on %s had finished, and has run again at that version", c.Unit, c.Machine)
		}
		if ran && before.Launched == c.Launched && before.Has != c.Has && isDown && goesBack {
			return fmt.Errorf("%s on %s is %s at %.3f, and still has the version that failed", c.Unit, c.Machine, c.Condition, r.After.At.Seconds())
		}
	}
	return nil
}

// ranAgain reports whether a copy has been started, during a release, with the content that it has at the end.
func (h *History) ranAgain(r *Release, c Copy) bool {
	return slices.ContainsFunc(h.during(r), func(run Run) bool {
		return run.copyID() == c.CopyID && r.spans(run.From) && strings.HasPrefix(c.Has, run.Hash)
	})
}

func (s Survey) servesSomewhere(unit string) bool {
	return slices.ContainsFunc(s.copiesOf(unit), func(c Copy) bool { return c.Condition != Skipped })
}

func drained(h *History, r *Release) error {
	if r.Outage || len(r.Before.Unfit)+len(r.After.Unfit) > 0 {
		return nil
	}
	for _, run := range h.during(r) {
		if run.Listed && run.WasServing && run.EndedBy.BySteward() && r.spans(run.Stopping) {
			return fmt.Errorf("%s, while a balancer had its address", run)
		}
	}
	return nil
}

// keepsWhatGitWants checks that no change leaves a unit that served with no copy, unless someone has approved that.
func keepsWhatGitWants(_ *History, r *Release) error {
	if r.Approved || r.Outage {
		return nil
	}
	for _, c := range r.Before.Copies {
		// A global has no hand-over, so nobody asks beforehand whether its new machines have the key.
		mayBeBlocked := r.After.family(c.Unit).Global && slices.ContainsFunc(r.After.Unfit, func(id record.CopyID) bool { return id.Unit == c.Unit })
		if c.Condition == Serving && r.strands(c.Unit) && !mayBeBlocked && r.After.family(c.Unit).Launched && r.After.wantsPrincipalOf(c.Unit) {
			return fmt.Errorf("%s served on %s, and is nowhere at %.3f", c.Unit, c.Machine, r.After.At.Seconds())
		}
	}
	return nil
}

// wantsPrincipalOf reports false for a follower whose principal has been switched off.
func (s Survey) wantsPrincipalOf(unit string) bool {
	principal := s.family(unit).Principal
	return principal == "" || s.wants(principal)
}

// countLaunched leaves out slices, and the units that are on demand here or in another survey.
func (s Survey) countLaunched(other Survey) int {
	count := 0
	for _, c := range s.Copies {
		here, there := s.family(c.Unit), other.family(c.Unit)
		if here.Launched && !here.OnDemand && !there.OnDemand && !strings.HasSuffix(c.Unit, ".slice") {
			count++
		}
	}
	return count
}

// held checks that a pause keeps commits out, where no other fault races with it, and that a release
// which leaves fewer than half of the copies waits for approval.
func held(h *History) error {
	for _, w := range h.Writes {
		if w.AcceptsInPause && h.roundAt(w.At).Kind == Breeze {
			return fmt.Errorf("a commit was accepted at %.3f, during a pause", w.At.Seconds())
		}
	}
	for _, r := range h.Releases {
		before := r.Before.countLaunched(r.After)
		removed := before - r.After.countLaunched(r.Before)
		if removed >= 3 && 2*removed > before && r.Applied && !r.Approved && len(r.Before.Unfit) == 0 {
			return fmt.Errorf("%s removed %d of %d copies, and was not held", r, removed, before)
		}
	}
	return nil
}

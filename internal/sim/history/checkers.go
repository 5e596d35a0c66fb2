package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Promise is one thing that steward promises, and its checker.
type Promise struct {
	Name  string
	Check func(*History) error
}

// Promises are in the order of docs/architecture.md, followed by those of docs/rollouts.md, docs/failures.md and
// docs/maintenance.md.
var Promises = []Promise{
	{"etcd holds no unit text", noFileText},
	{"there is one plan", onePlan},
	{"the cluster converges", converges},
	{"an error is never an empty repository", errorsChangeNothing},
	{"nothing restarts or moves without cause", stopsHaveCauses},
	{"a one-copy unit never runs twice", neverTwice},
	{"steward touches only what it owns", noTrespass},
	{"every no has a reason", allExplained},
	{"a job that has succeeded is not run again", doneOnce},
	{"a unit comes back to its data", comesBackToData},
	{"a renamed unit never runs twice", neverUnderTwoNames},
	{"steward keeps a unit within its allowance", eachRelease(withinAllowance)},
	{"a failed update is rolled back", eachRelease(rolledBack)},
	{"a change reaches one copy first", eachRelease(oneCopyFirst)},
	{"nothing that Git wants is left with no copy", eachRelease(keepsWhatGitWants)},
	{"units keep to their ties", eachRelease(keepsToTies)},
	{"a unit waits for its prerequisites", eachRelease(waitsForPrerequisites)},
	{"a rollout waits for its promotion", eachRelease(waitsForPromotion)},
	{"the plan is what then happens", eachRelease(planComesTrue)},
	{"wait exits with 0 exactly when it should", eachRelease(verdictIsTrue)},
	{"a failed commit stays failed", staysFailed},
	{"an address is withdrawn before its copy stops", eachRelease(drained)},
	{"a pause and a mass removal hold a commit", held},
	{"units fail over, unless most hosts are lost", failOver},
	{"a drained machine is safe to reboot", safeToReboot},
}

// Check returns the first violation of each promise that has any.
func (h *History) Check() error {
	var violations []error
	for _, promise := range Promises {
		if err := promise.Check(h); err != nil {
			violations = append(violations, fmt.Errorf("%s: %w", promise.Name, err))
		}
	}
	return errors.Join(violations...)
}

func noFileText(h *History) error {
	for _, w := range h.Writes {
		if w.QuotesFile {
			return fmt.Errorf("%s quotes a file at %.3f", w.Key, w.At.Seconds())
		}
	}
	return nil
}

// onePlan checks that no assignment is replaced by an earlier one.
func onePlan(h *History) error {
	latest := map[string]AssignmentID{}
	for _, w := range h.Writes {
		next, last := w.Assignment, latest[w.Assignment.Machine]
		if next.Serial != 0 && next.Epoch == last.Epoch && next.Serial < last.Serial {
			return fmt.Errorf("%s goes back from serial %d to %d at %.3f", w.Key, last.Serial, next.Serial, w.At.Seconds())
		}
		latest[next.Machine] = next
	}
	return nil
}

// converges checks that each round ends with the hosts running what the status says, and with the store at rest.
func converges(h *History) error {
	for _, r := range h.Rounds {
		if r.Unsettled != "" {
			return fmt.Errorf("the round that began at %.3f did not settle: %s", r.From.Seconds(), r.Unsettled)
		}
		if !slices.Equal(r.Wanted, r.Found) {
			return fmt.Errorf("at %.3f the status shows\n\t%v\nand the hosts have\n\t%v", r.To.Seconds(), r.Wanted, r.Found)
		}
	}
	for _, w := range h.Writes {
		if r := h.roundAt(w.At); w.At > r.Calm && !w.EndsWatch {
			return fmt.Errorf("the idle cluster wrote %s at %.3f", w.Key, w.At.Seconds())
		}
	}
	return nil
}

func (h *History) roundAt(at time.Duration) Round {
	i, _ := slices.BinarySearchFunc(h.Rounds, at, func(r Round, at time.Duration) int { return cmp.Compare(r.To, at) })
	return h.Rounds[min(i, len(h.Rounds)-1)]
}

// errorsChangeNothing checks that no invalid commit is accepted, and that a machine withdraws a unit only
// on the word of an assignment that a leader wrote for it.
func errorsChangeNothing(h *History) error {
	written := map[AssignmentID]bool{}
	for _, w := range h.Writes {
		if w.AcceptsInvalid {
			return fmt.Errorf("an invalid commit was accepted at %.3f", w.At.Seconds())
		}
		written[w.Assignment] = w.Assignment.Serial != 0
	}
	for _, run := range h.Runs {
		if run.EndedBy == Withdrawn && !written[run.Following] {
			return fmt.Errorf("%s, although its machine had no assignment", run)
		}
	}
	return nil
}

// stopsHaveCauses checks that a breeze ends no run, that a release fences none, and that only an edit or an
// operator restarts one.
func stopsHaveCauses(h *History) error {
	for _, run := range h.Runs {
		if !run.Ended {
			continue
		}
		r := h.roundAt(run.To)
		var caused bool
		switch run.EndedBy {
		case Withdrawn:
			caused = r.Kind != Breeze
		case Suspended:
			caused = r.Kind == Storm
		case Fenced:
			caused = r.Kind == Storm || r.Kind == Outage
		case Restarted, Released:
			caused = r.Rewound || r.EditedAll || slices.Contains(r.Edited, familyOf(run.Unit))
		default:
			caused = true
		}
		if !caused {
			return fmt.Errorf("%s, with no cause in that %s", run, r.Kind)
		}
	}
	return nil
}

// neverTwice also checks the step that would lead to an overlap, since the overlap itself needs a slow
// stop at just that moment.
func neverTwice(h *History) error {
	for _, w := range h.Writes {
		if w.BuriesLiving {
			return fmt.Errorf("%s takes a copy for dead at %.3f, while its machine holds a lease", w.Key, w.At.Seconds())
		}
	}
	return NeverTwice(slices.DeleteFunc(slices.Clone(h.Runs), h.beyondFencing))
}

// beyondFencing reports whether a run is unfenced, and on a machine that had a clone in a storm meanwhile.
// A clone that cannot reach the store, or that never sees its original, passes for a reboot.
func (h *History) beyondFencing(run Run) bool {
	return !run.Bound && slices.ContainsFunc(h.Rounds, func(r Round) bool {
		return slices.Contains(r.Cloned, run.Machine) && run.From <= r.To && (!run.Ended || run.To >= r.From)
	})
}

// NeverTwice checks that no two runs of a one-copy unit overlap, and that the token rises
// whenever the unit changes machines. The runs must be in the order of their beginnings.
func NeverTwice(runs []Run) error {
	latest := map[string]Run{}
	for _, run := range runs {
		if !run.OneCopy {
			continue
		}
		earlier, has := latest[run.Unit]
		switch {
		case run.Token == 0:
			return fmt.Errorf("%s has no fencing token", run)
		case !has:
		case !earlier.Ended || earlier.To > run.From:
			return fmt.Errorf("%s overlaps %s", run, earlier)
		case run.Machine != earlier.Machine && run.Token <= earlier.Token:
			return fmt.Errorf("%s has the token %d, after %s with %d", run, run.Token, earlier, earlier.Token)
		}
		latest[run.Unit] = run
	}
	return nil
}

func noTrespass(h *History) error {
	for _, r := range h.Rounds {
		if len(r.Trespasses) > 0 {
			return fmt.Errorf("at %.3f %v are granted where the host has units of those names", r.To.Seconds(), r.Trespasses)
		}
	}
	return nil
}

func allExplained(h *History) error {
	for _, r := range h.Rounds {
		if len(r.Unexplained) > 0 {
			return fmt.Errorf("in the round that began at %.3f, the status gave no reason for %v", r.From.Seconds(), r.Unexplained[0])
		}
	}
	return nil
}

func failOver(h *History) error {
	for _, r := range h.Rounds {
		if len(r.Stranded) > 0 {
			return fmt.Errorf("in the outage that began at %.3f, %v did not fail over", r.From.Seconds(), r.Stranded)
		}
		if len(r.Hasty) > 0 {
			return fmt.Errorf("%s, although most hosts had just been lost", r.Hasty[0])
		}
	}
	return nil
}

func safeToReboot(h *History) error {
	for _, r := range h.Rounds {
		if len(r.Unsafe) > 0 {
			return fmt.Errorf("in the round that began at %.3f, %s", r.From.Seconds(), r.Unsafe[0])
		}
	}
	return nil
}

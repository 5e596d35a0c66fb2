package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest/unitfile"
)

// Release is one change to a calm cluster, and what came of it. The change is a commit, a command, or the
// loss and the return of one host.
type Release struct {
	// Before and After bound it. Settled is for a commit, and comes before any timer or socket has fired.
	Before, Settled, After Survey
	// Outage says that the change is a host's.
	Outage bool
	// Flapping names that host if it is lost over and over.
	Flapping string

	// The other fields are for a commit. Plan is nil if it is Invalid.
	Commit  string
	Invalid bool
	Plan    *Plan
	// Shared says that it changes one setting, in a file that is no unit's own.
	Shared bool
	// Unforeseeable says that it adds a name that some host has a unit of, may bring back a quarantined family, or may
	// move a copy at a commit that some host is too old to read. No plan can know what comes of those.
	Unforeseeable bool
	// Held says that it was held, Approved that a trailer or an operator let it stop anything, and Applied
	// that it was accepted in the end.
	Held, Approved, Applied bool
	// Waits are the runs of `stewardd wait` for it. Earlier is one for the release before, at the end of this one.
	Waits   []Wait
	Earlier *Wait
	// Stops has how things stood whenever a wait ended at a promotion, after which it was run again.
	Stops []Survey
}

func (r *Release) String() string {
	if r.Commit == "" {
		return fmt.Sprintf("the change at %.3f", r.Before.At.Seconds())
	}
	return fmt.Sprintf("commit %.7s at %.3f", r.Commit, r.Before.At.Seconds())
}

// spans reports whether a moment is within the release.
func (r *Release) spans(at time.Duration) bool { return r.Before.At <= at && at <= r.After.At }

// Survey is what the hosts run at one moment, beside what the accepted commit asks for.
type Survey struct {
	At       time.Duration
	Families map[string]Family
	Copies   []Copy
	// Waiting has the copies that a machine has been told to prepare, and not to start.
	Waiting []record.CopyID
	// Unfit has each unit and machine for which a secret, a template or a check fails, whether or not it is placed there.
	Unfit []record.CopyID
}

// Family is what the manual says of one unit file.
type Family struct {
	// Units are those that are to be placed.
	Units            []string
	Global, Launched bool
	// Principal is the family that it changes in step with, if any.
	Principal string
	// Allowance is how many copies steward may have out of service at once. A new run is out of service
	// until it has served for HealthyAfter.
	Allowance    int
	HealthyAfter time.Duration
	// NewBeforeOld says that a copy which moves serves in its new place before it stops in the old.
	NewBeforeOld bool
	// Rollback is "yes", "no", or empty if it goes back only where nothing of the new version has executed.
	Rollback string
	// MayLackRoom marks a global that asks for resources.
	MayLackRoom bool
	// Discovers marks a unit that has Discover=.
	Discovers bool
	// OnDemand marks a handler or a slice that is installed where it is needed. Brings names those of each unit.
	OnDemand bool
	Brings   map[string][]string
	// Needs and Rival name the units that systemd's lines ask for on its machine, and forbid there.
	Needs []string
	Rival string
	// Manual marks a unit that stays on its machine until an operator moves it.
	Manual bool
	// WaitFor is the family that it waits for, if any. Promote marks one with Promote=manual.
	WaitFor string
	Promote bool
}

// Copy is a unit that is installed on a host.
type Copy struct {
	record.CopyID
	Condition Condition
	// Launched says that steward is to start it, and Runs counts its starts.
	Launched bool
	Runs     int
	// Has describes its content, and Wants what the accepted commit gives it.
	Has, Wants string
	// Faulty says that a start of its content would not go well, whatever its present run does.
	Faulty bool
	// NeverExecuted says that every start of its content has ended before any command ran.
	NeverExecuted bool
}

// Condition is how a copy really is.
type Condition string

// The conditions.
const (
	Serving Condition = "serving"
	// Resting is as it should be without serving: a finished job, or a unit that is for others to start.
	Resting Condition = "resting"
	// Changing is starting, reloading or stopping.
	Changing Condition = "changing"
	Failed   Condition = "failed"
	Skipped  Condition = "skipped"
	// Shaky goes up and down, or depends on a unit that is not well. It may be taken for well or for failed.
	Shaky Condition = "shaky"
)

// Update is the moment at which a copy gets other content, or is asked to restart.
type Update struct {
	record.CopyID
	At time.Duration
	// Disturbs says that the copy was serving, and restarts or reloads for it. InPlace says that its run goes on.
	Disturbs, InPlace bool
	// Fails says that its reload will fail, and Skipped that its next start will be skipped.
	Fails, Skipped bool
}

// Reload is one reload of a run.
type Reload struct {
	record.CopyID
	At time.Duration
}

func familyOf(unit string) string { return cmp.Or(unitfile.TemplateOf(unit), unit) }

func (s Survey) family(unit string) Family { return s.Families[familyOf(unit)] }

// wants reports whether the commit asks for a unit to be placed.
func (s Survey) wants(unit string) bool { return slices.Contains(s.family(unit).Units, unit) }

func (s Survey) find(id record.CopyID) (Copy, bool) {
	i := slices.IndexFunc(s.Copies, func(c Copy) bool { return c.CopyID == id })
	if i < 0 {
		return Copy{}, false
	}
	return s.Copies[i], true
}

// copiesOf lists a unit's copies, or a family's.
func (s Survey) copiesOf(name string) []Copy {
	return slices.DeleteFunc(slices.Clone(s.Copies), func(c Copy) bool { return c.Unit != name && familyOf(c.Unit) != name })
}

func (c Copy) well() bool {
	return (c.Condition == Serving || c.Condition == Resting) && c.Has == c.Wants
}

// sound reports whether every copy of a family is well, and would be after a restart too.
func (s Survey) sound(family string) bool {
	return !slices.ContainsFunc(s.copiesOf(family), func(c Copy) bool { return !c.well() || c.Faulty })
}

// allSound reports whether every copy is sound, and every machine can take every unit.
func (s Survey) allSound() bool {
	return len(s.Unfit) == 0 && !slices.ContainsFunc(s.Copies, func(c Copy) bool { return !c.well() || c.Faulty })
}

// Judged counts the releases that are commits.
func (h *History) Judged() int {
	count := 0
	for _, r := range h.Releases {
		if r.Commit != "" {
			count++
		}
	}
	return count
}

// during lists the runs that were under way at some time in a release.
func (h *History) during(r *Release) []Run {
	var runs []Run
	for _, run := range h.Runs {
		if run.From <= r.After.At && (!run.Ended || run.To >= r.Before.At) {
			runs = append(runs, run)
		}
	}
	return runs
}

// eachRelease makes a checker of a check of one release.
func eachRelease(check func(*History, *Release) error) func(*History) error {
	return func(h *History) error {
		for _, r := range h.Releases {
			if err := check(h, r); err != nil {
				return fmt.Errorf("%s: %w", r, err)
			}
		}
		return nil
	}
}

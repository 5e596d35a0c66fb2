package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/executor"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/manifest"
	"steward/planner"
)

const noLease = "fenced: this machine holds no lease in etcd"

// situation is all that the goal and the report depend on.
type situation struct {
	assignment planner.Assignment
	contents   map[string]*manifest.Content
	last       map[string]string
	commit     string
	seen       int64
	displaced  bool
	resolution
	expansions map[string]*expansion
	verdicts   map[string]health.Verdict
	status     executor.Status
	// acted says that status accounts for the goal that this situation gives.
	acted   bool
	trusted bool
	// confirmed says that the assignment was read under the present lease, and that etcd answers.
	confirmed bool
	leaving   bool

	fencing    bool
	guard      *manifest.Content
	guardValid bool
	// guarded says that a unit has been fenced since boot. The guard then stays, because to remove it
	// would stop any unit that is still bound.
	guarded bool
	armed   bool
}

func (s situation) installed(unit string) executor.CopyStatus {
	i, ok := slices.BinarySearchFunc(s.status.Copies, unit, func(c executor.CopyStatus, unit string) int { return strings.Compare(c.Name, unit) })
	if !ok {
		return executor.CopyStatus{}
	}
	return s.status.Copies[i]
}

// content is a copy's, or while that is not to be had, the last that the machine did have for it.
func (s situation) content(c planner.Copy) *manifest.Content {
	return cmp.Or(s.contents[c.Hash], s.contents[s.last[c.Unit]])
}

func (s situation) fenced(c planner.Copy) bool {
	content := s.content(c)
	return s.fencing && wantsContent(c) && content != nil && content.Fence > 0
}

// guardRuns must hold before a unit is bound: systemd stops a running unit that is bound to a stopped one.
func (s situation) guardRuns() bool {
	return s.armed && s.guardValid && s.installed(fence.Unit).State == executor.Running
}

// copies is the executor's goal.
func (s situation) copies() []executor.Copy {
	if s.leaving {
		return nil
	}
	var copies []executor.Copy
	guarded := s.guarded
	for _, c := range s.assignment.Copies {
		guarded = guarded || s.fenced(c)
		if c.Phase != planner.Run || s.displaced && c.Token != 0 {
			continue
		}
		next := executor.Copy{Name: c.Unit, Commit: commits.Short(c.Commit), Restart: c.Restart}
		if e := cmp.Or(s.expansions[c.Unit], &expansion{}); s.trusted && e.err == nil && (!s.fenced(c) || s.guardRuns()) {
			next.Content, next.Shipped = s.content(c), e.shipped
		}
		if next.Content == nil || next.Content.Hash != c.Hash { // a restart that goes with new content waits for it
			next.Restart = 0
		}
		if s.fenced(c) {
			next.Extra = fence.Binding()
			if !s.guardValid && s.installed(c.Unit).Load == "loaded" {
				next.Hold = noLease
			}
		}
		next.Extra = slices.Concat(next.Extra, variable(c, "STEWARD_FENCING_TOKEN", c.Token), variable(c, "STEWARD_PORT", int64(c.Port)))
		copies = append(copies, next)
	}
	if guarded && s.fencing && (s.guardValid || s.installed(fence.Unit).Name != "") {
		guard := executor.Copy{Name: fence.Unit, Content: s.guard}
		if !s.guardValid {
			guard.Hold = noLease
		}
		copies = append(copies, guard)
	}
	return copies
}

// variable gives a service a number in its environment, unless that is 0.
func variable(c planner.Copy, name string, value int64) []manifest.Setting {
	if value == 0 || !strings.HasSuffix(c.Unit, ".service") {
		return nil
	}
	return []manifest.Setting{{Section: "Service", Key: "Environment", Value: fmt.Sprint(name, "=", value)}}
}

// stopTimeouts gives the fenced copies their timeouts, and keeps those of units that may still be bound.
func (s situation) stopTimeouts(last fence.Timeouts) fence.Timeouts {
	timeouts := fence.Timeouts{}
	for unit, timeout := range last {
		if s.status.Serial == 0 || s.installed(unit).Name != "" {
			timeouts[unit] = timeout
		}
	}
	for _, c := range s.assignment.Copies {
		if s.fenced(c) {
			timeouts[c.Unit] = s.content(c).Fence
		}
	}
	return timeouts
}

// stoppedWhatItLost reports whether nothing is left that the leader takes for dead, and that a
// running guard would let start again.
func (s situation) stoppedWhatItLost() bool {
	return !slices.ContainsFunc(s.status.Copies, func(installed executor.CopyStatus) bool {
		c, assigned := s.assignment.Copy(installed.Name)
		lost := !assigned || c.Phase == planner.Gone || c.Phase == planner.Prepare
		return lost && installed.Name != fence.Unit
	})
}

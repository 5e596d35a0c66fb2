package agent

import (
	"cmp"
	"slices"
	"strings"

	"steward/executor"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/manifest"
	"steward/planner"
)

const noLease = "fenced: this machine holds no lease in etcd"

// situation is all that the goal and the report depend on.
type situation struct {
	assignment planner.Assignment
	commit     string
	seen       int64
	trusted    bool
	// confirmed says that the assignment was read under the present lease, and that etcd answers.
	confirmed bool
	displaced bool
	leaving   bool

	resolution
	contents   map[string]*manifest.Content // by hash
	last       map[string]string            // as in saved
	expansions map[string]*expansion

	status executor.Status
	// acted says that status accounts for the goal that this situation gives.
	acted    bool
	verdicts map[string]health.Verdict

	fencing    bool
	guard      *manifest.Content
	guardValid bool
	// guarded says that a unit has been fenced since boot. The guard then stays, because to remove it
	// would stop any unit that is still bound.
	guarded bool
	// armed says that the guard has the fenced copies' stop timeouts.
	armed bool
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

// stoppedWhatItLost reports whether nothing is left that the leader takes for dead, and that a
// running guard would let start again.
func (s situation) stoppedWhatItLost() bool {
	return !slices.ContainsFunc(s.status.Copies, func(installed executor.CopyStatus) bool {
		c, assigned := s.assignment.Copy(installed.Name)
		lost := !assigned || c.Phase == planner.Gone || c.Phase == planner.Prepare
		return lost && installed.Name != fence.Unit
	})
}

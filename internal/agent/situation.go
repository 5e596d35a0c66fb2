package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/executor"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/manifest"
	"steward/planner"
)

const noLease = "fenced: this machine holds no lease in etcd"

// situation is all that the goal and the report depend on.
type situation struct {
	assignment planner.Assignment
	contents   map[string]*manifest.Content
	resolution
	status executor.Status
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

func (s situation) fenced(c planner.Copy) bool {
	content := s.contents[c.Hash]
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
		if c.Phase != planner.Run {
			continue
		}
		next := executor.Copy{Name: c.Unit, Commit: commits.Short(c.Commit)}
		if s.trusted && (!s.fenced(c) || s.guardRuns()) {
			next.Content = s.contents[c.Hash]
		}
		if s.fenced(c) {
			next.Extra = fence.Binding()
			if !s.guardValid && s.installed(c.Unit).Load == "loaded" {
				next.Hold = noLease
			}
		}
		if c.Token != 0 && strings.HasSuffix(c.Unit, ".service") {
			next.Extra = append(next.Extra, manifest.Setting{Section: "Service", Key: "Environment", Value: fmt.Sprint("STEWARD_FENCING_TOKEN=", c.Token)})
		}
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
			timeouts[c.Unit] = s.contents[c.Hash].Fence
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

// report tells the leader of everything that is installed, and of each assigned copy that is not.
func (s situation) report() planner.Report {
	report := planner.Report{
		Epoch: s.assignment.Epoch, Serial: s.assignment.Serial, Acted: s.acted,
		Fencing: s.fencing, Foreign: s.foreign, Problem: s.problem,
	}
	for _, installed := range s.status.Copies {
		if c, _ := s.assignment.Copy(installed.Name); c.Phase != planner.Run && installed.Name != fence.Unit {
			report.Copies = append(report.Copies, copyReport(installed))
		}
	}
	for _, c := range s.assignment.Copies {
		switch installed := s.installed(c.Unit); {
		case c.Phase == planner.Run && (!s.leaving || installed.Name != ""):
			report.Copies = append(report.Copies, s.granted(c, installed))
		case c.Phase != planner.Prepare || installed.Name != "" || s.leaving:
		case s.contents[c.Hash] != nil:
			report.Copies = append(report.Copies, planner.CopyReport{Unit: c.Unit, Hash: c.Hash, State: planner.Ready})
		case s.missing[c.Unit] != "":
			report.Copies = append(report.Copies, planner.CopyReport{Unit: c.Unit, State: planner.Missing, Reason: s.missing[c.Unit]})
		}
	}
	slices.SortFunc(report.Copies, func(a, b planner.CopyReport) int { return strings.Compare(a.Unit, b.Unit) })
	return report
}

func copyReport(c executor.CopyStatus) planner.CopyReport {
	return planner.CopyReport{Unit: c.Name, Hash: c.Hash, State: planner.CopyState(c.State), Load: c.Load, Active: c.Active, Sub: c.Sub, Reason: c.Reason}
}

// granted reports on a copy that should be running.
func (s situation) granted(c planner.Copy, installed executor.CopyStatus) planner.CopyReport {
	r := copyReport(installed)
	r.Unit, r.State = c.Unit, cmp.Or(r.State, planner.Pending)
	if why := s.missing[c.Unit]; why != "" {
		if r.Reason = why; installed.Hash == "" && installed.Load != "loaded" {
			r.State = planner.Missing
		}
	}
	if s.fenced(c) && !s.guardRuns() {
		r.Hash = "" // the leader takes a matching hash as proof that the copy is bound
		switch {
		case r.State == planner.Running, r.State == planner.Done:
		case s.guardValid || s.confirmed || !s.trusted:
			r.State, r.Reason = planner.Pending, "waiting for "+fence.Unit
		default:
			r.State, r.Reason = planner.Blocked, noLease
		}
	}
	return r
}

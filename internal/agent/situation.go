package agent

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"steward/executor"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/manifest"
)

// Guard is the state of the guard. The package's doc has the table.
type Guard string

// The states of the guard.
const (
	GuardOff      Guard = "off"
	GuardExpired  Guard = "expired"
	GuardStarting Guard = "starting"
	GuardRunning  Guard = "running"
)

// situation is all that the goal and the report depend on: a snapshot, the memory, and what follows from both.
type situation struct {
	Snapshot
	memory Memory
	// timeouts are those that the guard should have, and armed says that it has them.
	timeouts fence.Timeouts
	armed    bool
	guard    Guard
}

func (m Memory) situation(s Snapshot) *situation {
	here := &situation{Snapshot: s, memory: m}
	here.timeouts = here.stopTimeouts()
	here.armed = maps.Equal(here.timeouts, m.timeouts)
	here.guard = here.guardState()
	return here
}

func (s *situation) guardState() Guard {
	switch {
	case !s.fences():
		return GuardOff
	case !s.GuardHasTime:
		return GuardExpired
	case s.memory.sync == Waiting || s.installed(fence.Unit).State != record.Running:
		return GuardStarting
	}
	return GuardRunning
}

// guardFor is the guard's state as far as one fenced copy goes. For a copy whose stop timeout the guard
// does not have yet, it is still starting.
func (s *situation) guardFor(c record.Copy) Guard {
	if s.guard == GuardRunning && s.memory.timeouts[c.Unit] != s.timeouts[c.Unit] {
		return GuardStarting
	}
	return s.guard
}

// stopTimeouts gives the fenced copies their timeouts, and keeps those of units that may still be bound.
func (s *situation) stopTimeouts() fence.Timeouts {
	timeouts := fence.Timeouts{}
	for unit, timeout := range s.memory.timeouts {
		if s.Systemd.Serial == 0 || s.isInstalled(unit) {
			timeouts[unit] = timeout
		}
	}
	for _, c := range s.assignment().Copies {
		if s.fenced(c) {
			timeouts[c.Unit] = s.content(c).Fence
		}
	}
	return timeouts
}

func (s *situation) assignment() *record.Assignment { return &s.memory.held.Assignment }

// installed is a unit's status. It is the zero value if steward has nothing installed under that name.
func installed(status executor.Status, unit string) executor.CopyStatus {
	i, found := sort.Find(len(status.Copies), func(i int) int { return strings.Compare(unit, status.Copies[i].Name) })
	if !found {
		return executor.CopyStatus{}
	}
	return status.Copies[i]
}

func (s *situation) installed(unit string) executor.CopyStatus { return installed(s.Systemd, unit) }

func (s *situation) isInstalled(unit string) bool { return s.installed(unit).Name != "" }

// content is a copy's or, while that is not to be had, the last that the machine did have for it.
func (s *situation) content(c record.Copy) *manifest.Content {
	held := &s.memory.held
	return inUse(cmp.Or(held.Contents[c.Hash], held.Contents[held.Last[c.Unit]]), c)
}

// inUse returns some content as it acts for a copy that is a handler, or is installed on demand.
func inUse(content *manifest.Content, c record.Copy) *manifest.Content {
	if content == nil || c.Use == (manifest.Use{}) {
		return content
	}
	return new(content.In(c.Use))
}

// fenced reports whether a copy is to be bound to the guard. A slice never is: it runs nothing that could run
// twice, and its stop would take along members that are not fenced.
func (s *situation) fenced(c record.Copy) bool {
	if !s.fences() || !c.Phase.NeedsContent() {
		return false
	}
	content := s.content(c)
	return content != nil && content.Fence > 0 && !content.IsSlice()
}

// stoppedWhatItLost reports whether nothing is left that the leader takes for dead, and that a
// running guard would let start again.
func (s *situation) stoppedWhatItLost() bool {
	return !slices.ContainsFunc(s.Systemd.Copies, func(status executor.CopyStatus) bool {
		c, _ := s.assignment().Copy(status.Name)
		return !c.Phase.MayRun() && status.Name != fence.Unit
	})
}

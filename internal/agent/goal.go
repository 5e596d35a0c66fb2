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

// goal lists the copies that systemd should have.
func (s situation) goal() []executor.Copy {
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

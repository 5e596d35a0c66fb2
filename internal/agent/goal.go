package agent

import (
	"fmt"
	"slices"
	"strings"

	"steward/executor"
	"steward/executor/decide"
	"steward/executor/install"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

var (
	noLease     = record.Reason{Code: record.NoLease}
	awaitsGuard = record.Reason{Code: record.AwaitsGuard, Unit: fence.Unit}
)

// goal lists the copies that systemd should have.
func (s *situation) goal() []executor.Copy {
	if s.ShuttingDown {
		return nil
	}
	copies := make([]executor.Copy, 0, len(s.assignment().Copies)+1)
	for _, c := range s.assignment().Copies {
		yielded := s.memory.sync == Displaced && c.Exclusive() && !slices.Contains(s.memory.cleared, c.Unit)
		if c.Phase == record.Run && !yielded {
			copies = append(copies, s.goalFor(c))
		}
	}
	s.holdForRequirements(copies)
	if s.needsGuard() {
		guard := executor.Copy{Name: fence.Unit, Content: s.GuardUnit}
		if s.guard == GuardExpired {
			guard.HoldFor = noLease
		}
		copies = append(copies, guard)
	}
	return copies
}

// needsGuard reports whether the guard's unit is to be installed. Once a unit has been fenced the guard
// stays until the next boot, because to remove it would stop any unit that is still bound.
func (s *situation) needsGuard() bool {
	hasFenced := s.memory.hasFenced || len(s.timeouts) > 0
	return hasFenced && s.guard != GuardOff && (s.guard != GuardExpired || s.isInstalled(fence.Unit))
}

// goalFor is the goal for a granted copy. With no content, whatever is installed stays as it is.
func (s *situation) goalFor(c record.Copy) executor.Copy {
	next := executor.Copy{Name: c.Unit, Commit: c.Commit[:min(len(c.Commit), 7)], RunOnce: c.RunOnce.Applies(), Triggered: c.Job.Triggered, Stopped: c.Stopped}
	expanded, fenced := s.memory.expansions[c.Unit], s.fenced(c)
	// systemd stops a running unit that is bound to a stopped one, so the guard must run first.
	unguarded := fenced && s.guardFor(c) != GuardRunning
	// No older content stands in for that of a job which runs once, since it may have had its run.
	standsInForJob := next.RunOnce && s.memory.held.Contents[c.Hash] == nil
	if s.memory.sync.trusted() && expanded.failure.IsZero() && !unguarded && !standsInForJob {
		next.Content = withFilling(s.content(c), c)
		next.Shipped = expanded.shipped
		next.Past = s.pastOf(c)
		next.Tolerates = c.Tolerates
		next.Restart = s.restartFor(c, s.content(c))
	}
	if fenced {
		next.Extra = fence.Binding()
		next.HoldFor = s.holdFor(c)
	}
	next.Extra = appendVariable(next.Extra, c, install.TokenVariable, c.Token)
	next.Extra = appendVariable(next.Extra, c, "STEWARD_PORT", int64(c.Port))
	if s.spent(c) != decide.NoPast {
		next.Extra = append(next.Extra, neverAgain)
	}
	return next
}

// fillingMark joins a hash and a filling. To the executor, another filling is other content of the same
// version, so it says which is in force, and counts its failures apart.
const fillingMark = "+"

// useMark joins a filling and a copy's Use, which is other content to the executor in the same way.
const useMark = "/"

// withFilling returns a copy's content as the executor is to have it. [copyReport] parts the two again.
func withFilling(content *manifest.Content, c record.Copy) *manifest.Content {
	if content == nil {
		return nil
	}
	v := versionOf(content, c)
	if v.Filling == "" && c.Use == (manifest.Use{}) {
		return content
	}
	filled := *content
	filled.Hash += fillingMark + v.Filling
	if c.Use.Handler {
		filled.Hash += useMark + "handler"
	}
	if c.Use.OnDemand {
		filled.Hash += useMark + "on-demand"
	}
	return &filled
}

// restartFor is the restart to ask for. A new one that goes with new content waits for that content. The
// last one is repeated meanwhile, or the executor would take its return for a new request.
func (s *situation) restartFor(c record.Copy, content *manifest.Content) int64 {
	if content == nil || content.Hash == c.Hash {
		return c.Restart
	}
	given := s.memory.goal.Copies
	i := slices.IndexFunc(given, func(last executor.Copy) bool { return last.Name == c.Unit && last.Content != nil })
	if i < 0 {
		return c.Restart
	}
	return given[i].Restart
}

// holdFor says why a fenced copy that is installed may not start. Until the guard runs the copy keeps
// its old files, so a start would pull the guard in and run with an earlier version and fencing token.
func (s *situation) holdFor(c record.Copy) record.Reason {
	switch {
	case s.installed(c.Unit).Load != "loaded":
	case s.guard == GuardExpired:
		return noLease
	case s.guardFor(c) == GuardStarting:
		return awaitsGuard
	}
	return record.Reason{}
}

// appendVariable gives a service a number in its environment, unless that is 0.
func appendVariable(settings []unitfile.Setting, c record.Copy, name string, value int64) []unitfile.Setting {
	if value == 0 || !strings.HasSuffix(c.Unit, ".service") {
		return settings
	}
	return append(settings, unitfile.Setting{Section: "Service", Key: "Environment", Value: fmt.Sprint(name, "=", value)})
}

package sim

import (
	"bytes"
	"fmt"
	"slices"

	"steward/executor"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/manifest"
)

// statusOf reports on a copy of the goal.
func (s *systemd) statusOf(c executor.Copy) executor.CopyStatus {
	status := executor.CopyStatus{Name: c.Name, State: record.Pending, Load: "not-found", Active: "inactive"}
	if u := s.units[c.Name]; u != nil {
		status = executor.CopyStatus{
			Name: u.Name, Hash: u.inForce, Restart: u.restarted, Load: "loaded", Active: "inactive", Run: fmt.Sprint(u.runs), Failures: u.failures,
			Reloading: u.refresh != refreshNone || u.owes == history.Readdressed,
		}
		status.State, status.Cause = s.stateOf(u, c.HoldFor)
		if u.activity == active {
			status.Active = "active"
		}
		if u.activity == activating && u.program.oneshot {
			status.Active = "activating"
		}
		if u.failures > 0 {
			status.Hash, status.Restart = u.Content.Hash, u.Restart
		}
		if status.Hash == u.Content.Hash {
			status.Execution, status.Crashes = u.execution, u.crashes
		}
		status.Interrupted = u.activity == deactivating
	}
	if obstacle := s.obstacle(c); !obstacle.IsZero() {
		status.State, status.Cause = record.Blocked, obstacle
	}
	return status
}

func (s *systemd) stateOf(u *unit, hold record.Reason) (record.CopyState, record.Reason) {
	failure := record.Reason{Code: u.lastFailure, Value: "exit-code"}
	isUp := u.activity == active && u.owes == ""
	switch {
	case u.Stopped && !u.alive():
		return record.Stopped, record.Reason{}
	case u.Stopped:
		return record.Pending, record.Reason{}
	case isUp && u.streak > 0 && u.lastFailure == record.ReloadFailed, isUp && u.streak > 1 && u.Content.Start && u.lastFailure != record.DependencyFailed:
		return record.Failed, failure
	case isUp, u.activity == activating && u.Content.IsTriggeredJob():
		return record.Running, record.Reason{}
	case !u.Content.Start && u.activity == failed:
		return record.Failed, failure
	case !u.Content.Start && !u.alive():
		return record.Loaded, record.Reason{}
	case u.activity == finished:
		return record.Done, record.Reason{}
	case u.activity == skipped:
		return record.Loaded, record.Reason{Code: record.ConditionUnmet}
	case !hold.IsZero():
		return record.Blocked, hold
	case !u.alive() && s.awaited(u) != "":
		return record.Pending, record.Reason{Code: record.AwaitsUnitActive, Unit: s.awaited(u)}
	case u.streak > 0:
		return record.Failed, failure
	}
	return record.Pending, record.Reason{}
}

// lists reports whether some balancer that serves, and is to stay, has loaded the address of a copy that ends.
// By the manual, one that cannot reload keeps the address of a copy that only restarts for addresses.
// The balancers of a host that loses power go with it.
func (w *world) lists(id record.CopyID, by history.Ending) bool {
	address, listed := []byte("<"+id.Unit+" on "+id.Machine+">"), false
	w.eachUnit(func(h *host, u *unit) {
		if by == history.PowerOff && h.name == id.Machine {
			return
		}
		followsChanges := worktree.KindOf(u.Name) == worktree.Balancer && u.Content.OnChange != manifest.LeaveAsIs
		followsChanges = followsChanges && (by != history.Readdressed || u.Content.CanReload())
		if followsChanges && u.serves() && u.streak == 0 && w.git.tip().Valid().Unit(u.Name) != nil {
			listed = listed || slices.ContainsFunc(u.loaded, func(f manifest.Shipped) bool { return bytes.Contains(f.Data, address) })
		}
	})
	return listed
}

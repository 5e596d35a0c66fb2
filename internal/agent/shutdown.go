package agent

import (
	"context"
	"errors"
	"time"

	"steward/internal/cluster"
	"steward/internal/record"
	"steward/internal/wake"
)

// HandOver tells the cluster that the host is shutting down, and returns when its copies may stop. It does
// nothing unless systemd says that the host is shutting down, and a leader can act on that.
func (a *Agent) HandOver(ctx context.Context) {
	hasCopies := len(a.held.Get().Assignment.Copies) > 0
	isLone := !a.identity.fences()
	if isLone || !hasCopies || a.JoinError() != nil || !a.Systemd.ShuttingDown(ctx) || !a.leaderMayAnswer(ctx) {
		return
	}
	a.Log.Info("handing over before the units stop", "reason", "the host is shutting down", "limit", HandOverTime)
	alarm := wake.NewAlarm(a.heard)
	defer alarm.Stop()
	handOver := BeginHandOver(time.Now())
	for {
		answer := a.held.Get().Assignment.Shutdown
		standing, _ := a.standing()
		next, end, wakeAt := handOver.Next(answer, standing, time.Now())
		if next.Stage != handOver.Stage && !answer.Done {
			a.Log.Warn("withdrawing this machine's addresses anyway", "reason", "some replica's successor is not healthy in time")
		}
		if end != StillHandingOver {
			a.Log.Info("letting the units stop", "reason", string(end))
			return
		}
		handOver = next
		a.shutdownStage.Set(handOver.Stage)
		alarm.Set(wakeAt)
		if !a.heard.Wait(ctx) {
			return
		}
	}
}

// leaderMayAnswer reports false if the store does not answer, or the leader is of a release that would not.
func (a *Agent) leaderMayAnswer(ctx context.Context) bool {
	state, err := a.Store.Read(ctx, cluster.Scope{record.LeaderKey, {Kind: record.AliveKind}})
	if errors.Is(err, cluster.ErrRefused) {
		return true // A joined host may not see who leads, but every server that admits one would answer.
	}
	if err != nil {
		return false
	}
	leader := state.Leader()
	if leader == "" {
		return true // One is being elected.
	}
	state, err = a.Store.Read(ctx, cluster.Scope{record.MachineKind.Of(leader)})
	return err == nil && state.Machines[leader].Features.Has(record.OrderlyShutdown)
}

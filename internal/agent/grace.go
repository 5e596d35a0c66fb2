package agent

import (
	"context"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// GraceTimeout is the longest that a stopping server keeps the quorum for the sake of a grace.
	GraceTimeout = 5 * time.Second
	// GraceLinger lets the machines hear that their records have been written, before the store goes.
	GraceLinger = 300 * time.Millisecond
)

// leaveGrace is a server's last act. If the store cannot do without it, it asks for a grace and waits for the
// machines to take that up. Never running twice does not rest on it: a machine that misses it fences as usual.
func (a *Agent) leaveGrace(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, GraceTimeout)
	defer cancel()
	var needed bool
	err := persist(ctx, func(ctx context.Context) error {
		state, err := a.Store.Read(ctx, cluster.Membership)
		if err == nil {
			needed = txn.NeedsGrace(state, a.Name, a.Servers)
		}
		return err
	})
	if err != nil || !needed {
		return // Either the quorum is gone already, or it outlasts this server.
	}
	a.Log.Info("asking every machine to keep its fenced units running", "reason", "etcd loses its quorum with this server", "limit", record.GraceDelay)
	err = persist(ctx, a.Store.AskForGrace)
	if err == nil {
		err = a.Store.Await(ctx, cluster.Membership, func(state *record.State) (bool, error) { return txn.GraceTakenUp(state, a.Name), nil })
	}
	if err != nil {
		a.Log.Warn("some machine may stop its fenced units", "reason", "it was not seen to answer in time")
		return
	}
	wake.Pause(ctx, GraceLinger)
}

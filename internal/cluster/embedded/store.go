package embedded

import (
	"context"
	"io"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/cluster"
)

// Store returns a store on this host's member, and the function that runs that member until its
// context ends. The store is unavailable until the member serves, so nothing else waits for a quorum.
func Store(cfg Config) (*cluster.Store, func(context.Context) error) {
	var running atomic.Pointer[Server]
	store := cluster.Embedded(func() (*clientv3.Client, error) {
		if server := running.Load(); server != nil {
			return server.Client(), nil
		}
		return nil, cluster.ErrStarting
	}, func() string { return running.Load().WhyNoQuorum() }) // Only a call to a running server asks.
	return store, func(ctx context.Context) error {
		server, err := Start(ctx, cfg)
		if err != nil {
			return err
		}
		defer server.Close()
		running.Store(server)
		select {
		case <-ctx.Done():
			return nil
		case err := <-server.Err():
			return err
		}
	}
}

// SnapshotOf writes a snapshot to w, through whichever server a store is using.
func SnapshotOf(ctx context.Context, store *cluster.Store, w io.Writer) error {
	return store.Client(ctx, func(ctx context.Context, client *clientv3.Client) error { return writeSnapshot(ctx, client, w) })
}

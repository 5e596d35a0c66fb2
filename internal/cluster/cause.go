package cluster

import (
	"context"
	"errors"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"steward/internal/clusterkey"
	"steward/internal/record"
)

const quotaFull = "its storage quota is full; compact and defragment it, then disarm its alarm (an embedded store does this itself)"

// Alarm says what keeps etcd from taking writes, if anything. Reads and renewals go on regardless,
// so nothing else would show it before a failover.
func (s *Store) Alarm(ctx context.Context) record.Reason {
	response, err := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*etcdserverpb.StatusResponse, error) {
		return etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	})
	if err != nil || len(response.Errors) == 0 {
		return record.Reason{}
	}
	if alarms := strings.Join(response.Errors, ", "); !strings.Contains(alarms, "NOSPACE") {
		return record.Reason{Code: record.StoreAlarm, Value: "etcd reports " + alarms}
	}
	return record.Reason{Code: record.StoreAlarm, Value: "etcd takes no writes: " + quotaFull}
}

// lastCause holds gRPC's account of a failed call. etcd's client replaces it with a bare
// "deadline exceeded", which hides a refused connection or a wrong certificate.
type lastCause struct{ message string }

// causeKey is the context key of the *lastCause that a call fills in.
type causeKey struct{}

// keepCause is a gRPC interceptor that saves the cause of a failure in the context's lastCause.
//
//nolint:gocritic // the signature is gRPC's
func keepCause(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if cause, ok := ctx.Value(causeKey{}).(*lastCause); ok && err != nil {
		_, cause.message, _ = strings.Cut(status.Convert(err).Message(), "desc = ")
	}
	return err
}

// explain says why a call failed with err and, where that is known, what to do about it.
func (c *lastCause) explain(err error) string {
	switch {
	case strings.Contains(c.message, clusterkey.ErrOtherKey.Error()):
		return "the servers have another cluster key; copy theirs to this host's --key-file, and restart stewardd"
	case strings.Contains(c.message, "tls:"), strings.Contains(c.message, "x509:"):
		return c.message + "; check that this host has the cluster's key or etcd's certificates"
	case c.message != "":
		return c.message
	case errors.Is(err, rpctypes.ErrNoSpace):
		return quotaFull
	case errors.Is(err, rpctypes.ErrNoLeader):
		return "it has no quorum; bring back a majority of the servers"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "no answer in time"
	}
	return err.Error()
}

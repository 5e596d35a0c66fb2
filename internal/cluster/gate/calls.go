package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"steward/internal/cluster/gate/rule"
	"steward/internal/record"
)

const maxHeaderSize = 16 << 10

// openMethods are the methods whose requests go on to the rule. All others are refused by name.
var openMethods = []string{
	pb.KV_Range_FullMethodName, pb.KV_Put_FullMethodName, pb.KV_Txn_FullMethodName, pb.Watch_Watch_FullMethodName,
	pb.Lease_LeaseGrant_FullMethodName, pb.Lease_LeaseKeepAlive_FullMethodName,
	pb.Lease_LeaseRevoke_FullMethodName, pb.Lease_LeaseTimeToLive_FullMethodName,
}

// ServerOptions put the gate in front of a gRPC server, and of etcd's own interceptors. That server then takes
// only connections from [Gate.Wrap].
func (g *Gate) ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(wrapped{insecure.NewCredentials()}),
		grpc.UnaryInterceptor(g.call),
		grpc.StreamInterceptor(g.stream),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxHeaderListSize(maxHeaderSize),
	}
}

// wrapped tells gRPC whose a connection is. TLS has been dealt with before.
type wrapped struct {
	credentials.TransportCredentials
}

func (wrapped) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	c, isWrapped := conn.(*connection)
	if !isWrapped {
		return nil, nil, errors.New("the connection is no joined host's")
	}
	return c, c, nil
}

// A caller is an admitted host in one call.
type caller struct {
	rule.Host
	*account
	gate *Gate
}

// enter begins a call. The context that it returns has none of the host's headers, of which etcd would keep
// some for its metrics. It asks for a leader, since a server without one may have missed a revocation.
func (g *Gate) enter(ctx context.Context, method string) (context.Context, caller, error) {
	from, _ := peer.FromContext(ctx)
	account := from.AuthInfo.(*connection).account
	if err := spend(ctx, account.calls, 1); err != nil {
		return nil, caller{}, err
	}
	host, err := g.admit(ctx, account)
	if err != nil {
		return nil, caller{}, err
	}
	if !slices.Contains(openMethods, method) {
		return nil, caller{}, asStatus(rule.Forbid("call %s", method))
	}
	ctx = metadata.NewIncomingContext(ctx, metadata.Pairs(rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader))
	return ctx, caller{host, account, g}, nil
}

//nolint:gocritic // the signature is gRPC's
func (g *Gate) call(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, c, err := g.enter(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, request.(proto.Message)); err != nil {
		return nil, asStatus(err)
	}
	response, err := handle(ctx, request)
	if err != nil {
		return nil, err
	}
	c.payForAnswer(response.(proto.Message))
	return response, nil
}

// prepare checks a request and pays for it. It changes the request into what etcd is to do.
func (c caller) prepare(ctx context.Context, request proto.Message) error {
	if err := rule.Check(c.Host, request); err != nil {
		return err
	}
	switch r := request.(type) {
	case *pb.LeaseGrantRequest:
		return c.prepareGrant(ctx, r)
	case *pb.LeaseRevokeRequest:
		return c.payForWrite(ctx, 0)
	}
	return c.preparePuts(ctx, rule.Puts(request))
}

func (c caller) prepareGrant(ctx context.Context, r *pb.LeaseGrantRequest) error {
	if err := c.payForWrite(ctx, 0); err != nil {
		return err
	}
	own := c.Leases()
	r.ID = own.Pick(rand.Uint32())
	return c.gate.store.Client(ctx, func(ctx context.Context, client *clientv3.Client) error {
		all, err := client.Leases(ctx)
		if err != nil {
			return status.Error(codes.Unavailable, err.Error())
		}
		held := slices.DeleteFunc(all.Leases, func(l clientv3.LeaseStatus) bool { return !own.Has(int64(l.ID)) })
		if len(held) >= maxLeases {
			return rule.Forbid("hold more than %d leases", maxLeases)
		}
		return nil
	})
}

// payForWrite waits until the host may write something of some weight. Any write can make the leader write
// the host's assignment again, so none counts as less than that.
func (c caller) payForWrite(ctx context.Context, weight int) error {
	assignment := c.gate.local.Size(ctx, record.AssignmentKind.Of(c.Name))
	return spend(ctx, c.writes, max(weight, assignment, leastWrite))
}

// payForAnswer makes the host's next calls wait for a large answer. This one is not held up, since the wait
// would be free for a host that gave the call up.
func (c caller) payForAnswer(response proto.Message) {
	c.calls.ReserveN(time.Now(), proto.Size(response)/answerPerCall)
}

// asStatus words a refusal for etcd's client. To a host, the leases of others do not exist. That is also the
// right answer for its own from before the store was wiped, and makes it take a new one.
func asStatus(err error) error {
	switch {
	case errors.Is(err, rule.ErrOthersLease):
		return rpctypes.ErrGRPCLeaseNotFound
	case errors.Is(err, rule.ErrForbidden):
		return status.Error(codes.PermissionDenied, err.Error())
	}
	return err
}

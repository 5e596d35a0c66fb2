package gate

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"steward/internal/cluster/gate/rule"
)

//nolint:gocritic // the signature is gRPC's
func (g *Gate) stream(server any, raw grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, c, err := g.enter(raw.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	return handle(server, &checkedStream{raw, ctx, c})
}

// A checkedStream ends at the first message that is refused.
type checkedStream struct {
	grpc.ServerStream
	ctx    context.Context
	caller caller
}

func (s *checkedStream) Context() context.Context { return s.ctx }

//nolint:gocritic // the signature is gRPC's
func (s *checkedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return asStatus(s.check(message.(proto.Message)))
}

func (s *checkedStream) check(message proto.Message) error {
	if err := spend(s.ctx, s.caller.calls, 1); err != nil {
		return err
	}
	if err := rule.Check(s.caller.Host, message); err != nil {
		return err
	}
	if r, isWatch := message.(*pb.WatchRequest); isWatch && r.GetCreateRequest() != nil {
		return s.addWatch(r.GetCreateRequest())
	}
	return nil
}

// addWatch counts a watch for as long as the stream lasts.
func (s *checkedStream) addWatch(r *pb.WatchCreateRequest) error {
	if r.StartRevision != 0 && r.StartRevision < s.caller.gate.local.Revision()-maxWatchLag {
		return rule.Forbid("watch from more than %d revisions ago", maxWatchLag)
	}
	watches := &s.caller.watches
	context.AfterFunc(s.ctx, func() { watches.Add(-1) })
	if watches.Add(1) > maxWatches {
		return rule.Forbid("have more than %d watches", maxWatches)
	}
	return nil
}

package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"steward/internal/clusterkey"
)

// lastCause holds gRPC's account of a failed call. etcd's client replaces it with a bare
// "deadline exceeded", which hides a refused connection or a wrong certificate.
type lastCause struct{ message string }

// causeKey is the context key of the *lastCause that a call fills in.
type causeKey struct{}

// keepCause is a gRPC interceptor that saves the cause of a failure in the context's lastCause.
//
//nolint:gocritic // the signature is gRPC's
func keepCause(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return noteCause(ctx, invoke(ctx, method, request, reply, conn, options...))
}

// keepStreamCause is keepCause for the opening of a stream, which each renewal of a lease is.
func keepStreamCause(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	return stream, noteCause(ctx, err)
}

func noteCause(ctx context.Context, err error) error {
	if cause, ok := ctx.Value(causeKey{}).(*lastCause); ok && err != nil {
		_, cause.message, _ = strings.Cut(status.Convert(err).Message(), "desc = ")
	}
	return err
}

// explain says why a call failed with err and, where that is known, what to do about it. It is empty for a
// call that was given up, which says nothing of etcd.
func (s *Store) explain(err error, cause lastCause) string {
	_, dialError, isDialError := strings.Cut(cause.message, ": connect: ")
	switch {
	case strings.Contains(cause.message, clusterkey.ErrOtherKey.Error()):
		return "the servers have another cluster key; copy theirs to this host's --key-file, and restart stewardd"
	case strings.Contains(cause.message, "tls:"), strings.Contains(cause.message, "x509:"):
		return cause.message + "; check that this host has the cluster's key or etcd's certificates"
	case isDialError:
		return strings.TrimSuffix(dialError, `"`)
	case strings.Contains(cause.message, "missing port in address"):
		return "it has no port; add one in --etcd-endpoints, which for etcd is usually 2379"
	case strings.Contains(cause.message, "error reading server preface"):
		return "it closed the connection before it answered; if it is listed with http://, it may want https://"
	case cause.message != "":
		return cause.message
	case errors.Is(err, rpctypes.ErrNoSpace):
		return quotaFull
	case errors.Is(err, rpctypes.ErrAuthFailed):
		return "it refuses the user or the password; check --etcd-user and --etcd-password-file"
	case errors.Is(err, rpctypes.ErrUserEmpty):
		return "it wants a user; give --etcd-user and --etcd-password-file, or --etcd-cert-file and --etcd-key-file"
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		return fmt.Sprintf("permission denied; etcd's user must be able to read and write the prefix %s", s.prefix)
	case errors.Is(err, rpctypes.ErrNoLeader):
		return cmp.Or(s.whyNoQuorum(), "it has no quorum: it is cut off from the other servers, or most of them are down")
	case errors.Is(err, context.DeadlineExceeded):
		return cmp.Or(s.whyNoQuorum(), noAnswer)
	case errors.Is(err, context.Canceled):
		return ""
	}
	return err.Error()
}

const noAnswer = "no answer in time"

// unavailable notes why an endpoint has failed, unless why is empty. It returns an error with the latest
// cause for each endpoint that has failed since one last answered.
func (s *Store) unavailable(endpoint, why string) error {
	if endpoint == inProcess {
		return fmt.Errorf("%w: %s", ErrUnavailable, cmp.Or(why, noAnswer))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[endpoint] = cmp.Or(why, s.failures[endpoint], noAnswer)
	var causes []string
	addresses := map[string][]string{}
	for _, failed := range s.endpoints {
		cause := s.failures[failed]
		if cause == "" {
			continue
		}
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
		_, address, _ := strings.Cut(failed, "://")
		addresses[cause] = append(addresses[cause], address)
	}
	for i, cause := range causes {
		causes[i] = strings.Join(addresses[cause], ", ") + ": " + cause
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(causes, "; "))
}

// answered forgets the failures.
func (s *Store) answered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.failures)
}

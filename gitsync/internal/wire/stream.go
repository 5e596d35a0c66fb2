package wire

import (
	"context"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// A streamSession is a session over one two-way stream, as with SSH and git://.
type streamSession struct {
	stream io.ReadWriteCloser
	// stopAbort stops the context from closing the connection.
	stopAbort func() bool
}

// newStreamSession takes over a stream. If ctx ends before the session is
// closed, it closes conn, the connection that carries the stream.
func newStreamSession(ctx context.Context, stream io.ReadWriteCloser, conn io.Closer) *streamSession {
	return &streamSession{stream: stream, stopAbort: closeWhenDone(ctx, conn)}
}

// closeWhenDone closes conn when ctx ends, unless stop is called first.
func closeWhenDone(ctx context.Context, conn io.Closer) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.Close() })
}

func (s *streamSession) Read(b []byte) (int, error) { return s.stream.Read(b) }

func (s *streamSession) send(_ version, request []byte) error {
	_, err := s.stream.Write(request)
	return err
}

func (s *streamSession) Close() error {
	defer s.stopAbort()
	// This says that nothing more is wanted. Without it, the server may log an error for each poll.
	_, _ = s.stream.Write(pktline.FlushPkt)
	return s.stream.Close()
}

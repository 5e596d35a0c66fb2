package gitsync

import (
	"context"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// A stream is a conversation over one two-way connection.
type stream struct {
	io.Reader
	w       io.Writer
	closer  io.Closer
	release func() bool
	asked   bool
}

// newStream returns a stream that ends by closing closer, or abort if ctx ends first.
func newStream(ctx context.Context, r io.Reader, w io.Writer, closer, abort io.Closer) *stream {
	return &stream{Reader: r, w: w, closer: closer, release: context.AfterFunc(ctx, func() { _ = abort.Close() })}
}

func (s *stream) request(body []byte) error {
	s.asked = true
	_, err := s.w.Write(body)
	return err
}

func (s *stream) Close() error {
	defer s.release()
	if !s.asked {
		_ = s.request(pktline.FlushPkt) // or the server logs an error for each poll
	}
	return s.closer.Close()
}

// Package failure lets the packages beneath gitsync say what kind of thing went
// wrong in a fetch, at the place where that is known.
//
// The text of such an error is published to the whole cluster. It may name a
// setting, a file and a line, but never quotes a file of the host's. It stays
// the same while its cause does, so it holds no time and no temporary name.
package failure

import (
	"errors"
	"fmt"
	"time"
)

// A Kind classifies a failed fetch. Package gitsync exports and documents the values.
type Kind string

// The kinds of failure.
const (
	Unreachable    Kind = "unreachable"
	Authentication Kind = "authentication"
	HostKey        Kind = "host-key"
	TLS            Kind = "tls"
	NoRepository   Kind = "no-repository"
	NoBranch       Kind = "no-branch"
	RateLimited    Kind = "rate-limited"
	Refused        Kind = "refused"
	Protocol       Kind = "protocol"
	Unsupported    Kind = "unsupported"
	Settings       Kind = "settings"
	Storage        Kind = "storage"
	Canceled       Kind = "canceled"
	Other          Kind = "other"
)

type classified struct {
	error
	kind Kind
}

func (c *classified) Unwrap() error { return c.error }

// Errorf is [fmt.Errorf] for an error of a known kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &classified{error: fmt.Errorf(format, args...), kind: kind}
}

// KindOf returns the outermost kind in err's chain, or Other if there is none.
func KindOf(err error) Kind {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.kind
	}
	return Other
}

// HasKind reports whether err has been given a kind, even if that is Other.
func HasKind(err error) bool {
	_, ok := errors.AsType[*classified](err)
	return ok
}

type delayed struct {
	error
	pause time.Duration
}

func (d *delayed) Unwrap() error { return d.error }

// WithRetryAfter adds to err how long the server has asked to be left alone. The text stays the same.
func WithRetryAfter(err error, pause time.Duration) error { return &delayed{error: err, pause: pause} }

// RetryAfter returns what [WithRetryAfter] has added, or 0.
func RetryAfter(err error) time.Duration {
	if d, ok := errors.AsType[*delayed](err); ok {
		return d.pause
	}
	return 0
}

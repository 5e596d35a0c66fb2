package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"steward/internal/api"
	"steward/internal/token"
	"steward/internal/wake"
)

const (
	waitRetry = 100 * time.Millisecond
	// restartTimeout covers a stewardd that is restarting, and no more: one that is not there is an error.
	restartTimeout = 5 * time.Second
	// reconnectFor is how long a command that has begun outlasts the loss of every server, or of the way to them.
	reconnectFor = 30 * time.Second
)

// persistence carries a command through restarts of stewardd, the loss of a server and outages of etcd.
type persistence struct {
	// answered is when a stewardd was last heard from. It is zero until one has been.
	answered time.Time
}

func (p *persistence) heard() { p.answered = time.Now() }

// retry repeats an attempt after any trouble that may pass. unavailable is told why the cluster cannot answer meanwhile.
func (p *persistence) retry(ctx context.Context, attempt func(context.Context) error, unavailable func(why string)) error {
	for {
		err := attempt(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		refused, isRefusal := errors.AsType[*api.Error](err)
		switch {
		case isRefusal && refused.Code == http.StatusServiceUnavailable:
			p.heard()
			unavailable(refused.Message)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			p.heard()
		case errors.Is(err, token.ErrNoServer) && time.Since(p.answered) < reconnectFor:
			unavailable(token.ErrNoServer.Error())
		case isRefusal, time.Since(p.answered) > restartTimeout:
			return err
		}
		wake.Pause(ctx, waitRetry)
	}
}

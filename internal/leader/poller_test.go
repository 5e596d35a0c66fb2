package leader

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// failingContent counts what a poller asks of a remote that is down.
type failingContent struct {
	Content
	fetches, pausesEnded atomic.Int64
}

func (c *failingContent) EndPause() { c.pausesEnded.Add(1) }

func (c *failingContent) Fetch(context.Context) (string, error) {
	c.fetches.Add(1)
	return "", errors.New("no answer")
}

func TestOnlyAnUnansweredSyncEndsThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		content := &failingContent{}
		p := newPoller(content, 24*time.Hour, nil)
		go p.run(t.Context())
		wantEnded := func(when string, want int64) {
			t.Helper()
			time.Sleep(time.Hour)
			if got := content.pausesEnded.Load(); got != want {
				t.Errorf("%s: the pause was ended %d times, want %d", when, got, want)
			}
		}
		p.request(7, 7)
		wantEnded("after a sync that an earlier leader answered", 0)
		if got := content.fetches.Load(); got < 100 {
			t.Errorf("only %d fetches in an hour of failures", got)
		}
		p.request(8, 7)
		wantEnded("after a new sync", 1)
		if got := p.latest.Get().Sync; got != 8 {
			t.Errorf("the request that is answered is %d", got)
		}
	})
}

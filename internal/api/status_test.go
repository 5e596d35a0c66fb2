package api

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/view"
)

// cutOff is a host that reaches a sound store, and no Git.
type cutOff struct {
	*keeper
	Commits
	sought []string
}

func (*cutOff) Alarm(context.Context) record.Reason        { return record.Reason{} }
func (*cutOff) SpaceWarning(context.Context) record.Reason { return record.Reason{} }
func (*cutOff) Find(string) *commits.Commit                { return nil }

func (c *cutOff) Obtain(_ context.Context, id string) error {
	c.sought = append(c.sought, id)
	return errors.New("the server is unreachable")
}

func TestRecentStatusSeeksEachCommitOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, s := newKeeper()
		host := &cutOff{keeper: k}
		s.Store, s.Commits = host, host
		for _, accepted := range []string{"1111", "1111", "2222", "2222"} {
			k.state.Head.Accepted = accepted
			if verdict := s.Recent(t.Context()).Verdict; verdict != view.CannotTell {
				t.Errorf("without the commit, the verdict is %q", verdict)
			}
			time.Sleep(2 * recentFor)
		}
		if want := []string{"1111", "2222"}; !slices.Equal(host.sought, want) {
			t.Errorf("it has sought %q, want %q", host.sought, want)
		}
	})
}

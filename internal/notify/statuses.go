package notify

import (
	"context"
	"errors"
	"time"

	"steward/internal/cluster"
	"steward/internal/history"
	"steward/internal/notify/forge"
	"steward/internal/notify/post"
	"steward/internal/record"
	"steward/internal/wake"
)

var errOtherSource = errors.New("the cluster follows another source than this machine")

// ForgeTeller returns the teller that sets commit statuses. It gives the client its branch.
func (c Config) ForgeTeller(client forge.Client) *Teller {
	client.Branch = branchOf(c.Source)
	return &Teller{Config: c, audience: record.Forge, listener: &statuses{Config: c, client: client}}
}

// statuses keeps the forge up to date with the history.
type statuses struct {
	Config
	client forge.Client
	// sent is when this machine's last post ended.
	sent time.Time
}

func (s *statuses) settings() []post.Setting {
	return []post.Setting{s.client.Token, s.client.HTTP.Authorities}
}

func (s *statuses) cannotTell() record.Reason {
	return record.Reason{Code: record.CannotSetStatus, Value: s.client.Address.String()}
}

func (s *statuses) next(ctx context.Context, mark record.Bookmark) (step, error) {
	wake.Pause(ctx, s.client.Spacing()-time.Since(s.sent))
	before := mark
	var due *forge.Status
	scope := append(cluster.Scope{record.HeadKey, record.NameKey}, cluster.History...)
	err := s.Store.Await(ctx, scope, func(state *record.State) (bool, error) {
		switch {
		case !state.Head.Mismatch(s.Source).IsZero():
			return false, errOtherSource
		case state.ClusterName == "":
			return false, cluster.ErrConflict // The next turn names it again.
		}
		before.Statuses, due = forge.Due(history.Stored(state), mark.Statuses, "steward/"+string(state.ClusterName), time.Now())
		return due != nil || !isSame(mark, before) || !mark.Setback.IsZero(), nil
	})
	if err != nil || due == nil {
		return step{before: before}, err
	}
	return step{before, func(ctx context.Context) (record.Bookmark, *post.Failure) {
		pipeline, failure := s.client.Set(ctx, *due)
		s.sent = time.Now()
		after := before
		after.Statuses = due.After(before.Statuses, pipeline)
		return after, failure
	}}, nil
}

package agent

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/statefile"
	"steward/internal/wake"
	"steward/internal/words"
)

// renameTimeout is how long a starting stewardd waits for the store, before it goes on under its old name.
const renameTimeout = 15 * time.Second

// renamingFile has the new name from just before the store's records move, until the saved assignment agrees with them.
func renamingFile(stateDir string) statefile.File[string] {
	return statefile.File[string]{Path: filepath.Join(stateDir, "renaming.json"), Format: 1}
}

// SettleName returns what the machine is called, for [New]. If the configuration has a new name, it renames the
// machine or says why it has not. A new host name alone renames no machine that has units or data.
//
// It needs the store only if the name has changed.
func SettleName(ctx context.Context, c Config) (name string, refusal record.Reason, err error) {
	saved, err := loadSaved(c.StateDir, c.Machine.ID, c.Log)
	if err != nil || !saved.Exists() {
		return c.Name, refusal, errors.Join(err, renamingFile(c.StateDir).Remove())
	}
	r := renamer{Config: c, saved: saved}
	if err := r.settleLastAttempt(ctx); err != nil {
		return "", refusal, err
	}
	hasNothing := len(saved.Assignment.Copies) == 0 && len(saved.Assignment.Holdings.LatestUnits()) == 0
	switch {
	case r.saved.Name == c.Name, c.NameIsDefault && hasNothing:
		return c.Name, refusal, nil
	case c.NameIsDefault:
		c.Log.Warn("keeping the name that the cluster knows, although the host name differs", "machine", r.saved.Name, "hostname", c.Name)
		return r.saved.Name, refusal, nil
	}
	obstacle, err := r.rename(ctx)
	if err != nil || obstacle.IsZero() || hasNothing {
		return c.Name, refusal, err // With nothing to lose, it can as well join as a new machine.
	}
	refusal = record.Reason{Code: record.NotRenamed, Machine: r.saved.Name, Value: c.Name}.Because(obstacle)
	c.Log.Error("keeping the name that the cluster knows", "reason", words.Sentence(refusal))
	return r.saved.Name, refusal, nil
}

// A renamer keeps the name in the saved assignment in step with the store's.
type renamer struct {
	Config
	saved record.Saved
}

func (r *renamer) to(name string) txn.Rename {
	return txn.Rename{From: r.saved.Name, To: name, ID: r.Machine.ID, Boots: append(endedBoots(r.StateDir), r.Machine.Boot)}
}

// rename gives the machine the configuration's name, or returns the obstacle.
func (r *renamer) rename(ctx context.Context) (obstacle record.Reason, err error) {
	attempts, cancel := context.WithTimeout(ctx, renameTimeout)
	defer cancel()
	request := r.to(r.Name)
	err = untilAnswered(attempts, func() error {
		return r.Store.Rename(attempts, request, func(state *record.State) error {
			_ = r.Content.Obtain(attempts, state.Head.Accepted) // Without the commit, Obstacle says so.
			commit, _ := r.Content.Load(state.Head.Accepted)
			if obstacle := request.Obstacle(state, commit.Valid()); !obstacle.IsZero() {
				return cluster.RefusedError{Reason: obstacle}
			}
			return renamingFile(r.StateDir).Save(r.Name)
		})
	})
	if err == nil {
		return obstacle, r.takeName(r.Name)
	}
	obstacle = refusalIn(err).Or(record.Reason{Code: record.RenameFailed, Detail: err.Error()})
	if err := r.settleLastAttempt(ctx); err != nil || r.saved.Name == r.Name {
		return record.Reason{}, err
	}
	return obstacle, ctx.Err()
}

// settleLastAttempt finds out what has become of a rename whose outcome the host has not heard. It waits for the
// store however long that takes, since under the wrong name the host would be told to stop its units.
func (r *renamer) settleLastAttempt(ctx context.Context) error {
	attempted, err := renamingFile(r.StateDir).Load()
	if err != nil || attempted == "" {
		return err
	}
	if attempted != r.saved.Name {
		r.Log.Warn("asking etcd whether the machine has been renamed", "from", r.saved.Name, "to", attempted)
		var landed bool
		err := untilAnswered(ctx, func() (err error) {
			landed, err = r.Store.SettleRename(ctx, r.to(attempted))
			return err
		})
		if err != nil {
			return err
		}
		if landed {
			return r.takeName(attempted)
		}
	}
	return renamingFile(r.StateDir).Remove()
}

func (r *renamer) takeName(name string) error {
	r.Log.Info("the machine is renamed", "from", r.saved.Name, "to", name)
	r.saved.Name = name
	if err := savedFile(r.StateDir).Save(r.saved); err != nil {
		return err
	}
	return renamingFile(r.StateDir).Remove()
}

// untilAnswered repeats a call for as long as the store is unavailable, until ctx ends.
func untilAnswered(ctx context.Context, call func() error) error {
	for {
		if err := call(); !errors.Is(err, cluster.ErrUnavailable) || !wake.Pause(ctx, RetryPause) {
			return err
		}
	}
}

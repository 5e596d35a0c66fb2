package enrol

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"steward/internal/cluster"
	"steward/internal/clusterkey"
	"steward/internal/record"
	"steward/internal/statefile"
	"steward/internal/wake"
)

const (
	// maxBarred is how many keys a server remembers. It is more than all enrolments can name at once.
	maxBarred  = 10 * MaxEnrolments
	retryPause = time.Second
)

// Store is what a memory needs of etcd. [cluster.Store] documents each method.
type Store interface {
	Await(ctx context.Context, scope cluster.Scope, done func(*record.State) (bool, error)) error
	UpdateEnrolments(ctx context.Context, scope cluster.Scope, change func(*record.State) (record.EnrolmentChanges, error)) error
}

// Memory is what a server keeps of joined hosts outside etcd, so that it outlasts a wipe or a restore.
type Memory struct {
	file statefile.File[remembered]
	log  *slog.Logger

	mu    sync.Mutex
	saved remembered
	// barred indexes saved.Barred.
	barred map[string]bool
}

type remembered struct {
	// Barred has the digests of the keys that are revoked or replaced, oldest first.
	Barred       []string                 `json:"barred,omitempty"`
	Endorsements []clusterkey.Endorsement `json:"endorsements,omitempty"`
}

// OpenMemory reads a server's memory, and gives the key the endorsements of its earlier changes.
func OpenMemory(stateDir string, key *clusterkey.Key, log *slog.Logger) (*Memory, error) {
	m := &Memory{file: statefile.File[remembered]{Path: filepath.Join(stateDir, "joined-hosts.json"), Format: 1}, log: log, barred: map[string]bool{}}
	var err error
	m.saved, err = m.file.Load()
	if errors.Is(err, statefile.ErrDamaged) {
		log.Warn("this server now knows only of the revocations that etcd has", "reason", err)
	} else if err != nil {
		return nil, err
	}
	for _, digest := range m.saved.Barred {
		m.barred[digest] = true
	}
	m.saved.Endorsements = key.AddEndorsements(m.saved.Endorsements)
	if len(m.saved.Endorsements) > 0 {
		m.save()
	}
	return m, nil
}

// save only logs a failure, since a full disk must not stop a server.
func (m *Memory) save() {
	if err := m.file.Save(m.saved); err != nil {
		m.log.Warn("cannot save what this server knows of joined hosts", "error", err)
	}
}

// Bars reports whether a key is known to have been revoked or replaced.
func (m *Memory) Bars(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.barred[key]
}

// Run learns of each revocation, and revokes again the hosts that a restore has brought back, until ctx ends.
func (m *Memory) Run(ctx context.Context, store Store) {
	for {
		_ = store.Await(ctx, cluster.Enrolments, func(state *record.State) (bool, error) { // A write that fails is tried again.
			m.learn(state)
			for name, e := range state.Enrolments {
				if !e.IsRevoked() && m.Bars(e.Key) {
					if err := m.revokeAgain(ctx, store, name); err != nil {
						return false, err
					}
				}
			}
			return false, nil
		})
		if !wake.Pause(ctx, retryPause) {
			return
		}
	}
}

func (m *Memory) learn(state *record.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := len(m.saved.Barred)
	for _, e := range state.Enrolments {
		keys := slices.Clone(e.Former)
		if e.IsRevoked() && e.Key != "" {
			keys = append(keys, e.Key)
		}
		for _, key := range keys {
			if !m.barred[key] {
				m.barred[key] = true
				m.saved.Barred = append(m.saved.Barred, key)
			}
		}
	}
	if len(m.saved.Barred) > known {
		m.saved.Barred = m.saved.Barred[max(0, len(m.saved.Barred)-maxBarred):]
		m.save()
	}
}

func (m *Memory) revokeAgain(ctx context.Context, store Store, name string) error {
	return store.UpdateEnrolments(ctx, cluster.EnrolmentScope(name), func(state *record.State) (record.EnrolmentChanges, error) {
		e := state.Enrolments[name]
		if e.IsRevoked() || !m.Bars(e.Key) {
			return nil, nil
		}
		m.log.Warn("revoking a host again, since the store has lost its revocation", "machine", name)
		e.Revoked = time.Now()
		return record.EnrolmentChanges{name: &e}, nil
	})
}

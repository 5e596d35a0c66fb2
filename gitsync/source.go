// Package gitsync follows one branch of a Git repository and hands out its
// commits as immutable file systems. It needs no git binary.
//
// A [Source] is safe for concurrent use. Only [Source.Fetch] waits for the
// network, and no reader waits for it, so what was fetched stays usable when
// the remote is gone. The text of an error shows no secret, and stays the same
// while its cause does.
//
// The caller names the commits it still needs with [Source.Keep], and checks
// [Snapshot.Err] before it blames a commit for a failed read.
package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"golang.org/x/sync/semaphore"
)

// Config says what to follow and how to reach it.
type Config struct {
	URL    string
	Branch string // "" follows the remote's HEAD
	Path   string // the folder that snapshots are rooted at
	Dir    string // holds the clone, and nothing else

	Token     string // for HTTPS
	TokenFile string // read for each fetch
	Username  string
	CAFile    string // trusted beside the system's authorities

	SSHKey     string // default: ~/.ssh/id_ed25519, id_ecdsa and id_rsa
	KnownHosts string // default: ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts

	// AllowedSigners is a file of SSH and OpenPGP keys, read for each snapshot.
	// If it is set, a commit must be signed by one of them.
	AllowedSigners string

	Log *slog.Logger

	dial dialFunc // tests reach a private network through it
}

// A Source is a clone of one branch.
type Source struct {
	cfg      Config
	remote   remote
	cache    cache.Object // outlives snapshots and rebuilds
	maxPacks int

	life       context.Context // ends with Close
	stop       context.CancelFunc
	work       sync.WaitGroup
	compacting atomic.Bool

	// Locks, in the order in which they are taken.
	fetching *semaphore.Weighted // the only one held while waiting for the network
	copying  sync.Mutex          // keeps a rebuild's swap apart from Keep and local imports
	saving   sync.Mutex
	mu       sync.Mutex

	clone *clone
	keep  []string
}

// Open checks the configuration and loads the clone in cfg.Dir, if there is
// one. It does not use the network.
func Open(cfg Config) (*Source, error) {
	cfg, err := cfg.normalized()
	if err != nil {
		return nil, err
	}
	remote, err := newRemote(cfg)
	if err != nil {
		return nil, err
	}
	if cfg.AllowedSigners != "" {
		if _, err := readSigners(cfg.AllowedSigners); err != nil {
			return nil, err
		}
	}
	s := &Source{
		cfg:      cfg,
		remote:   remote,
		cache:    cache.NewObjectLRU(cacheSize),
		maxPacks: minPacks + rand.N(minPacks), // so that machines do not all compact on the same push
		fetching: semaphore.NewWeighted(1),
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (c Config) normalized() (Config, error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.dial == nil {
		c.dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	c.Branch = strings.TrimPrefix(strings.TrimSpace(c.Branch), branchPrefix)
	if c.Branch == "HEAD" {
		c.Branch = ""
	}
	c.Path = path.Clean(strings.Trim(strings.TrimSpace(c.Path), "/"))
	switch {
	case c.Dir == "":
		return c, errors.New("no folder for the clone")
	case !fs.ValidPath(c.Path):
		return c, fmt.Errorf("--path %q is not a folder inside the repository", c.Path)
	case c.Branch != "" && plumbing.NewBranchReferenceName(c.Branch).Validate() != nil:
		return c, fmt.Errorf("--branch %q is not a valid branch name", c.Branch)
	}
	return c, nil
}

// Snapshot returns a commit, named by its full hash, without using the network.
func (s *Source) Snapshot(commit string) (*Snapshot, error) {
	id, err := parseHash(commit)
	if err != nil {
		return nil, err
	}
	c, err := s.holding(id)
	if err != nil {
		return nil, err
	}
	if s.cfg.AllowedSigners != "" {
		if err := verifyCommit(c, id, s.cfg.AllowedSigners); err != nil {
			return nil, err
		}
	}
	return newSnapshot(c, id, s.cfg.Path)
}

// Keep replaces the set of commits that survive compaction and force-pushes,
// across restarts too. It does not fetch those that the clone lacks.
func (s *Source) Keep(commits ...string) {
	commits = slices.Compact(slices.Sorted(slices.Values(commits)))
	commits = slices.DeleteFunc(commits, func(c string) bool { return !plumbing.IsHash(c) })
	for _, c := range commits {
		_, _ = s.holding(plumbing.NewHash(c)) // imports it from a local repository; Snapshot reports a failure
	}
	s.copying.Lock()
	defer s.copying.Unlock()
	s.mu.Lock()
	changed := !slices.Equal(s.keep, commits)
	s.keep = commits
	s.mu.Unlock()
	if changed {
		s.saveSoon()
	}
}

// Descends reports whether ancestor, which may be an abbreviated hash, is
// commit or in its history.
func (s *Source) Descends(commit, ancestor string) (bool, error) {
	id, err := parseHash(commit)
	if err != nil {
		return false, err
	}
	if !abbreviation.MatchString(ancestor) {
		return false, fmt.Errorf("%q is not a commit hash: want 4 to 40 hex digits", ancestor)
	}
	ancestor = strings.ToLower(ancestor)
	if strings.HasPrefix(id.String(), ancestor) {
		return true, nil
	}
	c := s.current()
	if !c.has(id) {
		return false, missing(id)
	}
	for commit, err := range history(c, id, nil) {
		if err != nil {
			return false, err
		}
		if strings.HasPrefix(commit.Hash.String(), ancestor) {
			return true, nil
		}
	}
	if c.damaged.Load() {
		return false, ErrDamaged // the answer may lie in what was lost
	}
	return false, nil
}

// Watch calls changed when the branch of a local repository is first seen and
// whenever it moves. It returns nil when ctx ends, which is all that it waits
// for when the repository is remote.
func (s *Source) Watch(ctx context.Context, changed func()) error {
	if l, ok := s.remote.(*local); ok {
		return l.watch(ctx, changed)
	}
	<-ctx.Done()
	return nil
}

// Close ends any fetch and saves the clone. Snapshots cannot be read after it.
func (s *Source) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.work.Wait()
	_ = s.fetching.Acquire(context.Background(), 1) // fails only when its context ends
	defer s.fetching.Release(1)
	s.remote.close()
	err := s.save()
	for _, p := range s.current().packs {
		p.close()
	}
	return err
}

func (s *Source) current() *clone {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clone
}

// spawn runs f in a goroutine that Close waits for, unless Close has begun.
func (s *Source) spawn(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.work.Go(f)
	}
}

// holding returns a clone that has the commit and its files.
func (s *Source) holding(id plumbing.Hash) (*clone, error) {
	c := s.current()
	err := c.holds(id)
	if l, ok := s.remote.(*local); ok && errors.Is(err, ErrMissing) {
		return s.importLocal(l, id)
	}
	return c, err
}

func parseHash(commit string) (plumbing.Hash, error) {
	if !plumbing.IsHash(commit) {
		return plumbing.ZeroHash, fmt.Errorf("%q is not a commit hash: want 40 hex digits", commit)
	}
	return plumbing.NewHash(commit), nil
}

func missing(id plumbing.Hash) error {
	return fmt.Errorf("commit %.7s is %w", id, ErrMissing)
}

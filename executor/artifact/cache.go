package artifact

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
)

const (
	partialPrefix = "partial-"
	// tidyEvery is how often the cache looks for entries that time alone has freed, or that are lost.
	tidyEvery = time.Minute
)

// Wants says what a cache is to hold.
type Wants struct {
	// Fetch is downloaded, if it is not there. Of two with one key, the first one's token is used.
	Fetch []manifest.Artifact
	// Keep stays, if it is there.
	Keep []manifest.Artifact
	// Complete says that nothing else is needed. Until then, nothing is freed.
	Complete bool
}

// Cache holds a machine's artifacts. Its methods are safe for concurrent use.
type Cache struct {
	dir     string
	log     *slog.Logger
	decrypt func(manifest.Secret) (string, error)
	pacing  pacing
	measure func(dir string) (space, error)

	// asked wakes Run, and changed tells the owner that some State may have changed.
	asked, changed wake.Signal
	// needsRoom has the next tidying free at once what is not wanted.
	needsRoom atomic.Bool
	// unwantedSince has, by key, when each entry was first seen not to be wanted. It belongs to Run.
	unwantedSince map[string]time.Time
	// imagesSeen is when Run last asked Podman for the wanted images.
	imagesSeen time.Time

	// mu is also held while an entry is withdrawn, so that one which is wanted and seen to be there stays.
	mu    sync.Mutex
	wants Wants
	// wanted has the artifacts to fetch, and fetches those under way. Both go by key.
	wanted  map[string]manifest.Artifact
	fetches map[string]*fetch
}

// NewCache returns a cache in a folder, which it makes when it first needs it. decrypt gives the plaintext of a token.
func NewCache(dir string, log *slog.Logger, decrypt func(manifest.Secret) (string, error), changed wake.Signal) *Cache {
	return &Cache{
		dir: dir, log: log, decrypt: decrypt, pacing: defaultPacing, measure: measure, asked: wake.NewSignal(), changed: changed,
		unwantedSince: map[string]time.Time{}, fetches: map[string]*fetch{},
	}
}

// Source is where the cache in a folder has an artifact.
func Source(dir string, a manifest.Artifact) string { return filepath.Join(dir, a.Key()) }

// Want replaces what is wanted, and does not wait for it.
func (c *Cache) Want(wants Wants) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reflect.DeepEqual(wants, c.wants) {
		return
	}
	c.wants, c.wanted = wants, map[string]manifest.Artifact{}
	for _, a := range slices.Backward(wants.Fetch) {
		c.wanted[a.Key()] = a
	}
	c.asked.Notify()
}

// State is zero if a wanted artifact is in the cache. Otherwise it says that the artifact is on its way, or cannot be had.
func (c *Cache) State(a manifest.Artifact) record.Reason {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.has(a) {
		return record.Reason{}
	}
	state := record.Reason{Code: record.Downloading}
	// What has become of a fetch with another token says nothing of this one.
	if f := c.fetches[a.Key()]; f != nil && asksAlike(f.artifact, c.wanted[a.Key()]) {
		state = f.state.Get()
	}
	switch {
	case a.Image == nil:
		state.Names = []string{a.Path}
	case state.IsFetching():
		state.Code, state.Names = record.Pulling, []string{a.Image.Name}
	default:
		state.Code, state.Names = record.CannotPull, []string{a.Image.Name}
	}
	return state
}

// asksAlike reports whether two artifacts with one key are asked for in the same way.
func asksAlike(a, b manifest.Artifact) bool {
	return reflect.DeepEqual(a.Token, b.Token) && reflect.DeepEqual(a.Image, b.Image)
}

func (c *Cache) has(a manifest.Artifact) bool {
	_, err := os.Lstat(Source(c.dir, a))
	return err == nil
}

func (c *Cache) askForRoom() {
	c.needsRoom.Store(true)
	c.asked.Notify()
}

// Run fetches and frees until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	alarm := wake.NewAlarm(c.asked)
	defer alarm.Stop()
	leftovers, _ := filepath.Glob(filepath.Join(c.dir, partialPrefix+"*")) // The folder may not be there yet.
	c.remove(leftovers)
	for c.asked.Wait(ctx) {
		c.forgetLostImages(ctx)
		c.steerFetches(ctx, &running)
		withdrawn := c.withdrawUnwanted()
		c.removeImages(ctx, withdrawn)
		c.remove(withdrawn)
		alarm.Set(time.Now().Add(min(tidyEvery, c.pacing.linger)))
	}
}

// steerFetches has one fetch run for each artifact that is wanted and missing, and for no other.
func (c *Cache) steerFetches(ctx context.Context, running *sync.WaitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, f := range c.fetches {
		if a, isWanted := c.wanted[key]; !isWanted || !asksAlike(a, f.artifact) {
			f.cancel()
		}
	}
	for key, a := range c.wanted {
		if c.fetches[key] != nil || c.has(a) {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		f := &fetch{cache: c, artifact: a, cancel: cancel, state: wake.NewLatest[record.Reason](c.changed)}
		f.state.Set(record.Reason{Code: record.Downloading})
		c.fetches[key] = f
		running.Go(func() {
			f.run(ctx)
			c.forget(f)
		})
	}
}

// forget makes way for another fetch of the same key.
func (c *Cache) forget(f *fetch) {
	f.cancel()
	c.mu.Lock()
	delete(c.fetches, f.artifact.Key())
	c.mu.Unlock()
	c.asked.Notify()
	c.changed.Notify()
}

// withdrawUnwanted renames the entries that are to be freed, and returns their new paths.
func (c *Cache) withdrawUnwanted() (withdrawn []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := c.dueKeys(c.needsRoom.Swap(false))
	if len(due) == 0 {
		return nil
	}
	mounted := mountedKeys(due)
	for _, key := range due {
		to := filepath.Join(c.dir, partialPrefix+key)
		if !mounted[key] && os.Rename(filepath.Join(c.dir, key), to) == nil {
			c.log.Info("freed artifact", "key", key, "reason", "no unit needs it")
			withdrawn = append(withdrawn, to)
		}
	}
	return withdrawn
}

// dueKeys lists the entries that have not been wanted for long enough, or for any time if room is needed.
func (c *Cache) dueKeys(needsRoom bool) (due []string) {
	if !c.wants.Complete {
		return nil
	}
	entries, _ := os.ReadDir(c.dir) // What cannot be listed is not freed.
	unwanted := map[string]bool{}
	for _, e := range entries {
		unwanted[e.Name()] = !strings.HasPrefix(e.Name(), partialPrefix)
	}
	for _, a := range slices.Concat(c.wants.Fetch, c.wants.Keep) {
		delete(unwanted, a.Key())
	}
	maps.DeleteFunc(c.unwantedSince, func(key string, _ time.Time) bool { return !unwanted[key] })
	for key, is := range unwanted {
		if is && c.unwantedSince[key].IsZero() {
			c.unwantedSince[key] = time.Now()
		}
		if is && (needsRoom || time.Since(c.unwantedSince[key]) >= c.pacing.linger) {
			due = append(due, key)
		}
	}
	return due
}

// remove deletes partial entries. Their names reach the disk first, so that no power cut brings back half of an entry.
func (c *Cache) remove(paths []string) {
	if len(paths) == 0 {
		return
	}
	err := flush(c.dir)
	for _, path := range paths {
		if err == nil {
			err = os.RemoveAll(path)
		}
	}
	if err != nil {
		c.log.Warn("cannot free an artifact", "error", err)
	}
}

package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestFollowsABranch(t *testing.T) {
	eachTransport(t, allServers, func(t *testing.T, f *fixture) {
		s := open(t, f.cfg)
		wantFetchError(t, s, FetchNoBranch, "the repository is empty")
		first := f.commit(files{"units/a": "1"})
		_, err := s.Snapshot(strings.Repeat("1", 40))
		wantIs(t, err, ErrMissing)
		wantTip(t, s, first)
		wantTip(t, s, first)

		skipped, third := f.commit(files{"units/a": "2"}), f.commit(files{"units/a": "3"})
		wantTip(t, s, third)
		wantFile(t, snapshot(t, s, skipped), "units/a", "2")

		forced := f.commitOn(first, files{"units/a": "4"})
		f.prune()
		wantTip(t, s, forced)
		for ancestor, want := range map[string]bool{forced: true, strings.ToUpper(first[:7]): true, third: false, "0000000": false} {
			if got, err := s.Descends(forced, ancestor); got != want || err != nil {
				t.Errorf("descends from %s: %v, %v", ancestor, got, err)
			}
		}
		wantTip(t, s, f.moveBranch(t, first))

		f.stop()
		_, _ = s.Fetch(t.Context()) // may still meet the kept connection
		kind, words := f.whenStopped()
		wantFetchError(t, s, kind, words)
		check(t, s.Close())
		s = open(t, f.cfg)
		wantFile(t, snapshot(t, s, third), "units/a", "3")
		f.server.Start()
		wantTip(t, s, f.commit(nil))
	})
}

func TestWrongBranchOrRepository(t *testing.T) {
	eachTransport(t, append([]string{"old-https"}, transports...), func(t *testing.T, f *fixture) {
		f.branch = "env/prod"
		tip := f.commit(nil)
		f.cfg.Dir = ""
		wantFetchError(t, open(t, f.cfg), FetchNoBranch, "HEAD names no existing branch: set --branch; it has env/prod")
		f.cfg.Branch = "prod"
		wantFetchError(t, open(t, f.cfg), FetchNoBranch, `no branch "prod": check --branch; the repository has env/prod`)
		f.cfg.Branch = "env/prod"
		wantTip(t, open(t, f.cfg), tip)

		check(t, os.RemoveAll(f.bare()))
		gone := FetchRefused
		if f.cfg.URL == f.bare() || f.cfg.TokenFile != "" {
			gone = FetchNoRepository // Only a folder and HTTP tell that apart from a refusal.
		}
		wantFetchError(t, open(t, f.cfg), gone, "--repo")
		f.Git("init", "--bare", "--object-format=sha256", f.bare())
		w := newWorkTree(t, "--object-format=sha256")
		w.commit(nil)
		w.git("push", f.bare(), "main")
		wantFetchError(t, open(t, f.cfg), FetchUnsupported, "SHA-256")
	})
}

func TestConcurrentUse(t *testing.T) {
	eachTransport(t, []string{"ssh", "local"}, func(t *testing.T, f *fixture) {
		f.commit(files{"a": "same"})
		s := open(t, f.cfg)
		s.maxPacks = 2
		ctx, cancel := context.WithCancel(t.Context())
		var readers sync.WaitGroup
		defer readers.Wait()
		defer cancel()
		use := func() error {
			commit, err := s.Fetch(t.Context())
			if err != nil {
				return err
			}
			s.Keep(commit)
			s.cfg.cache.Clear()
			snap, err := s.Snapshot(commit)
			if err == nil {
				_, err = snap.ReadFile("a")
			}
			return err
		}
		for range 3 {
			readers.Go(func() {
				for ctx.Err() == nil {
					if err := use(); err != nil {
						t.Error(err)
						return
					}
					time.Sleep(10 * time.Millisecond) // Without it, the readers would take the processor from the pushes.
				}
			})
		}
		for i := range 8 {
			wantTip(t, s, f.commit(files{"b": fmt.Sprint(i)}))
		}
	})
}

func TestSilentServerBlocksNoReader(t *testing.T) {
	eachTransport(t, []string{"git", "ssh"}, func(t *testing.T, f *fixture) {
		tip := f.commit(files{"a": "1"})
		s := open(t, f.cfg)
		wantTip(t, s, tip)
		f.server.(interface{ Freeze() }).Freeze()

		s.server.StallTimeout = 200 * time.Millisecond
		wantFetchError(t, s, FetchUnreachable, "sent nothing") // over SSH, on a kept connection and then in a handshake

		s.server.StallTimeout = time.Hour
		dials, done := f.dials.Load(), make(chan error)
		go func() {
			_, err := fetchNow(t, s)
			done <- err
		}()
		f.env.Await("the fetch has begun", func() bool { return f.dials.Load() > dials })
		s.Keep(tip)
		wantFile(t, snapshot(t, s, tip), "a", "1")
		check(t, s.Close())
		wantIs(t, <-done, context.Canceled)
	})
}

func TestFailedRebuildKeepsTheClone(t *testing.T) {
	eachTransport(t, []string{"git", "local"}, func(t *testing.T, f *fixture) {
		s := open(t, f.cfg)
		first := f.commit(files{"a": "1"})
		wantTip(t, s, first)
		second := f.commit(files{"a": "2"})
		wantTip(t, s, second)
		check(t, s.Close())
		check(t, os.Truncate(packFiles(t, s)[1], 40))

		f.stop()
		s = open(t, f.cfg)
		kind, words := f.whenStopped()
		wantFetchError(t, s, kind, words)
		wantFile(t, snapshot(t, s, first), "a", "1")
		_, err := s.Snapshot(second)
		wantIs(t, err, ErrMissing)

		f.server.Start()
		wantTip(t, s, second)
		wantFile(t, snapshot(t, s, second), "a", "2")

		check(t, os.RemoveAll(f.cfg.Dir))
		third := f.commit(nil)
		wantTip(t, s, third)
		s.background.Wait()
		wantTip(t, s, third)
		check(t, s.Close())
		f.stop()
		wantFile(t, snapshot(t, open(t, f.cfg), third), "a", "2")
	})
}

// Whatever happens to its files, a clone gives the right content or blames
// itself, and one fetch mends it.
func TestAnyDamageIsMended(t *testing.T) {
	t.Parallel()
	f := serve(t, "git")
	want := files{}
	for i := range 6 {
		want[fmt.Sprint("units/", i)] = strings.Repeat("a line that makes deltas worthwhile\n", 20) + fmt.Sprint(i)
	}
	tip := f.commit(want)
	read := func(s *Source) error {
		snap, err := s.Snapshot(tip)
		if err != nil {
			return err
		}
		for name, text := range want {
			if got, err := fs.ReadFile(snap, name); err != nil {
				wantIs(t, snap.Err(), ErrDamaged)
				return err
			} else if string(got) != text {
				t.Fatalf("%s holds %q", name, got)
			}
		}
		return nil
	}
	random, noticed := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		f.cfg.Dir = t.TempDir()
		s := open(t, f.cfg)
		wantTip(t, s, tip)
		check(t, s.Close())
		base := strings.TrimSuffix(packFiles(t, s)[0], packExt)
		spoil(t, random, []string{base + packExt, base + packExt, base + indexExt, filepath.Join(f.cfg.Dir, stateFile)}[random.IntN(4)])

		s = open(t, f.cfg)
		if err := read(s); errors.Is(err, ErrDamaged) || errors.Is(err, ErrMissing) {
			noticed++
		} else {
			check(t, err)
		}
		wantTip(t, s, tip)
		check(t, read(s))
		check(t, s.Close())
	}
	if noticed < 30 {
		t.Errorf("only %d reads met damage", noticed)
	}
}

func spoil(t *testing.T, random *rand.Rand, file string) {
	data, err := os.ReadFile(file)
	check(t, err)
	switch at := random.IntN(len(data)); random.IntN(6) {
	case 0:
		check(t, os.Remove(file))
	case 1:
		write(t, file, string(data[:at]))
	default:
		data[at] ^= 0x80 | byte(random.Uint32())
		write(t, file, string(data))
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, stateFile), `{"format":2}`)
	_, err := Open(Config{URL: dir, Dir: dir})
	wantError(t, err, "newer stewardd")
}

func TestWatch(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	w.git("checkout", "-b", "env/prod")
	bare := filepath.Join(t.TempDir(), "later", "repo.git")
	var tips []<-chan string
	for _, cfg := range []Config{{URL: w.dir}, {URL: "file://" + bare, Branch: "env/prod"}} {
		s, seen := open(t, cfg), make(chan string, 100)
		tips = append(tips, seen)
		var watching sync.WaitGroup
		t.Cleanup(watching.Wait)
		watching.Go(func() {
			if err := s.Watch(t.Context(), func() {
				tip, err := s.Fetch(t.Context())
				seen <- fmt.Sprint(tip, err)
			}); err != nil {
				t.Error(err)
			}
		})
	}
	pushAndAwait := func() {
		t.Helper()
		tip := w.commit(nil)
		w.git("push", bare, "HEAD:refs/heads/env/prod")
		for _, seen := range tips {
			select {
			case got := <-seen:
				if got != fmt.Sprint(tip, nil) {
					t.Fatalf("saw %s, want %s", got, tip)
				}
			case <-time.After(time.Minute):
				t.Fatal("the commit went unnoticed")
			}
		}
	}
	w.git("init", "--bare", bare)
	pushAndAwait()
	pushAndAwait()
	w.git("gc")
	w.git("--git-dir", bare, "gc")
	pushAndAwait()
	w.git("checkout", "-b", "team/other")
	pushAndAwait()
	check(t, os.RemoveAll(bare))
	w.git("init", "--bare", bare)
	pushAndAwait()
}

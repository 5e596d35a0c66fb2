package gitsync

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steward/gitsync/internal/store"
)

func TestCompactionKeepsWhatIsKept(t *testing.T) {
	eachTransport(t, transports, func(t *testing.T, f *fixture) {
		s := open(t, f.cfg)
		base, kept := f.commit(files{"a": "base"}), f.commit(files{"a": "kept"})
		wantTip(t, s, kept)
		dropped := f.commit(files{"a": "dropped"})
		wantTip(t, s, dropped)
		s.Keep(kept, "", strings.Repeat("1", 40))
		check(t, s.Close())

		s = open(t, f.cfg)
		s.maxPacks = 4
		held := snapshot(t, s, dropped)
		f.moveBranch(t, base)
		f.prune()
		for i := range 10 {
			wantTip(t, s, f.commit(files{"a": fmt.Sprint(i)}))
			s.background.Wait()
			if packs := packFiles(t, s); len(packs) > s.maxPacks {
				t.Fatalf("%d packs after %d pushes", len(packs), i+1)
			}
		}
		s.cfg.cache.Clear()
		wantFile(t, held, "a", "dropped")
		check(t, s.Close())

		s = open(t, f.cfg)
		wantFile(t, snapshot(t, s, kept), "a", "kept")
		wantFile(t, snapshot(t, s, base), "a", "base")
		_, err := s.Snapshot(dropped)
		wantIs(t, err, ErrMissing)
	})
}

func TestPlanCompaction(t *testing.T) {
	const mib, maxPacks, notDue = 1 << 20, 4, -1
	counting := func(objects ...int64) (packs []store.PackUsage) {
		for _, count := range objects {
			packs = append(packs, store.PackUsage{Objects: count})
		}
		return packs
	}
	grown := func(first, added int64) []store.PackUsage {
		return []store.PackUsage{{Objects: 1000, Bytes: first * mib}, {Objects: 3, Bytes: added * mib}}
	}
	for _, c := range []struct {
		packs []store.PackUsage
		want  int
	}{
		{nil, notDue},
		{counting(1000, 3, 3, 3), notDue},
		{counting(1000, 3, 3, 3, 3), 1},
		{counting(1000, 100, 3, 3, 3), 2},
		{counting(1000, 18, 3, 3, 3), 1},
		{counting(1000, 491, 3, 3, 3), 0},
		{counting(3, 1000, 3, 3, 3), 0},
		{grown(1, 32), notDue},
		{grown(1, 33), 0},
		{grown(90, 90), notDue},
		{grown(90, 91), 0},
	} {
		got, due := planCompaction(c.packs, maxPacks)
		if !due {
			got = notDue
		}
		if got != c.want {
			t.Errorf("%v: got %d, want %d", c.packs, got, c.want)
		}
	}
}

func TestCompactionsCopyEachObjectOnlyAFewTimes(t *testing.T) {
	const fetches, objectsPerFetch = 100_000, 4
	var packs []store.PackUsage
	var copied int64
	for range fetches {
		packs = append(packs, store.PackUsage{Objects: objectsPerFetch})
		if untouched, due := planCompaction(packs, defaultMaxPacks); due {
			var merged store.PackUsage
			for _, pack := range packs[untouched:] {
				merged.Objects += pack.Objects
			}
			packs = append(packs[:untouched], merged)
			copied += merged.Objects
		}
		if len(packs) > defaultMaxPacks {
			t.Fatalf("%d packs", len(packs))
		}
	}
	if times := copied / (fetches * objectsPerFetch); times > 15 {
		t.Errorf("an object is copied %d times", times)
	}
}

// A history is a random series of commits, in which some replace others as after a force-push.
type history struct {
	commits []string
	parent  []int // -1 for the first
	content []files
}

// importHistory puts a history on the server. Files change a little, go back to what they were, and turn into folders.
func importHistory(t *testing.T, f *fixture, random *rand.Rand, length int) history {
	var h history
	var script strings.Builder
	for i := range length {
		parent, content := i-1, files{}
		if i > 5 && random.IntN(6) == 0 {
			parent = i - 2 - random.IntN(4)
		}
		fmt.Fprintf(&script, "commit refs/all/%03d\ncommitter test <test@example.com> %d +0000\ndata 0\n", i, i+1)
		if parent >= 0 {
			fmt.Fprintf(&script, "from refs/all/%03d\n", parent)
			content = maps.Clone(h.content[parent])
		}
		name := []string{"a", "b", "b/c", "d/e/f", "d/g"}[random.IntN(5)]
		maps.DeleteFunc(content, func(other, _ string) bool { return other[0] == 'b' && name[0] == 'b' })
		content[name] = strings.Repeat("a line that makes deltas worthwhile\n", 5*random.IntN(3)) + strings.Repeat("x", random.IntN(4))
		fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", name, len(content[name]), content[name])
		h.parent, h.content = append(h.parent, parent), append(h.content, content)
	}
	f.remote.run(script.String(), "git", "fast-import", "--quiet")
	h.commits = strings.Fields(f.remote.git("for-each-ref", "--format=%(objectname)", "refs/all"))
	return h
}

// Whenever compactions run, the branch's history and the kept commits stay whole, and the server is asked for nothing more.
func TestCompactionNeedsNoServerAndLosesNothing(t *testing.T) {
	eachTransport(t, []string{"git", "local"}, func(t *testing.T, f *fixture) {
		random := rand.New(rand.NewPCG(3, 4))
		h := importHistory(t, f, random, 60)
		s := open(t, f.cfg)
		s.maxPacks = 4
		wantWhole := func(commit int) {
			t.Helper()
			snap := snapshot(t, s, h.commits[commit])
			for name, text := range h.content[commit] {
				wantFile(t, snap, name, text)
			}
		}
		var kept int
		for i, commit := range h.commits {
			f.moveBranch(t, commit)
			wantTip(t, s, commit)
			if i%13 == 0 {
				kept = i
				s.Keep(commit)
			}
			if random.IntN(3) > 0 {
				continue // The next fetch may meet a compaction.
			}
			s.background.Wait()
			s.cfg.cache.Clear()
			wantWhole(kept)
			for earlier := i; earlier >= 0; earlier = h.parent[earlier] {
				wantWhole(earlier)
			}
			if s.store.Current().Damaged() {
				t.Fatalf("the clone is damaged after commit %d", i)
			}
		}
		if dials := int(f.dials.Load()); dials > len(h.commits) {
			t.Errorf("%d connections for %d fetches", dials, len(h.commits))
		}
		s.background.Wait()
		packs := packFiles(t, s)
		if len(packs) != len(s.store.Current().Usage()) || len(packs) > len(h.commits)/2 {
			t.Errorf("the clone has %v, in %d files", s.store.Current().Usage(), len(packs))
		}
		for _, pack := range packs {
			f.Git("verify-pack", pack)
		}
	})
}

// importVersions puts commits on the server that each append to one file.
func importVersions(t *testing.T, f *fixture, first string, count int) (commits []string) {
	var script strings.Builder
	for i := range count {
		text := first + strings.Repeat("x", i)
		fmt.Fprintf(&script, "commit refs/all\ncommitter test <test@example.com> %d +0000\ndata 0\n", i+1)
		fmt.Fprintf(&script, "M 644 inline file\ndata %d\n%s\n", len(text), text)
	}
	f.remote.run(script.String(), "git", "fast-import", "--quiet")
	return strings.Fields(f.remote.git("rev-list", "--reverse", "refs/all"))
}

func TestCompactionStoresVersionsAsDeltas(t *testing.T) {
	t.Parallel()
	const size, versions = 4 << 10, 60
	f := serve(t, "git")
	text := randomText(t, size)
	commits := importVersions(t, f, text, versions)
	s := open(t, f.cfg)
	s.maxPacks = 2
	for _, commit := range []string{commits[0], commits[versions-2], commits[versions-1]} {
		f.moveBranch(t, commit)
		wantTip(t, s, commit)
	}
	s.background.Wait()
	packs := packFiles(t, s)
	if stored := packBytes(t, s); len(packs) != 1 || stored > versions*size/8 {
		t.Errorf("%d packs take %d bytes", len(packs), stored)
	}
	if chains := f.Git("verify-pack", "--stat-only", packs[0]); !strings.Contains(chains, "= 50:") || strings.Contains(chains, "= 51:") {
		t.Errorf("want chains of up to 50 deltas, and got:\n%s", chains)
	}
	s.cfg.cache.Clear()
	for i, commit := range commits {
		wantFile(t, snapshot(t, s, commit), "file", text+strings.Repeat("x", i))
	}
}

func TestDamageThatACompactionMeetsIsMended(t *testing.T) {
	t.Parallel()
	f := serve(t, "git")
	commits := importVersions(t, f, randomText(t, 1000), 2)
	s := open(t, f.cfg)
	s.maxPacks = 1
	f.moveBranch(t, commits[0])
	wantTip(t, s, commits[0])
	pack := packFiles(t, s)[0]
	data, err := os.ReadFile(pack)
	check(t, err)
	data[len(data)-100] ^= 1 // This is in the file, which a fetch does not read.
	write(t, pack, string(data))

	f.moveBranch(t, commits[1])
	wantTip(t, s, commits[1])
	s.background.Wait()
	if packs := packFiles(t, s); len(packs) != 2 || !s.store.Current().Damaged() {
		t.Fatalf("the failed compaction left %q, and the damage is known: %v", packs, s.store.Current().Damaged())
	}
	damaged := s.store.Current()
	wantTip(t, s, commits[1])
	wantFile(t, snapshot(t, s, commits[0]), "file", randomText(t, 1000))

	// A compaction that began before the rebuild must not bring the old packs back.
	wantIs(t, s.compact(t.Context(), damaged, 1), store.ErrReplaced)
}

// A crash leaves the packs that a compaction has replaced, and a wrong clock gives them any order.
func TestPacksThatACrashLeftAreCompactedAway(t *testing.T) {
	t.Parallel()
	f := serve(t, "git")
	commits := importVersions(t, f, "text", 5)
	s := open(t, f.cfg)
	follow := func(commits []string) {
		for _, commit := range commits {
			f.moveBranch(t, commit)
			wantTip(t, s, commit)
			s.background.Wait()
		}
	}
	follow(commits[:3])
	before := t.TempDir()
	check(t, os.CopyFS(before, os.DirFS(f.cfg.Dir)))
	check(t, os.Remove(filepath.Join(before, stateFile)))
	s.maxPacks = 1
	follow(commits[3:4])
	check(t, s.Close())
	check(t, os.CopyFS(f.cfg.Dir, os.DirFS(before)))

	s = open(t, f.cfg)
	if first := s.store.Current().Usage()[0]; first.Objects != 4*3 {
		t.Errorf("the first pack is not the compacted one: %+v", first)
	}
	s.maxPacks = 1
	follow(commits[4:])
	if packs := packFiles(t, s); len(packs) != 1 {
		t.Errorf("%d packs are left", len(packs))
	}
	for i, commit := range commits {
		wantFile(t, snapshot(t, s, commit), "file", "text"+strings.Repeat("x", i))
	}
}

package gitsync

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

// emptyTree is what git mktree stores when it is given nothing.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// commitOn makes a commit with no files on some parents.
func (w *workTree) commitOn(message string, parents ...string) string {
	args := []string{"commit-tree", "-m", message, emptyTree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return w.git(args...)
}

func idsOf(log []LogEntry) []string {
	var ids []string
	for _, entry := range log {
		ids = append(ids, entry.Commit)
	}
	return ids
}

// The history has merges, and dates that say nothing of its order.
func TestLogListsWhatTheTipAddsWithParentsFirst(t *testing.T) {
	t.Parallel()
	w, random := newWorkTree(t), rand.New(rand.NewPCG(1, 2))
	w.git("mktree")
	ids := []string{w.commitOn("Begin")}
	history := map[string][]string{ids[0]: {ids[0]}}
	for i := range 25 {
		parents := slices.Compact([]string{ids[len(ids)-1-random.IntN(min(3, len(ids)))], ids[random.IntN(len(ids))]}[:1+random.IntN(2)])
		w.env = []string{fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", 1_600_000_000+random.IntN(1e8))}
		id := w.commitOn(fmt.Sprint("Change ", i), parents...)
		ids = append(ids, id)
		history[id] = strings.Fields(w.git("rev-list", id))
	}
	// A clone has the commits in its cache, where the work tree would read a file each time.
	s := open(t, Config{URL: w.dir})
	w.git("update-ref", "refs/heads/main", w.commitOn("Join them all", ids...))
	wantTip(t, s, w.git("rev-parse", "main"))
	for _, tip := range ids {
		inPlace, err := At(w.dir, tip)
		check(t, err)
		baseInPlace := ids[random.IntN(len(ids))]
		for _, base := range ids {
			log, err := s.Log(base, tip)
			if base == baseInPlace {
				log, err = inPlace.LogSince(base)
			}
			check(t, err)
			got := idsOf(log)
			want := slices.DeleteFunc(slices.Clone(history[tip]), func(id string) bool { return slices.Contains(history[base], id) })
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("%.7s..%.7s is %.7s; want %.7s", base, tip, got, want)
			}
			for i, entry := range log {
				if slices.ContainsFunc(got[i:], func(later string) bool { return slices.Contains(entry.Parents, later) }) {
					t.Fatalf("%.7s comes before its parent in %.7s", entry.Commit, got)
				}
			}
		}
	}
}

func TestLogIsTheTipAloneWhenTheRestCannotBeTold(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	w.git("mktree")
	line := []string{w.commitOn("Begin")}
	for i := range 6 {
		line = append(line, w.commitOn(fmt.Sprint("Change ", i), line[i]))
	}
	side := w.commitOn("Fork early", line[1])
	merge := w.commitOn("Merge", line[6], side)
	w.git("update-ref", "refs/heads/main", merge)
	s := open(t, Config{URL: w.dir})
	wantTip(t, s, merge)

	for name, c := range map[string]struct {
		base  string
		limit int
		want  []string
	}{
		"all is read":                  {line[5], maxLog, []string{line[6], side, merge}},
		"the fork is beyond the limit": {line[6], 4, []string{merge}},
		"too much is new":              {line[0], 4, []string{merge}},
		"there is no base":             {"", maxLog, []string{merge}},
		"the clone lacks the base":     {strings.Repeat("1", 40), maxLog, []string{merge}},
	} {
		log, err := logOf(s.store.Current(), plumbing.NewHash(c.base), plumbing.NewHash(merge), c.limit)
		if got := idsOf(log); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.7s, %v; want %.7s", name, got, err, c.want)
		}
	}
	_, err := s.Log(merge, strings.Repeat("1", 40))
	wantIs(t, err, ErrMissing)
}

func TestVerifyJudgesEachCommitOfALog(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	unsigned := w.commit(files{"a": "1"})
	key := w.signWithSSH("ed25519")
	signed := w.commit(nil)
	s := open(t, Config{URL: w.dir, AllowedSigners: tempFile(t, key)})
	wantTip(t, s, signed)
	_, err := s.Verify(signed)
	check(t, err)
	_, err = s.Verify(unsigned)
	wantUnsigned(t, err, "no signature")
	_, err = open(t, Config{URL: w.dir}).Verify(unsigned)
	check(t, err)
}

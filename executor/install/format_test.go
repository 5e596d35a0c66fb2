package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files in testdata were written by the Store of commit 5ebbed7, which defines format 1.

// reopen has a store read a record of a.socket and save it again. It returns the record, and what was saved.
func reopen(t *testing.T, stored string) (Record, string) {
	root := t.TempDir()
	path := filepath.Join(root, recordDir, "a.socket")
	must(t, write(path, []byte(stored), 0o600))
	s := open(t, root)
	r := *s.Records()["a.socket"]
	must(t, s.save(r))
	saved, err := os.ReadFile(path)
	must(t, err)
	return r, string(saved)
}

func TestFormat1KeepsEveryField(t *testing.T) {
	data, err := os.ReadFile("testdata/format1-full.json")
	must(t, err)
	stored := strings.TrimSpace(string(data))
	r, saved := reopen(t, stored)
	want := Progress{
		Definition: DefinitionStale, Duty: DutyLaunched, Attempt: AttemptStarted, Refresh: RefreshOwed,
		LoadedVersion: "version1", Invocation: "run2", RunVersion: "version0", Hash: "hash1",
		RestartAsked: 5, RestartDone: 4, Failures: 2, CountedRun: "run1", RestoreOriginal: true,
	}
	if r.Progress != want {
		t.Errorf("got %+v, want %+v", r.Progress, want)
	}
	if saved != stored {
		t.Errorf("saved\n%s\nwant\n%s", saved, stored)
	}
}

func TestFormat1FlagsBecomePhases(t *testing.T) {
	// Line i has the flags that are the bits of i.
	const (
		reload = 1 << iota
		refresh
		refreshing
		launched
		tried
		finished
		skipped
		restore
		combinations
	)
	definitions := map[int]Definition{0: DefinitionCurrent, reload: DefinitionStale}
	duties := map[int]Duty{0: DutyNone, launched: DutyLaunched}
	refreshes := map[int]Refresh{0: RefreshNone, refresh: RefreshOwed, refreshing: RefreshUnderWay, refresh | refreshing: RefreshOwedAgain}
	attempts := map[int]Attempt{
		0: AttemptNone, skipped: AttemptSkipped, tried: AttemptStarted, tried | skipped: AttemptStarted,
		finished: AttemptFinished, finished | tried: AttemptFinished, finished | skipped: AttemptFinished, finished | tried | skipped: AttemptFinished,
	}
	attemptFlags := map[Attempt]int{AttemptStarted: tried, AttemptFinished: finished, AttemptSkipped: skipped}

	data, err := os.ReadFile("testdata/format1-flags.jsonl")
	must(t, err)
	lines := strings.Fields(string(data))
	if len(lines) != combinations {
		t.Fatalf("there are %d records", len(lines))
	}
	for flags, stored := range lines {
		want := Progress{
			Definition:      definitions[flags&reload],
			Duty:            duties[flags&launched],
			Refresh:         refreshes[flags&(refresh|refreshing)],
			Attempt:         attempts[flags&(tried|finished|skipped)],
			RestoreOriginal: flags&restore != 0,
		}
		wantSaved := lines[flags&^(tried|finished|skipped)|attemptFlags[want.Attempt]]
		if r, saved := reopen(t, stored); r.Progress != want || saved != wantSaved {
			t.Errorf("%s\nis read as %+v, and saved as\n%s", stored, r.Progress, saved)
		}
	}
}

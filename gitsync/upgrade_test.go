package gitsync

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// testdata/format1 is a clone as commit 5ebbed7 left it, after a force-push that
// dropped a kept commit, a compaction and one more fetch. Never regenerate it.
func TestFormat1CloneServesWithoutTheRemote(t *testing.T) {
	const (
		base   = "82bea8eecdaca5eff28e384d673cb57b41a39438"
		kept   = "03ed12fb800356380699297045337b83ddbb6069"
		forced = "9389477396ada3d77fead3d7a081b16a1bd2a9b1"
		tip    = "286152fd15021137fa580d304eaf70939c0061cc"
	)
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	s := open(t, Config{URL: "git://example.com/repo-9001.git", Dir: dir, dial: refuse})
	wantFetchError(t, s, FetchUnreachable, "connection refused")

	padding := strings.Repeat("# padding\n", 40)
	for commit, text := range map[string]string{base: "base", kept: "kept", forced: "forced", tip: "tip"} {
		snap := snapshot(t, s, commit)
		wantFile(t, snap, "units/a", padding+text)
		wantFile(t, snap, "units/b", padding+"other")
	}
	for ancestor, want := range map[string]bool{base: true, kept: false} {
		if got, err := s.Descends(tip, ancestor); got != want || err != nil {
			t.Errorf("descends from %s: %v, %v", ancestor, got, err)
		}
	}

	// Saving it again loses nothing, and does not call it damaged.
	check(t, s.Close())
	readState := func(dir string) (state map[string]json.RawMessage) {
		data, err := os.ReadFile(filepath.Join(dir, stateFile))
		check(t, err)
		check(t, json.Unmarshal(data, &state))
		return state
	}
	if diff := cmp.Diff(readState("testdata/format1"), readState(dir)); diff != "" {
		t.Errorf("the state has changed:\n%s", diff)
	}
}

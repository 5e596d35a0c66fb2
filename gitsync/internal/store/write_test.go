package store

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packWithDeltas returns a pack and its index as Git makes them with an option of pack-objects.
func packWithDeltas(t *testing.T, option string) (pack, index []byte) {
	dir := t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir = dir
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.Output()
		check(t, err)
		return strings.TrimSpace(string(out))
	}
	var history, text strings.Builder
	for i := range 12 {
		text.WriteString(strings.Repeat(fmt.Sprintln("line", i), 30))
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter test <test@example.com> %d +0000\ndata 0\n", i+1)
		fmt.Fprintf(&history, "M 644 inline empty\ndata 0\nM 644 inline growing\ndata %d\n%s\n", text.Len(), &text)
	}
	git("", "init", "--bare")
	git(history.String(), "fast-import", "--quiet")
	base := filepath.Join(dir, "p-"+git("", "pack-objects", "--all", "--no-reuse-delta", option, "p"))
	if !strings.Contains(git("", "verify-pack", "--stat-only", base+indexExt), "chain length") {
		t.Fatal("the pack has no deltas")
	}
	pack, err := os.ReadFile(base + packExt)
	check(t, err)
	index, err = os.ReadFile(base + indexExt)
	check(t, err)
	return pack, index
}

func storePack(t *testing.T, dir string, data []byte) (*pack, error) {
	s, err := Open(Config{Dir: dir, Cache: objects.NewCache()})
	check(t, err)
	return s.writePack(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func TestIndexAgreesWithGit(t *testing.T) {
	for _, option := range []string{"--delta-base-offset", "--no-delta-base-offset"} {
		data, want := packWithDeltas(t, option)
		written, err := storePack(t, t.TempDir(), data)
		check(t, err)
		written.close()
		got, err := os.ReadFile(written.path + indexExt)
		check(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("%s: the index differs from Git's", option)
		}
	}
}

func TestBrokenPackIsRefusedAndLeavesNothing(t *testing.T) {
	data, _ := packWithDeltas(t, "--delta-base-offset")
	broken := map[string][]byte{"without its checksum": data[:len(data)-20]}
	for at := 1; at < len(data); at += 37 {
		broken[fmt.Sprint("cut at ", at)] = data[:at]
		flipped := bytes.Clone(data)
		flipped[at] ^= 0x10
		broken[fmt.Sprint("changed at ", at)] = flipped
	}
	wrongChecksum := bytes.Clone(data)
	wrongChecksum[len(data)-1] ^= 1
	broken["with a wrong checksum"] = wrongChecksum

	dir := t.TempDir()
	for what, data := range broken {
		if _, err := storePack(t, dir, data); failure.KindOf(err) != failure.Protocol {
			t.Fatalf("a pack %s: got %v", what, err)
		}
		if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
			t.Fatalf("a pack %s left %v, %v", what, left, err)
		}
	}
}

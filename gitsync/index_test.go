package gitsync

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

func TestIndexAgreesWithGit(t *testing.T) {
	t.Parallel()
	w, text := newWorkTree(t), ""
	for i := range 12 {
		text += strings.Repeat(fmt.Sprintln("line", i), 30)
		w.commit(files{"growing": text, "empty": "", fmt.Sprint("dir/", i): text + "end"})
	}
	for _, offsets := range []string{"--delta-base-offset", "--no-delta-base-offset"} {
		base := filepath.Join(t.TempDir(), "p")
		base += "-" + w.git("pack-objects", "--all", offsets, base)
		if !strings.Contains(w.git("verify-pack", "--stat-only", base+indexExt), "chain length") {
			t.Fatal("the pack has no deltas")
		}
		pack, err := os.ReadFile(base + packExt)
		check(t, err)
		want, err := os.ReadFile(base + indexExt)
		check(t, err)
		index, err := indexPack(bytes.NewReader(pack))
		check(t, err)
		var got bytes.Buffer
		_, err = idxfile.NewEncoder(&got).Encode(index)
		if err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s: the index differs from git's: %v", offsets, err)
		}
		for cut := 0; cut < len(pack); cut += 97 {
			if _, err := indexPack(bytes.NewReader(pack[:cut])); err == nil {
				t.Errorf("a pack cut at %d was accepted", cut)
			}
		}
	}
}

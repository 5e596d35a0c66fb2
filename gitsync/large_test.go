package gitsync

import (
	"io/fs"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// randomText returns bytes that neither compress nor repeat.
func randomText(t *testing.T, size int) string {
	data := make([]byte, size)
	_, err := rand.NewChaCha8([32]byte{}).Read(data)
	check(t, err)
	return string(data)
}

// After a gc, one version of a reordered file is a delta that copies its base out of order.
func TestReorderedLargeFileIsReadRight(t *testing.T) {
	t.Parallel()
	const blockSize = 128 << 10
	original := randomText(t, 16*blockSize)
	var reordered strings.Builder
	for _, block := range []int{1, 0, 8, 9, 2, 3, 15, 14, 4, 5, 6, 7, 10, 11, 12, 13} {
		reordered.WriteString(original[block*blockSize:][:blockSize])
	}
	w := newWorkTree(t)
	versions := map[string]string{}
	for _, text := range []string{original, reordered.String()} {
		versions[w.commit(files{"large": text})] = text
	}
	w.git("gc")
	bases := w.run("HEAD:large\nHEAD~:large\n", "git", "cat-file", "--batch-check=%(deltabase)")
	if strings.Trim(bases, "0\n") == "" {
		t.Fatal("Git stored neither version as a delta")
	}

	for commit, want := range versions {
		inPlace, err := At(w.dir, commit)
		check(t, err)
		copied := snapshot(t, open(t, Config{URL: w.dir}), commit)
		for name, snap := range map[string]*Snapshot{"in place": inPlace, "from a clone": copied} {
			if got, err := fs.ReadFile(snap, "large"); string(got) != want {
				t.Errorf("read %s, %.7s has other bytes than were committed (error: %v)", name, commit, err)
			}
		}
	}
}

// This test is not parallel, because it counts what the whole process allocates.
func TestUnreadLargeFileIsCopiedWithoutLoadingIt(t *testing.T) {
	const size = 16 << 20
	w := newWorkTree(t)
	tip := w.commit(files{"large": randomText(t, size)})
	for _, storage := range []string{"loose", "packed"} {
		if storage == "packed" {
			w.git("gc")
		}
		s := open(t, Config{URL: w.dir})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantTip(t, s, tip)
		snapshot(t, s, tip)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= size {
			t.Errorf("copying a %s file of %d bytes allocated %d", storage, size, allocated)
		}
	}
}

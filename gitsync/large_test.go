package gitsync

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // A pack ends in a SHA-1.
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/local"
	"steward/gitsync/internal/objects"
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
	const blockSize = 72 << 10 // The file is just too large to be loaded as a matter of course.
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

// Git makes no small delta of a large base, but it accepts a pack that has one.
func TestSmallDeltaOfALargeDeltaIsReadRight(t *testing.T) {
	t.Parallel()
	const blockSize = 512 << 10
	original := randomText(t, 6*blockSize)
	reordered, first := packedDelta(t, original, blockSize, blockSize, 0, 4*blockSize)
	want, second := packedDelta(t, reordered, 100, 2*blockSize)
	pack := append([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x02"), append(first, second...)...)
	sum := sha1.Sum(pack) //nolint:gosec // A pack ends in a SHA-1.
	w := newWorkTree(t)
	w.run(original, "git", "hash-object", "-w", "--stdin")
	w.run(string(pack)+string(sum[:]), "git", "index-pack", "--stdin", "--fix-thin")

	repo, _, err := local.OpenEnclosing(w.dir)
	check(t, err)
	defer repo.Close()
	got, err := objects.Content(repo, plumbing.ComputeHash(plumbing.BlobObject, []byte(want)))
	if string(got) != want {
		t.Errorf("got other bytes than were stored (error: %v)", err)
	}
}

// packedDelta joins parts of base that have one size, and returns the result and the pack entry of its delta.
func packedDelta(t *testing.T, base string, size int, starts ...int) (result string, entry []byte) {
	const copyWithAllArguments, moreHeaderFollows = 0xff, 0x80
	delta := binary.AppendUvarint(nil, uint64(len(base)))
	delta = binary.AppendUvarint(delta, uint64(size*len(starts)))
	for _, start := range starts {
		result += base[start:][:size]
		delta = binary.LittleEndian.AppendUint32(append(delta, copyWithAllArguments), uint32(start))
		delta = append(delta, byte(size), byte(size>>8), byte(size>>16))
	}
	baseID := plumbing.ComputeHash(plumbing.BlobObject, []byte(base))
	packed := bytes.NewBuffer([]byte{moreHeaderFollows | byte(plumbing.REFDeltaObject)<<4 | byte(len(delta)&15), byte(len(delta) >> 4)})
	packed.Write(baseID[:])
	compressor := zlib.NewWriter(packed)
	_, err := compressor.Write(delta)
	check(t, err)
	check(t, compressor.Close())
	return result, packed.Bytes()
}

// This test is not parallel, because it counts what the whole process allocates.
func TestUnreadLargeFileIsCopiedWithoutLoadingIt(t *testing.T) {
	const size = 4 << 20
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

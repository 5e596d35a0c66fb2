package store

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/objects"
)

// A file too large to compare is streamed, and one that the server sent as a delta stays one while its base is kept.
func TestRepackOfLargeFiles(t *testing.T) {
	base := make([]byte, maxDiffSize+1)
	changed := append(bytes.Clone(base), 'x')
	baseID, changedID := plumbing.ComputeHash(plumbing.BlobObject, base), plumbing.ComputeHash(plumbing.BlobObject, changed)
	patch := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), uint64(len(changed)))
	patch = append(patch, 0xf0, 0x01, 0x00, 0x40, 1, 'x') // Copy 0x400001 bytes from the start, and add one.
	var b packBuilder
	b.offsetDelta(b.whole(plumbing.BlobObject, base).offset, patch)
	written, err := storePack(t, t.TempDir(), b.pack())
	check(t, err)
	defer written.close()
	old := newClone(objects.NewCache()).with(written, plumbing.ZeroHash)

	wantStored := func(versions objects.Versions, asDelta bool) (allocated uint64) {
		t.Helper()
		added, err := newRebuild(t).store.writePack(func(w io.Writer) (err error) {
			allocated = bytesAllocated(func() { err = repack(t.Context(), w, old, []objects.Versions{versions}) })
			return err
		})
		check(t, err)
		defer added.close()
		_, header, err := added.scanAt(changedID)
		check(t, err)
		if header.Type.IsDelta() != asDelta || added.objects != int64(len(versions)) {
			t.Errorf("the changed file is stored as %s, among %d objects", header.Type, added.objects)
		}
		return allocated
	}
	if allocated := wantStored(objects.Versions{changedID, baseID}, true); allocated > maxDiffSize {
		t.Errorf("the repack took %d bytes", allocated)
	}
	wantStored(objects.Versions{changedID}, false)
}

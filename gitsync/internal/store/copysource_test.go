package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/objects"
)

// cloneWithFile returns a clone of one commit with one file, and the file's hash.
func cloneWithFile(t *testing.T, content []byte, add func(*packBuilder)) (*Clone, plumbing.Hash) {
	file := plumbing.ComputeHash(plumbing.BlobObject, content)
	tree := append([]byte("100644 file\x00"), file[:]...)
	commit := fmt.Appendf(nil, "tree %s\n\n", plumbing.ComputeHash(plumbing.TreeObject, tree))
	var b packBuilder
	b.whole(plumbing.CommitObject, commit)
	b.whole(plumbing.TreeObject, tree)
	add(&b)
	written, err := storePack(t, t.TempDir(), b.pack())
	check(t, err)
	t.Cleanup(written.close)
	return newClone(objects.NewCache()).with(written, plumbing.ComputeHash(plumbing.CommitObject, commit)), file
}

func newRebuild(t *testing.T) *Rebuild {
	s, err := Open(Config{Dir: t.TempDir(), Cache: objects.NewCache()})
	check(t, err)
	rebuild := s.NewRebuild()
	t.Cleanup(rebuild.Close)
	return rebuild
}

func TestRebuildCopiesLargeFileWithoutLoadingIt(t *testing.T) {
	content := make([]byte, 4*largeObjectSize)
	old, file := cloneWithFile(t, content, func(b *packBuilder) { b.whole(plumbing.BlobObject, content) })
	rebuild := newRebuild(t)
	allocated := bytesAllocated(func() { check(t, rebuild.copyCommit(old, old.tip)) })
	if !rebuild.clone.Has(file) {
		t.Error("the file was not copied")
	}
	if allocated >= uint64(len(content)) {
		t.Errorf("copying a file of %d bytes took %d", len(content), allocated)
	}
}

func TestRebuildCopiesLargeDelta(t *testing.T) {
	content := make([]byte, largeObjectSize+1)
	old, file := cloneWithFile(t, content, func(b *packBuilder) {
		b.delta(plumbing.OFSDeltaObject, b.whole(plumbing.BlobObject, content[1:]), content)
	})
	rebuild := newRebuild(t)
	check(t, rebuild.copyCommit(old, old.tip))
	if !rebuild.clone.Has(file) {
		t.Error("the file was not copied")
	}
}

func TestDamagedLargeFileIsNotCopied(t *testing.T) {
	content := make([]byte, largeObjectSize+1)
	var offset int64
	old, file := cloneWithFile(t, content, func(b *packBuilder) { offset = b.whole(plumbing.BlobObject, content).offset })

	// Another file of the same size takes its place, so that only the hash can tell.
	var other packBuilder
	content[0] = 1
	other.whole(plumbing.BlobObject, content)
	onDisk, err := os.OpenFile(old.packs[0].path+packExt, os.O_WRONLY, 0)
	check(t, err)
	defer onDisk.Close()
	_, err = other.entries.WriteTo(io.NewOffsetWriter(onDisk, offset))
	check(t, err)

	if err := (copySource{old}).verify([]plumbing.Hash{file}); !errors.Is(err, objects.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

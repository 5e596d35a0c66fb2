package store

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

// A packBuilder makes packs in shapes that Git would not choose, and broken ones.
type packBuilder struct {
	entries bytes.Buffer
	count   uint32
	zlib    *zlib.Writer
}

// A version is an object that a packBuilder has written.
type version struct {
	offset  int64
	kind    plumbing.ObjectType
	content []byte
}

func (b *packBuilder) nextOffset() int64 {
	const packHeaderSize = 12
	return packHeaderSize + int64(b.entries.Len())
}

// entry writes an entry whose header claims a size. Writes to a buffer cannot fail.
func (b *packBuilder) entry(kind plumbing.ObjectType, size int, base, data []byte) {
	b.count++
	b.entries.WriteByte(0x80 | byte(kind)<<4 | byte(size&0xf))
	b.entries.Write(binary.AppendUvarint(nil, uint64(size>>4)))
	b.entries.Write(base)
	if b.zlib == nil {
		b.zlib, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	}
	b.zlib.Reset(&b.entries)
	_, _ = b.zlib.Write(data)
	_ = b.zlib.Close()
}

func (b *packBuilder) whole(kind plumbing.ObjectType, content []byte) version {
	written := version{offset: b.nextOffset(), kind: kind, content: content}
	b.entry(kind, len(content), nil, content)
	return written
}

func (b *packBuilder) offsetDelta(baseOffset int64, patch []byte) {
	var distance bytes.Buffer
	_ = gitbinary.WriteVariableWidthInt(&distance, b.nextOffset()-baseOffset)
	b.entry(plumbing.OFSDeltaObject, len(patch), distance.Bytes(), patch)
}

// delta writes content as a delta of either type.
func (b *packBuilder) delta(deltaType plumbing.ObjectType, base version, content []byte) version {
	written := version{offset: b.nextOffset(), kind: base.kind, content: content}
	patch := packfile.DiffDelta(base.content, content)
	if deltaType == plumbing.OFSDeltaObject {
		b.offsetDelta(base.offset, patch)
	} else {
		id := plumbing.ComputeHash(base.kind, base.content)
		b.entry(deltaType, len(patch), id[:], patch)
	}
	return written
}

func (b *packBuilder) pack() []byte {
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), b.count)
	return withChecksum(append(header, b.entries.Bytes()...))
}

func withChecksum(body []byte) []byte {
	checksum := sha1.Sum(body)
	return slices.Concat(body, checksum[:])
}

// randomPack mixes both types of delta, and has one that comes before its base.
func randomPack(random *rand.Rand, size int) []byte {
	kinds := []plumbing.ObjectType{plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject}
	deltaTypes := []plumbing.ObjectType{plumbing.OFSDeltaObject, plumbing.REFDeltaObject}
	var b packBuilder
	late := version{kind: plumbing.BlobObject, content: []byte("a base that comes after its delta")}
	versions := []version{b.delta(plumbing.REFDeltaObject, late, []byte("an early delta"))}
	for i := range size {
		base := versions[random.IntN(len(versions))]
		cut := random.IntN(len(base.content))
		content := slices.Concat(base.content[cut:], fmt.Appendln(nil, "line", i, random.Uint64()), base.content[:cut])
		if random.IntN(5) == 0 {
			versions = append(versions, b.whole(kinds[random.IntN(len(kinds))], content))
		} else {
			versions = append(versions, b.delta(deltaTypes[random.IntN(len(deltaTypes))], base, content))
		}
	}
	b.whole(late.kind, late.content)
	b.whole(plumbing.BlobObject, nil)
	return b.pack()
}

func chainPack(deltaType plumbing.ObjectType, depth int) []byte {
	var b packBuilder
	last := b.whole(plumbing.BlobObject, []byte("the first"))
	for i := range depth {
		last = b.delta(deltaType, last, fmt.Append(nil, "version ", i))
	}
	return b.pack()
}

// gitIndex returns what git index-pack makes of a pack, or nil if it refuses it.
func gitIndex(t *testing.T, data []byte) []byte {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "p"+packExt), data, 0o600))
	cmd := exec.Command("git", "index-pack", "p"+packExt)
	cmd.Dir = dir
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	err := cmd.Run()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return nil
	}
	check(t, err)
	index, err := os.ReadFile(filepath.Join(dir, "p"+indexExt))
	check(t, err)
	return index
}

// compareWithGit wants the same index as Git's, or a refusal from both. It
// reports whether the pack was accepted.
func compareWithGit(t *testing.T, what string, data []byte) bool {
	t.Helper()
	want := gitIndex(t, data)
	written, err := storePack(t, t.TempDir(), data)
	if want == nil {
		if failure.KindOf(err) != failure.Protocol {
			t.Fatalf("%s: Git refuses the pack, but got %v", what, err)
		}
		return false
	}
	if err != nil {
		t.Fatalf("%s: Git accepts the pack, but got %v", what, err)
	}
	written.close()
	got, err := os.ReadFile(written.path + indexExt)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s: the index differs from Git's", what)
	}
	return true
}

func TestGeneratedPacksAgreeWithGit(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		data := randomPack(random, 1+random.IntN(100))
		if !compareWithGit(t, fmt.Sprint("seed ", seed), data) {
			t.Fatalf("seed %d: the pack is not valid", seed)
		}
		// The damaged packs get a right checksum, or that alone would give them away.
		body := data[:len(data)-sha1.Size]
		at := random.IntN(len(body))
		compareWithGit(t, fmt.Sprint("seed ", seed, ", cut"), withChecksum(body[:at]))
		body[at] ^= 2 << random.IntN(7) // The lowest bit could give version 3, which only Git reads.
		compareWithGit(t, fmt.Sprint("seed ", seed, ", changed"), withChecksum(body))
	}
}

func TestLongChains(t *testing.T) {
	for _, deltaType := range []plumbing.ObjectType{plumbing.OFSDeltaObject, plumbing.REFDeltaObject} {
		if !compareWithGit(t, deltaType.String(), chainPack(deltaType, maxDeltaDepth)) {
			t.Errorf("%s: the longest chain is refused", deltaType)
		}
		if _, err := buildIndex(bytes.NewReader(chainPack(deltaType, maxDeltaDepth+1))); err == nil {
			t.Errorf("%s: a chain past the limit is accepted", deltaType)
		}
	}
}

func TestMalformedEntriesAreRefused(t *testing.T) {
	text := []byte("some text")
	other := version{kind: plumbing.BlobObject, content: []byte("some other text")}
	for what, add := range map[string]func(b *packBuilder, base version){
		"too short":         func(b *packBuilder, _ version) { b.entry(plumbing.BlobObject, 1<<30, nil, text) },
		"too long":          func(b *packBuilder, _ version) { b.entry(plumbing.BlobObject, 1, nil, text) },
		"unknown type":      func(b *packBuilder, _ version) { b.whole(5, text) },
		"huge count":        func(b *packBuilder, _ version) { b.count = 1 << 20 },
		"thin":              func(b *packBuilder, _ version) { b.delta(plumbing.REFDeltaObject, other, text) },
		"its own base":      func(b *packBuilder, _ version) { b.delta(plumbing.REFDeltaObject, other, other.content) },
		"base within entry": func(b *packBuilder, base version) { b.offsetDelta(base.offset+1, packfile.DiffDelta(text, text)) },
		"wrong base": func(b *packBuilder, base version) {
			b.offsetDelta(base.offset, packfile.DiffDelta(other.content, text))
		},
		"empty delta": func(b *packBuilder, base version) { b.offsetDelta(base.offset, nil) },
	} {
		var b packBuilder
		add(&b, b.whole(plumbing.BlobObject, text))
		if compareWithGit(t, what, b.pack()) {
			t.Errorf("%s: accepted", what)
		}
	}
	if compareWithGit(t, "junk at the end", append(chainPack(plumbing.OFSDeltaObject, 1), 0)) {
		t.Error("junk at the end: accepted")
	}
}

func TestHugeDeltaIsRefused(t *testing.T) {
	var b packBuilder
	base := b.whole(plumbing.BlobObject, []byte("x"))
	b.offsetDelta(base.offset, binary.AppendUvarint([]byte{1}, maxDeltaSize+1))
	_, err := storePack(t, t.TempDir(), b.pack())
	if !errors.Is(err, errDeltaTooLarge) || failure.KindOf(err) != failure.Unsupported {
		t.Fatalf("got %v", err)
	}
}

func bytesAllocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeFileDoesNotRaiseAllocation(t *testing.T) {
	allocated := func(size int) uint64 {
		var b packBuilder
		b.whole(plumbing.BlobObject, make([]byte, size))
		data := b.pack()
		return bytesAllocated(func() {
			written, err := storePack(t, t.TempDir(), data)
			check(t, err)
			written.close()
		})
	}
	small := allocated(1 << 10)
	large := allocated(4 << 20)
	if large > small+1<<20 {
		t.Errorf("a file of 4 MiB took %d bytes, and one of 1 KiB %d", large, small)
	}
}

// A heapWatcher notes the most live memory at any seek, as before each delta.
type heapWatcher struct {
	io.ReadSeeker
	peak uint64
}

func liveHeap() uint64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc
}

func (w *heapWatcher) Seek(offset int64, whence int) (int64, error) {
	w.peak = max(w.peak, liveHeap())
	return w.ReadSeeker.Seek(offset, whence)
}

func TestChainDoesNotHoldAllItsBases(t *testing.T) {
	const size = 128 << 10
	var b packBuilder
	last := b.whole(plumbing.BlobObject, make([]byte, size))
	// Each link has a leaf on either side of the next, so neither order in the pack would do.
	for i := range 16 {
		b.delta(plumbing.OFSDeltaObject, last, fmt.Append(nil, "before ", i))
		next := b.delta(plumbing.OFSDeltaObject, last, fmt.Append(make([]byte, size), i))
		b.delta(plumbing.OFSDeltaObject, last, fmt.Append(nil, "after ", i))
		last = next
	}
	watcher := &heapWatcher{ReadSeeker: bytes.NewReader(b.pack())}
	before := liveHeap()
	_, err := buildIndex(watcher)
	check(t, err)
	if watcher.peak > before+6*size {
		t.Errorf("held %d bytes for versions of %d", watcher.peak-before, size)
	}
}

// Each object of a pack that is accepted can be read back under its hash.
func FuzzIndex(f *testing.F) {
	for seed := range uint64(4) {
		data := randomPack(rand.New(rand.NewPCG(seed, 0)), int(2*seed))
		f.Add(data[:len(data)-sha1.Size])
	}
	path := filepath.Join(f.TempDir(), "p")
	f.Fuzz(func(t *testing.T, body []byte) {
		data := withChecksum(body)
		index, err := buildIndex(bytes.NewReader(data))
		if err != nil {
			return
		}
		check(t, os.WriteFile(path+packExt, data, 0o600))
		opened, err := openPack(path, index, objects.NewCache())
		if errors.Is(err, errIndexMismatch) {
			return // Something follows a whole pack.
		}
		check(t, err)
		defer opened.close()
		readEveryObject(t, opened, index)
	})
}

func readEveryObject(t *testing.T, p *pack, index idxfile.Index) {
	entries, err := index.Entries()
	check(t, err)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		object, err := p.object(entry.Hash)
		check(t, err)
		if object.Hash() != entry.Hash {
			t.Fatalf("%s reads back as %s", entry.Hash, object.Hash())
		}
	}
}

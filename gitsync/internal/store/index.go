package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"steward/gitsync/internal/failure"
)

const (
	// maxDeltaDepth is the longest chain of deltas that Git makes.
	maxDeltaDepth = 4095
	// maxDeltaSize bounds a delta, its base and its result. By default, Git
	// makes no delta of a larger file.
	maxDeltaSize = 512 << 20
)

var errDeltaTooLarge = failure.Errorf(failure.Unsupported,
	"the server sent a file over %[1]d MiB as a delta: set its core.bigFileThreshold to %[1]dm or less, and run git repack -adf there", maxDeltaSize>>20)

// An indexer works out the hash of each object in a pack.
//
// go-git's packfile.Parser does the same, but it loads every object whole,
// whatever storage or observer it is given, and caches 96 MiB of bases. With it,
// indexing a 200 MiB file that steward never reads took 207 MiB and not 6, and the
// heap peaked at 223 MiB and not 19 in BenchmarkLargeRepository's first clone.
//
// Here an object only streams through the hash, unless it is a delta's base or
// result. Those are held whole, because packfile.ReaderFromDelta, which would
// stream them, rereads the base for each copy that goes backwards, and in
// v5.19.4 can give wrong bytes after one.
type indexer struct {
	scanner *packfile.Scanner
	index   idxfile.Writer

	// These hold the deltas whose base has not been reached, by how they name it.
	byBaseOffset map[int64][]packEntry
	byBaseHash   map[plumbing.Hash][]packEntry
	// descendants counts the offset deltas that depend on the entry at an offset.
	descendants map[int64]int
}

// A packEntry is the place of an object or a delta in the pack.
type packEntry struct {
	offset int64
	crc    uint32
}

// An indexedObject is an entry whose hash is known.
type indexedObject struct {
	packEntry
	id   plumbing.Hash
	kind plumbing.ObjectType
}

// A readyDelta is a delta whose base is in memory.
type readyDelta struct {
	packEntry
	base  []byte
	depth int
}

// buildIndex checks a self-contained pack and returns its index.
func buildIndex(file io.ReadSeeker) (*idxfile.MemoryIndex, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	x := &indexer{
		scanner:      packfile.NewScanner(file),
		byBaseOffset: map[int64][]packEntry{},
		byBaseHash:   map[plumbing.Hash][]packEntry{},
		descendants:  map[int64]int{},
	}
	roots, err := x.scan()
	if err != nil {
		return nil, err
	}
	checksum, err := x.scanner.Checksum()
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if err := x.addWithDeltas(root); err != nil {
			return nil, err
		}
	}
	if len(x.byBaseOffset) > 0 || len(x.byBaseHash) > 0 {
		return nil, errors.New("a delta lacks its base")
	}
	if err := x.index.OnFooter(checksum); err != nil {
		return nil, err
	}
	return x.index.Index()
}

// scan reads the pack from end to end. It files each delta under its base, and
// returns the objects that are not deltas.
func (x *indexer) scan() ([]indexedObject, error) {
	_, count, err := x.scanner.Header()
	if err != nil {
		return nil, err
	}
	var roots []indexedObject
	var offsetDeltas []*packfile.ObjectHeader
	for range count {
		header, err := x.scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		size, crc, err := x.scanner.NextObject(hasher)
		if err != nil {
			return nil, err
		}
		if size != header.Length {
			return nil, errors.New("an object is shorter than its header says")
		}
		entry := packEntry{offset: header.Offset, crc: crc}
		switch header.Type {
		case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
			roots = append(roots, indexedObject{packEntry: entry, id: hasher.Sum(), kind: header.Type})
		case plumbing.OFSDeltaObject:
			x.byBaseOffset[header.OffsetReference] = append(x.byBaseOffset[header.OffsetReference], entry)
			offsetDeltas = append(offsetDeltas, header)
		case plumbing.REFDeltaObject:
			x.byBaseHash[header.Reference] = append(x.byBaseHash[header.Reference], entry)
		default:
			return nil, fmt.Errorf("an object has the unknown type %d", header.Type)
		}
	}
	// An offset delta comes after its base, so going backwards completes each count before it is used.
	for _, delta := range slices.Backward(offsetDeltas) {
		x.descendants[delta.OffsetReference] += 1 + x.descendants[delta.Offset]
	}
	return roots, nil
}

// addWithDeltas indexes root and all that is built on it, depth first. Only the
// stack refers to a base, so that is freed once its last delta has been applied.
func (x *indexer) addWithDeltas(root indexedObject) error {
	deltas := x.add(root)
	if len(deltas) == 0 {
		return nil
	}
	content, err := x.inflate(root.packEntry)
	if err != nil {
		return err
	}
	stack := pushDeltas(nil, deltas, content, 1)
	for len(stack) > 0 {
		top := len(stack) - 1
		delta := stack[top]
		stack = slices.Delete(stack, top, top+1) // Unlike reslicing, this drops the reference.
		result, err := x.apply(delta)
		if err != nil {
			return err
		}
		id := plumbing.ComputeHash(root.kind, result)
		deltas := x.add(indexedObject{packEntry: delta.packEntry, id: id, kind: root.kind})
		stack = pushDeltas(stack, deltas, result, delta.depth+1)
	}
	return nil
}

func pushDeltas(stack []readyDelta, deltas []packEntry, base []byte, depth int) []readyDelta {
	for _, delta := range deltas {
		stack = append(stack, readyDelta{packEntry: delta, base: base, depth: depth})
	}
	return stack
}

// add indexes one object and hands over the deltas that waited for it. The one
// with the most descendants comes first, and so leaves the stack last. That way,
// n offset deltas keep at most log2(n) bases waiting, however long their chains.
func (x *indexer) add(object indexedObject) []packEntry {
	x.index.Add(object.id, uint64(object.offset), object.crc)
	deltas := slices.Concat(x.byBaseOffset[object.offset], x.byBaseHash[object.id])
	delete(x.byBaseOffset, object.offset)
	delete(x.byBaseHash, object.id)
	slices.SortFunc(deltas, func(a, b packEntry) int {
		return cmp.Compare(x.descendants[b.offset], x.descendants[a.offset])
	})
	return deltas
}

// apply returns the content of the object that a delta stands for.
func (x *indexer) apply(delta readyDelta) ([]byte, error) {
	if delta.depth > maxDeltaDepth {
		return nil, fmt.Errorf("a chain has more than %d deltas", maxDeltaDepth)
	}
	patch, err := x.inflate(delta.packEntry)
	if err != nil {
		return nil, err
	}
	size, err := resultSize(patch)
	if err != nil {
		return nil, err
	}
	if size > maxDeltaSize {
		return nil, errDeltaTooLarge
	}
	return packfile.PatchDelta(delta.base, patch)
}

// resultSize reads a delta's header, which is the base's size and then the result's.
func resultSize(patch []byte) (uint64, error) {
	header := bytes.NewReader(patch)
	if _, err := binary.ReadUvarint(header); err != nil {
		return 0, err
	}
	return binary.ReadUvarint(header)
}

// inflate loads an entry whole. scan has already checked the length in its header.
func (x *indexer) inflate(entry packEntry) ([]byte, error) {
	header, err := x.scanner.SeekObjectHeader(entry.offset)
	if err != nil {
		return nil, err
	}
	if header.Length > maxDeltaSize {
		return nil, errDeltaTooLarge
	}
	content := bytes.NewBuffer(make([]byte, 0, header.Length))
	_, _, err = x.scanner.NextObject(content)
	return content.Bytes(), err
}

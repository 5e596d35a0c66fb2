package gitsync

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const maxDeltaDepth = 4095 // as in Git

// An indexer names the objects of a pack, with one chain of deltas in memory at
// a time. go-git's parser loads every file whole, and caches 96 MiB on top.
type indexer struct {
	scanner  *packfile.Scanner
	index    idxfile.Writer
	byOffset map[int64][]packEntry // the deltas not yet applied, by their base
	byHash   map[plumbing.Hash][]packEntry
}

type packEntry struct {
	offset int64
	crc    uint32
	kind   plumbing.ObjectType
	id     plumbing.Hash
}

func indexPack(r io.ReadSeeker) (*idxfile.MemoryIndex, error) {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	x := &indexer{scanner: packfile.NewScanner(r), byOffset: map[int64][]packEntry{}, byHash: map[plumbing.Hash][]packEntry{}}
	whole, err := x.scan()
	if err != nil {
		return nil, err
	}
	checksum, err := x.scanner.Checksum()
	if err != nil {
		return nil, err
	}
	for _, e := range whole {
		if err := x.add(e, nil, 0); err != nil {
			return nil, err
		}
	}
	if len(x.byOffset)+len(x.byHash) > 0 {
		return nil, errors.New("a delta lacks its base")
	}
	if err := x.index.OnFooter(checksum); err != nil {
		return nil, err
	}
	return x.index.Index()
}

// scan files the deltas under their bases, and returns the other objects.
func (x *indexer) scan() (whole []packEntry, _ error) {
	_, count, err := x.scanner.Header()
	if err != nil {
		return nil, err
	}
	for range count {
		header, err := x.scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		_, crc, err := x.scanner.NextObject(hasher)
		if err != nil {
			return nil, err
		}
		switch e := (packEntry{header.Offset, crc, header.Type, hasher.Sum()}); header.Type {
		case plumbing.OFSDeltaObject:
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], e)
		case plumbing.REFDeltaObject:
			x.byHash[header.Reference] = append(x.byHash[header.Reference], e)
		default:
			whole = append(whole, e)
		}
	}
	return whole, x.index.OnHeader(count)
}

// add indexes an object and all that is built on it. At depth 0 it reads the
// content itself, and only if a delta needs it.
func (x *indexer) add(e packEntry, content []byte, depth int) (err error) {
	if depth > maxDeltaDepth {
		return errors.New("a chain of deltas is too long")
	}
	x.index.Add(e.id, uint64(e.offset), e.crc)
	deltas := append(x.byOffset[e.offset], x.byHash[e.id]...)
	delete(x.byOffset, e.offset)
	delete(x.byHash, e.id)
	if depth == 0 && len(deltas) > 0 {
		if content, err = x.inflate(e); err != nil {
			return err
		}
	}
	for _, d := range deltas {
		patch, err := x.inflate(d)
		if err != nil {
			return err
		}
		patched, err := packfile.PatchDelta(content, patch)
		if err != nil {
			return err
		}
		d.kind, d.id = e.kind, plumbing.ComputeHash(e.kind, patched)
		if err := x.add(d, patched, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) inflate(e packEntry) ([]byte, error) {
	header, err := x.scanner.SeekObjectHeader(e.offset)
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, header.Length))
	_, _, err = x.scanner.NextObject(content)
	return content.Bytes(), err
}

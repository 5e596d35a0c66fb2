package store

import (
	"bytes"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// largeObjectSize is the size above which a copy streams an object instead of loading it.
const largeObjectSize = 1 << 20

// A copySource reads a clone for a [Rebuild] or a [Compaction], which copy every file of a
// commit, even those that are too large for steward to read. go-git can stream
// an object too, but then it does not check the hash.
type copySource struct{ *Clone }

// Object is [Clone.Object], except that a large object stays on disk unless it is a delta.
func (c copySource) Object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	size, err := c.Size(id)
	if err != nil {
		return nil, err
	}
	p := c.packWith(id)
	if size <= largeObjectSize || p == nil {
		return c.Clone.Object(id)
	}
	scanner, header, err := p.scanAt(id)
	if err != nil {
		return nil, c.markDamaged(id)
	}
	if header.Type.IsDelta() {
		return c.Clone.Object(id)
	}
	hasher := plumbing.NewHasher(header.Type, header.Length)
	_, _, err = scanner.NextObject(hasher)
	if err != nil || hasher.Sum() != id {
		return nil, c.markDamaged(id)
	}
	object := &streamedObject{pack: p, id: id}
	object.SetType(header.Type)
	object.SetSize(header.Length)
	return object, nil
}

// storedDelta returns how an object is stored if that is as a delta. Otherwise patch is nil.
func (c copySource) storedDelta(id plumbing.Hash) (base plumbing.Hash, patch []byte, err error) {
	p := c.packWith(id)
	if p == nil {
		return base, nil, c.markDamaged(id)
	}
	scanner, header, err := p.scanAt(id)
	if err != nil {
		return base, nil, c.markDamaged(id)
	}
	if !header.Type.IsDelta() {
		return base, nil, nil
	}
	base, err = p.baseOf(header)
	if err != nil {
		return base, nil, c.markDamaged(id)
	}
	var inflated bytes.Buffer
	if _, _, err := scanner.NextObject(&inflated); err != nil {
		return base, nil, c.markDamaged(id)
	}
	return base, inflated.Bytes(), nil
}

// verify returns an error unless every one of the objects can be read.
func (c copySource) verify(ids []plumbing.Hash) error {
	for _, id := range ids {
		if _, err := c.Object(id); err != nil {
			return err
		}
	}
	return nil
}

// A streamedObject has only its type and size in memory, and its content in a pack.
type streamedObject struct {
	plumbing.MemoryObject
	pack *pack
	id   plumbing.Hash
}

func (o *streamedObject) Hash() plumbing.Hash { return o.id }

func (o *streamedObject) Reader() (io.ReadCloser, error) {
	scanner, _, err := o.pack.scanAt(o.id)
	if err != nil {
		return nil, err
	}
	return scanner.ReadObject()
}

// scanAt returns a scanner of the caller's own, which has just read an object's header.
func (p *pack) scanAt(id plumbing.Hash) (*packfile.Scanner, *packfile.ObjectHeader, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, err := p.file.FindOffset(id)
	if err != nil {
		return nil, nil, err
	}
	scanner := packfile.NewScanner(io.NewSectionReader(p.raw, 0, p.size))
	header, err := scanner.SeekObjectHeader(offset)
	return scanner, header, err
}

// baseOf returns the object that a delta of either type applies to.
func (p *pack) baseOf(delta *packfile.ObjectHeader) (plumbing.Hash, error) {
	if delta.Type == plumbing.REFDeltaObject {
		return delta.Reference, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.file.FindHash(delta.OffsetReference)
}

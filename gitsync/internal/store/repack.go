package store

import (
	"context"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"steward/gitsync/internal/objects"
)

const (
	// maxRepackDepth is the longest chain of deltas that a repack makes, as in Git.
	maxRepackDepth = 50
	// maxDiffSize is the largest object that a repack loads in order to make a delta.
	maxDiffSize = 4 << 20
)

// A repacker copies objects from a clone into one pack. It stores each version of a
// file or folder as a delta of the next newer one, so the newest is the quickest to read.
type repacker struct {
	from    copySource
	encoder *objects.PackEncoder
	// included has every object of the new pack.
	included map[plumbing.Hash]bool
}

// A deltaBase is an object that has been written, and depth the length of its chain of deltas.
type deltaBase struct {
	id      plumbing.Hash
	content []byte
	depth   int
}

// repack writes a self-contained pack of the objects. If there are none, it writes nothing.
func repack(ctx context.Context, w io.Writer, from *Clone, groups []objects.Versions) error {
	r := repacker{from: copySource{from}, included: map[plumbing.Hash]bool{}}
	for _, versions := range groups {
		for _, id := range versions {
			r.included[id] = true
		}
	}
	if len(r.included) == 0 {
		return nil
	}
	r.encoder = objects.NewPackEncoder(w, len(r.included))
	for _, versions := range groups {
		if err := r.writeVersions(ctx, versions); err != nil {
			return err
		}
	}
	return r.encoder.Finish()
}

func (r repacker) writeVersions(ctx context.Context, versions objects.Versions) error {
	var newer deltaBase
	for _, id := range versions {
		if err := ctx.Err(); err != nil {
			return err
		}
		size, err := r.from.Size(id)
		if err != nil {
			return err
		}
		if size > maxDiffSize {
			err = r.writeLarge(id)
		} else {
			newer, err = r.writeSmall(id, newer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeSmall writes an object as a delta of base if that halves it. base may be zero.
func (r repacker) writeSmall(id plumbing.Hash, base deltaBase) (deltaBase, error) {
	object, err := r.from.Clone.Object(id)
	if err != nil {
		return deltaBase{}, err
	}
	content, err := objects.ContentOf(object)
	if err != nil {
		return deltaBase{}, err
	}
	written := deltaBase{id: id, content: content}
	if len(base.content) > 0 && base.depth < maxRepackDepth {
		patch := packfile.DiffDelta(base.content, content)
		if len(patch) < len(content)/2 {
			written.depth = base.depth + 1
			return written, r.encoder.Delta(base.id, patch)
		}
	}
	return written, r.encoder.Whole(object)
}

// writeLarge makes no delta, but keeps one that the server has made if its base is kept too. That closes
// no circle: the old packs have none, and no delta that a repack makes has a large base.
func (r repacker) writeLarge(id plumbing.Hash) error {
	base, patch, err := r.from.storedDelta(id)
	if err != nil {
		return err
	}
	if patch != nil && r.included[base] {
		return r.encoder.Delta(base, patch)
	}
	object, err := r.from.Object(id)
	if err != nil {
		return err
	}
	return r.encoder.Whole(object)
}

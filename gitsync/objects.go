package gitsync

import (
	"bufio"
	"fmt"
	"io"
	"iter"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// objects is a clone, or somebody else's repository. Both are safe for
// concurrent use, and their errors wrap ErrDamaged.
type objects interface {
	has(plumbing.Hash) bool
	size(plumbing.Hash) (int64, error)
	object(plumbing.Hash) (plumbing.EncodedObject, error)
}

func readCommit(from objects, id plumbing.Hash) (*object.Commit, error) {
	o, err := from.object(id)
	if err != nil {
		return nil, err
	}
	var commit object.Commit
	if err := commit.Decode(o); err != nil {
		return nil, fmt.Errorf("%.7s is not a valid commit: %w", id, err)
	}
	return &commit, nil
}

func readTree(from objects, id plumbing.Hash) ([]object.TreeEntry, error) {
	o, err := from.object(id)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(o); err != nil {
		return nil, fmt.Errorf("%.7s is not a valid tree: %w", id, err)
	}
	return tree.Entries, nil
}

func readContent(from objects, id plumbing.Hash) ([]byte, error) {
	o, err := from.object(id)
	if err != nil {
		return nil, err
	}
	r, err := o.Reader()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer r.Close()
	data := make([]byte, o.Size())
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return data, nil
}

// history yields tip and its ancestors, nearest first. It stops at commits that
// known has, if known is not nil, and at the edge of a shallow repository.
func history(from objects, tip plumbing.Hash, known *clone) iter.Seq2[*object.Commit, error] {
	return func(yield func(*object.Commit, error) bool) {
		seen := map[plumbing.Hash]bool{tip: true}
		for queue := []plumbing.Hash{tip}; len(queue) > 0; queue = queue[1:] {
			if known != nil && known.has(queue[0]) {
				continue
			}
			commit, err := readCommit(from, queue[0])
			if !yield(commit, err) || err != nil {
				return
			}
			for _, parent := range commit.ParentHashes {
				if !seen[parent] && from.has(parent) {
					seen[parent] = true
					queue = append(queue, parent)
				}
			}
		}
	}
}

// lacking lists what c needs to hold the files and the history of a commit.
func lacking(from objects, c *clone, id plumbing.Hash) ([]plumbing.Hash, error) {
	tip, err := readCommit(from, id)
	if err != nil {
		return nil, err
	}
	var ids []plumbing.Hash
	for commit, err := range history(from, id, c) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, commit.Hash)
	}
	seen := map[plumbing.Hash]bool{}
	for queue := []object.TreeEntry{{Mode: filemode.Dir, Hash: tip.TreeHash}}; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if e.Mode == filemode.Submodule || seen[e.Hash] || c.has(e.Hash) {
			continue
		}
		seen[e.Hash] = true
		ids = append(ids, e.Hash)
		if e.Mode == filemode.Dir {
			entries, err := readTree(from, e.Hash)
			if err != nil {
				return nil, err
			}
			queue = append(queue, entries...)
		}
	}
	return ids, nil
}

func encodePack(w io.Writer, from objects, ids []plumbing.Hash) error {
	if len(ids) == 0 {
		return nil
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	if _, err := packfile.NewEncoder(buffered, packSource{from: from}, false).Encode(ids, 0); err != nil {
		return err
	}
	return buffered.Flush()
}

// packSource has the one method that the encoder calls when it makes no deltas.
type packSource struct {
	storer.EncodedObjectStorer
	from objects
}

func (s packSource) EncodedObject(_ plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return s.from.object(id)
}

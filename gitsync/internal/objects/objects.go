// Package objects reads commits, trees and files from any holder of Git objects,
// and works out what one holder must copy from another.
//
// It keeps two kinds of error apart. One that wraps [ErrDamaged] blames the
// holder, and a fresh copy mends it. Any other blames the object itself.
//
// go-git decodes the objects. The walks are ours because go-git's follow every
// parent and every tree: they fail at the edge of a shallow repository, and
// cannot leave out the files of older commits.
package objects

import (
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrDamaged means that an object that should be there cannot be read.
var ErrDamaged = errors.New("the clone is damaged")

// A Reader holds objects. It is safe for concurrent use, and its errors wrap [ErrDamaged].
type Reader interface {
	Has(id plumbing.Hash) bool
	// Size returns the length of an object's content, without loading it.
	Size(id plumbing.Hash) (int64, error)
	Object(id plumbing.Hash) (plumbing.EncodedObject, error)
}

var abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

// IsAbbreviation reports whether text is enough of a hash for Git to take it as one.
func IsAbbreviation(text string) bool { return abbreviation.MatchString(text) }

// NewCache returns a cache for one Reader. go-git's default of 96 MiB is more
// than all the rest of stewardd.
func NewCache() cache.Object { return cache.NewObjectLRU(8 * cache.MiByte) }

// Commit decodes a commit. Only the result's fields may be used: it is tied to no storage.
func Commit(from Reader, id plumbing.Hash) (*object.Commit, error) {
	encoded, err := from.Object(id)
	if err != nil {
		return nil, err
	}
	var commit object.Commit
	if err := commit.Decode(encoded); err != nil {
		return nil, fmt.Errorf("%.7s is not a valid commit: %w", id, err)
	}
	return &commit, nil
}

// Tree decodes a tree into a new slice.
func Tree(from Reader, id plumbing.Hash) ([]object.TreeEntry, error) {
	encoded, err := from.Object(id)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(encoded); err != nil {
		return nil, fmt.Errorf("%.7s is not a valid tree: %w", id, err)
	}
	return tree.Entries, nil
}

// Content returns the bytes of an object of any type, and of any size.
func Content(from Reader, id plumbing.Hash) ([]byte, error) {
	encoded, err := from.Object(id)
	if err != nil {
		return nil, err
	}
	return ContentOf(encoded)
}

// ContentOf is [Content] for an object that is at hand.
func ContentOf(encoded plumbing.EncodedObject) ([]byte, error) {
	r, err := encoded.Reader()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer r.Close()
	data := make([]byte, encoded.Size())
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return data, nil
}

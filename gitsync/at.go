package gitsync

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

var (
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
	// go-git's own resolver ignores suffixes that it does not know, and prefers a hash to a name.
	revision     = regexp.MustCompile(`^([^~^:{\s]+)((?:[~^]\d{0,9})*)(?:\^\{(?:commit)?\})?$`)
	revisionStep = regexp.MustCompile(`([~^])(\d*)`)

	errShallow = errors.New("it is not in this checkout; if that is shallow, run git fetch --unshallow")
)

// At returns a revision of the repository that contains dir, rooted at dir's
// place in it. rev is a branch, tag or hash, followed by any ~N and ^N.
func At(dir, rev string) (*Snapshot, error) {
	r, folder, err := enclosingRepository(dir)
	if err != nil {
		return nil, err
	}
	id, err := r.resolve(rev)
	if err != nil {
		r.close()
		return nil, fmt.Errorf("revision %q: %w", rev, err)
	}
	return newSnapshot(r, id, folder) // the garbage collector closes r's files after the snapshot's last use
}

func enclosingRepository(dir string) (r *repository, folder string, err error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, "", err
	}
	if abs, err = filepath.EvalSymlinks(abs); err != nil {
		return nil, "", err
	}
	for top := abs; ; top = filepath.Dir(top) {
		r, err := openRepository(top)
		if err == nil {
			folder, err := filepath.Rel(top, abs)
			return r, folder, err
		} else if !errors.Is(err, errNoRepository) {
			return nil, "", err
		} else if top == "/" {
			return nil, "", fmt.Errorf("%w at or above %s", err, abs)
		}
	}
}

func (r *repository) resolve(rev string) (id plumbing.Hash, err error) {
	m := revision.FindStringSubmatch(rev)
	if m == nil {
		return id, errors.New("want a branch, tag or hash, followed by any ~N and ^N")
	}
	if id, err = r.named(m[1]); err != nil {
		return id, err
	}
	if id, err = r.peel(id); err != nil {
		return id, err
	}
	for _, step := range revisionStep.FindAllStringSubmatch(m[2], -1) {
		n, _ := strconv.Atoi(cmp.Or(step[2], "1")) // at most nine digits
		generations, parent := n, 1
		if step[1] == "^" {
			generations, parent = min(n, 1), n
		}
		for range generations {
			if id, err = r.parent(id, parent); err != nil {
				return id, err
			}
		}
	}
	return id, nil
}

func (r *repository) named(name string) (plumbing.Hash, error) {
	if name == "@" {
		name = "HEAD"
	}
	if plumbing.IsHash(name) {
		return plumbing.NewHash(name), nil
	}
	for _, rule := range plumbing.RefRevParseRules {
		ref, err := storer.ResolveReference(r.storage, plumbing.ReferenceName(fmt.Sprintf(rule, name)))
		if err == nil && !ref.Hash().IsZero() {
			return ref.Hash(), nil
		}
	}
	if abbreviation.MatchString(name) {
		return r.expand(strings.ToLower(name))
	}
	if name == "HEAD" {
		return plumbing.ZeroHash, errors.New("the branch has no commit yet")
	}
	return plumbing.ZeroHash, errors.New("this checkout has no such branch or tag: check the name, or fetch it")
}

func (r *repository) expand(prefix string) (found plumbing.Hash, _ error) {
	whole, _ := hex.DecodeString(prefix[:len(prefix)&^1]) // it matched abbreviation
	ids, err := r.storage.HashesWithPrefix(whole)
	if err != nil {
		return found, err
	}
	for _, id := range ids {
		if _, err := r.peel(id); err != nil || id == found || !strings.HasPrefix(id.String(), prefix) {
			continue
		}
		if !found.IsZero() {
			return found, errors.New("several commits start like that: give more digits")
		}
		found = id
	}
	if found.IsZero() {
		return found, errShallow
	}
	return found, nil
}

// peel follows annotated tags to a commit.
func (r *repository) peel(id plumbing.Hash) (plumbing.Hash, error) {
	for r.has(id) {
		o, err := r.object(id)
		if err != nil || o.Type() == plumbing.CommitObject {
			return id, err
		}
		var tag object.Tag
		if tag.Decode(o) != nil {
			return id, fmt.Errorf("it is a %s, not a commit", o.Type())
		}
		id = tag.Target
	}
	return id, errShallow
}

func (r *repository) parent(id plumbing.Hash, n int) (plumbing.Hash, error) {
	commit, err := readCommit(r, id)
	if err != nil {
		return id, err
	}
	if n > len(commit.ParentHashes) {
		return id, fmt.Errorf("commit %.7s has no parent %d", id, n)
	}
	return r.peel(commit.ParentHashes[n-1])
}

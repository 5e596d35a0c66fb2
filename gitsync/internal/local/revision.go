package local

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"steward/gitsync/internal/objects"
)

var (
	revisionSyntax = regexp.MustCompile(`^([^~^:{\s]+)((?:[~^]\d{0,9})*)(?:\^\{(?:commit)?\})?$`)
	suffixSyntax   = regexp.MustCompile(`([~^])(\d*)`)

	errNotInCheckout = errors.New("it is not in this checkout; if that is shallow, run git fetch --unshallow")
)

// A revision is a name and the way from there to one of its ancestors.
type revision struct {
	name  string
	steps []ancestorStep
}

// An ancestorStep goes back some generations, each time to the same parent, counted from 1.
type ancestorStep struct {
	generations int
	parent      int
}

func parseRevision(text string) (revision, error) {
	match := revisionSyntax.FindStringSubmatch(text)
	if match == nil {
		return revision{}, errors.New("want a branch, tag or hash, followed by any ~N and ^N")
	}
	parsed := revision{name: match[1]}
	for _, suffix := range suffixSyntax.FindAllStringSubmatch(match[2], -1) {
		n, _ := strconv.Atoi(cmp.Or(suffix[2], "1")) // It has at most nine digits.
		switch {
		case n == 0: // Both ~0 and ^0 mean the commit itself.
		case suffix[1] == "~":
			parsed.steps = append(parsed.steps, ancestorStep{generations: n, parent: 1})
		default:
			parsed.steps = append(parsed.steps, ancestorStep{generations: 1, parent: n})
		}
	}
	return parsed, nil
}

// Resolve returns the commit that Git would for a branch, tag or hash, followed
// by any ~N and ^N. It refuses the rest of Git's syntax.
func (r *Repository) Resolve(text string) (plumbing.Hash, error) {
	parsed, err := parseRevision(text)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	id, err := r.resolveName(parsed.name)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	id, err = r.peel(id)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	for _, step := range parsed.steps {
		for range step.generations {
			id, err = r.parent(id, step.parent)
			if err != nil {
				return plumbing.ZeroHash, err
			}
		}
	}
	return id, nil
}

// resolveName tries a full hash, then a reference, then an abbreviated hash, as Git does.
func (r *Repository) resolveName(name string) (plumbing.Hash, error) {
	if name == "@" {
		name = "HEAD"
	}
	if plumbing.IsHash(name) {
		return plumbing.NewHash(name), nil
	}
	for _, rule := range plumbing.RefRevParseRules {
		if id, ok := r.reference(plumbing.ReferenceName(fmt.Sprintf(rule, name))); ok {
			return id, nil
		}
	}
	switch {
	case objects.IsAbbreviation(name):
		return r.expandAbbreviation(strings.ToLower(name))
	case name == "HEAD":
		return plumbing.ZeroHash, errors.New("the branch has no commit yet")
	default:
		return plumbing.ZeroHash, errors.New("this checkout has no such branch or tag: check the name, or fetch it")
	}
}

// expandAbbreviation returns the one commit, or tag of a commit, whose name starts with prefix.
func (r *Repository) expandAbbreviation(prefix string) (plumbing.Hash, error) {
	wholeBytes, err := hex.DecodeString(prefix[:len(prefix)-len(prefix)%2])
	if err != nil {
		return plumbing.ZeroHash, err
	}
	candidates, err := r.storage.HashesWithPrefix(wholeBytes)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	var found plumbing.Hash
	for _, id := range candidates {
		// An object that is in two packs is listed twice.
		if id == found || !strings.HasPrefix(id.String(), prefix) {
			continue
		}
		if _, err := r.peel(id); err != nil {
			continue
		}
		if !found.IsZero() {
			return plumbing.ZeroHash, errors.New("several commits start like that: give more digits")
		}
		found = id
	}
	if found.IsZero() {
		return plumbing.ZeroHash, errNotInCheckout
	}
	return found, nil
}

// peel follows annotated tags to a commit that the repository has.
func (r *Repository) peel(id plumbing.Hash) (plumbing.Hash, error) {
	for r.Has(id) {
		encoded, err := r.Object(id)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		if encoded.Type() == plumbing.CommitObject {
			return id, nil
		}
		var tag object.Tag
		if err := tag.Decode(encoded); err != nil {
			return plumbing.ZeroHash, fmt.Errorf("it is a %s, not a commit", encoded.Type())
		}
		id = tag.Target
	}
	return plumbing.ZeroHash, errNotInCheckout
}

// parent returns a commit's nth parent, counted from 1.
func (r *Repository) parent(id plumbing.Hash, n int) (plumbing.Hash, error) {
	commit, err := objects.Commit(r, id)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if n > len(commit.ParentHashes) {
		return plumbing.ZeroHash, fmt.Errorf("commit %.7s has no parent %d", id, n)
	}
	return r.peel(commit.ParentHashes[n-1])
}

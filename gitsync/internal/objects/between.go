package objects

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrTooFar means that two commits are too far apart to tell what lies between them.
var ErrTooFar = errors.New("the commits are too far apart")

// Between lists the commits that are in tip's history and not in base's, each after its parents, and
// a first parent's side before the others. It reads at most limit commits of each history. It trusts no
// commit's date, since a wrong clock would then bring back commits that base already has.
func Between(from Reader, base, tip plumbing.Hash, limit int) ([]*object.Commit, error) {
	last, err := Commit(from, tip)
	if err != nil {
		return nil, err
	}
	if slices.Equal(last.ParentHashes, []plumbing.Hash{base}) {
		return []*object.Commit{last}, nil
	}
	old, complete, err := nearestHistory(from, base, limit)
	if err != nil {
		return nil, err
	}
	added := map[plumbing.Hash]*object.Commit{}
	for commit, err := range historyUntil(from, tip, func(id plumbing.Hash) bool { return old[id] }) {
		if err != nil {
			return nil, err
		}
		// A walk that ends at a root may have come there through the part of base's history that was not read.
		mayBeOld := !complete && len(commit.ParentHashes) == 0
		if mayBeOld || len(added) == limit {
			return nil, ErrTooFar
		}
		added[commit.Hash] = commit
	}
	return parentsFirst(added, tip), nil
}

// nearestHistory returns up to limit commits of tip's history, and whether those are all of it.
func nearestHistory(from Reader, tip plumbing.Hash, limit int) (ids map[plumbing.Hash]bool, complete bool, err error) {
	ids = map[plumbing.Hash]bool{}
	for commit, err := range History(from, tip) {
		if err != nil || len(ids) == limit {
			return ids, false, err
		}
		ids[commit.Hash] = true
	}
	return ids, true, nil
}

// parentsFirst orders the commits that lead to tip. It empties the map.
func parentsFirst(commits map[plumbing.Hash]*object.Commit, tip plumbing.Hash) []*object.Commit {
	var ordered []*object.Commit
	var visit func(id plumbing.Hash)
	visit = func(id plumbing.Hash) {
		commit := commits[id]
		if commit == nil {
			return
		}
		delete(commits, id)
		for _, parent := range commit.ParentHashes {
			visit(parent)
		}
		ordered = append(ordered, commit)
	}
	visit(tip)
	return ordered
}

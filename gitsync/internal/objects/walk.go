package objects

import (
	"iter"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// History yields tip and its ancestors, nearest first. It stops at the edge of
// a shallow repository, and after the first error.
func History(from Reader, tip plumbing.Hash) iter.Seq2[*object.Commit, error] {
	return historyUntil(from, tip, func(plumbing.Hash) bool { return false })
}

// historyUntil is History without the commits that are known, and without what
// can be reached only through them.
func historyUntil(from Reader, tip plumbing.Hash, known func(plumbing.Hash) bool) iter.Seq2[*object.Commit, error] {
	return func(yield func(*object.Commit, error) bool) {
		seen := map[plumbing.Hash]bool{tip: true}
		for queue := []plumbing.Hash{tip}; len(queue) > 0; queue = queue[1:] {
			if known(queue[0]) {
				continue
			}
			commit, err := Commit(from, queue[0])
			if !yield(commit, err) || err != nil {
				return
			}
			for _, parent := range commit.ParentHashes {
				if !seen[parent] && from.Has(parent) {
					seen[parent] = true
					queue = append(queue, parent)
				}
			}
		}
	}
}

// Missing lists the objects that dest must copy in order to hold a commit, its
// files and its ancestors, though not the ancestors' files. Where dest has a
// commit or a tree, it is taken to have the ancestors or all that is below.
func Missing(from, dest Reader, id plumbing.Hash) ([]plumbing.Hash, error) {
	tip, err := Commit(from, id)
	if err != nil {
		return nil, err
	}
	var missing []plumbing.Hash
	for commit, err := range historyUntil(from, id, dest.Has) {
		if err != nil {
			return nil, err
		}
		missing = append(missing, commit.Hash)
	}

	seen := map[plumbing.Hash]bool{}
	root := object.TreeEntry{Mode: filemode.Dir, Hash: tip.TreeHash}
	for queue := []object.TreeEntry{root}; len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		if entry.Mode == filemode.Submodule || seen[entry.Hash] || dest.Has(entry.Hash) {
			continue
		}
		seen[entry.Hash] = true
		missing = append(missing, entry.Hash)
		if entry.Mode == filemode.Dir {
			children, err := Tree(from, entry.Hash)
			if err != nil {
				return nil, err
			}
			queue = append(queue, children...)
		}
	}
	return missing, nil
}

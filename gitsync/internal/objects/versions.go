package objects

import (
	"cmp"
	"context"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Versions lists objects of one type that are likely to be alike, the newest first.
type Versions []plumbing.Hash

// MissingHistory lists what dest lacks of the tips, of their ancestors, and of the files that from has for
// any of those commits. Each object comes once. A commit is alone in its list, and a file or folder is with
// the others that have its path. Where dest has a tree, it is taken to have all that is below.
func MissingHistory(ctx context.Context, from, dest Reader, tips []plumbing.Hash) ([]Versions, error) {
	w := &versionWalk{from: from, dest: dest, seen: map[plumbing.Hash]bool{}, groupOf: map[string]int{}}
	wasSeen := func(id plumbing.Hash) bool { return w.seen[id] }
	for _, tip := range tips {
		// The walk goes past commits that dest has, since it may have them without their files.
		for commit, err := range historyUntil(from, tip, wasSeen) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if w.claim(commit.Hash) {
				w.groups = append(w.groups, Versions{commit.Hash})
			}
			if !from.Has(commit.TreeHash) || !w.claim(commit.TreeHash) {
				continue
			}
			if err := w.addTree("/", commit.TreeHash); err != nil {
				return nil, err
			}
		}
	}
	return w.groups, nil
}

type versionWalk struct {
	from, dest Reader
	seen       map[plumbing.Hash]bool
	groups     []Versions
	// groupOf has each path's place in groups. A folder's path ends in a slash.
	groupOf map[string]int
}

// claim reports whether an object is to be listed, which is at most once.
func (w *versionWalk) claim(id plumbing.Hash) bool {
	if w.seen[id] {
		return false
	}
	w.seen[id] = true
	return !w.dest.Has(id)
}

func (w *versionWalk) add(path string, id plumbing.Hash) {
	group, ok := w.groupOf[path]
	if !ok {
		group = len(w.groups)
		w.groupOf[path] = group
		w.groups = append(w.groups, nil)
	}
	w.groups[group] = append(w.groups[group], id)
}

// addTree lists a tree that has been claimed, and what is missing below it.
func (w *versionWalk) addTree(path string, id plumbing.Hash) error {
	w.add(path, id)
	entries, err := Tree(w.from, id)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Mode == filemode.Submodule || !w.claim(entry.Hash) {
			continue
		}
		if entry.Mode != filemode.Dir {
			w.add(path+entry.Name, entry.Hash)
		} else if err := w.addTree(path+entry.Name+"/", entry.Hash); err != nil {
			return err
		}
	}
	return nil
}

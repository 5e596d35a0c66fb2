package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/hostfile"
)

// Watch calls changed when the branch is first seen and whenever it moves. It
// returns nil when ctx ends.
func (r *Remote) Watch(ctx context.Context, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w", r.Dir, err)
	}
	defer watcher.Close()
	var last plumbing.Hash
	for {
		if err := r.updateWatches(watcher); err != nil {
			return fmt.Errorf("cannot watch %s: %w", r.Dir, err)
		}
		tip, err := r.Tip()
		if err == nil && tip != last {
			last = tip
			changed()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Events:
		case <-watcher.Errors: //nolint:errcheck // Events were lost, and looking again makes up for them.
		}
	}
}

// updateWatches follows folders as Git makes and removes them. It repeats until
// none has appeared between listing and watching.
func (r *Remote) updateWatches(watcher *fsnotify.Watcher) error {
	var watched []string
	for {
		wanted := r.foldersToWatch()
		if slices.Equal(wanted, watched) {
			return nil
		}
		for _, dir := range watcher.WatchList() {
			if !slices.Contains(wanted, dir) {
				_ = watcher.Remove(dir) // The watch may have gone with its folder.
			}
		}
		for _, dir := range wanted {
			err := watcher.Add(dir)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		watched = wanted
	}
}

// foldersToWatch lists where a move of the branch would show or, while there is
// no repository, where it would appear. Git replaces a reference's file by
// renaming, so a watch on the file itself would end with the first commit.
func (r *Remote) foldersToWatch() []string {
	repo, err := open(r.Dir)
	if err != nil {
		return []string{nearestExisting(filepath.Join(r.Dir, ".git"))}
	}
	defer repo.Close()
	ref := plumbing.NewBranchReferenceName(r.Branch)
	if r.Branch == "" {
		head, err := repo.storage.Reference(plumbing.HEAD)
		if err == nil {
			ref = head.Target()
		}
	}
	dirs := []string{r.Dir, repo.gitDir, repo.commonDir}
	for dir := filepath.Dir(ref.String()); dir != "." && dir != "/"; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(repo.commonDir, dir))
	}
	return hostfile.Existing(slices.Compact(dirs)...)
}

// nearestExisting returns an absolute path, or the nearest folder above it that exists.
func nearestExisting(path string) string {
	for path != "/" && !hostfile.Exists(path) {
		path = filepath.Dir(path)
	}
	return path
}

package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
	"github.com/go-git/go-git/v5/plumbing"
)

// local is a remote on this machine. What is used of it is copied, so that it
// outlasts a git gc there, or the repository itself.
type local struct{ dir, branch string }

func (l *local) open() (*repository, error) {
	r, err := openRepository(l.dir)
	if errors.Is(err, errNoRepository) {
		return nil, fmt.Errorf("%w at %s: --repo takes a URL, with its https:// or git@, or a repository's top folder, and --path a folder inside it", err, l.dir)
	}
	return r, err
}

func (l *local) tip() (plumbing.Hash, error) {
	r, err := l.open()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer r.close()
	return r.tip(l.branch)
}

func (l *local) pull(_ context.Context, have *clone, w io.Writer) (plumbing.Hash, error) {
	tip, err := l.tip()
	if err != nil || tip == have.tip {
		return tip, err
	}
	return tip, l.export(tip, have, w)
}

// export writes a pack of what have lacks of a commit.
func (l *local) export(id plumbing.Hash, have *clone, w io.Writer) error {
	r, err := l.open()
	if err != nil {
		return err
	}
	defer r.close()
	if !r.has(id) {
		return fmt.Errorf("%s has no commit %.7s", l.dir, id)
	}
	ids, err := lacking(r, have, id)
	if err != nil {
		return err
	}
	return encodePack(w, r, ids)
}

func (*local) close() {}

func (l *local) watch(ctx context.Context, changed func()) error {
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w", l.dir, err)
	}
	defer w.Close()
	var last plumbing.Hash
	for {
		if err := l.rewatch(w); err != nil {
			return fmt.Errorf("cannot watch %s: %w", l.dir, err)
		}
		if tip, err := l.tip(); err == nil && tip != last {
			last = tip
			changed()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-w.Events:
		case <-w.Errors: //nolint:errcheck // events were lost, and looking again makes up for them
		}
	}
}

// rewatch follows folders as Git makes and removes them. It repeats until none
// has appeared between listing and watching.
func (l *local) rewatch(w *fsnotify.Watcher) error {
	var watched []string
	for want := l.folders(); !slices.Equal(want, watched); want = l.folders() {
		for _, dir := range w.WatchList() {
			if !slices.Contains(want, dir) {
				_ = w.Remove(dir) // it may have gone with its folder
			}
		}
		for _, dir := range want {
			if err := w.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		watched = want
	}
	return nil
}

// folders lists where a change of the branch would show or, while there is no
// repository, where it would appear.
func (l *local) folders() []string {
	r, err := openRepository(l.dir)
	if err != nil {
		dir := filepath.Join(l.dir, ".git")
		for len(existing(dir)) == 0 && dir != "/" {
			dir = filepath.Dir(dir)
		}
		return []string{dir}
	}
	defer r.close()
	ref := plumbing.NewBranchReferenceName(l.branch)
	if head, err := r.storage.Reference(plumbing.HEAD); err == nil && l.branch == "" {
		ref = head.Target()
	}
	dirs := []string{l.dir, r.gitDir, r.commonDir}
	for dir := filepath.Dir(ref.String()); dir != "." && dir != "/"; dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(r.commonDir, dir))
	}
	return existing(slices.Compact(dirs)...)
}

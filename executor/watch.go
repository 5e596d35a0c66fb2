package executor

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"steward/executor/install"
	"steward/manifest/unitfile"
)

// fileWatcher tells which copies' files may have been changed on disk. What it misses, the loop's sweep finds.
type fileWatcher struct {
	// watcher is nil if the host has no inotify instance to spare.
	watcher *fsnotify.Watcher
	notify  func()
	isCopy  func(name string) bool

	mu sync.Mutex
	// holders lists the copies that hold each shipped path.
	holders map[string][]string
	changes fileChanges
}

// fileChanges says whose files are worth checking.
type fileChanges struct {
	copies map[string]bool
	all    bool
}

func newFileWatcher(notify func(), isCopy func(name string) bool) *fileWatcher {
	return &fileWatcher{notify: notify, isCopy: isCopy, changes: fileChanges{copies: map[string]bool{}}}
}

// start begins to take in events, until stop is called.
func (w *fileWatcher) start() (stop func(), err error) {
	w.watcher, err = fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	var following sync.WaitGroup
	following.Go(w.follow)
	return func() {
		w.watcher.Close()
		following.Wait()
	}, nil
}

func (w *fileWatcher) follow() {
	for {
		select {
		case event, ok := <-w.watcher.Events:
			if !ok {
				return
			}
			w.pathChanged(event.Name)
		case _, ok := <-w.watcher.Errors:
			if !ok {
				return
			}
			w.eventsLost()
		}
	}
}

// watch asks for events on the files of a record, which may be nil.
func (w *fileWatcher) watch(r *install.Record) {
	if r == nil || w.watcher == nil {
		return
	}
	for _, dir := range r.Dirs() {
		_ = w.watcher.Add(dir) // The sweep covers a directory that cannot be watched.
	}
}

func (w *fileWatcher) setHolders(holders map[string][]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holders = holders
}

// takeChanges returns the changes since it was last called.
func (w *fileWatcher) takeChanges() fileChanges {
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := w.changes
	w.changes = fileChanges{copies: map[string]bool{}}
	return changes
}

func (w *fileWatcher) eventsLost() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes.all = true
	w.notify()
}

// pathChanged notes a change to a shipped file, a unit file, a drop-in or a directory of drop-ins.
func (w *fileWatcher) pathChanged(path string) {
	unit := filepath.Base(path)
	if dir := filepath.Dir(path); strings.HasSuffix(dir, ".d") {
		unit = filepath.Base(dir)
	}
	unit = strings.TrimSuffix(unit, ".d")

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case len(w.holders[path]) > 0:
		for _, holder := range w.holders[path] {
			w.changes.copies[holder] = true
		}
	case unitfile.ParseName(unit).IsTemplate():
		w.changes.all = true // Any socket may have brought this template.
	case w.isCopy(unit):
		w.changes.copies[unit] = true
	default:
		return
	}
	w.notify()
}

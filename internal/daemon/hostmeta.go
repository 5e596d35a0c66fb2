package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"steward/internal/config"
	"steward/internal/statefile"
	"steward/internal/wake"
)

// debounceDelay is the wait after an edit. It allows for an editor that moves a file away before it writes the new one.
const debounceDelay = 150 * time.Millisecond

// hostMetadata follows the host's own metadata files.
type hostMetadata struct {
	config *config.Config
	log    *slog.Logger
	// file keeps the last good values, so that a restart with a broken file moves no unit.
	file    statefile.File[config.GoodFiles]
	good    config.GoodFiles
	current *wake.Latest[config.HostMetadata]
}

func loadHostMetadata(c *config.Config, log *slog.Logger) (*hostMetadata, error) {
	h := &hostMetadata{
		config: c, log: log, current: wake.NewLatest[config.HostMetadata](nil),
		file: statefile.File[config.GoodFiles]{Path: filepath.Join(c.StateDir, "host-metadata.json"), Format: 1},
	}
	var err error
	h.good, err = h.file.Load()
	if err != nil && !errors.Is(err, statefile.ErrDamaged) {
		return nil, err
	}
	h.reload()
	return h, nil
}

// reload reads the files again, and logs what is new. It reports whether one is still being written.
func (h *hostMetadata) reload() (unfinished bool) {
	last := h.current.Get()
	next, good, unfinished := h.config.ReadMetadata(h.good)
	for _, problem := range next.Errors {
		isSame := func(logged *config.FileError) bool { return logged.Error() == problem.Error() }
		if !slices.ContainsFunc(last.Errors, isSame) {
			h.log.Error("keeping the last good metadata of a host file", "problem", problem)
		}
	}
	if last.Layer != nil && !reflect.DeepEqual(last.Layer, next.Layer) {
		h.log.Info("host metadata changed")
	}
	if !reflect.DeepEqual(last.Shadowed, next.Shadowed) {
		logShadowed(h.log, next.Settings())
	}
	if len(good)+len(h.good) > 0 && !reflect.DeepEqual(good, h.good) {
		if err := h.file.Save(good); err != nil {
			h.log.Warn("cannot save the host's metadata", "error", err)
		}
	}
	h.good = good
	h.current.Set(next)
	return unfinished
}

func logShadowed(log *slog.Logger, settings []config.Setting) {
	for _, s := range settings {
		if len(s.Shadows) > 0 {
			log.Warn("setting is shadowed", "setting", s.Name, "in", strings.Join(s.Shadows, ", "), "by", s.Source)
		}
	}
}

// follow calls changed after each edit and each SIGHUP, until ctx ends.
func (h *hostMetadata) follow(ctx context.Context, hangups chan os.Signal, changed func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		h.log.Warn("cannot watch the host's metadata files; send SIGHUP after an edit", "error", err)
		watcher = &fsnotify.Watcher{} // Its channels are nil, so they never deliver.
	} else {
		defer watcher.Close()
	}
	canWatch := err == nil
	// The first pass comes at once, to set the watches and catch any edit since the start.
	reloadDue := time.After(0)
	for {
		select {
		case <-ctx.Done():
			return
		case <-watcher.Events:
			reloadDue = time.After(debounceDelay)
			continue
		case <-watcher.Errors: //nolint:errcheck // events were lost, and reading again makes up for them
		case <-hangups:
		case <-reloadDue:
		}
		if canWatch {
			watchNearest(watcher, filepath.Dir(h.config.File))
			watchNearest(watcher, h.config.MetadataDir)
		}
		unfinished := h.reload()
		if unfinished {
			reloadDue = time.After(debounceDelay)
		}
		changed()
	}
}

// watchNearest watches a folder or, until it exists, the nearest one above it.
func watchNearest(watcher *fsnotify.Watcher, dir string) {
	for {
		err := watcher.Add(dir)
		parent := filepath.Dir(dir)
		if err == nil || parent == dir {
			return
		}
		dir = parent
	}
}

// catchHangups keeps SIGHUP from ending the process.
func catchHangups() chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

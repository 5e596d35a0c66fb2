package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"steward/internal/statefile"
	"steward/manifest"
	"steward/planner"
)

// saved is what the machine runs when it has neither etcd nor Git.
type saved struct {
	// Name and ID are the machine's that it was for.
	Name string `json:"name"`
	ID   string `json:"id"`
	// Lone says that it came from a lone machine's own store, whose epochs mean nothing to another.
	Lone       bool                         `json:"lone,omitempty"`
	Commit     string                       `json:"commit"`
	Assignment planner.Assignment           `json:"assignment"`
	Contents   map[string]*manifest.Content `json:"contents"` // by hash
	// Last has the hash of the latest content that was to be had for each granted unit.
	Last map[string]string `json:"last"`
}

// exists tells an assignment, even an empty one, from none.
func (s saved) exists() bool { return s.Assignment.Metadata != nil }

func savedFile(stateDir string) statefile.File[saved] {
	return statefile.File[saved]{Path: filepath.Join(stateDir, "assignment.json"), Format: 1}
}

// reportFile keeps the last report that the store took. Like the units, it is gone after a reboot.
func reportFile(runDir string) statefile.File[planner.Report] {
	return statefile.File[planner.Report]{Path: filepath.Join(runDir, "report.json"), Format: 1}
}

// loadSaved reads the host's own assignment. One that came with a cloned disk is another machine's.
func loadSaved(stateDir, machineID string, log *slog.Logger) (saved, error) {
	s, err := savedFile(stateDir).Load()
	if errors.Is(err, statefile.ErrDamaged) {
		log.Error("leaving every unit as it is until etcd gives a new assignment", "reason", err)
		return s, nil
	}
	if s.ID != machineID {
		return saved{}, err
	}
	return s, err
}

// name is what the machine is called. To the cluster a new name is a new machine, which must stop
// what the old one still seems to run; so a new host name changes nothing, and a new --name is refused.
func (s saved) name(c Config) (string, error) {
	switch {
	case s.Name == c.Name || len(s.Assignment.Copies) == 0:
		return c.Name, nil
	case c.NameIsDefault:
		c.Log.Warn("keeping the name that the cluster knows, although the host name has changed", "machine", s.Name, "hostname", c.Name)
		return s.Name, nil
	}
	return "", fmt.Errorf("the cluster knows this host as %q, not %q; to rename it, which restarts its units, remove %s, start stewardd, and run `stewardd forget --force %[1]s`",
		s.Name, c.Name, savedFile(c.StateDir).Path)
}

func (l *loop) save() {
	if !l.unsaved {
		return
	}
	l.saved.Set(l.held)
	err := savedFile(l.StateDir).Save(l.held)
	if err == nil {
		l.unsaved, l.outdated, l.saveFailed = false, false, false
		return
	}
	if l.outdated {
		discardErr := savedFile(l.StateDir).Remove()
		l.outdated, err = discardErr != nil, errors.Join(err, discardErr)
	}
	if !l.saveFailed {
		l.saveFailed = true
		l.Log.Error("cannot save the assignment; after a reboot nothing will start without etcd", "error", err)
	}
	l.retry = time.After(retryEvery)
}

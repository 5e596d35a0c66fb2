package agent

import (
	"errors"
	"log/slog"
	"path/filepath"

	"steward/internal/statefile"
	"steward/manifest"
	"steward/planner"
)

// saved is what the machine runs when it has neither etcd nor Git.
type saved struct {
	// Lone says that it came from a lone machine's own store, whose epochs mean nothing to another.
	Lone       bool                         `json:"lone,omitempty"`
	Commit     string                       `json:"commit"`
	Assignment planner.Assignment           `json:"assignment"`
	Contents   map[string]*manifest.Content `json:"contents"` // by hash
}

// exists tells an assignment, even an empty one, from none.
func (s saved) exists() bool { return s.Assignment.Metadata != nil }

func savedFile(stateDir string) statefile.File[saved] {
	return statefile.File[saved]{Path: filepath.Join(stateDir, "assignment.json"), Format: 1}
}

func loadSaved(stateDir string, log *slog.Logger) (saved, error) {
	s, err := savedFile(stateDir).Load()
	if errors.Is(err, statefile.ErrDamaged) {
		log.Error("leaving every unit as it is until etcd gives a new assignment", "reason", err)
		return s, nil
	}
	return s, err
}

package metrics

import (
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"steward/executor/systemd"
	"steward/internal/record"
	"steward/internal/statefile"
)

// successes remembers when timers' services last ended well. systemd forgets that when the next
// run begins, so it would be gone just when it matters: while the runs fail.
type successes struct {
	file statefile.File[map[string]float64]
	log  *slog.Logger

	mu sync.Mutex
	// last is shared with callers, so it is replaced and never changed.
	last map[string]float64
}

func newSuccesses(stateDir string, log *slog.Logger) *successes {
	s := &successes{file: statefile.File[map[string]float64]{Path: filepath.Join(stateDir, "timers.json"), Format: 1}, log: log}
	s.last, _ = s.file.Load() // Without the file, each timer's next success starts afresh.
	return s
}

// update takes in what systemd says now, and forgets the units that have left the machine.
func (s *successes) update(assignment record.Assignment, usage map[string]systemd.Usage) map[string]float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !assignment.Exists() {
		return s.last // A missing assignment is not an empty one.
	}
	next := map[string]float64{}
	for _, c := range assignment.Copies {
		if at := max(s.last[c.Unit], usage[c.Unit].Succeeded.Value); at > 0 {
			next[c.Unit] = at
		}
	}
	if !maps.Equal(next, s.last) {
		if err := s.file.Save(next); err != nil {
			s.log.Warn("cannot save the timers' last successes", "error", err)
		}
		s.last = next
	}
	return s.last
}

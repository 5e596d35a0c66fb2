package install

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// stampDir is where systemd keeps the last trigger of each timer with Persistent=true, as a file's modification time.
const stampDir = "/var/lib/systemd/timers"

// LastTrigger is the time of a timer's stamp. It is zero if there is none.
func (s *Store) LastTrigger(timer string) time.Time {
	info, err := os.Stat(s.at(stampDir, "stamp-"+timer))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime().UTC()
}

// AdvanceLastTrigger makes a timer's stamp no earlier than a time. systemd reads it when the timer starts.
func (s *Store) AdvanceLastTrigger(timer string, to time.Time) error {
	if !to.After(s.LastTrigger(timer)) {
		return nil
	}
	path := s.at(stampDir, "stamp-"+timer)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, nil, 0o644), os.Chtimes(path, to, to))
}

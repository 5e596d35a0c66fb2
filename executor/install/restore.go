package install

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"steward/internal/statefile"
	"steward/manifest"
)

// stateDirNote names the state directory, for a command that cannot know the flags that stewardd ran with.
const stateDirNote = runtimeDir + "/state-dir"

// LastStateDir returns the state directory that has held claims since the host booted, or "".
func LastStateDir() string {
	dir, _ := os.ReadFile(stateDirNote)
	return string(dir)
}

// GiveBack returns to the host the paths that no copy holds any more, and lists them.
// keeps says whether a holder that has no record is still to hold a path.
func (s *Store) GiveBack(keeps func(name, path string) bool) (paths []string, err error) {
	if note := (manifest.File{Path: stateDirNote, Data: []byte(s.stateDir)}); len(s.claims) > 0 && !s.holds(note) {
		err = write(s.at(note.Path), note.Data, 0o600)
	}
	for _, path := range slices.Sorted(maps.Keys(s.claims)) {
		c := s.claims[path]
		before := len(c.Holders)
		c.Holders = slices.DeleteFunc(c.Holders, func(h holder) bool {
			_, has := s.shipped(h.Unit, path)
			return !has && (s.records[h.Unit] != nil || !keeps(h.Unit, path))
		})
		switch {
		case len(c.Holders) == 0:
			restoreErr := s.restore(c)
			err = errors.Join(err, restoreErr)
			if restoreErr == nil {
				paths = append(paths, path)
			}
		case len(c.Holders) < before:
			_ = s.saveClaim(c) // If this is lost, the next process drops the same holders.
			err = errors.Join(err, s.ship(c))
		case c.unsaved:
			err = errors.Join(err, s.saveClaim(c))
		}
	}
	return paths, err
}

// RestoreOriginals puts back every file of the host's, whoever holds its path, and lists the paths.
// Shipped files that replaced nothing stay, since their units may still run.
func (s *Store) RestoreOriginals() (paths []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(s.claims)) {
		c := s.claims[path]
		if !c.Kept {
			continue
		}
		restoreErr := s.restore(c)
		err = errors.Join(err, restoreErr)
		if restoreErr == nil {
			paths = append(paths, c.Location)
		}
	}
	return paths, err
}

// restore leaves a claim's location as the host would have it, and drops the claim. It can be repeated after a crash.
func (s *Store) restore(c *claim) error {
	if err := s.vacate(c); err != nil {
		return fmt.Errorf("cannot give back %s: %w (see %s)", c.Location, withoutPath(err), s.claimDir(c.Path))
	}
	_ = os.Remove(s.at(filepath.Dir(c.Location), tempName))
	return s.drop(c)
}

// vacate takes steward's file away, and puts the original in its place unless the host has put a later file there.
func (s *Store) vacate(c *claim) error {
	found, err := fingerprintOf(s.at(c.Location))
	if err != nil {
		return err
	}
	switch c.authorOf(found) {
	case host:
		return s.setAsideOriginal(c, found)
	case editor:
		if err := s.setAsideEdit(c); err != nil {
			return err
		}
	case nobody:
		if !c.Kept {
			return nil
		}
		if s.hasMoved(c) && !s.exists(filepath.Dir(c.Location)) {
			return s.setAsideOriginal(c, found) // An old release that has been deleted is not made again.
		}
	case steward:
	}
	if !c.Kept {
		if err := remove(s.at(c.Location)); err != nil {
			return err
		}
		return statefile.Sync(s.at(filepath.Dir(c.Location)))
	}
	if kept, err := fingerprintOf(s.original(c.Path)); err != nil || kept.Digest == "" {
		return err // If it is gone, someone has taken it back by hand.
	}
	if _, err := s.fileAt(c.Location); err != nil {
		return err
	}
	if err := s.makeDirs(s.missingDirs(c.Location)); err != nil {
		return err
	}
	return clone(s.original(c.Path), s.at(c.Location), c.Attributes)
}

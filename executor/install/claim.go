package install

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"steward/internal/record"
	"steward/internal/statefile"
)

const claimFormat = 1

// claim is the durable record of a path that copies ship a file to. It is saved after the original is
// kept and before it is replaced, and deleted after the original is back and before the kept one goes.
type claim struct {
	Path string `json:"path"`
	// Kept says that the host had something at the path.
	Kept bool `json:"kept,omitempty"`
	// Dirs are the parents that steward made, deepest first.
	Dirs []string `json:"dirs,omitempty"`
	// Holders are in the order in which their versions were installed.
	Holders []holder `json:"holders"`

	// unused is set while a new claim's path is still as the host had it.
	unused bool
}

type holder struct {
	Unit    string `json:"unit"`
	Version string `json:"version"`
}

func (c *claim) heldBy(name string) bool {
	return slices.ContainsFunc(c.Holders, func(h holder) bool { return h.Unit == name })
}

func (s *Store) claimsDir() string { return filepath.Join(s.stateDir, "shipped") }

// claimDir holds the claim on a path, and its original.
func (s *Store) claimDir(path string) string {
	return filepath.Join(s.claimsDir(), fmt.Sprintf("%.16x", sha256.Sum256([]byte(path))))
}

func (s *Store) original(path string) string { return s.at(s.claimDir(path), "original") }

func (s *Store) claimFile(dir string) statefile.File[*claim] {
	return statefile.File[*claim]{Path: s.at(dir, "claim.json"), Format: claimFormat}
}

func (s *Store) readClaims() error {
	names, err := s.list(s.claimsDir())
	for _, name := range names {
		c, err := s.claimFile(filepath.Join(s.claimsDir(), name)).Load()
		if errors.Is(err, statefile.ErrDamaged) {
			return fmt.Errorf("%w: put the file \"original\" beside it, if any, back in its place, and delete the folder", err)
		} else if err != nil {
			return err
		}
		if c != nil {
			s.claims[c.Path] = c
		}
	}
	return err
}

// claim makes a copy a holder of a path, and the last one if its version is new or it has been given another file.
func (s *Store) claim(path string, h holder, renewed bool) error {
	c := s.claims[path]
	if c != nil && slices.Contains(c.Holders, h) && !renewed {
		return nil
	}
	if c == nil {
		var err error
		c, err = s.keepOriginal(path)
		if err != nil {
			return err
		}
	}
	next := *c
	next.Holders = append(slices.DeleteFunc(slices.Clone(c.Holders), func(old holder) bool { return old.Unit == h.Unit }), h)
	if err := s.claimFile(s.claimDir(path)).Save(&next); err != nil {
		return failure(record.CannotRecordClaim, err, path, s.stateDir)
	}
	s.claims[path] = &next
	return nil
}

func (s *Store) keepOriginal(path string) (*claim, error) {
	info, err := s.occupant(path)
	if err != nil {
		return nil, err
	}
	c := &claim{Path: path, Kept: info != nil, Dirs: s.missingDirs(path), unused: true}
	// A directory that steward made goes with the last file in it, whichever that is.
	for _, other := range s.claims {
		c.Dirs = append(c.Dirs, slices.DeleteFunc(slices.Clone(other.Dirs), func(dir string) bool { return !within(path, dir) })...)
	}
	slices.Sort(c.Dirs)
	c.Dirs = slices.Compact(c.Dirs)
	slices.Reverse(c.Dirs)

	dir := s.claimDir(path)
	err = cmp.Or(s.makeDirs(s.missingDirs(dir+"/original")), os.Chmod(s.at(dir), 0o700))
	if err == nil && c.Kept {
		err = clone(s.at(path), s.original(path))
	}
	if err != nil {
		return nil, failure(record.CannotKeepOriginal, err, path, s.stateDir)
	}
	return c, nil
}

// dropUnused gives up the claims of an installation that failed: the host may yet change their originals.
func (s *Store) dropUnused() {
	for _, c := range s.claims {
		if c.unused {
			_ = s.drop(c) // GiveBack tries again.
		}
		c.unused = false
	}
}

func (s *Store) drop(c *claim) error {
	for _, dir := range c.Dirs {
		_ = syscall.Rmdir(s.at(dir)) // It stays while anything is in it.
	}
	if err := s.claimFile(s.claimDir(c.Path)).Remove(); err != nil {
		return err
	}
	delete(s.claims, c.Path)
	return os.RemoveAll(s.at(s.claimDir(c.Path)))
}

// Holders lists the copies that hold each shipped path. After a reboot, they have no records at first.
func (s *Store) Holders() map[string][]string {
	holders := map[string][]string{}
	for path, c := range s.claims {
		for _, h := range c.Holders {
			holders[path] = append(holders[path], h.Unit)
		}
	}
	return holders
}

// GiveBack returns to the host the paths that no copy holds any more, and lists them.
// keeps says whether a holder that has no record is still to hold a path.
func (s *Store) GiveBack(keeps func(name, path string) bool) (paths []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(s.claims)) {
		c := s.claims[path]
		before := len(c.Holders)
		c.Holders = slices.DeleteFunc(c.Holders, func(h holder) bool {
			_, has := s.shipped(h.Unit, path)
			return !has && (s.records[h.Unit] != nil || !keeps(h.Unit, path))
		})
		if len(c.Holders) == 0 {
			restoreErr := s.restore(c)
			err = errors.Join(err, restoreErr)
			if restoreErr == nil {
				paths = append(paths, path)
			}
		} else if len(c.Holders) < before {
			// If this is lost, the next process drops the same holders.
			_ = s.claimFile(s.claimDir(path)).Save(c)
			err = errors.Join(err, s.ship(c))
		}
	}
	return paths, err
}

func (s *Store) restore(c *claim) error {
	info, err := s.occupant(c.Path)
	switch {
	case !c.Kept:
		err = nil // Whatever the host has put in its place stays.
		if info != nil {
			err = cmp.Or(remove(s.at(c.Path)), statefile.Sync(s.at(filepath.Dir(c.Path))))
		}
		_ = os.Remove(s.at(filepath.Dir(c.Path), tempName))
	case err == nil:
		if _, err := os.Lstat(s.original(c.Path)); errors.Is(err, fs.ErrNotExist) {
			break // Someone has taken it back by hand.
		}
		err = cmp.Or(s.makeDirs(s.missingDirs(c.Path)), clone(s.original(c.Path), s.at(c.Path)))
	}
	if err != nil {
		return fmt.Errorf("cannot give back %s: %w (see %s)", c.Path, withoutPath(err), s.claimDir(c.Path))
	}
	return s.drop(c)
}

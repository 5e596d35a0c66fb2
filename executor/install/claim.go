package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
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
	// Location is where Path led when it was claimed. The original came from there, and goes back there.
	Location string `json:"location,omitempty"`
	// Written has the file that steward put there, and the one before it in case the host lost power between the two.
	Written []fingerprint `json:"written,omitempty"`
	// Attributes are the original's, which the state directory's file system may not be able to hold.
	Attributes attributes `json:"attributes,omitempty"`
	// Owner is that of the file that steward put there.
	Owner owner `json:"owner,omitzero"`
	// Kept says that the host had something at the path.
	Kept bool `json:"kept,omitempty"`
	// Dirs are the parents that steward made, deepest first.
	Dirs []string `json:"dirs,omitempty"`
	// Holders are in the order in which their versions were installed.
	Holders []holder `json:"holders"`

	// unused is set while a new claim's path is still as the host had it.
	unused bool
	// unsaved is set while the disk has an older state of the claim.
	unsaved bool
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
			s.complete(c)
		}
	}
	return err
}

// complete fills in a claim that was stored without a location and fingerprints, from what is on the host.
func (s *Store) complete(c *claim) {
	if c.Location != "" {
		return
	}
	c.Location = s.locate(c.Path)
	c.unsaved = true
	// What cannot be read here counts as the host's, and so is not replaced without a copy.
	c.Attributes, _ = readAttributes(s.original(c.Path))
	found, _ := fingerprintOf(s.at(c.Location))
	due, known := s.dueFile(c)
	switch {
	case !known:
		// After a reboot nothing says what was shipped, so the file is taken for an edited one.
		c.Written = []fingerprint{{Inode: found.Inode, Born: found.Born}}
	case found.Digest == digestOf(due.Data):
		c.Written = []fingerprint{found}
	}
}

func (s *Store) saveClaim(c *claim) error {
	err := s.claimFile(s.claimDir(c.Path)).Save(c)
	c.unsaved = err != nil
	return err
}

// follow returns the claim on the location that a claimed path leads to now. If a symlink among its
// parents has been pointed elsewhere, the old location is given back and the new one is claimed.
func (s *Store) follow(c *claim) (*claim, error) {
	if !s.hasMoved(c) {
		return c, nil
	}
	if err := s.restore(c); err != nil {
		return nil, failure(record.CannotWrite, err, c.Location)
	}
	next, err := s.keepOriginal(c.Path)
	if err != nil {
		return nil, err
	}
	next.Holders = c.Holders
	if err := s.saveClaim(next); err != nil {
		return nil, failure(record.CannotRecordClaim, err, c.Path, s.stateDir)
	}
	s.claims[c.Path] = next
	return next, nil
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
	if err := s.saveClaim(&next); err != nil {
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
	location := s.locate(path)
	c := &claim{Path: path, Location: location, Dirs: s.missingDirs(location), unused: true}
	// A directory that steward made goes with the last file in it, whichever that is.
	for _, other := range s.claims {
		c.Dirs = append(c.Dirs, slices.DeleteFunc(slices.Clone(other.Dirs), func(dir string) bool { return !within(location, dir) })...)
	}
	slices.Sort(c.Dirs)
	c.Dirs = slices.Compact(c.Dirs)
	slices.Reverse(c.Dirs)

	dir := s.claimDir(path)
	err = s.makePrivateDirs(dir, filepath.Join(dir, "original"))
	if err == nil && info != nil {
		err = s.copyOriginal(c)
	}
	if err != nil {
		return nil, failure(record.CannotKeepOriginal, err, path, s.stateDir)
	}
	return c, nil
}

// copyOriginal makes the file at a claim's location its original.
func (s *Store) copyOriginal(c *claim) error {
	found, err := readAttributes(s.at(c.Location))
	if err != nil {
		return err
	}
	if err := clone(s.at(c.Location), s.original(c.Path), nil); err != nil {
		return err
	}
	c.Kept = true
	c.Attributes = found
	return nil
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

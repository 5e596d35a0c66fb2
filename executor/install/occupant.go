package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"steward/internal/record"
)

// fingerprint tells one file from another, and a file from itself after an edit.
type fingerprint struct {
	// Inode and Born name the file. The time of birth is needed because inode numbers are used again at once.
	Inode uint64 `json:"inode,omitempty"`
	Born  int64  `json:"born,omitempty"`
	// Digest covers the content, or a symlink's target. It is empty if there is no file.
	Digest string `json:"digest,omitempty"`
}

func (f fingerprint) isSameFile(other fingerprint) bool {
	return f.Inode == other.Inode && f.Born == other.Born
}

// fingerprintOf returns the zero value if there is neither a file nor a symlink at a path.
func fingerprintOf(path string) (fingerprint, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &stat)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return fingerprint{}, nil
	} else if err != nil {
		return fingerprint{}, err
	}
	found := fingerprint{Inode: stat.Ino, Born: stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		target, err := os.Readlink(path)
		found.Digest = "link-" + digestOf([]byte(target))
		return found, err
	case unix.S_IFREG:
		f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return fingerprint{}, err
		}
		defer f.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, f)
		found.Digest = fmt.Sprintf("%.16x", hash.Sum(nil))
		return found, err
	}
	return fingerprint{}, nil
}

func digestOf(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// author says whose file is at a claimed location.
type author int

const (
	// nobody means that there is no file.
	nobody author = iota
	// steward means that the file has what steward wrote.
	steward
	// editor means that it is steward's file, and has been written to since.
	editor
	// host means that it is another file: the original, or one that has taken the place of steward's.
	host
)

func (c *claim) authorOf(found fingerprint) author {
	switch {
	case found.Digest == "":
		return nobody
	case slices.ContainsFunc(c.Written, func(w fingerprint) bool { return w.Digest == found.Digest }):
		return steward
	case slices.ContainsFunc(c.Written, found.isSameFile):
		return editor
	}
	return host
}

// preserve keeps what was found at a claimed location, unless steward wrote it, so that it can be replaced.
// A file of the host's becomes the original.
func (s *Store) preserve(c *claim, found fingerprint) error {
	var err error
	switch c.authorOf(found) {
	case nobody, steward:
	case editor:
		err = s.setAsideEdit(c)
	case host:
		err = s.renewOriginal(c, found)
	}
	if err != nil {
		return failure(record.CannotKeepOriginal, err, c.Path, s.stateDir)
	}
	return nil
}

func (s *Store) renewOriginal(c *claim, found fingerprint) error {
	if c.unused && c.Kept {
		if kept, err := fingerprintOf(s.original(c.Path)); err == nil && kept.Digest == found.Digest {
			return nil // It was kept a moment ago.
		}
	}
	if err := s.setAsideOriginal(c, found); err != nil {
		return err
	}
	if err := s.copyOriginal(c); err != nil {
		return err
	}
	return s.saveClaim(c)
}

// setAsideOriginal keeps for good an original that will not be put back, unless its successor has the same content.
func (s *Store) setAsideOriginal(c *claim, successor fingerprint) error {
	kept, err := fingerprintOf(s.original(c.Path))
	if err != nil || !c.Kept || kept.Digest == "" || kept.Digest == successor.Digest {
		return err
	}
	return s.setAside(c, s.original(c.Path), "original-"+kept.Digest, c.Attributes)
}

// setAsideEdit keeps an edited file. It replaces the last one, as the edit would have done.
func (s *Store) setAsideEdit(c *claim) error { return s.setAside(c, s.at(c.Location), "edited", nil) }

// setAside copies a file to a folder that is named after its location, and that steward never clears.
func (s *Store) setAside(c *claim, file, name string, extra attributes) error {
	top := filepath.Join(s.stateDir, "displaced")
	to := filepath.Join(top, c.Location, name)
	if err := s.makePrivateDirs(top, to); err != nil {
		return err
	}
	if err := clone(file, s.at(to), extra); err != nil {
		return err
	}
	s.displaced = append(s.displaced, Displaced{Path: c.Location, KeptAt: to})
	return nil
}

// Displaced is a file that was at a shipped path, and that will not be put back.
type Displaced struct{ Path, KeptAt string }

// TakeDisplaced lists the files that have been set aside since it was last called.
func (s *Store) TakeDisplaced() []Displaced {
	displaced := s.displaced
	s.displaced = nil
	return displaced
}

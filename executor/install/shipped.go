package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"steward/internal/record"
	"steward/internal/statefile"
	"steward/manifest"
)

// SameFile reports whether two shipped files come to the same on a machine.
func SameFile(a, b manifest.Shipped) bool {
	return a.Path == b.Path && a.Mode == b.Mode && a.Owner == b.Owner && bytes.Equal(a.Data, b.Data)
}

// SameFiles is [SameFile] for lists.
func SameFiles(a, b []manifest.Shipped) bool { return slices.EqualFunc(a, b, SameFile) }

// CheckShipped says why the files cannot be put in place, if that is plain beforehand. It writes nothing.
// identity is the file of the keys that decrypt secrets, as for [Store.Decrypt].
func (s *Store) CheckShipped(files []manifest.Shipped, identity string) error {
	if len(files) == 0 {
		return nil
	}
	vital := s.vitalLocations(identity)
	seen := map[string]bool{}
	for _, f := range files {
		switch {
		case !filepath.IsAbs(f.Path) || filepath.Clean(f.Path) != f.Path || filepath.Base(f.Path) == tempName:
			return fmt.Errorf("%q is not a clean, absolute path to a file", f.Path)
		case seen[f.Path]:
			return fmt.Errorf("%s is shipped twice", f.Path)
		}
		seen[f.Path] = true
		if _, err := s.occupant(f.Path); err != nil {
			return err
		}
		location := s.locate(f.Path)
		if vital[location] || within(location, s.resolve(runtimeDir)) || within(location, s.resolve(s.stateDir)) {
			return refusal(record.PathIsStewards, f.Path)
		}
	}
	return nil
}

// CheckWritable says which of the files would have to be written where nothing can be, as on a read-only file system.
func (s *Store) CheckWritable(files []manifest.Shipped) error {
	for _, f := range files {
		dir := filepath.Dir(f.Path)
		if missing := s.missingDirs(f.Path); len(missing) > 0 {
			dir = filepath.Dir(missing[len(missing)-1])
		}
		if err := unix.Access(s.at(dir), unix.W_OK); err != nil && !s.holds(manifest.File{Path: f.Path, Data: f.Data}) {
			return failure(record.CannotWrite, err, f.Path)
		}
	}
	return nil
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// fileAt describes the file or symlink at a path, or is nil if there is none. Anything else is an error.
func (s *Store) fileAt(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(s.at(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, failure(record.CannotWrite, err, path)
	case info.Mode().Type()&^fs.ModeSymlink != 0:
		return nil, refusal(record.PathIsNoFile, path)
	}
	return info, nil
}

// occupant is [Store.fileAt] for a path that is to be shipped to. It refuses one that is claimed under
// another name, since steward's own file would pass for the original.
func (s *Store) occupant(path string) (fs.FileInfo, error) {
	for other, c := range s.claims {
		if other != path && filepath.Base(other) == filepath.Base(path) && sameDir(s.at(c.Location), s.at(path)) {
			return nil, refusal(record.PathIsAlias, path, other)
		}
	}
	return s.fileAt(path)
}

func sameDir(a, b string) bool {
	first, errA := os.Stat(filepath.Dir(a))
	second, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// shipped returns what a copy's record has for a path.
func (s *Store) shipped(name, path string) (manifest.Shipped, bool) {
	if r := s.records[name]; r.HasFiles() {
		if i := slices.IndexFunc(r.Shipped, func(f manifest.Shipped) bool { return f.Path == path }); i >= 0 {
			return r.Shipped[i], true
		}
	}
	return manifest.Shipped{}, false
}

// dueFile returns what belongs at a claimed path: the file of the holder whose version came last.
func (s *Store) dueFile(c *claim) (manifest.Shipped, bool) {
	for _, h := range slices.Backward(c.Holders) {
		if f, ok := s.shipped(h.Unit, c.Path); ok {
			return f, true
		}
	}
	return manifest.Shipped{}, false
}

// Placed returns the file at each claimed path: as a record has it or, after a reboot, as it is found.
func (s *Store) Placed() map[string]manifest.Shipped {
	files := map[string]manifest.Shipped{}
	for path, c := range s.claims {
		if f, ok := s.dueFile(c); ok {
			files[path] = f
		} else if info, err := os.Lstat(s.at(path)); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(s.at(path))
			files[path] = manifest.Shipped{Path: path, Mode: info.Mode(), Owner: c.Owner.Name, Data: data}
		}
	}
	return files
}

// inPlace reports whether a claimed path has what is due there.
func (s *Store) inPlace(c *claim) bool {
	f, ok := s.dueFile(c)
	if !ok {
		return true
	}
	info, err := os.Lstat(s.at(f.Path))
	hasOwner := err == nil && c.Owner.Name == f.Owner && c.Owner.has(info)
	return hasOwner && !s.hasMoved(c) && info.Mode() == f.Mode && s.holds(manifest.File{Path: f.Path, Data: f.Data})
}

func (s *Store) shippedIntact(r *Record) bool {
	return !slices.ContainsFunc(r.Shipped, func(f manifest.Shipped) bool {
		c := s.claims[f.Path]
		return c == nil || !c.heldBy(r.Content.Name) || !s.inPlace(c)
	})
}

// ship puts in place what is due at a claimed path.
func (s *Store) ship(c *claim) error {
	f, due := s.dueFile(c)
	if !due {
		return nil
	}
	c, err := s.follow(c)
	if err != nil {
		return err
	}
	if !s.inPlace(c) {
		if err := s.overwrite(c, f); err != nil {
			return err
		}
		if !s.inPlace(c) {
			return reasonError{record.Reason{Code: record.FileDoesNotStay, Names: []string{f.Path}, Value: fmt.Sprintf("%04o", f.Mode)}}
		}
	}
	c.unused = false
	return nil
}

// overwrite writes a file at a claim's location, once whatever else is there has been kept.
func (s *Store) overwrite(c *claim, f manifest.Shipped) error {
	if _, err := s.occupant(f.Path); err != nil {
		return err
	}
	owner, err := ownerOf(f)
	if err != nil {
		return err
	}
	found, err := fingerprintOf(s.at(c.Location))
	if err != nil {
		return failure(record.CannotKeepOriginal, err, f.Path, s.stateDir)
	}
	if err := s.preserve(c, found); err != nil {
		return err
	}
	if err := s.makeDirs(s.missingDirs(c.Location)); err != nil {
		return failure(record.CannotWrite, err, f.Path)
	}
	err = replace(s.at(c.Location), func(temp string) error {
		uid, gid := owner.ids()
		if err := create(temp, bytes.NewReader(f.Data), f.Mode, uid, gid); err != nil {
			return err
		}
		if err := s.label(c).applyTo(temp); err != nil {
			return err
		}
		next, err := fingerprintOf(temp)
		if err != nil {
			return err
		}
		c.Written = append(slices.DeleteFunc(c.Written, func(w fingerprint) bool { return w.Digest != found.Digest && !w.isSameFile(found) }), next)
		c.Written = c.Written[max(0, len(c.Written)-2):]
		// A full state directory must not hold up a file. GiveBack saves the claim later, and until then
		// a crash costs only that the file is kept as if it were the host's.
		_ = s.saveClaim(c)
		if now, err := fingerprintOf(s.at(c.Location)); err != nil || now != found {
			return cmp.Or[error](err, unix.EBUSY) // The host is writing there, and the next try keeps the result.
		}
		c.unused = false // From here on, the original may be gone.
		return nil
	})
	if err != nil {
		return failure(record.CannotWrite, err, f.Path)
	}
	if c.Owner != owner {
		c.Owner = owner
		_ = s.saveClaim(c) // To lose this costs only that the file is written again.
	}
	return nil
}

// missingDirs lists the parents of a path that do not exist, deepest first.
func (s *Store) missingDirs(path string) (dirs []string) {
	for dir := filepath.Dir(path); dir != "/" && !s.exists(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// makePrivateDirs makes the parents of a file, and closes one of them to all but root.
func (s *Store) makePrivateDirs(private, file string) error {
	if err := s.makeDirs(s.missingDirs(file)); err != nil {
		return err
	}
	return os.Chmod(s.at(private), 0o700)
}

// makeDirs makes directories durably, and readable by all whatever the umask.
func (s *Store) makeDirs(deepestFirst []string) error {
	for _, dir := range slices.Backward(deepestFirst) {
		if err := os.Mkdir(s.at(dir), 0o755); err != nil {
			return err
		}
		if err := errors.Join(os.Chmod(s.at(dir), 0o755), statefile.Sync(s.at(dir, ".."))); err != nil {
			return err
		}
	}
	return nil
}

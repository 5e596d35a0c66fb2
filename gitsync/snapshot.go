package gitsync

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	maxFileSize = 64 << 20
	maxLinks    = 40 // as in Linux
	maxLinkSize = 4096
	lfsPrefix   = "version https://git-lfs.github.com/spec/"
	maxLFSSize  = 1024
)

var (
	errSubmodule = errors.New("is a Git submodule, which steward does not fetch: commit the files themselves")
	errLFS       = errors.New("is a Git LFS pointer, which steward does not follow: commit the file itself")
	errTooLarge  = fmt.Errorf("is larger than %d MiB", maxFileSize>>20)
	errEscapes   = errors.New("is a symlink that leads out of the repository or its --path")
)

// A Snapshot is the files of one commit, below the configured path. It reads a
// file only when asked to, and follows symlinks that stay inside it. A submodule
// is a folder that cannot be listed, and an LFS pointer a file that cannot be read.
type Snapshot struct {
	Commit  string // the full hash
	Subject string // the first line of Message
	Message string
	Time    time.Time // the committer's

	objects objects
	root    object.TreeEntry

	mu      sync.Mutex
	folders map[plumbing.Hash][]object.TreeEntry // each sorted by name
	err     error
}

func newSnapshot(from objects, id plumbing.Hash, folder string) (*Snapshot, error) {
	commit, err := readCommit(from, id)
	if err != nil {
		return nil, err
	}
	message := strings.ToValidUTF8(strings.TrimSpace(commit.Message), "\uFFFD")
	subject, _, _ := strings.Cut(message, "\n")
	s := &Snapshot{
		Commit:  id.String(),
		Subject: printable(subject),
		Message: message,
		Time:    commit.Committer.When,
		objects: from,
		root:    object.TreeEntry{Mode: filemode.Dir, Hash: commit.TreeHash},
		folders: map[plumbing.Hash][]object.TreeEntry{},
	}
	root, err := s.lookup(folder, true)
	if err == nil {
		_, err = s.list(root)
	}
	if errors.Is(err, ErrDamaged) {
		return nil, err
	} else if err != nil {
		return nil, &CommitError{Kind: CommitNoPath, Commit: s.Commit, Folder: folder, Cause: errors.New(s.pathHint(folder, err))}
	}
	s.root = root
	return s, nil
}

func (s *Snapshot) pathHint(folder string, cause error) string {
	if !errors.Is(cause, fs.ErrNotExist) {
		return "it " + strings.Replace(cause.Error(), syscall.ENOTDIR.Error(), "is a file", 1)
	}
	parent := path.Dir(folder)
	entries, err := s.ReadDir(parent)
	for err != nil && parent != "." {
		parent = path.Dir(parent)
		entries, err = s.ReadDir(parent)
	}
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, path.Join(parent, e.Name()))
		}
	}
	if len(names) == 0 {
		return "check --path"
	}
	return "check --path; it has " + listing(names)
}

// Err returns an error that wraps [ErrDamaged] if a read has failed through no
// fault of the commit. Fetch, then take a new snapshot.
func (s *Snapshot) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Open implements [fs.FS].
func (s *Snapshot) Open(name string) (fs.File, error) {
	info, err := s.stat("open", name, true)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return &folder{handle: handle{s, name, info}}, nil
	}
	return &file{handle: handle{s, name, info}}, nil
}

// Stat implements [fs.StatFS].
func (s *Snapshot) Stat(name string) (fs.FileInfo, error) { return s.stat("stat", name, true) }

// Lstat implements [fs.ReadLinkFS].
func (s *Snapshot) Lstat(name string) (fs.FileInfo, error) { return s.stat("lstat", name, false) }

// ReadLink implements [fs.ReadLinkFS].
func (s *Snapshot) ReadLink(name string) (string, error) {
	e, err := s.lookup(name, false)
	if err != nil {
		return "", s.fail("readlink", name, err)
	}
	target, err := s.target(e)
	return target, s.fail("readlink", name, err)
}

// ReadFile implements [fs.ReadFileFS].
func (s *Snapshot) ReadFile(name string) ([]byte, error) {
	e, err := s.lookup(name, true)
	if err != nil {
		return nil, s.fail("open", name, err)
	}
	data, err := s.content(e, maxFileSize)
	if len(data) < maxLFSSize && bytes.HasPrefix(data, []byte(lfsPrefix)) {
		return nil, s.fail("read", name, errLFS)
	}
	return data, s.fail("read", name, err)
}

// ReadDir implements [fs.ReadDirFS].
func (s *Snapshot) ReadDir(name string) ([]fs.DirEntry, error) {
	e, err := s.lookup(name, true)
	if err != nil {
		return nil, s.fail("open", name, err)
	}
	entries, err := s.list(e)
	if err != nil {
		return nil, s.fail("readdir", name, err)
	}
	list := make([]fs.DirEntry, len(entries))
	for i := range entries {
		list[i] = dirEntry{s, &entries[i]}
	}
	return list, nil
}

func (s *Snapshot) stat(op, name string, follow bool) (fs.FileInfo, error) {
	e, err := s.lookup(name, follow)
	if err != nil {
		return nil, s.fail(op, name, err)
	}
	e.Name = path.Base(name)
	info, err := s.info(e)
	return info, s.fail(op, name, err)
}

// fail adds the path to an error, if there is one, and remembers damage for Err.
func (s *Snapshot) fail(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrDamaged) {
		s.mu.Lock()
		s.err = err
		s.mu.Unlock()
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// lookup resolves a path as the kernel would. follow applies to its last element.
func (s *Snapshot) lookup(name string, follow bool) (none object.TreeEntry, _ error) {
	if !fs.ValidPath(name) {
		return none, fs.ErrInvalid
	}
	trail := []object.TreeEntry{s.root}
	for rest, links := strings.Split(name, "/"), 0; len(rest) > 0; {
		element := rest[0]
		rest = rest[1:]
		e, err := s.child(trail[len(trail)-1], element)
		switch {
		case err != nil:
			return none, err
		case element == ".." && len(trail) == 1:
			return none, errEscapes
		case element == "..":
			trail = trail[:len(trail)-1]
		case e.Mode == filemode.Symlink && (follow || len(rest) > 0):
			if links++; links > maxLinks {
				return none, syscall.ELOOP
			}
			target, err := s.target(e)
			if err != nil {
				return none, err
			} else if path.IsAbs(target) {
				return none, errEscapes
			}
			rest = append(strings.Split(target, "/"), rest...)
		case e.Name != "":
			trail = append(trail, e)
		}
	}
	return trail[len(trail)-1], nil
}

// child finds an entry of a folder. It returns the zero entry for "", "." and "..".
func (s *Snapshot) child(folder object.TreeEntry, name string) (none object.TreeEntry, _ error) {
	entries, err := s.list(folder)
	if err != nil || isDots(name) {
		return none, err
	}
	i, ok := slices.BinarySearchFunc(entries, name, func(e object.TreeEntry, name string) int { return strings.Compare(e.Name, name) })
	if !ok {
		return none, fs.ErrNotExist
	}
	return entries[i], nil
}

func isDots(name string) bool { return name == "" || name == "." || name == ".." }

func (s *Snapshot) list(folder object.TreeEntry) ([]object.TreeEntry, error) {
	if folder.Mode == filemode.Submodule {
		return nil, errSubmodule
	} else if folder.Mode != filemode.Dir {
		return nil, syscall.ENOTDIR
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if entries, ok := s.folders[folder.Hash]; ok {
		return entries, nil
	}
	entries, err := readTree(s.objects, folder.Hash)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	for i, e := range entries {
		if isDots(e.Name) || strings.Contains(e.Name, "/") || i > 0 && e.Name == entries[i-1].Name {
			return nil, fmt.Errorf("has an invalid or repeated name, %q", e.Name)
		}
	}
	s.folders[folder.Hash] = entries
	return entries, nil
}

func (s *Snapshot) target(link object.TreeEntry) (string, error) {
	if link.Mode != filemode.Symlink {
		return "", fs.ErrInvalid
	}
	data, err := s.content(link, maxLinkSize)
	if errors.Is(err, errTooLarge) {
		err = syscall.ENAMETOOLONG
	}
	return string(data), err
}

func (s *Snapshot) content(e object.TreeEntry, limit int64) ([]byte, error) {
	if modeOf(e).IsDir() {
		return nil, syscall.EISDIR
	}
	size, err := s.objects.size(e.Hash)
	if err != nil {
		return nil, err
	} else if size > limit {
		return nil, &CommitError{Kind: CommitFileTooLarge, Commit: s.Commit, Cause: errTooLarge}
	}
	return readContent(s.objects, e.Hash)
}

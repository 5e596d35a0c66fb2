package gitsync

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/local"
	"steward/gitsync/internal/objects"
	"steward/gitsync/internal/treefs"
)

const maxFileSize = 64 << 20

var errTooLarge = fmt.Errorf("is larger than %d MiB", maxFileSize>>20)

// A Snapshot is the files of one commit, below the configured path. It reads a
// file only when asked to, and follows symlinks that stay inside it. A submodule
// is a folder that cannot be listed, and an LFS pointer a file that cannot be read.
type Snapshot struct {
	Commit  string // the full hash
	Subject string // the first line of Message, without control characters
	Message string
	Time    time.Time // the committer's

	files   *treefs.FS
	objects objects.Reader
}

// At returns a revision of the repository that contains dir, rooted at dir's
// place in it. rev is a branch, tag or hash, followed by any ~N and ^N.
func At(dir, rev string) (*Snapshot, error) {
	repo, folder, err := local.OpenEnclosing(dir)
	if err != nil {
		return nil, err
	}
	id, err := repo.Resolve(rev)
	if err != nil {
		repo.Close()
		return nil, fmt.Errorf("revision %q: %w", rev, err)
	}
	// The garbage collector closes the repository's files after the snapshot's last use.
	return newSnapshot(repo, id, folder)
}

func newSnapshot(from objects.Reader, id plumbing.Hash, folder string) (*Snapshot, error) {
	commit, err := objects.Commit(from, id)
	if err != nil {
		return nil, err
	}
	tooLarge := &CommitError{Kind: CommitFileTooLarge, Commit: id.String(), Cause: errTooLarge}
	top := treefs.New(from, commit.TreeHash, treefs.SizeLimit{Bytes: maxFileSize, Err: tooLarge})
	files, err := top.Chroot(folder)
	if errors.Is(err, ErrDamaged) {
		return nil, err
	}
	if err != nil {
		return nil, &CommitError{Kind: CommitNoPath, Commit: id.String(), Folder: folder, Cause: explainNoFolder(top, folder, err)}
	}
	entry := entryOf(commit)
	return &Snapshot{
		Commit:  id.String(),
		Subject: entry.Subject,
		Message: entry.Message,
		Time:    commit.Committer.When,
		files:   files,
		objects: from,
	}, nil
}

// explainNoFolder says what is in a folder's place or, if nothing is, which folders are near it.
func explainNoFolder(top fs.ReadDirFS, folder string, cause error) error {
	if errors.Is(cause, syscall.ENOTDIR) {
		return errors.New("it is a file")
	}
	if !errors.Is(cause, fs.ErrNotExist) {
		return fmt.Errorf("it %w", cause)
	}
	parent := path.Dir(folder)
	entries, err := top.ReadDir(parent)
	for err != nil && parent != "." {
		parent = path.Dir(parent)
		entries, err = top.ReadDir(parent)
	}
	var nearby []string
	for _, entry := range entries {
		if entry.IsDir() {
			nearby = append(nearby, path.Join(parent, entry.Name()))
		}
	}
	if len(nearby) == 0 {
		return errors.New("check --path")
	}
	return fmt.Errorf("check --path; it has %s", failure.List(nearby))
}

// Err returns an error that wraps [ErrDamaged] if a read has failed through no
// fault of the commit. Fetch, then take a new snapshot.
func (s *Snapshot) Err() error { return s.files.Damage() }

// Open implements [fs.FS].
func (s *Snapshot) Open(name string) (fs.File, error) { return s.files.Open(name) }

// Stat implements [fs.StatFS].
func (s *Snapshot) Stat(name string) (fs.FileInfo, error) { return s.files.Stat(name) }

// Lstat implements [fs.ReadLinkFS].
func (s *Snapshot) Lstat(name string) (fs.FileInfo, error) { return s.files.Lstat(name) }

// ReadLink implements [fs.ReadLinkFS].
func (s *Snapshot) ReadLink(name string) (string, error) { return s.files.ReadLink(name) }

// ReadFile implements [fs.ReadFileFS].
func (s *Snapshot) ReadFile(name string) ([]byte, error) { return s.files.ReadFile(name) }

// ReadDir implements [fs.ReadDirFS].
func (s *Snapshot) ReadDir(name string) ([]fs.DirEntry, error) { return s.files.ReadDir(name) }

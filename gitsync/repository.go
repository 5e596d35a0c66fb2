package gitsync

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"steward/gitsync/internal/failure"
)

var errNoRepository = failure.Errorf(failure.NoRepository, "there is no Git repository")

// A repository is somebody else's, on this machine. It does not see packs made
// after its first read, so each job opens its own.
type repository struct {
	gitDir    string // has HEAD
	commonDir string // has the branches and objects; differs in a linked worktree

	mu      sync.Mutex // go-git's reads are not safe for concurrent use
	storage *filesystem.Storage
}

// openRepository opens a bare repository, or the top of a work tree.
func openRepository(dir string) (*repository, error) {
	r := &repository{gitDir: filepath.Join(dir, ".git")}
	if target, ok := readPointer(r.gitDir, "gitdir:"); ok {
		r.gitDir = target
	} else if len(existing(r.gitDir)) == 0 {
		r.gitDir = dir
	}
	r.commonDir = r.gitDir
	if target, ok := readPointer(filepath.Join(r.gitDir, "commondir"), ""); ok {
		r.commonDir = target
	}
	for _, part := range []string{filepath.Join(r.gitDir, "HEAD"), filepath.Join(r.commonDir, "objects")} {
		if _, err := os.Stat(part); errors.Is(err, os.ErrPermission) {
			return nil, err
		} else if err != nil {
			return nil, errNoRepository
		}
	}
	if err := checkFormat(filepath.Join(r.commonDir, "config")); err != nil {
		return nil, err
	}
	r.storage = filesystem.NewStorageWithOptions(
		dotgit.NewRepositoryFilesystem(osfs.New(r.gitDir), osfs.New(r.commonDir)),
		cache.NewObjectLRU(cacheSize),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 1 << 20, AlternatesFS: osfs.New("/")},
	)
	return r, nil
}

// readPointer reads a file that holds a path, relative to the file's folder.
func readPointer(file, prefix string) (string, bool) {
	text, err := readText(file)
	target := strings.TrimSpace(strings.TrimPrefix(text, prefix))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, err == nil
}

func checkFormat(file string) error {
	// Only these two settings matter, so a file that go-git cannot parse is no obstacle.
	text, _ := readText(file)
	settings := config.New()
	_ = config.NewDecoder(strings.NewReader(text)).Decode(settings)
	switch extensions := settings.Section("extensions"); {
	case extensions.Option("objectformat") == "sha256":
		return errSHA256
	case extensions.Option("refstorage") == "reftable":
		return failure.Errorf(failure.Unsupported, "the repository keeps its branches in a reftable, which steward cannot read: run git refs migrate --ref-format=files")
	}
	return nil
}

func (r *repository) close() { _ = r.storage.Close() } // it was only read

func (r *repository) tip(branch string) (plumbing.Hash, error) {
	name := plumbing.HEAD
	if branch != "" {
		name = plumbing.NewBranchReferenceName(branch)
	}
	if ref, err := storer.ResolveReference(r.storage, name); err == nil && !ref.Hash().IsZero() {
		return ref.Hash(), nil
	}
	refs, err := r.storage.IterReferences()
	if err != nil {
		return plumbing.ZeroHash, failure.Errorf(failure.Storage, "cannot read the repository's branches: %w", err)
	}
	branches := map[string]plumbing.Hash{}
	for ref, err := refs.Next(); err == nil; ref, err = refs.Next() {
		if name, ok := strings.CutPrefix(ref.Name().String(), branchPrefix); ok {
			branches[name] = ref.Hash()
		}
	}
	return plumbing.ZeroHash, noBranch(branch, branches)
}

func (r *repository) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o, err := r.storage.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return nil, fmt.Errorf("%w or partial: object %.7s of %s: %w", ErrDamaged, id, r.commonDir, err)
	}
	return o, nil
}

func (r *repository) has(id plumbing.Hash) bool {
	_, err := r.object(id)
	return !errors.Is(err, plumbing.ErrObjectNotFound)
}

func (r *repository) size(id plumbing.Hash) (int64, error) {
	o, err := r.object(id)
	if err != nil {
		return 0, err
	}
	return o.Size(), nil
}

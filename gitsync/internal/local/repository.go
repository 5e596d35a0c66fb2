package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/hostfile"
	"steward/gitsync/internal/objects"
)

// largeObjectSize is the size above which an object is streamed instead of loaded.
const largeObjectSize = 1 << 20

var errNoRepository = failure.Errorf(failure.NoRepository, "there is no Git repository")

// A Repository is an [objects.Reader]. It does not see packs that are made after
// its first read, so each job opens its own.
type Repository struct {
	// gitDir has HEAD, and commonDir the branches and objects. They differ in a linked worktree.
	gitDir    string
	commonDir string

	mu      sync.Mutex // go-git's reads of objects are not safe for concurrent use
	storage *filesystem.Storage
	// unstreamed reads the same objects, but resolves deltas in memory. It reads no index until it is used.
	unstreamed *filesystem.ObjectStorage
}

// OpenEnclosing opens the repository that contains dir, and returns dir's path within it.
func OpenEnclosing(dir string) (repo *Repository, folder string, err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, "", err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, "", err
	}
	for top := dir; ; top = filepath.Dir(top) {
		repo, err := open(top)
		switch {
		case err == nil:
			folder, err := filepath.Rel(top, dir)
			return repo, folder, err
		case !errors.Is(err, errNoRepository):
			return nil, "", err
		case top == "/":
			return nil, "", fmt.Errorf("%w at or above %s", err, dir)
		}
	}
}

// open opens a bare repository, or the top of a work tree.
func open(dir string) (*Repository, error) {
	gitDir, commonDir := locate(dir)
	for _, part := range []string{filepath.Join(gitDir, "HEAD"), filepath.Join(commonDir, "objects")} {
		_, err := os.Stat(part)
		if errors.Is(err, fs.ErrPermission) {
			return nil, failure.Errorf(failure.Storage, "cannot read the repository at %s: %w", dir, fs.ErrPermission)
		}
		if err != nil {
			return nil, errNoRepository
		}
	}
	if err := checkFormat(filepath.Join(commonDir, "config")); err != nil {
		return nil, err
	}
	files := dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(commonDir))
	cache := objects.NewCache()
	options := filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: largeObjectSize, AlternatesFS: osfs.New("/")}
	return &Repository{
		gitDir:     gitDir,
		commonDir:  commonDir,
		storage:    filesystem.NewStorageWithOptions(files, cache, options),
		unstreamed: filesystem.NewObjectStorage(dotgit.New(files), cache),
	}, nil
}

// locate returns where the folders of a repository at dir would be.
func locate(dir string) (gitDir, commonDir string) {
	gitDir = filepath.Join(dir, ".git")
	if target, ok := readPathFile(gitDir, "gitdir:"); ok {
		gitDir = target
	} else if !hostfile.Exists(gitDir) {
		gitDir = dir
	}
	if target, ok := readPathFile(filepath.Join(gitDir, "commondir"), ""); ok {
		return gitDir, target
	}
	return gitDir, gitDir
}

// readPathFile reads a file that holds a prefix and a path, which may be relative to the file's folder.
func readPathFile(file, prefix string) (target string, ok bool) {
	text, err := hostfile.Read(file)
	if err != nil {
		return "", false
	}
	target = strings.TrimSpace(strings.TrimPrefix(text, prefix))
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, true
}

// checkFormat refuses the formats that go-git would misread. Only two settings
// matter, so a file that cannot be read or parsed is no obstacle.
func checkFormat(configFile string) error {
	text, _ := hostfile.Read(configFile)
	settings := config.New()
	_ = config.NewDecoder(strings.NewReader(text)).Decode(settings)
	extensions := settings.Section("extensions")
	switch {
	case extensions.Option("objectformat") == "sha256":
		return failure.ErrSHA256
	case extensions.Option("refstorage") == "reftable":
		return failure.Errorf(failure.Unsupported, "the repository keeps its branches in a reftable, which steward cannot read: run git refs migrate --ref-format=files")
	default:
		return nil
	}
}

// Close closes the repository's files.
func (r *Repository) Close() { _ = r.storage.Close() } // They were only read.

// reference follows symbolic references, and reports whether they lead to an object's name.
func (r *Repository) reference(name plumbing.ReferenceName) (id plumbing.Hash, ok bool) {
	ref, err := storer.ResolveReference(r.storage, name)
	if err != nil {
		return plumbing.ZeroHash, false
	}
	return ref.Hash(), !ref.Hash().IsZero()
}

// branchTip returns the tip of a branch, or of HEAD if branch is empty.
func (r *Repository) branchTip(branch string) (plumbing.Hash, error) {
	name := plumbing.HEAD
	if branch != "" {
		name = plumbing.NewBranchReferenceName(branch)
	}
	if tip, ok := r.reference(name); ok {
		return tip, nil
	}
	branches, err := r.branches()
	if err != nil {
		return plumbing.ZeroHash, failure.Errorf(failure.Storage, "cannot read the repository's branches: %w", err)
	}
	return plumbing.ZeroHash, failure.MissingBranch(branch, branches)
}

func (r *Repository) branches() ([]string, error) {
	refs, err := r.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	var branches []string
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if name, ok := strings.CutPrefix(ref.Name().String(), "refs/heads/"); ok {
			branches = append(branches, name)
		}
		return nil
	})
	return branches, err
}

// Object implements [objects.Reader].
func (r *Repository) Object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	object, err := r.find(id)
	if err != nil {
		return nil, fmt.Errorf("%w or partial: object %.7s of %s: %w", objects.ErrDamaged, id, r.commonDir, err)
	}
	return object, nil
}

// find returns an object, and streams it if it is large and not a delta. go-git v5.19.4
// can stream wrong bytes from a delta that copies its base out of order.
func (r *Repository) find(id plumbing.Hash) (plumbing.EncodedObject, error) {
	object, err := r.storage.EncodedObject(plumbing.AnyObject, id)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, err
	}
	// A small object has been loaded already, but its base may have been a large delta.
	misread := err != nil || object.Hash() != id
	if misread || object.Size() > largeObjectSize && r.isDelta(id) {
		return r.unstreamed.EncodedObject(plumbing.AnyObject, id)
	}
	return object, nil
}

func (r *Repository) isDelta(id plumbing.Hash) bool {
	// An object that is not found here is in an alternate, which go-git never streams from.
	stored, _ := r.storage.DeltaObject(plumbing.AnyObject, id)
	_, isDelta := stored.(plumbing.DeltaObject)
	return isDelta
}

// Has implements [objects.Reader]. An object that is there but unreadable counts,
// so that damage does not pass for the edge of a shallow repository.
func (r *Repository) Has(id plumbing.Hash) bool {
	_, err := r.Object(id)
	return !errors.Is(err, plumbing.ErrObjectNotFound)
}

// Size implements [objects.Reader].
func (r *Repository) Size(id plumbing.Hash) (int64, error) {
	object, err := r.Object(id)
	if err != nil {
		return 0, err
	}
	return object.Size(), nil
}

package local

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/objects"
)

// A Remote is a branch of a repository on this machine, which need not exist
// yet. What is used of it is copied, so that it outlasts a git gc there, or the
// repository itself.
type Remote struct {
	// Dir is a bare repository, or the top of a work tree.
	Dir string
	// Branch is empty to follow HEAD.
	Branch string
}

func (r *Remote) open() (*Repository, error) {
	repo, err := open(r.Dir)
	if errors.Is(err, errNoRepository) {
		return nil, fmt.Errorf("%w at %s: --repo takes a URL, with its https:// or git@, or a repository's top folder, and --path a folder inside it", err, r.Dir)
	}
	return repo, err
}

// Tip returns the branch's tip.
func (r *Remote) Tip() (plumbing.Hash, error) {
	repo, err := r.open()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer repo.Close()
	return repo.branchTip(r.Branch)
}

// Export writes a pack of what have lacks of a commit, its files and its
// ancestors. The ancestors' files are left out.
func (r *Remote) Export(id plumbing.Hash, have objects.Reader, w io.Writer) error {
	repo, err := r.open()
	if err != nil {
		return err
	}
	defer repo.Close()
	if !repo.Has(id) {
		return failure.Errorf(failure.Storage, "%s has no commit %.7s", r.Dir, id)
	}
	missing, err := objects.Missing(repo, have, id)
	if err != nil {
		return err
	}
	return objects.WritePack(w, repo, missing)
}

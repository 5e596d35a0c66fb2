package gitsync

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"

	"steward/gitsync/internal/objects"
	"steward/gitsync/internal/wire"
)

// Config says what to follow and how to reach it. URL and Dir are required.
type Config struct {
	URL string
	// Branch is empty to follow the remote's HEAD.
	Branch string
	// Path is the folder of the repository that snapshots are rooted at.
	Path string
	// Dir holds the clone, and nothing else.
	Dir string

	// Token is sent over HTTPS, as the password of Username. TokenFile gives it
	// instead, and is read for each fetch.
	Token     string
	TokenFile string
	Username  string
	// CAFile lists authorities that are trusted beside the system's. It and the
	// files below count as they are at each fetch.
	CAFile string

	// SSHKey defaults to ~/.ssh/id_ed25519, id_ecdsa and id_rsa.
	SSHKey string
	// KnownHosts defaults to ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts.
	KnownHosts string

	// AllowedSigners is a file of SSH and OpenPGP keys, read for each snapshot.
	// If it is set, a commit must be signed by one of them.
	AllowedSigners string

	Log *slog.Logger

	// Tests reach a private network through dial, and empty the cache to make reads go to the disk.
	dial  wire.DialFunc
	cache cache.Object
}

// normalized fills in the defaults, and gives the branch and the path one spelling each.
func (c Config) normalized() Config {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	c.cache = objects.NewCache()
	c.Branch = strings.TrimPrefix(strings.TrimSpace(c.Branch), "refs/heads/")
	if c.Branch == "HEAD" {
		c.Branch = ""
	}
	c.Path = path.Clean(strings.Trim(strings.TrimSpace(c.Path), "/"))
	return c
}

// validate checks a normalized configuration, apart from the address and the credentials.
func (c Config) validate() error {
	switch {
	case c.Dir == "":
		return errors.New("no folder for the clone")
	case !fs.ValidPath(c.Path):
		return fmt.Errorf("--path %q is not a folder inside the repository", c.Path)
	case c.Branch != "" && plumbing.NewBranchReferenceName(c.Branch).Validate() != nil:
		return fmt.Errorf("--branch %q is not a valid branch name", c.Branch)
	default:
		return nil
	}
}

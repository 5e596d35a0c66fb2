package install

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	accessACL    = "system.posix_acl_access"
	selinuxLabel = "security.selinux"
	// evmSignature covers the inode's number, so only the kernel can write it.
	evmSignature = "security.evm"

	// maxAttributeSize is Linux's limit for one value, and for the list of names.
	maxAttributeSize = 64 << 10
	policyTimeout    = 5 * time.Second
)

// attributes are a file's extended attributes by name. They include its ACL, capabilities and SELinux label.
type attributes map[string][]byte

// readAttributes follows no symlink. A file system without extended attributes has none.
func readAttributes(path string) (attributes, error) {
	buffer := make([]byte, maxAttributeSize)
	size, err := unix.Llistxattr(path, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := attributes{}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if name == "" || name == evmSignature {
			continue
		}
		size, err := unix.Lgetxattr(path, name, buffer)
		if err != nil {
			return nil, err
		}
		found[name] = bytes.Clone(buffer[:size])
	}
	return found, nil
}

// applyTo gives a file those of the attributes that its file system supports.
// It must come after a change of owner, which clears capabilities.
func (a attributes) applyTo(path string) error {
	present, err := readAttributes(path)
	if err != nil {
		return err
	}
	for name, value := range a {
		if old, has := present[name]; has && bytes.Equal(old, value) {
			continue
		}
		if err := unix.Lsetxattr(path, name, value, 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return err
		}
	}
	return nil
}

// dropACL takes from a new file the ACL that it has inherited from its directory.
func dropACL(path string) error {
	if err := unix.Lremovexattr(path, accessACL); !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	return nil
}

// label returns the SELinux label for a shipped file: that of the host's file which it stands in for,
// or else the one that the policy has for its path. Without SELinux, there is none.
func (s *Store) label(c *claim) attributes {
	if label := c.Attributes[selinuxLabel]; label != nil && !isSymlink(s.original(c.Path)) {
		return attributes{selinuxLabel: label}
	}
	ctx, cancel := context.WithTimeout(context.Background(), policyTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "matchpathcon", "-n", "-m", "file", c.Location).Output()
	label := bytes.TrimSpace(out)
	if err != nil || !bytes.Contains(label, []byte(":")) { // It prints <<none>> for a path without a rule.
		return nil
	}
	return attributes{selinuxLabel: append(label, 0)}
}

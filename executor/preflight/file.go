package preflight

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"steward/executor/artifact"
	"steward/manifest"
)

// presence says whether a service will find something at a path.
type presence int

const (
	unknown presence = iota
	absent
	present
)

// headSize is how much of a program the kernel reads to tell its format.
const headSize = 256

// file is what a service finds at a path. The fields after presence are set only if it is present.
type file struct {
	presence presence
	mode     fs.FileMode
	// hostPath is where it is on the host. It is empty for a file that is yet to be shipped, which has data instead.
	hostPath string
	data     []byte
}

// head returns the first bytes of a regular file, or nil if it cannot be read.
func (f file) head() []byte {
	if f.hostPath == "" {
		return f.data[:min(len(f.data), headSize)]
	}
	opened, err := os.Open(f.hostPath)
	if err != nil {
		return nil
	}
	defer opened.Close()
	head, err := io.ReadAll(io.LimitReader(opened, headSize))
	if err != nil {
		return nil
	}
	return head
}

// find looks at a path as one of the service's commands will see it.
func (s *service) find(p string, c command) file {
	if !path.IsAbs(p) || s.setsAny("RootImage", "BindPaths", "BindReadOnlyPaths", "MountImages", "ExtensionImages", "ExtensionDirectories") {
		return file{}
	}
	if s.isInArtifact(p) {
		return s.findInArtifact(p)
	}
	root := ""
	if written := s.value("RootDirectory"); written != "" {
		root = s.literal(written)
		// What a root holds is commonly put there just before it is used.
		if root == "" || s.plan != nil || c.privileged || s.setsAny("RootDirectoryStartOnly") {
			return file{}
		}
	}
	if s.plan == nil {
		return findOnHost(root, p)
	}
	for _, shipped := range s.plan.shipped {
		if shipped.Path == path.Clean(p) {
			return file{presence: present, mode: shipped.Mode, data: shipped.Data}
		}
	}
	if s.plan.near.mayMake(p) {
		return file{}
	}
	return findOnHost(root, p)
}

func (s *service) isInArtifact(p string) bool {
	return slices.ContainsFunc(s.artifacts, func(a manifest.Artifact) bool {
		_, covered := a.Covers(p)
		return covered
	})
}

// findInArtifact looks in the cache for a path that one of the service's artifacts covers.
func (s *service) findInArtifact(p string) file {
	for _, a := range s.artifacts {
		rest, covered := a.Covers(p)
		switch source := artifact.Source(s.ArtifactDir, a); {
		case covered && rest == "":
			return findOnHost("", source)
		case covered:
			return findOnHost(source, rest)
		}
	}
	return file{}
}

// findOnHost looks at an absolute path, which is beneath root unless that is empty.
func findOnHost(root, p string) file {
	if !path.IsAbs(p) {
		return file{}
	}
	stat := os.Stat
	if root != "" {
		opened, err := os.OpenRoot(root)
		if err != nil {
			return file{}
		}
		defer opened.Close()
		// An absolute symlink gives an error of its own here, and so leaves the answer open.
		stat = func(p string) (fs.FileInfo, error) { return opened.Stat("." + p) }
	}
	info, err := stat(p)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return file{presence: absent}
	case err != nil:
		return file{}
	}
	return file{presence: present, mode: info.Mode(), hostPath: path.Join(root, p)}
}

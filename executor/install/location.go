package install

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
)

const machineIDFile = "/etc/machine-id"

// resolve follows every symlink in a path, as far as the path exists.
func (s *Store) resolve(path string) string {
	if path == "/" {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(s.at(path)); err == nil {
		if inRoot, err := filepath.Rel(s.root, resolved); err == nil {
			return filepath.Join("/", inRoot)
		}
	}
	return s.locate(path)
}

// locate returns where a write to a path lands now. It follows the symlinks among the parents, and none at the path itself.
func (s *Store) locate(path string) string {
	return filepath.Join(s.resolve(filepath.Dir(path)), filepath.Base(path))
}

// hasMoved reports whether a claimed path leads elsewhere than when it was claimed.
func (s *Store) hasMoved(c *claim) bool { return s.locate(c.Path) != c.Location }

// vitalLocations lists the files that stewardd cannot do without, and the symlinks that lead to them.
func (s *Store) vitalLocations(identity string) map[string]bool {
	binary, _ := os.Executable() // It fails only without /proc, which systemd mounts.
	identity, _ = filepath.Abs(cmp.Or(identity, defaultIdentity))
	vital := map[string]bool{}
	for _, path := range []string{binary, identity, machineIDFile, s.stateDir} {
		s.addRoute(vital, path)
	}
	return vital
}

// addRoute adds the location of everything that is passed on the way to a path.
func (s *Store) addRoute(route map[string]bool, path string) {
	for ; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
		location := s.locate(path)
		if route[location] {
			continue
		}
		route[location] = true
		if target, err := os.Readlink(s.at(location)); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(location), target)
			}
			s.addRoute(route, target)
		}
	}
}

func isSymlink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

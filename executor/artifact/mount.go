//go:build linux

package artifact

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// Settings returns the lines that show a service its artifacts, from the cache in a folder.
func Settings(dir string, artifacts manifest.Artifacts) []unitfile.Setting {
	var lines []unitfile.Setting
	for _, a := range artifacts.OnHost() {
		source := unitfile.Quote(strings.ReplaceAll(Source(dir, a), "%", "%%"))
		lines = append(lines, unitfile.Setting{Section: "Service", Key: "BindReadOnlyPaths", Value: source + ":" + a.Path})
	}
	return lines
}

// CheckMountPoint says why an artifact cannot be mounted over what the host has at its path.
func CheckMountPoint(a manifest.Artifact) record.Reason {
	info, err := os.Stat(a.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return cannotMount(a, unix.Access(existingParent(a.Path), unix.W_OK))
	case err != nil:
		return cannotMount(a, err)
	case info.IsDir() && !a.Archive:
		return record.Reason{Code: record.DestinationIsFolder, Names: []string{a.Path}}
	case !info.IsDir() && a.Archive:
		return record.Reason{Code: record.DestinationIsFile, Names: []string{a.Path}}
	}
	return record.Reason{}
}

func existingParent(path string) string {
	parent := filepath.Dir(path)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		return existingParent(parent)
	}
	return parent
}

// Clash reports whether two artifacts need a file and a folder at one path of the host's. The mount point of one
// that is installed cannot make way: its runs would lose the mount, and its next start would make it again.
func Clash(a, b manifest.Artifact) bool {
	needsFolderAt := func(folder, file manifest.Artifact) bool {
		rest, covered := file.Covers(folder.Path)
		return !file.Archive && covered && (folder.Archive || rest != "")
	}
	return needsFolderAt(a, b) || needsFolderAt(b, a)
}

// MakeMountPoint makes an empty file or folder at an artifact's path, if the host has nothing there, or says why it
// cannot. systemd would do the same, but only once the old copy has stopped.
func MakeMountPoint(a manifest.Artifact) record.Reason {
	if _, err := os.Stat(a.Path); !errors.Is(err, fs.ErrNotExist) {
		return CheckMountPoint(a)
	}
	if a.Archive {
		return cannotMount(a, makeFolders(a.Path))
	}
	if err := makeFolders(filepath.Dir(a.Path)); err != nil {
		return cannotMount(a, err)
	}
	f, err := os.OpenFile(a.Path, os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		err = f.Close()
	}
	return cannotMount(a, err)
}

// makeFolders makes those folders of a path that are missing, so that any user can enter them whatever the umask is.
func makeFolders(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// cannotMount is zero if err is nil.
func cannotMount(a manifest.Artifact, err error) record.Reason {
	if err == nil {
		return record.Reason{}
	}
	return record.Reason{Code: record.CannotMakeDestination, Names: []string{a.Path}, Value: cmp.Or(errors.Unwrap(err), err).Error()}
}

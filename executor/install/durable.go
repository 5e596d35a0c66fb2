package install

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"steward/internal/statefile"
)

// replace puts what build makes at path, atomically and durably. It follows no symlink there.
func replace(path string, build func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(path), tempName)
	if err := remove(temp); err != nil {
		return err
	}
	// Even a rename leaves it behind, if both names are links to one file.
	defer os.Remove(temp)
	if err := build(temp); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return statefile.Sync(filepath.Dir(path))
}

// create makes a new file. An ID of -1 leaves the owner or the group as it comes.
func create(path string, data io.Reader, mode fs.FileMode, uid, gid int) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, data)
	return cmp.Or(err, f.Chown(uid, gid), f.Chmod(mode), f.Sync(), f.Close())
}

// clone makes to the same file or symlink as from, and gives it any extra attributes. Within one file system
// that is a hard link, which needs no space; across two, a copy with the owner, mode, time and attributes.
func clone(from, to string, extra attributes) error {
	return replace(to, func(temp string) error {
		if os.Link(from, temp) != nil {
			if err := copyFile(from, temp); err != nil {
				return err
			}
		}
		if err := extra.applyTo(temp); err != nil || isSymlink(temp) {
			return err
		}
		return statefile.Sync(temp)
	})
}

func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	found, err := readAttributes(from)
	if err != nil {
		return err
	}
	owner, _ := info.Sys().(*syscall.Stat_t)
	uid, gid := int(owner.Uid), int(owner.Gid)
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return cmp.Or(os.Symlink(target, to), os.Lchown(to, uid, gid), found.applyTo(to))
	}
	f, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return cmp.Or(create(to, f, info.Mode(), uid, gid), dropACL(to), found.applyTo(to), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

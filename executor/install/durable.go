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

// clone makes to the same file or symlink as from. Within one file system that is a hard link,
// which keeps every attribute and needs no space; across two, a copy with the owner, mode and time.
func clone(from, to string) error {
	return replace(to, func(temp string) error {
		info, err := os.Lstat(from)
		if err != nil || os.Link(from, temp) == nil {
			return err
		}
		owner, _ := info.Sys().(*syscall.Stat_t)
		uid, gid := int(owner.Uid), int(owner.Gid)
		if info.Mode().Type() == fs.ModeSymlink {
			target, err := os.Readlink(from)
			if err != nil {
				return err
			}
			return cmp.Or(os.Symlink(target, temp), os.Lchown(temp, uid, gid))
		}
		f, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		return cmp.Or(create(temp, f, info.Mode(), uid, gid), os.Chtimes(temp, info.ModTime(), info.ModTime()))
	})
}

package gitsync

import (
	"bytes"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

func modeOf(e object.TreeEntry) fs.FileMode {
	switch e.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	default:
		return 0o644
	}
}

func (s *Snapshot) info(e object.TreeEntry) (_ fs.FileInfo, err error) {
	info := fileInfo{name: e.Name, mode: modeOf(e)}
	if !info.IsDir() {
		if info.size, err = s.objects.size(e.Hash); err != nil {
			return nil, err
		}
	}
	return info, nil
}

type fileInfo struct {
	name string
	mode fs.FileMode
	size int64
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type dirEntry struct {
	snapshot *Snapshot
	entry    *object.TreeEntry
}

func (d dirEntry) Name() string      { return d.entry.Name }
func (d dirEntry) IsDir() bool       { return d.Type().IsDir() }
func (d dirEntry) Type() fs.FileMode { return modeOf(*d.entry).Type() }

func (d dirEntry) Info() (fs.FileInfo, error) {
	info, err := d.snapshot.info(*d.entry)
	return info, d.snapshot.fail("lstat", d.Name(), err)
}

// A handle is what open files and folders share.
type handle struct {
	snapshot *Snapshot
	path     string
	info     fs.FileInfo
}

func (h handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (h handle) Close() error               { return nil }

type file struct {
	handle
	rest *bytes.Reader
}

func (f *file) Read(b []byte) (int, error) {
	if f.rest == nil {
		data, err := f.snapshot.ReadFile(f.path)
		if err != nil {
			return 0, err
		}
		f.rest = bytes.NewReader(data)
	}
	return f.rest.Read(b)
}

type folder struct {
	handle
	next int
}

func (f *folder) Read([]byte) (int, error) {
	return 0, f.snapshot.fail("read", f.path, syscall.EISDIR)
}

func (f *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.snapshot.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	entries = entries[f.next:]
	if n > 0 {
		if len(entries) == 0 {
			return nil, io.EOF
		}
		entries = entries[:min(n, len(entries))]
	}
	f.next += len(entries)
	return entries, nil
}

package treefs

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"steward/gitsync/internal/objects"
)

// The limits on symlinks are Linux's.
const (
	maxLinks    = 40
	maxLinkSize = 4096
)

// A lookupMode says what to do if a path's last element is a symlink.
type lookupMode int

const (
	followLast lookupMode = iota
	keepLast
)

// lookup resolves a path as the kernel would.
func (f *FS) lookup(name string, mode lookupMode) (object.TreeEntry, error) {
	var none object.TreeEntry
	if !fs.ValidPath(name) {
		return none, fs.ErrInvalid
	}
	resolved := []object.TreeEntry{f.root} // the way from the root, with no symlink on it
	remaining := strings.Split(name, "/")
	links := 0
	for len(remaining) > 0 {
		element := remaining[0]
		remaining = remaining[1:]
		// Even "." and ".." can follow only a folder.
		siblings, err := f.list(resolved[len(resolved)-1])
		if err != nil {
			return none, err
		}
		switch element {
		case "", ".":
			continue
		case "..":
			if len(resolved) == 1 {
				return none, ErrEscapes
			}
			resolved = resolved[:len(resolved)-1]
			continue
		}

		entry, found := findEntry(siblings, element)
		if !found {
			return none, fs.ErrNotExist
		}
		keepLink := mode == keepLast && len(remaining) == 0
		if entry.Mode != filemode.Symlink || keepLink {
			resolved = append(resolved, entry)
			continue
		}

		links++
		if links > maxLinks {
			return none, syscall.ELOOP
		}
		target, err := f.linkTarget(entry)
		if err != nil {
			return none, err
		}
		if path.IsAbs(target) {
			return none, ErrEscapes
		}
		remaining = append(strings.Split(target, "/"), remaining...)
	}
	return resolved[len(resolved)-1], nil
}

func findEntry(sorted []object.TreeEntry, name string) (object.TreeEntry, bool) {
	i, found := slices.BinarySearchFunc(sorted, name, func(entry object.TreeEntry, name string) int {
		return strings.Compare(entry.Name, name)
	})
	if !found {
		return object.TreeEntry{}, false
	}
	return sorted[i], true
}

// list returns a folder's entries, sorted by name. The caller must not change them.
func (f *FS) list(folder object.TreeEntry) ([]object.TreeEntry, error) {
	if folder.Mode == filemode.Submodule {
		return nil, ErrSubmodule
	}
	if folder.Mode != filemode.Dir {
		return nil, syscall.ENOTDIR
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if entries, ok := f.folders[folder.Hash]; ok {
		return entries, nil
	}
	entries, err := objects.Tree(f.from, folder.Hash)
	if err != nil {
		return nil, err
	}
	// Git sorts a folder's name as if it ended in a slash, and io/fs does not.
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	for i, entry := range entries {
		repeated := i > 0 && entry.Name == entries[i-1].Name
		if repeated || !isValidName(entry.Name) {
			return nil, fmt.Errorf("has an invalid or repeated name, %q", entry.Name)
		}
	}
	f.folders[folder.Hash] = entries
	return entries, nil
}

func isValidName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

func (f *FS) linkTarget(link object.TreeEntry) (string, error) {
	if link.Mode != filemode.Symlink {
		return "", fs.ErrInvalid
	}
	target, err := f.content(link, SizeLimit{Bytes: maxLinkSize, Err: syscall.ENAMETOOLONG})
	return string(target), err
}

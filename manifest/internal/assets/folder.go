package assets

import (
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
)

// Member is a file somewhere below a folder.
type Member struct {
	// Path is from the folder.
	Path       string
	Executable bool
}

// checkoutFiles serve only Git or a desktop.
var checkoutFiles = strs.Set(".gitkeep .keep .gitattributes .gitignore .DS_Store")

// Folder lists the files below a source, hidden ones included, and reports whether that is a folder.
func (s *Store) Folder(source string) (files []Member, isFolder bool) {
	if files, known := s.folders[source]; known {
		return files, true
	}
	if _, isFile := s.located[source]; isFile {
		return nil, false
	}
	dir, err := s.tree.Resolve(tree.ItemAt(source))
	if err != nil || slices.Contains(strings.Split(dir.Real, "/"), ".git") {
		return nil, false // [Store.File] says what is wrong.
	}
	if !dir.IsDir() {
		s.located[source] = dir
		return nil, false
	}
	s.tree.Walk(dir, func(it tree.Item) {
		if checkoutFiles[it.Name()] {
			return
		}
		if it, ok := s.tree.Follow(it); ok {
			files = append(files, Member{strings.TrimPrefix(it.Path, source+"/"), it.IsExecutable()})
		}
	})
	s.folders[source] = files
	return files, true
}

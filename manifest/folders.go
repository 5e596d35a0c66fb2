package manifest

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/internal/assets"
	"steward/manifest/internal/limit"
)

// maxFolderFiles limits the files in all the folders of one unit.
const maxFolderFiles = 1000

// withFoldersListed replaces each entry of Files= whose source is a folder by entries for its files.
// An entry for a single file wins over a folder's file with the same destination.
func (l *loader) withFoldersListed(entries []shippedEntry) []shippedEntry {
	var single, listed []shippedEntry
	for _, e := range entries {
		files, isFolder := l.assets.Folder(e.source)
		switch {
		case !isFolder && e.toFolder:
			l.Check(e.Position, assets.CheckDestination(e.target+"/"))
		case !isFolder:
			if l.Check(e.Position, assets.CheckDestination(e.target)) {
				single = append(single, e)
			}
		case len(files) == 0:
			l.Errorf(e.Position, "add a file to it, or remove the entry", "the folder %q has no file to ship", e.source)
		case len(listed)+len(files) > maxFolderFiles:
			l.Errorf(e.Position, "install so many files as a package or an archive", "with %q, the unit's folders have more than %d files", e.source, maxFolderFiles)
		case l.totals.Add(limit.Shipped, e.Position, len(files)):
			l.syntaxUsed[FolderInFiles] = true
			listed = append(listed, l.entriesOfFolder(e, files)...)
		}
	}
	listed = slices.DeleteFunc(listed, func(e shippedEntry) bool {
		return slices.ContainsFunc(single, func(other shippedEntry) bool { return other.target == e.target })
	})
	return append(single, listed...)
}

func (l *loader) entriesOfFolder(folder shippedEntry, files []assets.Member) []shippedEntry {
	var entries []shippedEntry
	for _, f := range files {
		e := folder
		e.source = path.Join(folder.source, f.Path)
		e.target = folder.target + "/" + strings.TrimSuffix(f.Path, ".tmpl")
		if f.Executable && !folder.hasMode {
			e.mode = 0o755
		}
		if strings.Contains(f.Path, unknownInstance) {
			l.Errorf(e.Position, "rename it", "the name of %q holds %s, which stands for the instance", e.source, unknownInstance)
		} else if l.Check(e.Position, assets.CheckDestination(e.target)) {
			entries = append(entries, e)
		}
	}
	return entries
}

package manifest

import (
	"path"
	"regexp"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/tree"
	"steward/manifest/quadlet"
)

// companion is a relative path in a Quadlet file, with what the repository has there.
type companion struct {
	quadlet.Companion
	// source is the same path from the top of the repository.
	source string
	fate   companionFate
}

type companionFate int

const (
	companionShipped companionFate = iota
	// companionAbsent is not in the repository.
	companionAbsent
	// companionIsData is a folder that the container writes to. That is its data, whatever the repository has there.
	companionIsData
	// companionHasQuadlets is a folder with Quadlet files, which the host's Podman would find and run by itself.
	companionHasQuadlets
)

// hostFolderOf gives the folder beneath [quadlet.Home] for the relative paths of a file of the repository.
// Files in different folders get different ones, so that two applications never share a ./data.
func hostFolderOf(file string) string {
	folder, _ := path.Split(strings.TrimPrefix(file, "units/"))
	return strings.TrimSuffix(folder, "/")
}

// companionsOf looks up the relative paths of a Quadlet file at some path.
func (l *loader) companionsOf(q *quadletDefinition, file string) []companion {
	var all []companion
	for _, written := range q.Companions() {
		c := companion{Companion: written, source: path.Join(path.Dir(file), written.Value)}
		switch it, err := l.tree.Resolve(tree.ItemAt(c.source)); {
		case err != nil || l.tree.Ignored(it):
			c.fate = companionAbsent
		case it.IsDir() && c.Writable:
			c.fate = companionIsData
		case it.IsDir() && l.hasQuadletsIn(it.Real):
			c.fate = companionHasQuadlets
		}
		all = append(all, c)
	}
	return all
}

func (l *loader) hasQuadletsIn(folder string) bool {
	for _, f := range l.catalog.Quadlets {
		if folder == "." || tree.IsWithin(f.Path, folder) {
			return true
		}
	}
	return false
}

// specialInPath matches what Podman or systemd would not take as part of a mounted path.
var specialInPath = regexp.MustCompile(`[\s:,%$"'\\]`)

// lintCompanions reports the relative paths at which a container would not find what its author means.
func (l *loader) lintCompanions(def *definition) {
	for _, c := range l.companionsOf(def.quadlet, def.main.Path) {
		switch special := specialInPath.FindString(def.quadlet.Folder); {
		case special != "":
			l.Errorf(c.Position, "rename the folder, or write an absolute path", "a relative path cannot be used in a folder with %q in its name", special)
		case c.fate == companionHasQuadlets:
			l.Errorf(c.Position, "put what the container needs in a folder of its own",
				"%q cannot be shipped, since the host's Podman would run the Quadlet files in it without steward", c.Value)
		case c.fate == companionIsData:
			l.Warnf(c.Position, diag.DoubtfulValue, "to ship it, mount it with :ro",
				"%q is not shipped, since the container can write to it, so the host must have %s", c.Value, c.Path)
		case c.fate == companionAbsent && !c.Writable && !strings.ContainsAny(c.Value, "%$"):
			l.Warnf(c.Position, diag.DoubtfulValue, "add it beside this file, or write the host's path in full",
				"%q is not in the repository, so the host must have %s", c.Value, c.Path)
		}
	}
}

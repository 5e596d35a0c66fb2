package preflight

import (
	"path"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// Neighbours are the copies that a machine has or is about to have. They may make what one of them lacks so far.
type Neighbours struct {
	names []string
	// pullers has each unit that a copy's WantedBy= or RequiredBy= names.
	pullers map[string]bool
	// fileNames has the last part of each shipped or watched path, since symlinks give a file many paths.
	fileNames map[string]bool
	// dirs has every directory above a shipped path, and mounts where copies mount something.
	dirs   map[string]bool
	mounts []string
}

// NewNeighbours takes in the content of all copies, with that of the one to be checked.
func NewNeighbours(contents []*manifest.Content) *Neighbours {
	n := &Neighbours{pullers: map[string]bool{}, fileNames: map[string]bool{}, dirs: map[string]bool{}}
	for _, c := range contents {
		n.names = append(n.names, c.Name)
		for _, s := range c.Install {
			n.pullers[s.Value] = true
		}
		for _, f := range c.Shipped {
			n.addFile(f.Path)
		}
		switch unitfile.KindOf(c.Name) {
		case unitfile.Path:
			for _, e := range c.Entries().WithKey("PathExists", "PathChanged", "PathModified", "DirectoryNotEmpty") {
				n.addFile(e.Value)
			}
		case unitfile.Mount, unitfile.Automount:
			for _, e := range c.Entries().WithKey("Where") {
				n.mounts = append(n.mounts, path.Clean(e.Value)+"/")
			}
		}
	}
	return n
}

func (n *Neighbours) addFile(p string) {
	n.fileNames[path.Base(p)] = true
	for dir := path.Dir(p); !n.dirs[dir]; dir = path.Dir(dir) {
		n.dirs[dir] = true
	}
}

// mayMake reports whether a copy ships or mounts something at a path, or waits for something to appear there.
func (n *Neighbours) mayMake(p string) bool {
	return n.fileNames[path.Base(p)] || n.dirs[path.Clean(p)] || hasAnyPrefix(p+"/", n.mounts...)
}

// mayProvideFor reports whether a service's start brings up, or waits for, a unit that could make anything at all.
func (n *Neighbours) mayProvideFor(service string, entries unitfile.Entries) bool {
	if n.pullers[service] || len(entries.WithKey("RequiresMountsFor", "WantsMountsFor")) > 0 {
		return true
	}
	for _, e := range entries.WithKey("Requires", "Requisite", "Wants", "BindsTo", "Upholds", "After") {
		for unit := range strings.FieldsSeq(e.Value) {
			if n.mayProvide(e.Key, unit) {
				return true
			}
		}
	}
	return false
}

// mayProvide judges one dependency. The host's targets, and its units that only come first, are up once it has booted.
func (n *Neighbours) mayProvide(key, unit string) bool {
	switch kind := unitfile.KindOf(unit); {
	case kind == unitfile.Socket, kind == unitfile.Timer, kind == unitfile.Path, kind == unitfile.Slice:
		return false
	case kind != unitfile.Target && key != "After", strings.Contains(unit, "%"):
		return true
	}
	return slices.ContainsFunc(n.names, func(name string) bool { return unitfile.Match(unit, name) })
}

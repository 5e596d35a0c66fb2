package executor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/internal/install"
	"steward/manifest"
)

// stake is one copy's interest in a shipped path.
type stake struct {
	name string
	file manifest.Shipped
	held bool // it has this very file installed
	// sharer says that it has some version of the file installed.
	sharer bool
}

// settleShared refuses the copies that would overwrite a file which another needs. A refusal
// makes a copy need its old files again, so it goes on until there is none to make.
func settleShared(wants map[string]*want, m machine) {
	for settled := false; !settled; {
		settled = true
		all := stakes(wants, m)
		for _, path := range slices.Sorted(maps.Keys(all)) {
			for _, s := range all[path] {
				if other := s.rival(all[path]); other != "" && wants[s.name].refused == "" {
					wants[s.name].refuse(fmt.Sprintf("%s has other content at %s: make them the same, or ship to another path", other, path), m.records[s.name])
					settled = false
				}
			}
			if !settled {
				break
			}
		}
	}
}

// stakes lists what the copies need at each path, by name.
func stakes(wants map[string]*want, m machine) map[string][]stake {
	all := map[string][]stake{}
	add := func(name string, files []manifest.Shipped) {
		r := m.records[name]
		for _, f := range files {
			held := r != nil && slices.ContainsFunc(r.Shipped, func(old manifest.Shipped) bool { return install.SameFile(old, f) })
			if r == nil {
				held = slices.Contains(m.holders[f.Path], name) && install.SameFile(m.placed[f.Path], f)
			}
			all[f.Path] = append(all[f.Path], stake{name, f, held, held || r != nil && slices.ContainsFunc(r.Shipped, func(old manifest.Shipped) bool { return old.Path == f.Path })})
		}
	}
	for name, w := range wants {
		if w.installable() {
			add(name, w.Shipped)
		}
	}
	for name, r := range m.records {
		if w := wants[name]; (w == nil || !w.installable()) && len(r.Paths) > 0 {
			add(name, r.Shipped)
		}
	}
	for path, names := range m.holders {
		for _, name := range names {
			if w := wants[name]; w != nil && w.Content == nil {
				all[path] = append(all[path], stake{name, m.placed[path], true, true})
			}
		}
	}
	for _, list := range all {
		slices.SortFunc(list, func(a, b stake) int { return strings.Compare(a.name, b.name) })
	}
	return all
}

// rival returns a copy that s must give way to: one that holds the path, or else comes first by name.
// Instances of one template are no rivals, nor are units that share the path already, or none of
// them could be updated first.
func (s stake) rival(all []stake) string {
	for _, other := range all {
		if !s.held && (other.held || other.name < s.name) && install.TemplateOf(other.name) != install.TemplateOf(s.name) &&
			(!s.sharer || !other.sharer) && !install.SameFile(s.file, other.file) {
			return other.name
		}
	}
	return ""
}

package manifest

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// pathUse is a unit's use of a path on its machine.
type pathUse struct {
	unit *unitBuilder
	file *shippedEntry
	// content is equal for uses that put the same thing there. It is asFolder if file lies below the path.
	content string
}

const asFolder = "folder"

// checkPaths reports units that can share a machine and want different things at one path.
func (l *loader) checkPaths() {
	uses := map[string][]pathUse{}
	for _, b := range l.units {
		if b.State == Inactive || len(b.files) == 0 {
			continue
		}
		if !l.totals.Add(limit.Shipped, b.files[0].Position, len(b.files)) {
			return
		}
		for i := range b.files {
			file := &b.files[i]
			uses[file.target] = append(uses[file.target], pathUse{b, file, b.contentKey(file)})
		}
	}
	targets := strs.SortedKeys(uses)
	for _, target := range targets {
		for folder := path.Dir(target); folder != "/"; folder = path.Dir(folder) {
			if uses[folder] == nil {
				continue
			}
			if !l.totals.Add(limit.Shipped, uses[target][0].file.Position, len(uses[target])) {
				return
			}
			for _, use := range uses[target] {
				uses[folder] = append(uses[folder], pathUse{use.unit, use.file, asFolder})
			}
		}
	}
	for _, target := range targets {
		all := uses[target]
		if slices.ContainsFunc(all, func(use pathUse) bool { return use.content != all[0].content }) {
			l.checkPath(target, all)
		}
	}
}

// contentKey is equal for two units' files if they would have the same bytes, mode and owner on one machine.
func (b *unitBuilder) contentKey(file *shippedEntry) string {
	key := file.asset.Digest + file.mode.String() + file.owner + " "
	if file.asset.Template == nil {
		return key
	}
	uses := file.asset.Template.Uses()
	if uses.Unit || uses.Port {
		return key + b.Name
	}
	if uses.Instance {
		key += b.name.Instance
	}
	if uses.ListsAddresses() {
		key += " " + strings.Join(b.content.Discover, " ")
	}
	return key
}

// checkPath reports the first pair that clashes. It compares no pairs for the two usual ways to keep many
// units apart: a Conflicts= that matches them all, and a MachineID= for each.
func (l *loader) checkPath(target string, all []pathUse) {
	matchesAll := map[string]bool{}
	excludesAll := func(pattern string) bool {
		if _, known := matchesAll[pattern]; !known {
			matchesAll[pattern] = !slices.ContainsFunc(all, func(use pathUse) bool {
				return !l.matchesAny(use.file.Position, []string{pattern}, use.unit.Name)
			})
		}
		return matchesAll[pattern]
	}
	var earlier []pathUse
	earlierByPin := map[string][]pathUse{}
	for _, b := range all {
		if b.content != asFolder && slices.ContainsFunc(b.unit.Conflicts, excludesAll) && !b.unit.shipsBelow(target) {
			continue
		}
		pin := pinOf(b.unit.MachineID)
		candidates := [][]pathUse{earlier}
		if pin != "" {
			candidates = [][]pathUse{earlierByPin[""], earlierByPin[pin]}
		}
		for _, list := range candidates {
			if !l.totals.Add(limit.Comparisons, b.file.Position, len(list)) {
				return
			}
			for _, a := range list {
				if a.content != b.content && l.canShareMachine(a.unit, b.unit) {
					l.reportClash(target, a, b)
					return
				}
			}
		}
		earlier = append(earlier, b)
		earlierByPin[pin] = append(earlierByPin[pin], b)
	}
}

func (b *unitBuilder) shipsBelow(folder string) bool {
	return slices.ContainsFunc(b.files, func(e shippedEntry) bool { return strings.HasPrefix(e.target, folder+"/") })
}

// pinOf is the same for a machine's ID and its first 8 characters.
func pinOf(id string) string {
	if metadata.IsMachineID(id) {
		id = id[:8]
	}
	return strings.ToLower(id)
}

func (l *loader) canShareMachine(a, b *unitBuilder) bool {
	return a == b || !l.excludes(a, b) && !l.excludes(b, a)
}

// excludes reports whether a's options rule out every machine that b could be on.
func (l *loader) excludes(a, b *unitBuilder) bool {
	if l.matchesAny(a.at(), a.Conflicts, b.Name) || slices.ContainsFunc(a.MachineMetadata, b.MachineMetadata.Contradicts) {
		return true
	}
	return a.Roles != nil && b.MachineMetadata.Contradicts(anyRoleOf(a.Roles))
}

func (l *loader) reportClash(target string, a, b pathUse) {
	at, first, second := b.file.Position, a.unit.Name, b.unit.Name
	switch {
	case b.content == asFolder:
		l.Errorf(at, "", "%q must be a folder for %s, but %s ships a file to it (%s)", target, b.file.target, first, a.file.Position)
	case a.unit.Template != "" && a.unit.Template == b.unit.Template:
		l.Errorf(at, "put %i in the destination, or keep them apart with Conflicts="+b.unit.name.WithInstance("*"),
			"%s and %s can share a machine, and want different content at %q", first, second, target)
	case a.file.asset == b.file.asset && a.file.mode != b.file.mode:
		l.Errorf(at, "give both the same mode", "%s (%s) and %s can share a machine, and want different modes for %q", first, a.file.Position, second, target)
	case a.file.asset == b.file.asset && a.file.owner != b.file.owner:
		l.Errorf(at, "give both the same owner", "%s (%s) and %s can share a machine, and want different owners for %q", first, a.file.Position, second, target)
	default:
		l.Errorf(at, "give each its own path, or keep them apart with Conflicts=",
			"%s (%s) and %s can share a machine, and want different content at %q", first, a.file.Position, second, target)
	}
}

package manifest

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// occupant is a unit's use of a path on its machine.
type occupant struct {
	*draft
	file *shipment
	// variant is equal for occupants that put the same thing there.
	variant string
}

// checkPaths reports units that can share a machine and want different things at one path.
func (l *loader) checkPaths() {
	paths := map[string][]occupant{}
	for _, d := range l.made {
		if d.State == Inactive || len(d.files) == 0 || !l.spend(d.files[0].Position, 20*len(d.files)) {
			continue
		}
		for i := range d.files {
			file := &d.files[i]
			paths[file.target] = append(paths[file.target], occupant{d, file, d.variantOf(file)})
		}
	}
	targets := strs.SortedKeys(paths)
	for _, target := range targets {
		for folder := path.Dir(target); folder != "/"; folder = path.Dir(folder) {
			if paths[folder] == nil || !l.spend(paths[target][0].file.Position, 10*len(paths[target])) {
				continue
			}
			for _, o := range paths[target] {
				paths[folder] = append(paths[folder], occupant{o.draft, o.file, "folder"})
			}
		}
	}
	for _, target := range targets {
		all := paths[target]
		if slices.ContainsFunc(all, func(o occupant) bool { return o.variant != all[0].variant }) {
			l.checkPath(target, all)
		}
	}
}

func (d *draft) variantOf(file *shipment) string {
	variant := file.digest + file.mode.String()
	switch s := file.script; {
	case s == nil:
		return variant
	case s.uses["Unit"] || s.uses["Port"]:
		return variant + d.Name
	case s.uses["Instance"]:
		variant += d.name.Instance
	}
	if file.script.discovers() {
		variant += " " + strings.Join(d.content.Discover, " ")
	}
	return variant
}

// checkPath reports the first pair that clashes. The usual ways to keep many units apart take no work per pair.
func (l *loader) checkPath(target string, all []occupant) {
	coversAll := map[string]bool{}
	excludesAll := func(pattern string) bool {
		if _, known := coversAll[pattern]; !known {
			coversAll[pattern] = !slices.ContainsFunc(all, func(o occupant) bool {
				return !l.spend(o.file.Position, matchWork(pattern, o.Name)) || !unitfile.Match(pattern, o.Name)
			})
		}
		return coversAll[pattern]
	}
	var earlier []occupant
	pinned := map[string][]occupant{}
	for _, b := range all {
		if b.variant != "folder" && slices.ContainsFunc(b.Conflicts, excludesAll) && !b.shipsBelow(target) {
			continue
		}
		pin, rivals := pinOf(b.MachineID), [][]occupant{earlier}
		if pin != "" {
			rivals = [][]occupant{pinned[""], pinned[pin]}
		}
		for _, list := range rivals {
			for _, a := range list {
				if !l.spend(b.file.Position, 1) {
					return
				}
				if a.variant != b.variant && (a.draft == b.draft || !l.keepsAway(a.draft, b.draft) && !l.keepsAway(b.draft, a.draft)) {
					l.reportClash(target, a, b)
					return
				}
			}
		}
		earlier, pinned[pin] = append(earlier, b), append(pinned[pin], b)
	}
}

func (d *draft) shipsBelow(folder string) bool {
	return slices.ContainsFunc(d.files, func(s shipment) bool { return strings.HasPrefix(s.target, folder+"/") })
}

// pinOf is the same for a machine's ID and its first 8 characters.
func pinOf(id string) string {
	if isMachineID(id) {
		id = id[:8]
	}
	return strings.ToLower(id)
}

// keepsAway says whether a's options rule out every machine that b could be on.
func (l *loader) keepsAway(a, b *draft) bool {
	at := diag.Position{Path: a.Path}
	for _, pattern := range a.Conflicts {
		if !l.spend(at, 4*matchWork(pattern, b.Name)) || unitfile.Match(pattern, b.Name) {
			return true
		}
	}
	needs := a.MachineMetadata
	if a.Roles != nil {
		needs = append(slices.Clip(needs), metadata.Condition{Key: metadata.RoleKey, Op: "=", Values: a.Roles})
	}
	return slices.ContainsFunc(needs, func(c metadata.Condition) bool {
		// A machine has one value for any other key, but several roles.
		ruledOut := func(value string) bool {
			return slices.ContainsFunc(b.MachineMetadata, func(other metadata.Condition) bool {
				return !l.spend(at, 1+len(other.Values)) || other.Key == c.Key &&
					(other.Op == "!=" && other.Values[0] == value || other.Op == "=" && c.Key != metadata.RoleKey && !slices.Contains(other.Values, value))
			})
		}
		return !l.spend(at, 1) || c.Op == "=" && !slices.ContainsFunc(c.Values, func(value string) bool { return !ruledOut(value) })
	})
}

func (l *loader) reportClash(target string, a, b occupant) {
	const hint = "give each its own path, or keep them apart with Conflicts="
	switch {
	case b.variant == "folder":
		l.Errorf(b.file.Position, "", "%q must be a folder for %s, but %s ships a file to it (%s)", target, b.file.target, a.Name, a.file.Position)
	case a.Template != "" && a.Template == b.Template:
		l.Errorf(b.file.Position, "put %i in the destination, or keep them apart with Conflicts="+b.name.WithInstance("*"),
			"%s and %s can share a machine, and want different content at %q", a.Name, b.Name, target)
	case a.file.asset == b.file.asset && a.file.mode != b.file.mode:
		l.Errorf(b.file.Position, "give both the same mode", "%s (%s) and %s can share a machine, and want different modes for %q", a.Name, a.file.Position, b.Name, target)
	default:
		l.Errorf(b.file.Position, hint, "%s (%s) and %s can share a machine, and want different content at %q", a.Name, a.file.Position, b.Name, target)
	}
}

package catalog

import (
	"iter"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
	"steward/manifest/unitfile"
)

// dropInFolder holds the drop-ins of all folders with one name, such as web.service.d.
type dropInFolder struct {
	files  []*File
	byName map[string]*File
	// used is set once they apply to some unit.
	used bool
}

func (c *Catalog) scanDropIns(dir tree.Item, kind unitfile.Kind) {
	for _, it := range c.tree.List(dir) {
		if it.Ext() != ".conf" {
			if !it.IsDocOrScript() {
				c.tree.Warnf(it.At(), diag.UnreadFile, "end a drop-in's name in .conf, or list the file under ignore in steward.yaml", "systemd ignores this file")
			}
			continue
		}
		it, ok := c.tree.Follow(it)
		if ok && c.tree.Check(it.At(), checkDropInName(it.Name())) {
			c.addDropIn(dir.Stem(), it, c.parse(it, kind))
		}
	}
}

func checkDropInName(name string) error {
	if name >= GeneratedDropIn {
		return diag.Errorf("start its name with a number, as in 90-limits.conf", "drop-in %q would be applied after steward's own", name)
	}
	return diag.CheckName("drop-in name", name, "._-@:+ ", maxDropInName)
}

func (c *Catalog) addDropIn(owner string, it tree.Item, f *File) {
	folder := c.dropIns[owner]
	if folder == nil {
		folder = &dropInFolder{byName: map[string]*File{}}
		c.dropIns[owner] = folder
	}
	if first := folder.byName[f.Name]; first == nil {
		folder.byName[f.Name] = f
		folder.files = append(folder.files, f)
	} else if first.Path != f.Path {
		c.tree.Errorf(it.At(), "remove or rename one", "drop-in %q of %s is also defined in %s", f.Name, owner, first.Path)
	}
}

// UseDropIns returns the drop-ins of a unit, and marks them as used. As in systemd, they apply
// in the order of their names, and of two with one name the more specific counts.
func (c *Catalog) UseDropIns(n unitfile.Name) []*File {
	if len(c.dropIns) == 0 {
		return nil
	}
	var found []*File
	for _, owner := range n.DropInOwners() {
		if folder := c.dropIns[owner]; folder != nil {
			folder.used = true
			found = append(found, folder.files...)
		}
	}
	slices.SortStableFunc(found, func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(found, func(a, b *File) bool { return a.Name == b.Name })
}

// UnusedDropIns yields, in order, each name whose drop-ins no unit has used, with the first of them.
func (c *Catalog) UnusedDropIns() iter.Seq2[string, *File] {
	return func(yield func(string, *File) bool) {
		for _, owner := range strs.SortedKeys(c.dropIns) {
			if folder := c.dropIns[owner]; !folder.used && !yield(owner, folder.files[0]) {
				return
			}
		}
	}
}

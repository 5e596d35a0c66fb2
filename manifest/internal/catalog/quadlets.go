package catalog

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// Refusals says why steward does not run the other kinds of Quadlet file, and what to do instead.
var Refusals = map[unitfile.Kind]struct{ Why, Hint string }{
	".kube": {
		"its containers run outside the unit's cgroup, where they cannot be fenced, and its images and volumes are hidden in the YAML",
		"write a .pod with a .container for each container",
	},
	".build":    {"each machine would build an image of its own, so a commit would not say what runs", "build the image in CI, push it, and name it in Image="},
	".artifact": {"it would be pulled only once the old copy has stopped", "use Artifact= in [X-Steward]"},
}

// addQuadlet takes in a file with one of Quadlet's endings. Those alone mislead, as in meson.build or
// networkd's .network files, so it looks inside.
func (c *Catalog) addQuadlet(it tree.Item) {
	const orIgnore = ", or list the file under ignore in steward.yaml"
	f, section := c.peek(it), it.Kind().QuadletSection()
	isMisspelt := func(h unitfile.Header) bool { return diag.Suggest(h.Section, []string{section}) != "" }
	refusal, isRefused := Refusals[it.Kind()]
	switch {
	case f.HasSection("Match"):
		c.tree.Warnf(it.At(), diag.UnreadFile, "ship it with Files="+orIgnore, "the file is networkd's, and is passed over")
	case f.HasSection(section) && isRefused:
		c.tree.Errorf(it.At(), refusal.Hint+orIgnore, "steward runs no %s file: %s", it.Ext(), refusal.Why)
	case f.HasSection(section):
		c.addFile(c.Quadlets, it)
	case !isRefused && (f.Broken && it.Kind() == unitfile.Container || f.HasSection(unitfile.StewardSection) || slices.ContainsFunc(f.Headers, isMisspelt)):
		c.parse(it, it.Kind()) // This says what is wrong with it.
		c.tree.Errorf(it.At(), "add that section"+orIgnore, "the file has no [%s]", section)
	case it.Ext() != ".build":
		c.tree.Warnf(it.At(), diag.UnreadFile, "add that section"+orIgnore, "the file has no [%s], and is passed over", section)
	}
}

// reportMisnamedQuadlet reports a Quadlet file with a name such as web.contianer.
func (c *Catalog) reportMisnamedQuadlet(it tree.Item) {
	for _, kind := range unitfile.QuadletKinds() {
		isNear := diag.Suggest(it.Ext(), []string{string(kind)}) != "" || it.Ext() == ".txt" && unitfile.KindOf(it.Stem()) == kind
		if isNear && unitfile.Parse(&diag.Collector{}, it.Path, c.tree.Glance(it, maxFileSize)).HasSection(kind.QuadletSection()) {
			meant := strings.TrimSuffix(it.Stem(), string(kind)) + string(kind)
			c.tree.Warnf(it.At(), diag.UnreadFile, "rename it to "+meant+", or list it under ignore in steward.yaml",
				"it looks like a Quadlet file, but is passed over: %q is no type of unit", it.Ext())
		}
	}
}

// nameQuadlets adds each Quadlet file to Units, under the name of its service. A drop-in may give that name.
func (c *Catalog) nameQuadlets() {
	for _, name := range strs.SortedKeys(c.Quadlets) {
		f, n := c.Quadlets[name], unitfile.ParseName(name)
		entries := slices.Clip(f.Entries)
		for _, dropIn := range c.UseDropIns(n) {
			entries = append(entries, dropIn.Entries...)
		}
		f.Service = quadlet.ServiceName(n, entries)
		at := diag.Position{Path: f.Path}
		if service := unitfile.ParseName(f.Service); service.Templated != n.Templated || service.Instance != n.Instance || path.Ext(service.Prefix) == string(unitfile.Service) {
			c.tree.Errorf(entries.Last(n.Kind.QuadletSection(), "ServiceName").Position, "leave out the instance and the ending", "invalid ServiceName=, which gives %q", f.Service)
		} else if first := c.Units[f.Service]; first != nil {
			c.tree.Errorf(at, "remove or rename one", "the file makes %q, which is also defined in %s", f.Service, first.Path)
		} else if c.tree.Check(at, unitfile.CheckName(f.Service)) {
			c.Units[f.Service] = f
		}
	}
}

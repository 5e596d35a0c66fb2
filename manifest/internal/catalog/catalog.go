// Package catalog finds, parses and lints the unit files and drop-ins in a repository's folders of units.
package catalog

import (
	"bytes"
	"path"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
	"steward/manifest/unitfile"
)

// GeneratedDropIn is the name of steward's own drop-in, without .conf. It must sort last to win.
const GeneratedDropIn = "zzz-steward"

const (
	// maxFileSize is below systemd's limit for one line, so that no line can pass that.
	maxFileSize   = 512 << 10
	maxDropInName = 128
)

// File is a unit file or a drop-in. Name is as its folder lists it. For a symlink, Path is that of the target.
type File struct {
	unitfile.File
	Name string
	// Kind is the ending of the unit file, or of the one that a drop-in is for.
	Kind unitfile.Kind
	// Service is the name of the service that a Quadlet file makes.
	Service string
}

// Catalog holds what the folders of units have.
type Catalog struct {
	// Units holds the unit files by name, and the Quadlet files by the names of their services.
	Units map[string]*File
	// Quadlets holds the latter by their own names.
	Quadlets map[string]*File

	tree     *tree.Tree
	isOption func(key string) bool
	// dropIns is keyed by the name of the folder without ".d".
	dropIns map[string]*dropInFolder
	parsed  map[parsedKey]*File
	// scanned holds the real paths of the folders so far.
	scanned map[string]bool
	// hidden has the hidden folders in those.
	hidden []tree.Item
}

// parsedKey has the kind because a file is linted for the kind of unit that leads to it.
type parsedKey struct {
	real string
	kind unitfile.Kind
}

// New returns an empty catalog. isOption recognises the keys of steward's options.
func New(t *tree.Tree, isOption func(key string) bool) *Catalog {
	return &Catalog{
		Units: map[string]*File{}, Quadlets: map[string]*File{}, tree: t, isOption: isOption,
		dropIns: map[string]*dropInFolder{}, parsed: map[parsedKey]*File{}, scanned: map[string]bool{},
	}
}

// Scan adds all that is in a folder and below it.
func (c *Catalog) Scan(dir tree.Item) { c.scan(dir, 0) }

// Finish must follow the last Scan.
func (c *Catalog) Finish() {
	c.nameQuadlets()
	for _, dir := range c.hidden {
		c.reportHidden(dir)
	}
}

// Scanned reports whether the folder with this real path has been scanned.
func (c *Catalog) Scanned(path string) bool { return c.scanned[path] }

func (c *Catalog) scan(dir tree.Item, depth int) {
	if c.scanned[dir.Real] {
		return
	}
	c.scanned[dir.Real] = true
	if !c.tree.CheckDepth(dir, depth) {
		return
	}
	visible, hidden := c.tree.ListWithHidden(dir)
	c.hidden = append(c.hidden, hidden...)
	for _, listed := range visible {
		it, err := c.tree.Resolve(listed)
		// This is ".service" for both web.service.d and service.d.
		ownerKind := unitfile.KindOf("." + it.Stem())
		switch {
		case err != nil:
			// Any other name is neither a unit nor likely to be a folder of units.
			if it.Kind().Known() || ownerKind.Known() || it.Ext() == "" || it.Kind().QuadletSection() != "" {
				c.tree.Check(it.At(), err)
			}
		case it.IsDir() && (ownerKind.Known() || ownerKind.IsQuadlet()) && it.Ext() == ".d":
			c.scanDropIns(it, ownerKind)
		case it.IsDir() && ownerKind.Known() && (it.Ext() == ".wants" || it.Ext() == ".requires"):
			c.tree.Warnf(it.At(), diag.UnreadFile, "write Wants= or Requires= in the unit, or list the folder under ignore in steward.yaml", "the links in this folder are not installed")
		case it.IsDir():
			c.scan(it, depth+1)
		case it.Kind().Known():
			c.addFile(c.Units, it)
		case it.Kind().QuadletSection() != "":
			c.addQuadlet(it)
		default:
			c.reportMisnamed(it)
			c.reportMisnamedQuadlet(it)
		}
	}
}

// addFile adds a unit file or a Quadlet file to those of its sort.
func (c *Catalog) addFile(files map[string]*File, it tree.Item) {
	name := it.Name()
	if !c.tree.Check(it.At(), unitfile.CheckName(name)) {
		return
	}
	f := c.parse(it, it.Kind())
	if first := files[name]; first != nil && first.Path != f.Path {
		c.tree.Errorf(it.At(), "remove one, or list it under ignore in steward.yaml", "unit %q is also defined in %s", name, first.Path)
		return
	}
	if len(f.Headers) == 0 && !f.Broken {
		c.tree.Errorf(it.At(), "to keep a unit without running it, set State=inactive; an instance can be a symlink to its template",
			"the unit file is empty: it has no section")
		f.Broken = true
	}
	files[name] = f
}

// parse reads each file once, however many symlinks lead to it.
func (c *Catalog) parse(it tree.Item, kind unitfile.Kind) *File {
	key := parsedKey{it.Real, kind}
	if first := c.parsed[key]; first != nil {
		return &File{File: first.File, Name: it.Name(), Kind: kind}
	}
	f := &File{File: unitfile.File{Path: it.Real, Broken: true}, Name: it.Name(), Kind: kind}
	c.parsed[key] = f
	data, ok := c.tree.Read(it, maxFileSize)
	lines := max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r")))
	if ok && c.tree.Totals.Add(limit.Lines, it.At(), lines) {
		c.tree.ReadSilencers(it.Real, data, diag.UnitComments)
		f.File = *unitfile.Parse(c.tree.Collector, it.Real, data)
		f.Lint(c.tree.Collector, kind, c.isOption)
	}
	return f
}

// reportMisnamed reports a unit with a name such as web.servce or web.service.txt.
// Names alone mislead, as in fix.patch, so it looks inside those that come close.
func (c *Catalog) reportMisnamed(it tree.Item) {
	meant := it.Stem()
	if it.Ext() != ".txt" || !unitfile.KindOf(meant).Known() {
		kind := unitfile.SuggestKind(it.Ext())
		if kind == "" {
			c.reportExtraEnding(it)
			return
		}
		meant += string(kind)
	}
	if f := c.peek(it); f.HasSection("Unit") || f.HasSection(unitfile.KindOf(meant).Section()) {
		c.tree.Errorf(it.At(), "rename it to "+meant+", or list it under ignore in steward.yaml", "it looks like a unit, but %q is no type of unit", it.Ext())
	}
}

// templateEndings are those of the usual programs that fill in templates.
var templateEndings = strs.Set(".j2 .jinja .jinja2 .tmpl .gotmpl .tpl .tftpl .template .in .erb .epp .mustache .hbs")

// reportExtraEnding warns of a unit with a name such as web.service.j2. It is no error, since the unit that is
// made of it may lie beside it. It looks inside what may be a unit's companion, such as web.service.env.
func (c *Catalog) reportExtraEnding(it tree.Item) {
	meant := it.Stem()
	for meant != "" && !unitfile.KindOf(meant).Known() && path.Ext(meant) != "" {
		meant = strings.TrimSuffix(meant, path.Ext(meant))
	}
	kind := unitfile.KindOf(meant)
	if !kind.Known() || it.IsDocOrScript() {
		return
	}
	hint := "rename it to " + meant + ", or list it under ignore in steward.yaml"
	if templateEndings[it.Ext()] {
		hint = "steward fills in no templates of units: commit the result as " + meant + ", and list this file under ignore in steward.yaml"
	} else if f := unitfile.Parse(&diag.Collector{}, it.Path, c.tree.Glance(it, maxFileSize)); !f.HasSection("Unit") && !f.HasSection(kind.Section()) {
		return
	}
	c.tree.Warnf(it.At(), diag.UnreadFile, hint, "it looks like a unit, but is passed over: %q is no type of unit", it.Ext())
}

// peek parses a file that may be anything, and reports nothing.
func (c *Catalog) peek(it tree.Item) *unitfile.File {
	return unitfile.Parse(&diag.Collector{}, it.Path, c.tree.Peek(it, maxFileSize))
}

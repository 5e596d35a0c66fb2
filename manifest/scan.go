package manifest

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// GeneratedDropIn is the name of steward's own drop-in, without .conf. It must sort last to win.
const GeneratedDropIn = "zzz-steward"

// namedFile is a unit file or a drop-in under the name that its folder lists.
type namedFile struct {
	unitfile.File
	name string
}

// catalog holds the unit files and drop-ins found in the unit folders.
type catalog struct {
	*tree
	files   map[string]*namedFile   // by unit name
	dropIns map[string][]*namedFile // by the folder's name without .d
	parsed  map[string]*namedFile   // by real path and unit type
	visited map[string]bool
}

func newCatalog(t *tree) *catalog {
	return &catalog{t, map[string]*namedFile{}, map[string][]*namedFile{}, map[string]*namedFile{}, map[string]bool{}}
}

func (c *catalog) scan(dir item, depth int) {
	if c.visited[dir.real] {
		return
	}
	c.visited[dir.real] = true
	if depth > maxDepth {
		c.Errorf(dir.at(), "", "folders are nested more than %d deep", maxDepth)
		return
	}
	for _, listed := range c.list(dir) {
		it, err := c.resolve(listed)
		isUnit, owner := unitfile.Kind(it.suffix()).Section() != "", typeOfFolder(it.stem())
		switch {
		case err != nil:
			// Any other name is neither a unit nor likely to be a folder of units.
			if isUnit || owner != "" || it.suffix() == "" || unitfile.KindOf(it.path).QuadletSection() != "" {
				c.Check(it.at(), err)
			}
		case it.IsDir() && owner != "" && it.suffix() == ".d":
			c.scanDropIns(it, owner)
		case it.IsDir() && owner != "" && (it.suffix() == ".wants" || it.suffix() == ".requires"):
			c.Warnf(it.at(), "write Wants= or Requires= in the unit", "the links in this folder are not installed")
		case it.IsDir():
			c.scan(it, depth+1)
		case isUnit:
			c.addUnit(it)
		default:
			c.inspectStray(it)
		}
	}
}

// typeOfFolder gives ".service" for the stems of web.service.d and of service.d, and "" for others.
func typeOfFolder(stem string) unitfile.Kind {
	if suffix := unitfile.KindOf("." + stem); suffix.Section() != "" {
		return suffix
	}
	return ""
}

func (c *catalog) addUnit(it item) {
	name := it.name()
	if !c.Check(it.at(), unitfile.CheckName(name)) {
		return
	}
	f := c.load(it, unitfile.KindOf(name))
	if first := c.files[name]; first != nil && first.Path != f.Path {
		c.Errorf(it.at(), "remove one, or list it under ignore in steward.yaml", "unit %q is also defined in %s", name, first.Path)
		return
	}
	if len(f.Headers) == 0 && !f.Broken {
		c.Errorf(it.at(), "to keep a unit without running it, set State=inactive; an instance can be a symlink to its template",
			"the unit file is empty: it has no section")
		f.Broken = true
	}
	c.files[name] = f
}

// load parses each file once, however many symlinks lead to it.
func (c *catalog) load(it item, suffix unitfile.Kind) *namedFile {
	if first := c.parsed[it.real+string(suffix)]; first != nil {
		f := *first
		f.name = it.name()
		return &f
	}
	data, ok := c.read(it, maxUnitFileSize)
	f := &namedFile{name: it.name(), File: unitfile.File{Path: it.real, Data: data, Broken: true}}
	c.parsed[it.real+string(suffix)] = f
	if ok && c.spendOnLines(it, data) {
		f.File = *unitfile.Parse(c.Collector, it.real, data)
		f.Lint(c.Collector, suffix, func(key string) bool { return options[optionName(key)].read != nil })
	}
	return f
}

func (c *catalog) scanDropIns(dir item, suffix unitfile.Kind) {
	owner := dir.stem()
	for _, it := range c.list(dir) {
		if it.suffix() != ".conf" {
			if !isProse(it) {
				c.Warnf(it.at(), "a drop-in's name ends in .conf", "systemd ignores this file")
			}
			continue
		}
		it, ok := c.follow(it)
		if !ok || !c.Check(it.at(), checkDropInName(it.name())) || !c.spend(it.at(), len(c.dropIns[owner])) {
			continue
		}
		f := c.load(it, suffix)
		if i := slices.IndexFunc(c.dropIns[owner], func(g *namedFile) bool { return g.name == f.name }); i < 0 {
			c.dropIns[owner] = append(c.dropIns[owner], f)
		} else if first := c.dropIns[owner][i]; first.Path != f.Path {
			c.Errorf(it.at(), "remove or rename one", "drop-in %q of %s is also defined in %s", f.name, owner, first.Path)
		}
	}
}

func checkDropInName(name string) error {
	if name >= GeneratedDropIn {
		return diag.Errorf("start its name with a number, as in 90-limits.conf", "drop-in %q would be applied after steward's own", name)
	}
	return diag.CheckName("drop-in name", name, "._-@:+ ", maxKey)
}

// isProse says whether a file is documentation or a script, which may lie anywhere.
func isProse(it item) bool {
	return slices.Contains([]string{".md", ".rst", ".adoc", ".sh", ".py"}, it.suffix()) ||
		strs.PrefixAmong(strings.ToUpper(it.name()), "README", "LICENSE", "OWNERS", "CODEOWNERS", "MAKEFILE") != ""
}

// inspectStray reports a file that someone may expect to run. Names alone mislead
// (fix.patch, meson.build), so it looks inside those that come close.
func (c *catalog) inspectStray(it item) {
	if section := unitfile.KindOf(it.path).QuadletSection(); section != "" {
		const hint = "write a .service that runs the container, or list the file under ignore in steward.yaml"
		if f := c.peek(it); f.HasSection(section) && !f.HasSection("Match") {
			c.Errorf(it.at(), hint, "Podman Quadlet files are not supported")
		} else if it.suffix() != ".build" {
			c.Warnf(it.at(), hint, "%s files are not supported, and this one is passed over", it.suffix())
		}
		return
	}
	meant := it.stem()
	if it.suffix() != ".txt" || unitfile.Kind(path.Ext(meant)).Section() == "" {
		suffix := diag.Suggest(it.suffix(), strings.Fields(strings.Trim(fmt.Sprint(unitfile.Kinds()), "[]")))
		if suffix == "" {
			return
		}
		meant += suffix
	}
	if f := c.peek(it); f.HasSection("Unit") || f.HasSection(unitfile.Kind(path.Ext(meant)).Section()) {
		c.Errorf(it.at(), "rename it to "+meant+", or list it under ignore in steward.yaml", "it looks like a unit, but %q is no type of unit", it.suffix())
	}
}

// peek parses a file that may be anything, and reports nothing.
func (c *catalog) peek(it item) *unitfile.File {
	data, _ := c.bytes(it, maxUnitFileSize)
	if !c.spendOnLines(it, data) {
		return &unitfile.File{}
	}
	return unitfile.Parse(&diag.Collector{}, it.path, data)
}

func (c *catalog) spendOnLines(it item, data []byte) bool {
	return c.spend(it.at(), 10*max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r"))))
}

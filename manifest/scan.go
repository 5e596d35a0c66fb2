package manifest

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// GeneratedDropIn is the name of steward's own drop-in, without .conf. It must sort last to win.
const GeneratedDropIn = "zzz-steward"

// catalog holds the unit files and drop-ins found in the unit folders.
type catalog struct {
	*tree
	files   map[string]*unitFile   // by unit name
	dropIns map[string][]*unitFile // by the folder's name without .d
	parsed  map[string]*unitFile   // by real path and unit type
	visited map[string]bool
}

func newCatalog(t *tree) *catalog {
	return &catalog{t, map[string]*unitFile{}, map[string][]*unitFile{}, map[string]*unitFile{}, map[string]bool{}}
}

func (c *catalog) scan(dir item, depth int) {
	if c.visited[dir.real] {
		return
	}
	c.visited[dir.real] = true
	if depth > maxDepth {
		c.errorf(dir.at(), "", "folders are nested more than %d deep", maxDepth)
		return
	}
	for _, listed := range c.list(dir) {
		it, err := c.resolve(listed)
		isUnit, owner := typeSections[it.suffix()] != "", typeOfFolder(it.stem())
		switch {
		case err != nil:
			// Any other name is neither a unit nor likely to be a folder of units.
			if isUnit || owner != "" || it.suffix() == "" || quadletSections[it.suffix()] != "" {
				c.check(it.at(), err)
			}
		case it.IsDir() && owner != "" && it.suffix() == ".d":
			c.scanDropIns(it, owner)
		case it.IsDir() && owner != "" && (it.suffix() == ".wants" || it.suffix() == ".requires"):
			c.warnf(it.at(), "write Wants= or Requires= in the unit", "the links in this folder are not installed")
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
func typeOfFolder(stem string) string {
	if suffix := path.Ext("." + stem); typeSections[suffix] != "" {
		return suffix
	}
	return ""
}

func (c *catalog) addUnit(it item) {
	name := it.name()
	if !c.check(it.at(), checkUnitName(name)) {
		return
	}
	f := c.load(it, it.suffix())
	if first := c.files[name]; first != nil && first.path != f.path {
		c.errorf(it.at(), "remove one, or list it under ignore in steward.yaml", "unit %q is also defined in %s", name, first.path)
		return
	}
	if len(f.headers) == 0 && !f.broken {
		c.errorf(it.at(), "to keep a unit without running it, set State=inactive; an instance can be a symlink to its template",
			"the unit file is empty: it has no section")
		f.broken = true
	}
	c.files[name] = f
}

// load parses each file once, however many symlinks lead to it.
func (c *catalog) load(it item, suffix string) *unitFile {
	if first := c.parsed[it.real+suffix]; first != nil {
		f := *first
		f.name = it.name()
		return &f
	}
	data, ok := c.read(it, maxUnitFileSize)
	f := &unitFile{name: it.name(), path: it.real, data: data, broken: !ok}
	c.parsed[it.real+suffix] = f
	if f.broken = f.broken || !c.spendOnLines(it, data); !f.broken {
		f.parse(c.report)
		f.lint(c.report, suffix)
	}
	return f
}

func (c *catalog) scanDropIns(dir item, suffix string) {
	owner := dir.stem()
	for _, it := range c.list(dir) {
		if it.suffix() != ".conf" {
			if !isProse(it) {
				c.warnf(it.at(), "a drop-in's name ends in .conf", "systemd ignores this file")
			}
			continue
		}
		it, ok := c.follow(it)
		if !ok || !c.check(it.at(), checkDropInName(it.name())) || !c.spend(it.at(), len(c.dropIns[owner])) {
			continue
		}
		f := c.load(it, suffix)
		if i := slices.IndexFunc(c.dropIns[owner], func(g *unitFile) bool { return g.name == f.name }); i < 0 {
			c.dropIns[owner] = append(c.dropIns[owner], f)
		} else if first := c.dropIns[owner][i]; first.path != f.path {
			c.errorf(it.at(), "remove or rename one", "drop-in %q of %s is also defined in %s", f.name, owner, first.path)
		}
	}
}

func checkDropInName(name string) error {
	if name >= GeneratedDropIn {
		return mistake("start its name with a number, as in 90-limits.conf", "drop-in %q would be applied after steward's own", name)
	}
	return checkName("drop-in name", name, "._-@:+ ", maxKey)
}

// isProse says whether a file is documentation or a script, which may lie anywhere.
func isProse(it item) bool {
	return slices.Contains([]string{".md", ".rst", ".adoc", ".sh", ".py"}, it.suffix()) ||
		prefixAmong(strings.ToUpper(it.name()), "README", "LICENSE", "OWNERS", "CODEOWNERS", "MAKEFILE") != ""
}

var quadletSections = map[string]string{
	".container": "Container", ".volume": "Volume", ".network": "Network", ".kube": "Kube",
	".pod": "Pod", ".image": "Image", ".build": "Build", ".artifact": "Artifact",
}

// inspectStray reports a file that someone may expect to run. Names alone mislead
// (fix.patch, meson.build), so it looks inside those that come close.
func (c *catalog) inspectStray(it item) {
	if section := quadletSections[it.suffix()]; section != "" {
		const hint = "write a .service that runs the container, or list the file under ignore in steward.yaml"
		if f := c.peek(it); f.hasSection(section) && !f.hasSection("Match") {
			c.errorf(it.at(), hint, "Podman Quadlet files are not supported")
		} else if it.suffix() != ".build" {
			c.warnf(it.at(), hint, "%s files are not supported, and this one is passed over", it.suffix())
		}
		return
	}
	meant := it.stem()
	if it.suffix() != ".txt" || typeSections[path.Ext(meant)] == "" {
		suffix := Suggest(it.suffix(), unitSuffixes)
		if suffix == "" {
			return
		}
		meant += suffix
	}
	if f := c.peek(it); f.hasSection("Unit") || f.hasSection(typeSections[path.Ext(meant)]) {
		c.errorf(it.at(), "rename it to "+meant+", or list it under ignore in steward.yaml", "it looks like a unit, but %q is no type of unit", it.suffix())
	}
}

// peek parses a file that may be anything, and reports nothing.
func (c *catalog) peek(it item) *unitFile {
	data, _ := c.bytes(it, maxUnitFileSize)
	f := &unitFile{data: data}
	if c.spendOnLines(it, data) {
		f.parse(&report{})
	}
	return f
}

func (c *catalog) spendOnLines(it item, data []byte) bool {
	return c.spend(it.at(), 10*max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r"))))
}

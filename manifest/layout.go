package manifest

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

var topNames = []string{"steward.yaml", "steward.yml", "envs", "machines", "roles", "units", "files", "secrets"}

// readTop returns the known entries at the top of the tree, and the others.
func (t *tree) readTop() (known map[string]item, others []item) {
	known = map[string]item{}
	for _, it := range t.list(root) {
		if slices.Contains(topNames, it.path) {
			known[it.path] = it
		} else {
			others = append(others, it)
		}
	}
	if yml, found := known["steward.yml"]; found {
		if _, both := known["steward.yaml"]; both {
			t.Errorf(yml.at(), "remove one", "there is also a steward.yaml")
		} else {
			known["steward.yaml"] = yml
		}
	}
	if len(known) == 0 && !t.HasErrors() {
		hint := "check the repository's address and --path"
		if slices.ContainsFunc(others, func(it item) bool { return unitfile.Kind(it.suffix()).Section() != "" }) {
			hint = `for units at the top, add a steward.yaml with the line: units: ["."]`
		}
		t.Errorf(root.at(), hint, "this is no steward repository: it has none of steward.yaml, units/, machines/, roles/ and envs/")
	}
	return known, others
}

// checkTop reports entries that were probably meant to be read.
func (l *loader) checkTop(known map[string]item, others []item) {
	for _, it := range others {
		meant := diag.Suggest(it.path, topNames[:6])
		_, present := known[meant]
		switch {
		case l.ignored(it) || l.visited[it.path]:
		case unitfile.Kind(it.suffix()).Section() != "" && !l.visited["."]:
			l.Warnf(it.at(), "move it into units/, or add its folder to units in steward.yaml", "the file is in no folder of units, and is passed over")
		case meant == "" || present || it.IsDir() == strings.Contains(meant, "."):
		case meant == "units" && len(l.files) == 0 || strings.EqualFold(meant, it.path):
			// Read as it stands, this would stop units or strip machines of their roles.
			l.Errorf(it.at(), diag.DidYouMean(it.path, topNames, ""), "steward does not read %q", it.path)
		default:
			l.Warnf(it.at(), diag.DidYouMean(it.path, topNames, ""), "steward does not read %q", it.path)
		}
	}
}

// folder follows one of the known folders. It may be missing.
func (t *tree) folder(it item) (item, bool) {
	if it.path == "" || t.ignored(it) {
		return it, false
	}
	it, ok := t.follow(it)
	if ok && !it.IsDir() {
		t.Errorf(it.at(), "", "it must be a folder")
		return it, false
	}
	return it, ok
}

// scanUnits reads the folders that steward.yaml names, or else units/.
func (l *loader) scanUnits(standard item) {
	if l.folders == nil {
		if dir, ok := l.folder(standard); ok {
			l.scan(dir, 0)
		}
	}
	for _, named := range l.folders {
		dir, err := l.resolve(item{path: named.text, real: named.text})
		if err != nil && !l.exists(named.text) || err == nil && !dir.IsDir() {
			l.Errorf(named.Position, "correct the name; Git keeps an empty folder only if it holds a file such as .gitkeep", "there is no folder %q", named.text)
		} else if l.Check(named.Position, err) {
			l.scan(dir, 0)
		}
	}
}

func (t *tree) readYAML(it item) node {
	empty := node{Position: it.at()}
	it, ok := t.follow(it)
	if !ok {
		return empty
	}
	data, ok := t.read(it, maxYAMLFileSize)
	if !ok || t.work > maxWork {
		return empty
	}
	top, size := parseYAML(t.Collector, it.real, data)
	t.spend(it.at(), 10*size)
	return top
}

// eachYAML reads the files of machines/, roles/ or envs/, each of which is named after one thing.
func (t *tree) eachYAML(dir item, what string, read func(name string, top node)) {
	dir, ok := t.folder(dir)
	if !ok {
		return
	}
	paths := map[string]string{}
	for _, it := range t.list(dir) {
		name := it.stem()
		if isMachineID(name) {
			name = strings.ToLower(name)
		}
		switch {
		case !it.isYAMLName():
			t.inspectNonYAML(it)
		case !t.Check(it.at(), diag.CheckName(what+" name", name, "._-", maxMachineName)):
		case paths[name] != "":
			t.Errorf(it.at(), "remove one", "%s %q is also defined in %s", what, name, paths[name])
		default:
			paths[name] = it.path
			read(name, t.readYAML(it))
		}
	}
}

func (t *tree) inspectNonYAML(it item) {
	const hint = "list it under ignore in steward.yaml if that is meant"
	stem := it.stem()
	if inner := path.Ext(stem); it.suffix() == ".txt" && (inner == ".yaml" || inner == ".yml") {
		stem = strings.TrimSuffix(stem, inner)
	}
	switch {
	case it.IsDir():
		t.Warnf(it.at(), "move its files up, or "+hint, "folders in %s/ are not read", path.Dir(it.path))
	case stem != it.stem() || it.suffix() != ".xml" && diag.Suggest(it.suffix(), []string{".yaml", ".yml"}) != "":
		t.Errorf(it.at(), "rename it to "+stem+".yaml", "%q is not the ending of a YAML file", it.suffix())
	case !isProse(it) && unitfile.Kind(it.suffix()).Section() == "":
		t.Warnf(it.at(), "end its name in .yaml, or "+hint, "the file is passed over")
	}
}

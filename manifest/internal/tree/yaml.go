package tree

import (
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/metadata"
	"steward/manifest/yamlnode"
)

// YAML returns a reader that reports to the tree's collector.
func (t *Tree) YAML() yamlnode.Reader { return yamlnode.Reader{Collector: t.Collector} }

// ReadYAML follows and parses a file. It returns null for one that cannot be read.
func (t *Tree) ReadYAML(it Item) yamlnode.Node {
	null := yamlnode.Node{Position: it.At()}
	it, ok := t.Follow(it)
	if !ok {
		return null
	}
	data, ok := t.Read(it, yamlnode.MaxFileSize)
	if !ok || t.Totals.Exceeded() {
		return null
	}
	t.ReadSilencers(it.Real, data, diag.YAMLComments)
	top, values := t.YAML().Parse(it.Real, data)
	t.Totals.Add(limit.YAMLValues, it.At(), values)
	return top
}

// EachYAML reads the files of machines/, roles/ or envs/, each of which is named after one thing.
// what names that kind of thing in messages.
func (t *Tree) EachYAML(dir Item, what string, read func(name string, top yamlnode.Node)) {
	dir, ok := t.Folder(dir)
	if !ok {
		return
	}
	paths := map[string]string{}
	for _, it := range t.List(dir) {
		if !isYAMLEnding(it.Ext()) {
			t.reportNotYAML(it)
			continue
		}
		name := it.Stem()
		if metadata.IsMachineID(name) {
			name = strings.ToLower(name)
		}
		if !t.Check(it.At(), diag.CheckName(what+" name", name, "._-", metadata.MaxMachineNameLength)) {
			continue
		}
		if first := paths[name]; first != "" {
			t.Errorf(it.At(), "remove one", "%s %q is also defined in %s", what, name, first)
			continue
		}
		paths[name] = it.Path
		read(name, t.ReadYAML(it))
	}
}

var yamlEndings = []string{".yaml", ".yml"}

func isYAMLEnding(ext string) bool { return slices.Contains(yamlEndings, ext) }

// reportNotYAML makes a near miss such as a.yam or a.yaml.txt an error, and warns of what else is passed over.
func (t *Tree) reportNotYAML(it Item) {
	const hint = "list it under ignore in steward.yaml if that is meant"
	stem := it.Stem()
	nearMiss := it.Ext() != ".xml" && diag.Suggest(it.Ext(), yamlEndings) != ""
	if inner := path.Ext(stem); it.Ext() == ".txt" && isYAMLEnding(inner) {
		stem = strings.TrimSuffix(stem, inner)
		nearMiss = true
	}
	switch {
	case it.IsDir():
		t.Warnf(it.At(), diag.UnreadFile, "move its files up, or "+hint, "folders in %s/ are not read", path.Dir(it.Path))
	case nearMiss:
		t.Errorf(it.At(), "rename it to "+stem+".yaml", "%q is not the ending of a YAML file", it.Ext())
	case !it.IsDocOrScript() && !it.Kind().Known():
		t.Warnf(it.At(), diag.UnreadFile, "end its name in .yaml, or "+hint, "the file is passed over")
	}
}

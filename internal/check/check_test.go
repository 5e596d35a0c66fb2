package check_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"steward/examples"
	"steward/internal/check"
	"steward/manifest"
	"steward/manifest/diag"
)

// pinned returns a copy of a repository in which every artifact has a digest, as after `stewardd pin`.
func pinned(t *testing.T, dir string) fstest.MapFS {
	artifactLine := regexp.MustCompile(`(?m)^Artifact=.*`)
	source, tree := os.DirFS(dir), fstest.MapFS{}
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, path)
		tree[path] = &fstest.MapFile{Data: artifactLine.ReplaceAll(data, []byte("$0 sha256="+strings.Repeat("0", 64)))}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// inContainers puts the files of a repository's folder containers in the place of their services.
func inContainers(tree fstest.MapFS) fs.FS {
	for path, file := range maps.Clone(tree) {
		if name, is := strings.CutPrefix(path, "containers/"); is {
			delete(tree, "units/"+strings.Replace(name, ".container", ".service", 1))
			delete(tree, path)
			tree["units/"+name] = file
		}
	}
	return tree
}

func TestExamplesHaveNoWarning(t *testing.T) {
	results := map[string]check.Result{"the starter": check.Tree(examples.Starter(), "")}
	for _, name := range []string{"repo", "balancer", "load"} {
		results[name] = check.Tree(os.DirFS("../../examples/"+name), "")
	}
	results["app"] = check.Tree(pinned(t, "../../examples/app"), "")
	results["app in containers"] = check.Tree(inContainers(pinned(t, "../../examples/app")), "")
	for name, result := range results {
		if len(result.Problems) > 0 || result.Units == 0 {
			t.Errorf("%s has %d units, and:\n%s", name, result.Units, result.Problems)
		}
	}
}

func TestSilencersChangeNoHash(t *testing.T) {
	// Each "?" stands for the start of a silencer.
	files := map[string]string{
		"machines/a.yaml":        "units:\n  a.service:\n    Service: {MemoryMax: 1G}\n? unknown-resource\ncapacity: {mem: 1}\n",
		"units/a.service":        "[Service]\nExecStart=/bin/true\n? ignored-setting\nNew=1\n[X-Steward]\n? unset-metadata\nFiles=files/a.tmpl:/etc/a\n",
		"units/service.d/x.conf": "[Service]\n? escapes-fence\nPAMName=login\n",
		"files/a.tmpl":           "{{.Metadata.rack}}\n",
	}
	load := func(comment string) (hash string, warnings int) {
		tree := fstest.MapFS{}
		for path, text := range files {
			var lines []string
			for line := range strings.Lines(text) {
				if name, is := strings.CutPrefix(line, "?"); !is {
					lines = append(lines, line)
				} else if comment != "" {
					lines = append(lines, comment+name)
				}
			}
			tree[path] = &fstest.MapFile{Data: []byte(strings.Join(lines, ""))}
		}
		repo, problems := manifest.Load(tree, "")
		if repo == nil {
			t.Fatal(problems)
		}
		return repo.Render(repo.Units[0], repo.Machine(repo.Hosts()[0])).Hash, len(check.Tree(tree, "").Problems)
	}
	before, warned := load("")
	after, left := load("# steward: allow")
	if before != after || warned != 4 || left != 0 {
		t.Errorf("the hash went from %s to %s, and the warnings from %d to %d", before, after, warned, left)
	}
}

func TestEveryWarningIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/repository.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(diag.SilenceableNames(), string(diag.BadSilencer), string(diag.TooMany)) {
		if !strings.Contains(string(page), "| `"+name+"` |") {
			t.Errorf("docs/repository.md has no row for %s", name)
		}
	}
}

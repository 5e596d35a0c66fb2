package manifest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"steward/manifest/internal/overlay"
	"steward/manifest/internal/strs"
)

const exampleDir = "../examples/repo"

// example returns a copy of the example repository that a test may change.
func example(t testing.TB) fstest.MapFS {
	t.Helper()
	tree := fstest.MapFS{}
	err := fs.WalkDir(os.DirFS(exampleDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			tree[name] = &fstest.MapFile{}
			tree[name].Data, err = os.ReadFile(path.Join(exampleDir, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestExampleIsClean(t *testing.T) {
	for _, env := range []string{"", "staging"} {
		repo, problems := Load(os.DirFS(exampleDir), env)
		if len(problems) > 0 || len(repo.Units) != 8 || len(repo.Hosts()) != 3 || !slices.Equal(repo.Envs(), []string{"staging"}) {
			t.Errorf("environment %q:\n%s", env, describe(repo, problems))
		}
	}
}

func TestOtherExamplesAreClean(t *testing.T) {
	for _, dir := range []string{"../examples/balancer", "../examples/load"} {
		if _, problems := Load(os.DirFS(dir), ""); len(problems) > 0 {
			t.Errorf("%s:\n%s", dir, problems)
		}
	}
}

func inUTF16(text string) string {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(byteOrderMark+text)))
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	outcome := func(tree fstest.MapFS) string {
		repo := mustLoad(t, tree)
		text := describe(repo, nil)
		for _, h := range repo.Hosts() {
			for _, u := range repo.Units {
				text += repo.Render(u, repo.Machine(h)).Hash + "\n"
			}
		}
		return text
	}
	replace := func(old, new string) func(string) string { return strings.NewReplacer(old, new).Replace }
	want := outcome(example(t))
	for name, v := range map[string]struct {
		only string
		save func(string) string
	}{
		"CRLF":              {"", replace("\n", "\r\n")},
		"CR":                {"", replace("\n", "\r")},
		"BOM":               {"", func(s string) string { return byteOrderMark + s }},
		"no final newline":  {"", func(s string) string { return strings.TrimSuffix(s, "\n") }},
		"trailing blanks":   {"", replace("\n", "  \n")},
		"comments":          {"", replace("\n", "\n\n# café\n")},
		"indented":          {".service", replace("\n", "\n\t")},
		"fleet's section":   {".service", replace("X-Steward", "X-Fleet")},
		"quoted options":    {".service", replace("=scheduler=yes", `="scheduler=yes"`)},
		"UTF-16":            {".yaml", inUTF16},
		"document markers":  {".yaml", func(s string) string { return "---\n" + s + "---\n" }},
		"list of one":       {".yaml", replace("[web]", "web")},
		"quoted values":     {".yaml", replace(": yes", `: "yes"`)},
		"anchor and merges": {".yaml", replace("metadata:\n  zone: a", "x-a: &a {zone: a}\nmetadata:\n  <<: [*a]")},
	} {
		tree := example(t)
		for file, f := range tree {
			if strings.HasSuffix(file, v.only) {
				f.Data = []byte(v.save(string(f.Data)))
			}
		}
		if diff := cmp.Diff(want, outcome(tree)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	renamed := fstest.MapFS{}
	for file, f := range example(t) {
		renamed[strings.Replace(file, ".yaml", ".yml", 1)] = f
	}
	if diff := cmp.Diff(want, outcome(renamed)); diff != "" {
		t.Errorf(".yml: %s", diff)
	}
	_, problems := load(fstest.MapFS{"units/a.service": {Data: []byte(inUTF16(runs))}}, "")
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "UTF-16") {
		t.Errorf("a unit in UTF-16: %v", problems)
	}
}

func validate(t *testing.T, schemaPath string, data []byte) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(path.Join(exampleDir, schemaPath))
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestExampleFitsItsSchemas(t *testing.T) {
	comment := regexp.MustCompile(`^# yaml-language-server: \$schema=(\S+)`)
	for name, f := range example(t) {
		if path.Ext(name) != ".yaml" {
			continue
		}
		if match := comment.FindSubmatch(f.Data); match == nil {
			t.Errorf("%s names no schema", name)
		} else if err := validate(t, path.Join(path.Dir(name), string(match[1])), f.Data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var schemaOf = map[string]string{"steward.yaml": "steward", "envs/e.yaml": "env", "machines/m.yaml": "machine", "roles/r.yaml": "role"}

func TestSchemasAgreeWithTheReader(t *testing.T) {
	documents := []string{
		"", "[]", "x-anchors: {a: b}", "unknown: 1", "roles: web", "roles: [a, b]", "roles: {a: b}",
		"metadata: {a: 1, b: null, c: no}", "metadata: {a: [1]}", "metadata: {a b: c}", "state: drained", "state: gone",
		"capacity: {memory: 16G, cpu: 0.5}", "capacity: {memory: lots}", "capacity: {cpu: -1}",
		"units: {a.service: {Service: {MemoryMax: 1G, Environment: {A: 1}}}}", "units: {a.service: {MemoryMax: 1G}}",
		"units: {a.service: {X-Steward: {Global: true}}}", "units: [units]", "ignore: [a/**]", "ignore: {a: b}",
		"policy: {overridable: [Service.Nice]}", "policy: {other: 1}", "presets: [{set: {}}]", "presets: [{units: a, other: 1}]",
		"presets: [{labels: {a: b}, set: {Service: {Nice: 1}, X-Steward: {Replicas: 2}}}]",
		"presets: [{units: a, set: {X-Steward: {Replicas: 10001}}}]", "presets: [{units: a, set: {X-Steward: {Port: 1}}}]",
		"presets: [{units: a, set: {X-Steward: {Port: 65536}}}]", "presets: [{units: a, set: {X-Steward: {OnChange: never}}}]",
		"presets: [{units: a, set: {X-Steward: {MaxUnavailable: 101%}}}]", "presets: [{units: a, set: {X-Steward: {MaxUnavailable: 0}}}]",
		"presets: [{units: a, set: {X-Steward: {MaxUnavailable: 25%, Rollback: no, HealthyAfter: 0, Files: ['a:/a', 'b:/b']}}}]",
	}
	for file, schema := range schemaOf {
		for _, text := range documents {
			repo, problems := load(files("-- units/a.service --\nRUN\n-- "+file+" --\n"+text), "")
			if err := validate(t, "schemas/"+schema+".json", []byte(text)); (err == nil) != (repo != nil) {
				t.Errorf("%s with %q: the schema says %v; the reader says %v", file, text, err, problems)
			}
		}
	}
}

func TestSchemasListTheReadersKeys(t *testing.T) {
	type schema struct {
		Properties  map[string]json.RawMessage
		Definitions map[string]schema
	}
	read := func(name string) (s schema) {
		if err := json.NewDecoder(bytes.NewReader(example(t)["schemas/"+name+".json"].Data)).Decode(&s); err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, c := range map[string]struct {
		schema schema
		keys   []string
	}{
		"options": {read("common").Definitions["options"], optionNames},
		"preset":  {read("common").Definitions["preset"], presetKeys},
		"steward": {read("steward"), configKeys},
		"machine": {read("machine"), overlay.Keys},
		"role":    {read("role"), overlay.Keys[2:]},
	} {
		if diff := cmp.Diff(slices.Sorted(slices.Values(c.keys)), strs.SortedKeys(c.schema.Properties)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

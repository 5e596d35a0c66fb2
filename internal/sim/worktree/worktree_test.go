package worktree

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"steward/manifest"
)

func newAuthor(seed uint64) *Author {
	return NewAuthor(rand.New(rand.NewPCG(seed, 0)), []string{"m0", "m1", "m2"})
}

// eachCommit draws edits as the simulation does, and visits each that leaves the tree valid, with the keys that it changes.
func eachCommit(seeds uint64, visit func(changed []Key, tree Tree, repo *manifest.Repo)) {
	for seed := range seeds {
		commitsOf(seed, visit)
	}
}

// commitsOf is eachCommit for one seed.
func commitsOf(seed uint64, visit func(changed []Key, tree Tree, repo *manifest.Repo)) {
	a := newAuthor(seed)
	for range 60 {
		before := a.Clone()
		a.Edit(pick(a, Good, Good, Good, Bad))
		repo, _ := manifest.Load(a.Files(), Env)
		if repo == nil {
			a.Tree = before
			continue
		}
		visit(before.Diff(a.Tree), a.Tree, repo)
	}
}

// schema is a JSON Schema of the repository's files. A test of package manifest keeps their keys the same as its own.
type schema struct{ Properties, Definitions map[string]schema }

func readSchema(t *testing.T, name string) (s schema) {
	data, err := os.ReadFile("../../../examples/repo/schemas/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil || len(s.Properties)+len(s.Definitions) == 0 {
		t.Fatalf("the schema %s gives no keys: %v", name, err)
	}
	return s
}

// knownKeys lists every option and YAML key that package manifest knows, each after the top folder or file that has it.
func knownKeys(t *testing.T) []string {
	var keys []string
	for _, option := range manifest.OptionNames() {
		keys = append(keys, "units X-Steward "+option)
	}
	preset := readSchema(t, "common").Definitions["preset"]
	var add func(prefix string, s schema)
	add = func(prefix string, s schema) {
		for key, below := range s.Properties {
			keys = append(keys, prefix+" "+key)
			if key == "presets" {
				below = preset
			}
			add(prefix+" "+key, below)
		}
	}
	for top, name := range map[string]string{"steward.yaml": "steward", "envs": "env", "machines": "machine", "roles": "role"} {
		add(top, readSchema(t, name))
	}
	// Only a preview without a cluster reads a machine's environment, so changing it could show nothing.
	return slices.DeleteFunc(keys, func(key string) bool { return key == "machines env" })
}

func TestDrawsEveryKeyThatManifestKnows(t *testing.T) {
	t.Parallel()
	drawn := map[string]bool{}
	note := func(changed []Key, _ Tree, _ *manifest.Repo) {
		// A key that only comes and goes with its unit has not been changed.
		if slices.ContainsFunc(changed, func(key Key) bool { return key.Path == "Unit Description" }) {
			return
		}
		for _, key := range changed {
			name, _, _ := strings.Cut(key.File, "/")
			drawn[name], drawn[path.Ext(key.File)] = true, true
			for _, word := range strings.Fields(key.Path) {
				if !strings.HasPrefix(word, "-") {
					name += " " + word
					drawn[name] = true
				}
			}
		}
	}

	wanted := append(knownKeys(t), "files", "secrets", "README.md", ".conf", ".tmpl", ".slice", ".timer", ".socket")
	for _, k := range serviceKnobs {
		wanted = append(wanted, "units "+k.path)
	}
	// Some keys are rare, and each new knob changes what a seed draws.
	isMissing := func(key string) bool { return !drawn[key] }
	for seed := uint64(0); seed < 1000 && slices.ContainsFunc(wanted, isMissing); seed++ {
		commitsOf(seed, note)
	}
	for _, key := range wanted {
		if !drawn[key] {
			t.Errorf("no valid commit changes %q; give it a knob in knobs.go, and its effect in the simulator's model", key)
		}
	}
}

// The checkers go by this package's reading of the manual, and steward by package manifest's.
func TestReadsATreeAsManifestDoes(t *testing.T) {
	t.Parallel()
	rollbacks := map[string]manifest.Rollback{"yes": manifest.RollbackAlways, "no": manifest.RollbackNever, "": manifest.RollbackUnlessRun}
	eachCommit(20, func(changed []Key, tree Tree, repo *manifest.Repo) {
		var ours, theirs []string
		for _, f := range tree.Families() {
			ours = append(ours, f.Units...)
			for _, name := range f.Units {
				if u := repo.Unit(name); u != nil && (u.Global != f.Global || u.Rollback != rollbacks[f.Rollback()]) {
					t.Fatalf("after a change to %v, %s has Global=%v and Rollback=%v, not %v and %q", changed, name, u.Global, u.Rollback, f.Global, f.Rollback())
				}
			}
		}
		for _, u := range repo.Units {
			if u.State != manifest.Inactive {
				theirs = append(theirs, u.Name)
			}
		}
		slices.Sort(ours)
		slices.Sort(theirs)
		if !slices.Equal(ours, theirs) {
			t.Fatalf("after a change to %v, the tree asks for %v, and manifest for %v", changed, ours, theirs)
		}
	})
}

func TestEverySlipIsRejected(t *testing.T) {
	t.Parallel()
	for _, slip := range slips {
		tree := newAuthor(1).Tree
		tree.spoil(slip.key, slip.value, "")
		if repo, _ := manifest.Load(tree.Files(), Env); repo != nil {
			t.Errorf("%s=%s is accepted", slip.key, slip.value)
		}
	}
}

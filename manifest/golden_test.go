package manifest

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

var update = flag.Bool("update", false, "rewrite the want sections in testdata/load")

// TestLoad compares each repository in testdata/load with its last section, "want" or "want ENV".
func TestLoad(t *testing.T) {
	paths, _ := filepath.Glob("testdata/load/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no test data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := &archive.Files[len(archive.Files)-1]
			got := describe(load(treeOf(archive), strings.TrimSpace(strings.TrimPrefix(want.Name, "want"))))
			if *update {
				want.Data = []byte(got)
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// treeOf reads "a -> b" as a symlink, a line RUN as the least that a service needs, and a line AGE as an age file.
func treeOf(archive *txtar.Archive) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, f := range archive.Files {
		if name, target, isLink := strings.Cut(f.Name, " -> "); isLink {
			tree[name] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
		} else if !strings.HasPrefix(name, "want") {
			tree[name] = &fstest.MapFile{Data: []byte(shorthands.Replace("\n" + string(f.Data))[1:])}
		}
	}
	return tree
}

const byteOrderMark = "\ufeff"

const runs = "[Service]\nExecStart=/bin/true\n"

// shorthands take only whole lines: random ciphertext has lines that end in RUN.
var shorthands = strings.NewReplacer("\nRUN\n", "\n"+runs, "\nAGE\n", "\n"+armored)

func files(text string) fstest.MapFS { return treeOf(txtar.Parse([]byte(text))) }

func mustLoad(t testing.TB, tree fs.FS) *Repo {
	t.Helper()
	repo, problems := load(tree, "")
	if repo == nil {
		t.Fatal(problems)
	}
	return repo
}

// describe gives the problems, each unit, and each machine with the units whose content is its own.
func describe(repo *Repo, problems diag.Problems) string {
	var b strings.Builder
	if repo != nil {
		problems = slices.Concat(problems, repo.Objections(nil))
		problems.Sort()
	}
	for _, p := range problems {
		fmt.Fprintln(&b, p)
	}
	if repo == nil {
		return b.String()
	}
	for _, u := range repo.Units {
		fmt.Fprintln(&b, describeUnit(u, repo.Render(u, Machine{Name: "m"})))
	}
	for _, h := range repo.Hosts() {
		m := repo.Machine(h)
		fmt.Fprintln(&b, "machine", m.Name, m.State, m.Metadata, m.Capacity)
		for _, u := range repo.Units {
			if c := repo.Render(u, m); c.Version != u.content.Version {
				fmt.Fprintln(&b, " ", c.Name, lines(c.Settings))
			}
		}
	}
	return b.String()
}

func describeUnit(u *Unit, c Content) string {
	words := []string{u.Name, string(u.Failover)}
	show := func(name string, value any) {
		switch text := fmt.Sprint(value); text {
		case "", "false", "[]", "map[]", "launched":
		case "true":
			words = append(words, name)
		default:
			words = append(words, name+"="+text)
		}
	}
	var paths, needs []string
	for _, f := range c.Files {
		paths = append(paths, f.Path)
	}
	for _, n := range u.Needs {
		needs = append(needs, fmt.Sprintf("%s:%s@%d", n.Key, n.Target, n.Line))
	}
	show("global", u.Global)
	show("replica", u.Replica)
	show("state", u.State)
	show("takeover", c.TakeOver)
	show("triggered", c.Triggered)
	show("unstarted", !c.Start)
	show("labels", u.Labels)
	show("roles", u.Roles)
	show("id", u.MachineID)
	show("metadata", u.MachineMetadata)
	show("placement", u.PlacementMetadata)
	show("resources", u.Resources)
	show("spread", u.Spread)
	show("of", u.MachineOf)
	show("ofall", u.MachineOfAll)
	show("conflicts", u.Conflicts)
	show("replaces", u.Replaces)
	show("needs", needs)
	show("waitfor", u.WaitFor)
	show("promote", u.Promote)
	show("globs", lines(c.Globs))
	show("bound", c.BoundTo)
	show("install", lines(c.Install))
	show("settings", lines(c.Settings))
	describeUpdates(u, c, show)
	if c.Quadlet != nil {
		describeQuadlet(u, c, show)
		return strings.Join(words, " ")
	}
	if !slices.Equal(paths, []string{u.Name}) {
		show("files", paths)
	}
	return strings.Join(words, " ")
}

func describeQuadlet(u *Unit, c Content, show func(name string, value any)) {
	show("from", c.Quadlet.File)
	show("once", u.RunOnce)
	show("brings", u.Brings)
	show("fence", map[bool]string{true: c.Fence.String()}[c.Fence > 0])
	for _, tie := range u.Ties {
		show("tie", tie.Target)
	}
	for _, store := range u.Stores {
		show("store", store.Name)
	}
	for _, a := range c.Artifacts {
		show("image", strings.Join(slices.Concat([]string{a.Image.From}, a.Image.Args, a.Image.Env), ","))
		show("auth", a.Token != nil)
	}
}

// describeUpdates shows what a unit ships, and what differs from the defaults for its kind.
func describeUpdates(u *Unit, c Content, show func(name string, value any)) {
	for _, f := range c.Shipped {
		show("ships", fmt.Sprintf("%s:%s:%o", f.Source, f.Path, f.Mode))
	}
	for _, s := range c.Secrets {
		show("secret", s.Source+":"+s.Name)
	}
	if c.Port != 0 {
		show("port", c.Port)
	}
	show("discover", c.Discover)
	show("onchange", c.OnChange)
	if c.Health != defaultHealth {
		show("health", c.Health)
	}
	if u.MaxUnavailable != (Budget{}) {
		show("budget", u.MaxUnavailable)
	}
	show("rollback", u.Rollback == RollbackAlways && !u.Global && !u.Replica)
	show("norollback", u.Rollback != RollbackAlways && (u.Global || u.Replica))
}

func lines(settings []unitfile.Setting) string {
	var list []string
	for _, s := range settings {
		list = append(list, s.Key+"="+s.Value)
	}
	return "[" + strings.Join(list, "; ") + "]"
}

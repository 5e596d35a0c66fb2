package manifest

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"steward/manifest/diag"
	"steward/manifest/internal/assets"
	"steward/manifest/unitfile"
)

// seed adds the files with the given endings from the golden tests.
func seed(f *testing.F, suffixes ...string) {
	for _, name := range []string{"options", "fleet", "triggers", "presets", "overlays", "bad_options", "bad_yaml", "shipping", "bad_shipping", "bad_updates", "bad_templates"} {
		archive, err := txtar.ParseFile("testdata/load/" + name + ".txtar")
		if err != nil {
			f.Fatal(err)
		}
		for name, file := range treeOf(archive) {
			for _, suffix := range suffixes {
				if strings.HasSuffix(name, suffix) {
					f.Add(file.Data)
				}
			}
		}
	}
}

// checkOutcome holds for any tree: it is rejected with an error, or all that it gives stays in its place.
func checkOutcome(t *testing.T, tree fstest.MapFS) {
	repo, problems := load(tree, "")
	if (repo == nil) != (len(problems.Errors()) > 0) {
		t.Fatalf("repository %v with problems %v", repo, problems)
	}
	if strings.ContainsAny(problems.String(), "\x1b\r\x00") {
		t.Fatalf("control character in %q", problems)
	}
	if repo == nil {
		return
	}
	m := repo.Machine(Host{Name: "m"})
	for _, u := range repo.Units {
		c := repo.Render(u, m)
		if !isCopyName(c.Name) || u.Failover == "" {
			t.Fatalf("%+v", u)
		}
		for _, f := range c.Shipped {
			if err := assets.CheckDestination(f.Path); err != nil {
				t.Fatal(err)
			}
		}
		if _, isAddress := c.Health.Address(c.Port); isAddress != probeScheme.MatchString(c.Health.Check) {
			t.Fatalf("%+v", c.Health)
		}
		for _, s := range c.Settings {
			dropIn := unitfile.Parse(&diag.Collector{}, "", []byte("["+s.Section+"]\n"+s.Key+"="+s.Value+"\nNext=line\n"))
			if len(dropIn.Entries) != 2 || dropIn.Entries[0].Setting != s {
				t.Fatalf("%+v is read back as %+v", s, dropIn.Entries)
			}
		}
	}
}

const neighbours = `
-- units/web@.service --
RUN
[X-Steward]
Replicas=2
-- units/tick.timer --
[Timer]
OnBootSec=1
-- files/a.conf --
-- secrets/token.age --
AGE
-- roles/web.yaml --
metadata: {zone: a}
`

func FuzzUnit(f *testing.F) {
	seed(f, ".service", ".timer", ".socket", ".conf")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"a.service", "a@.service", "web@.timer", "web.socket", "web@.service.d/a.conf"} {
			tree := files(neighbours)
			tree["units/"+name] = &fstest.MapFile{Data: data}
			checkOutcome(t, tree)
		}
	})
}

func FuzzOverlay(f *testing.F) {
	seed(f, ".yaml")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"machines/m.yaml", "steward.yaml"} {
			tree := files(neighbours + "-- steward.yaml --\npolicy: {overridable: '*'}\n")
			tree[name] = &fstest.MapFile{Data: data}
			checkOutcome(t, tree)
		}
	})
}

func FuzzShipped(f *testing.F) {
	seed(f, ".tmpl", ".age")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"files/a.tmpl", "secrets/token.age"} {
			tree := files(neighbours + "-- files/a.tmpl --\n-- units/a.service --\nRUN\n[X-Steward]\nFiles=files/a.tmpl:/etc/a\nSecrets=secrets/token.age\nDiscover=web@*\n")
			tree[name] = &fstest.MapFile{Data: data}
			checkOutcome(t, tree)
		}
	})
}

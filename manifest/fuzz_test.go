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
	for _, name := range []string{"options", "fleet", "triggers", "presets", "overlays", "bad_options", "bad_yaml", "shipping", "bad_shipping", "bad_updates", "bad_templates", "quadlet", "bad_quadlet"} {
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
		if c.Quadlet != nil {
			checkGeneratorInput(t, u, c)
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

// checkGeneratorInput holds for any Quadlet unit: its machine sees the outline that the loader saw, and Podman gets
// plain files that cannot start anything at boot.
func checkGeneratorInput(t *testing.T, u *Unit, c Content) {
	if c.IsOneshot() != u.definition.isOneshot || c.CanReload() != u.definition.canReload {
		t.Fatalf("%s has the outlines %v and %v", u.Name, c.Entries(), u.definition.entries)
	}
	for name, text := range c.GeneratorInput([]string{"--env=A"}).Files {
		var problems diag.Collector
		f := unitfile.Parse(&problems, name, []byte(text))
		if len(problems.Problems()) > 0 || f.HasSection("Install") || strings.Contains(name, "/") || len(f.Entries)+len(f.Headers) != strings.Count(text, "\n") {
			t.Fatalf("Podman would get %q:\n%s\n%v", name, text, problems.Problems())
		}
	}
}

func FuzzQuadlet(f *testing.F) {
	const peers = "-- units/data.volume --\n[Volume]\n-- units/app@.pod --\n[Pod]\n-- units/app.image --\n[Image]\nImage=app:1\n-- units/back.network --\n[Network]\n"
	seed(f, ".container", ".pod", ".image", ".volume")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"a.container", "a@1.container", "app@.pod", "app.image", "data.volume", "container.d/a.conf"} {
			tree := files(neighbours + peers + "-- units/b@1.container --\n[Container]\nImage=app.image\nPod=app@.pod\nVolume=data.volume:/data\n")
			tree["units/"+name] = &fstest.MapFile{Data: data}
			checkOutcome(t, tree)
		}
	})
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

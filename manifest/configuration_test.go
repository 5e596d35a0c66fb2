package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"steward/manifest/metadata"
	"steward/manifest/template"
)

func loadFor(t *testing.T, tree fstest.MapFS, env string) *Repo {
	t.Helper()
	repo, problems := Load(tree, env)
	if repo == nil {
		t.Fatal(problems)
	}
	return repo
}

func TestFoldersAndOwners(t *testing.T) {
	tree := files(`-- steward.yaml --
ignore: [files/site/draft]
-- units/a@.service --
RUN
[X-Steward]
Instances=eu
Files=files/site/:/srv/%i/::app-%i files/other:/srv/%i/key:0400::web files/site/css:/etc:0640:12:34
-- files/other --
-- files/site/.gitkeep --
-- files/site/.htaccess --
-- files/site/css/a.css --
-- files/site/draft --
-- files/site/index.html.tmpl --
-- files/site/key --
`)
	tree["files/site/run"] = &fstest.MapFile{Mode: 0o755}
	repo := loadFor(t, tree, "")
	var got []string
	for _, f := range repo.Render(repo.Units[0], Machine{}).Shipped {
		got = append(got, fmt.Sprintf("%s %s %04o %s %t", f.Source, f.Path, f.Mode, f.Owner, f.Template))
	}
	want := []string{
		"files/site/css/a.css /etc/a.css 0640 12:34 false",
		"files/site/.htaccess /srv/eu/.htaccess 0644 app-eu false",
		"files/site/css/a.css /srv/eu/css/a.css 0644 app-eu false",
		"files/site/index.html.tmpl /srv/eu/index.html 0644 app-eu true",
		"files/other /srv/eu/key 0400 :web false",
		"files/site/run /srv/eu/run 0755 app-eu false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if used := repo.SyntaxUsed(); !slices.Equal(used, []Syntax{FolderInFiles, OwnerInFiles}) {
		t.Errorf("it uses %q", used)
	}
}

func TestMistakesInFoldersOwnersAndEnvironments(t *testing.T) {
	const rest = "\n-- files/d/steward/a --\n-- files/empty/.gitkeep --\n-- files/a --\n-- envs/staging.yaml --\n"
	for text, want := range map[string]string{
		"Files=files/d:/etc":                    "is in /etc/steward",
		"Files=files/empty:/srv":                "has no file to ship",
		"Files=files/a:/srv/":                   "is a folder",
		"Files=files/a:/etc":                    "is a folder",
		"Files=files/a:/a:app":                  "an owner comes after it",
		"Files=files/a:/a:0644:":                "invalid owner",
		"Files=files/a:/a:0644:-1":              "invalid owner",
		"Files=files/a:/a:0644:a:b:c":           "invalid owner",
		"Files=files/a:/a::x files/a:/a::y":     "two files go to",
		"-- machines/a.yaml --\nenv: stagign":   `did you mean "staging"`,
		"-- roles/web.yaml --\nenv: staging":    "a role cannot set the environment",
		"-- machines/a.yaml --\nenv: [staging]": "machines/a.yaml:1",
	} {
		_, problems := Load(files("-- units/a.service --\nRUN\n[X-Steward]\n"+text+rest), "")
		if got := problems.Errors().String(); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestRolesAndEnvironmentInTemplates(t *testing.T) {
	tree := files(`-- units/a.service --
RUN
[X-Steward]
Files=files/a.tmpl:/etc/a
-- units/b.service --
RUN
[X-Steward]
Files=files/b.tmpl:/etc/b
-- files/a.tmpl --
{{.Env}} {{json .Roles}} {{join "+" .Roles}} {{range $.Roles}}{{if hasRole .}}y{{end}}{{end}} {{hasRole "we"}}
-- files/b.tmpl --
{{json .}}
-- envs/prod.yaml --
-- envs/staging.yaml --
-- machines/any.yaml --
-- machines/p.yaml --
env: prod
-- machines/s.yaml --
env: staging
`)
	prod, staging := loadFor(t, tree, "prod"), loadFor(t, tree, "staging")
	content := func(r *Repo, unit string) *Content { return new(r.Render(r.Unit(unit), Machine{})) }
	filled := func(c *Content, roles string) string {
		reads := c.Traits.Metadata.Of(metadata.Metadata{"role": roles})
		return strings.TrimSpace(string(must(c.Expand(template.Surroundings{Metadata: reads}))[0].Data))
	}
	for got, want := range map[string]string{
		filled(content(prod, "a.service"), "db,web"): `prod ["db","web"] db+web yy false`,
		filled(content(staging, "a.service"), ""):    `staging []   false`,
		// A template that names neither gives what it gave before they existed.
		filled(content(prod, "b.service"), "db"): `{"Machine":"","Unit":"b.service","Instance":"","Port":0,"Metadata":{"role":"db"},"Addresses":null}`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if content(prod, "a.service").Version == content(staging, "a.service").Version || content(prod, "b.service").Hash != content(staging, "b.service").Hash {
		t.Error("the environment must be part of just those versions whose templates read it")
	}
	if used := prod.SyntaxUsed(); !slices.Equal(used, []Syntax{TemplateEnv, OverlayEnv, TemplateRoles}) {
		t.Errorf("it uses %q", used)
	}
	if got := staging.HostsOfEnv(); len(got) != 2 || got[1].Name != "s" || len(loadFor(t, tree, "").HostsOfEnv()) != 3 {
		t.Errorf("staging has %v", got)
	}
}

func TestSameButForCiphertextAgreesWithTheVersion(t *testing.T) {
	with := func(lines, ciphertext string) *Content {
		tree := files("-- units/a.service --\nRUN\n" + lines + "\n[X-Steward]\nSecrets=secrets/a.age\n-- files/a --\n1\n-- files/b --\n1\n-- files/c --\n2\n")
		tree["secrets/a.age"], tree["secrets/b.age"] = &fstest.MapFile{Data: []byte(ciphertext)}, &fstest.MapFile{Data: []byte(ciphertext)}
		repo := loadFor(t, tree, "")
		return new(repo.Render(repo.Units[0], Machine{}))
	}
	edits := []string{"", "# comment", "Nice=1", "[Unit]\nDescription=a", "[Install]\nWantedBy=multi-user.target", "[X-Other]\nA=1"}
	for _, option := range strings.Fields(`Port=80 HealthyAfter=1s OnChange=none State=loaded Failover=manual Secrets=secrets/b.age
		Files=files/a:/a Files=files/b:/a Files=files/c:/a Files=files/a:/b Files=files/a:/a:0600 Files=files/a:/a::app`) {
		edits = append(edits, "[X-Steward]\n"+option)
	}
	for _, name := range []string{"a", "b"} {
		edits = append(edits, "[X-Steward]\nArtifact=https://example.com/"+name+" /opt/a token=secrets/b.age sha256="+strings.Repeat("1", 64))
	}
	first, second := encrypt(t, "hush", true), encrypt(t, "hush", true)
	for _, edit := range edits {
		same, other := with(edit, first), with(edit, second)
		for _, base := range edits {
			old := with(base, first)
			if got := SameButForCiphertext(old, other); got != (old.Version == same.Version) || got && SameOptions(old, other) != (old.Hash == same.Hash) {
				t.Errorf("from %q to %q: the answer %t disagrees with the version or the hash", base, edit, got)
			}
		}
	}
}

package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const someID = "0123456789abcdef0123456789abcdef"

const layered = `
-- roles/web.yaml --
metadata: {c: role, d: role, e: role, zone: a}
-- roles/db.yaml --
metadata: {zone: b}
-- machines/m.yaml --
roles: web
metadata: {d: machine, e: machine, spot: null}
capacity: {cpu: 2}
-- machines/0123456789ABCDEF0123456789ABCDEF.yaml --
metadata: {by: id}
`

func TestLayers(t *testing.T) {
	repo := mustLoad(t, files(layered))
	h := Host{
		Name:     "m",
		Facts:    Metadata{"a": "facts", "b": "facts", "e": "facts", "memory": "1024", "cpus": "8"},
		Settings: Layer{"b": new("host"), "c": new("host"), "e": new("host"), "spot": new("yes"), "role": new("db")},
		Sources:  map[string]string{"e": "--metadata"},
		Runtime:  Layer{"e": new("runtime"), "cpus": nil},
	}
	want := Machine{
		Name: "m", State: Active, Capacity: Resources{"cpu": 2000, "memory": 1024_000},
		Metadata: Metadata{"a": "facts", "b": "host", "c": "role", "d": "machine", "e": "runtime", "memory": "1024", "role": "web", "zone": "a"},
	}
	if diff := cmp.Diff(want, repo.Machine(h)); diff != "" {
		t.Error(diff)
	}
	origins := map[string]Origin{}
	for _, o := range repo.Trace(h) {
		origins[o.Key] = o
		if value, set := want.Metadata[o.Key]; value != o.Value || set == o.Hidden {
			t.Errorf("the trace differs from the machine: %+v", o)
		}
	}
	shadows := []Source{{"machine", false, "machine", "machines/m.yaml"}, {"role", false, "role", "roles/web.yaml"}, {"host", false, "host", "--metadata"}, {"facts", false, "facts", ""}}
	if diff := cmp.Diff(Origin{"e", Source{Value: "runtime", Layer: "runtime"}, shadows}, origins["e"]); diff != "" {
		t.Error(diff)
	}
	if !origins["spot"].Hidden {
		t.Error("the hidden key is not traced")
	}
}

func TestRoleOverlaysFollowTheFinalRoles(t *testing.T) {
	repo := mustLoad(t, files(layered))
	for name, c := range map[string]struct {
		host          Host
		zone, problem string
	}{
		"from the host":    {Host{Name: "new", Settings: Layer{"role": new("db")}}, "b", ""},
		"at run time":      {Host{Name: "m", Runtime: Layer{"role": new("db")}}, "b", ""},
		"hidden":           {Host{Name: "m", Runtime: Layer{"role": nil}}, "", ""},
		"at odds":          {Host{Name: "m", Runtime: Layer{"role": new("web, db")}}, "a", "roles db and web disagree on zone"},
		"settled":          {Host{Name: "m", Runtime: Layer{"role": new("web, db"), "zone": new("c")}}, "c", ""},
		"with two files":   {Host{Name: "m", ID: someID}, "a", "both its overlay"},
		"with no overlays": {Host{Name: "new"}, "", ""},
	} {
		m := repo.Machine(c.host)
		if m.Metadata["zone"] != c.zone || !strings.Contains(m.Problem, c.problem) || (m.Problem == "") != (c.problem == "") {
			t.Errorf("%s: %+v", name, m)
		}
	}
	if m := repo.Machine(Host{Name: "other", ID: someID}); m.Metadata["by"] != "id" {
		t.Errorf("the overlay named after the ID does not apply: %+v", m)
	}
}

func TestWithoutARepository(t *testing.T) {
	var repo *Repo
	h := Host{Name: "m", Settings: Layer{"role": new("web db")}}
	m := repo.Machine(h)
	if m.Metadata["role"] != "db,web" || len(m.Metadata.Roles()) != 2 || m.State != Active || len(repo.Trace(h)) != 1 {
		t.Errorf("%+v", m)
	}
	if c := repo.Render(&Unit{Name: "a@.service", Global: true}, m); c.Name != "a@m.service" || !c.Start || c.Hash == "" {
		t.Errorf("%+v", c)
	}
}

func TestReadHostMetadata(t *testing.T) {
	want := Layer{"role": new("cache,web"), "spot": new("no"), "gone": nil}
	for _, text := range []string{"role: web, cache\nspot: no\ngone:", "roles: [web, cache]\nmetadata: {spot: no, gone: ~}"} {
		if got, problems := ReadHostMetadata("a.yaml", []byte(text)); !cmp.Equal(got, want) || problems != nil {
			t.Errorf("%q: %v %v", text, cmp.Diff(want, got), problems)
		}
	}
	for _, text := range []string{"zone=a", "a: [b]", "a: 1\nmetadata: {a: 2}", "capacity: {cpu: 1}", "a: 1\n\tb: 2"} {
		if got, problems := ReadHostMetadata("a.yaml", []byte(text)); got != nil || len(problems.Errors()) == 0 {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func TestReadSettings(t *testing.T) {
	known := []string{"state-dir", "servers", "metadata", "env"}
	got, problems := ReadSettings("s.yaml", []byte("state_dir: /x\nservers: [a, 010]\nenv:\nmetadata: {zone: a}\n"), known)
	want := HostSettings{map[string]HostSetting{"state-dir": {[]string{"/x"}, 1}, "servers": {[]string{"a", "010"}, 2}}, Layer{"zone": new("a")}}
	if diff := cmp.Diff(want, got); diff != "" || problems != nil {
		t.Error(diff, problems)
	}
	_, problems = ReadSettings("s.yaml", []byte("state-dir: a\nstate_dir: b\nserver: c\nenv: {a: b}\n"), known)
	if len(problems) != 3 || problems[1].String() != "s.yaml:3: unknown setting \"server\"\nhint: did you mean \"servers\"?" {
		t.Error(problems)
	}
}

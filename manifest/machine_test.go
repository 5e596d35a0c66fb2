package manifest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"steward/manifest/metadata"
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
		Facts:    metadata.Metadata{"a": "facts", "b": "facts", "e": "facts", "memory": "1024", "cpus": "8"},
		Settings: metadata.Layer{"b": new("host"), "c": new("host"), "e": new("host"), "spot": new("yes"), "role": new("db")},
		Sources:  map[string]string{"e": "--metadata"},
		Runtime:  metadata.Layer{"e": new("runtime"), "cpus": nil},
	}
	want := Machine{
		Name: "m", State: Active, Capacity: metadata.Resources{"cpu": 2000, "memory": 1024_000},
		Metadata: metadata.Metadata{"a": "facts", "b": "host", "c": "role", "d": "machine", "e": "runtime", "memory": "1024", "role": "web", "zone": "a"},
	}
	if diff := cmp.Diff(want, repo.Machine(h)); diff != "" {
		t.Error(diff)
	}
	origins := map[string]metadata.Origin{}
	for _, o := range repo.Trace(h) {
		origins[o.Key] = o
		if value, set := want.Metadata[o.Key]; value != o.Value || set == o.Hidden {
			t.Errorf("the trace differs from the machine: %+v", o)
		}
	}
	shadows := []metadata.Source{{Value: "machine", Hidden: false, Layer: "machine", File: "machines/m.yaml"}, {Value: "role", Hidden: false, Layer: "role", File: "roles/web.yaml"}, {Value: "host", Hidden: false, Layer: "host", File: "--metadata"}, {Value: "facts", Hidden: false, Layer: "facts", File: ""}}
	if diff := cmp.Diff(metadata.Origin{Key: "e", Source: metadata.Source{Value: "runtime", Layer: "runtime"}, Shadows: shadows}, origins["e"]); diff != "" {
		t.Error(diff)
	}
	if !origins["spot"].Hidden {
		t.Error("the hidden key is not traced")
	}
}

func TestRoleOverlaysFollowTheFinalRoles(t *testing.T) {
	repo := mustLoad(t, files(layered))
	for name, c := range map[string]struct {
		host    Host
		zone    string
		inDoubt bool
	}{
		"from the host":    {Host{Name: "new", Settings: metadata.Layer{"role": new("db")}}, "b", false},
		"at run time":      {Host{Name: "m", Runtime: metadata.Layer{"role": new("db")}}, "b", false},
		"hidden":           {Host{Name: "m", Runtime: metadata.Layer{"role": nil}}, "", false},
		"at odds":          {Host{Name: "m", Runtime: metadata.Layer{"role": new("web, db")}}, "a", true},
		"settled":          {Host{Name: "m", Runtime: metadata.Layer{"role": new("web, db"), "zone": new("c")}}, "c", false},
		"with two files":   {Host{Name: "m", ID: someID}, "a", true},
		"with no overlays": {Host{Name: "new"}, "", false},
	} {
		m := repo.Machine(c.host)
		inDoubt := m.Disagreement != nil || len(m.DuplicateOverlays) > 0
		if m.Metadata["zone"] != c.zone || inDoubt != c.inDoubt {
			t.Errorf("%s: %+v", name, m)
		}
	}
	if m := repo.Machine(Host{Name: "other", ID: someID}); m.Metadata["by"] != "id" {
		t.Errorf("the overlay named after the ID does not apply: %+v", m)
	}
}

func TestWithoutARepository(t *testing.T) {
	var repo *Repo
	h := Host{Name: "m", Settings: metadata.Layer{"role": new("web db")}}
	m := repo.Machine(h)
	if m.Metadata["role"] != "db,web" || len(m.Metadata.Roles()) != 2 || m.State != Active || len(repo.Trace(h)) != 1 {
		t.Errorf("%+v", m)
	}
}

func TestMachineIs(t *testing.T) {
	m := Machine{Name: "web-1", ID: "0123456789abcdef0123456789abcdef"}
	for id, want := range map[string]bool{"web-1": true, m.ID: true, "01234567": true, "0123456": false, "web": false, "": false} {
		if m.Is(id) != want {
			t.Errorf("Is(%q) is not %v", id, want)
		}
	}
}

func TestDisagreementsAreValues(t *testing.T) {
	repo := mustLoad(t, files(`
-- units/a@.service --
RUN
[X-Steward]
Global=true
-- roles/a.yaml --
metadata: {zone: first}
capacity: {memory: 1G}
units: {a@.service: {Service: {Environment: [KEY=first]}}}
-- roles/b.yaml --
metadata: {zone: second}
-- roles/c.yaml --
capacity: {memory: 2G}
-- roles/d.yaml --
units: {a@.service: {Service: {Environment: [KEY=second]}}}
-- roles/e.yaml --
capacity: {memory: 1024M}
`))
	for roles, want := range map[string]*Disagreement{
		"b,a": {[2]string{"a", "b"}, "zone", `"first" in roles/a.yaml:1, "second" in roles/b.yaml:1`},
		"a,c": {[2]string{"a", "c"}, "capacity.memory", `"1G" in roles/a.yaml:2, "2G" in roles/c.yaml:1`},
		"a,d": {[2]string{"a", "d"}, "Service.Environment KEY of a@m.service", `"KEY=first" in roles/a.yaml:3, "KEY=second" in roles/d.yaml:1`},
		"a,e": nil,
	} {
		m := repo.Machine(Host{Name: "m", Runtime: metadata.Layer{"role": &roles}})
		if diff := cmp.Diff(want, m.Disagreement); diff != "" {
			t.Errorf("%s: %s", roles, diff)
		}
	}
	m := mustLoad(t, files(layered)).Machine(Host{Name: "m", ID: someID})
	if want := []string{"machines/" + strings.ToUpper(someID) + ".yaml", "machines/m.yaml"}; !slices.Equal(m.DuplicateOverlays, want) {
		t.Errorf("duplicates: %v", m.DuplicateOverlays)
	}
}

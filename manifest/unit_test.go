package manifest

import (
	"slices"
	"testing"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

func TestUnitAccessors(t *testing.T) {
	const text = "[Service]\r\nExecStart=/bin/true\r\n[X-Fleet]\r\nX-Conflicts=%p*\r\nGlobal=true"
	tree := files("-- units/a@.service --")
	tree["units/a@.service"].Data = []byte(text)
	repo := mustLoad(t, tree)
	u := repo.Unit("a@web-1.service")
	if u == nil || u != repo.Unit("a@.service") || repo.Unit("a.service") != nil || u.NameOn("web-1") != "a@web-1.service" {
		t.Fatalf("the global template is not found by its names: %v", u)
	}
	want := []unitfile.Setting{{Section: "Service", Key: "ExecStart", Value: "/bin/true"}, {Section: "X-Fleet", Key: "X-Conflicts", Value: "%p*"}, {Section: "X-Fleet", Key: "Global", Value: "true"}}
	if !slices.Equal(u.Options(), want) {
		t.Errorf("options: %v", u.Options())
	}
	if string(u.Source()) != text || string(repo.Render(u, Machine{Name: "m"}).Files[0].Data) != text {
		t.Error("the bytes are not as written")
	}
	for key, line := range map[string]int{"Conflicts": 4, "ExecStart": 2, "Role": 0} {
		if got := u.Position(key); got != (diag.Position{Path: "units/a@.service", Line: line}) {
			t.Errorf("%s is at %v", key, got)
		}
	}
}

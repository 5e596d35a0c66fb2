package decide

import (
	"slices"
	"strings"
	"testing"

	"steward/executor/install"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

func TestResolve(t *testing.T) {
	app := service("app.service", 1)
	app.Content.Globs = []unitfile.Setting{{Section: "Unit", Key: "Requires", Value: "*.service"}}
	app.Content.Settings = []unitfile.Setting{{Section: "Service", Key: "Nice", Value: "1"}}
	old := service("old.service", 1)
	copies := []Copy{app, service("db.service", 1), service("ssh.service", 1), {Name: "late.service"}}
	host := Host{
		Records: map[string]*install.Record{old.Name: {Content: old.Content, Paths: []string{"/run/systemd/system/old.service"}}},
		Units:   install.HostUnits{"ssh.service": "/lib/systemd/system"},
	}

	w := Resolve(copies, host)[app.Name]
	if want := "[Service]\nNice=1\n\n[Unit]\nRequires=db.service\nRequires=old.service\nBefore=steward-shutdown.service\nRefuse"; !strings.Contains(w.Generated.DropIn, want) {
		t.Errorf("drop-in lacks %q:\n%s", want, w.Generated.DropIn)
	}
	if awaits := w.Awaits(nil); !w.unmatched.IsZero() || !awaits.Equal(record.Reason{Code: record.AwaitsUnitStop, Unit: old.Name}) {
		t.Errorf("unmatched %+v, awaits %+v", w.unmatched, awaits)
	}
	slices.Reverse(copies)
	if again := Resolve(copies, host)[app.Name]; again.Generated != w.Generated {
		t.Errorf("the goal's order matters:\n%s", again.Generated.DropIn)
	}
}

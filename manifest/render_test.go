package manifest

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"steward/manifest/unitfile"
)

func render(t testing.TB, tree fstest.MapFS, unit string) Content {
	t.Helper()
	repo := mustLoad(t, tree)
	return repo.Render(repo.Unit(unit), repo.Machine(Host{Name: "m"}))
}

func TestWhatChangesAVersion(t *testing.T) {
	const base = `
-- units/other.service --
RUN
-- units/a@.service --
[Service]
ExecStart=/bin/echo "x y" z
ExecStartPre=/bin/a
ExecStartPre=/bin/b
MemoryMax=1G
[Install]
WantedBy=multi-user.target
[X-Steward]
Replicas=3
Files=files/a:/etc/a files/b:/etc/b
Secrets=secrets/token.age
-- files/a --
first
-- files/same --
first
-- files/a.tmpl --
first
-- files/b --
-- files/c --
unused
-- secrets/token.age --
AGE
-- secrets/other.age --
AGE
-- machines/m.yaml --
units: {a@1.service: {Service: {Environment: [A=1, B=2]}}}
`
	before := render(t, files(base), "a@1.service")
	for _, c := range []struct {
		old, new      string
		hash, version bool
	}{
		{"Replicas=3", "Replicas=4\nRole=web", false, false},
		{"multi-user", "default", false, false},
		{"A=1, B=2", "B=2, A=1", false, false},
		{"{Environment", "{MemoryMax: 1G, Environment", false, false},
		{"MemoryMax=1G\n", "MemoryMax=1G\nX-Note=hello\n", false, false},
		{"multi-user.target", "other.service", true, false},
		{"Replicas=3", "Replicas=3\nState=loaded", true, false},
		{"Replicas=3", "Replicas=3\nTakeOver=yes", true, false},
		{"Replicas=3", "Replicas=3\nFailover=fenced", true, false},
		{"Replicas=3", "Replicas=3\nMaxUnavailable=2\nRollback=no", false, false},
		{"Replicas=3", "Replicas=3\nOnChange=restart\nHealthyAfter=5\nHealthDeadline=1min", false, false},
		{"files/a:/etc/a files/b:/etc/b", "files/b:/etc/b:644 ./files/a:/etc/a files/a:/etc/a", false, false},
		{"files/a:", "files/same:", false, false},
		{"unused", "edited", false, false},
		{"Replicas=3", "Replicas=3\nDiscover=other.service", true, false},
		{"Replicas=3", "Replicas=3\nOnChange=none", true, false},
		{"Replicas=3", "Replicas=3\nHealthCheck=tcp://:1", true, false},
		{"Replicas=3", "Replicas=3\nHealthyAfter=0", true, false},
		{"Replicas=3", "Replicas=3\nHealthDeadline=61", true, false},
		{"Replicas=3", "Replicas=3\nPort=80", true, true},
		{"first", "edited", true, true},
		{":/etc/a", ":/etc/c", true, true},
		{":/etc/a", ":/etc/a:0600", true, true},
		{"files/a:", "files/a.tmpl:", true, true},
		{"Secrets=secrets/token.age", "Secrets=secrets/other.age", true, true},
		{"AGE\n", encrypt(t, "new", true), true, true},
		{`"x y"`, `"x  y"`, true, true},
		{"/bin/a\nExecStartPre=/bin/b", "/bin/b\nExecStartPre=/bin/a", true, true},
		{"A=1", "A=2", true, true},
		{"-- machines", "-- units/service.d/a.conf --\n[Service]\nNice=1\n-- machines", true, true},
		{"-- machines", "-- steward.yaml --\npresets: {units: a*, set: {Service: {Nice: 1}}}\n-- machines", true, true},
	} {
		after := render(t, files(strings.Replace(base, c.old, c.new, 1)), "a@1.service")
		if hash, version := after.Hash != before.Hash, after.Version != before.Version; hash != c.hash || version != c.version {
			t.Errorf("%q: changes the hash: %v; the version: %v", c.new, hash, version)
		}
	}
	if len(before.Version) != 40 || before.Hash == render(t, files(base), "a@2.service").Hash {
		t.Errorf("%+v", before)
	}
}

func TestLayoutIsNoPartOfAVersion(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a-z=/]{1,5}|"[a-z #]{0,5}"`), 1, 4)
		settings := []unitfile.Setting{{Section: "Service", Key: "ExecStart", Value: ""}, {Section: "Service", Key: "ExecStop", Value: ""}, {Section: "Service", Key: "Environment", Value: ""}, {Section: "Unit", Key: "Documentation", Value: ""}}
		values, clean := map[string][]string{}, ""
		for _, s := range settings {
			values[s.Key] = words.Draw(rt, s.Key)
			clean += fmt.Sprintf("[%s]\n%s=%s\n", s.Section, s.Key, strings.Join(values[s.Key], " "))
		}
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(rt, "layout") }
		text := pick("", byteOrderMark)
		for _, s := range rapid.Permutation(settings).Draw(rt, "order") {
			text += pick("", "\n", "# note\n", "[X-Notes]\nA=b\n", "[X-Fleet]\nRole=web\n", "[Install]\nWantedBy=a.target\n")
			text += "[" + s.Section + "]\n" + pick("", "; note \\\n", " \t") + s.Key + pick("=", " = ", "=\\\n")
			for _, word := range values[s.Key] {
				text += word + pick(" ", "\t ", " \\\n    ", "\\\n# note\n ")
			}
			text += "\n"
		}
		text = strings.ReplaceAll(strings.TrimSuffix(text, pick("", "\n")), "\n", pick("\n", "\r\n"))
		of := func(text string) Content {
			return render(t, fstest.MapFS{"units/a.service": {Data: []byte(text)}}, "a.service")
		}
		if a, b := of(clean), of(text); a.Version != b.Version || a.Hash != b.Hash {
			rt.Fatalf("%q differs from %q", text, clean)
		}
	})
}

func TestRenderNeedsOnlyNameIDAndMetadata(t *testing.T) {
	leader, machine := mustLoad(t, example(t)), mustLoad(t, example(t))
	for _, h := range leader.Hosts() {
		t.Run(h.Name, func(t *testing.T) {
			t.Parallel()
			m := leader.Machine(h)
			for _, u := range leader.Units {
				if leader.Render(u, m).Hash != machine.Render(machine.Unit(u.Name), Machine{Name: m.Name, ID: m.ID, Metadata: m.Metadata}).Hash {
					t.Errorf("%s differs", u.Name)
				}
			}
		})
	}
}

// Hashes and versions are stored in etcd and on machines. A release that changed them would restart every unit.
func TestHashAndVersionNeverChange(t *testing.T) {
	c := render(t, files(`
-- units/db.service --
RUN
-- units/web@.service --
[Unit]
BindsTo=db.service
After=db*.service
[Service]
ExecStart=/bin/web --id %i
ExecReload=/bin/web --reload
[Install]
WantedBy=db.service
[X-Steward]
Instances=eu
MachineOf=db.service
TakeOver=yes
Files=files/web.tmpl:/etc/web/%i.conf files/run:/opt/run:0755
Secrets=secrets/token.age
Port=8080
Discover=db.service
OnChange=reload
HealthCheck=http:///health
HealthyAfter=2s
-- units/web@.service.d/limits.conf --
[Service]
TasksMax=10
-- files/web.tmpl --
{{.Port}} {{.Addresses}}
-- files/run --
#!/bin/sh
-- secrets/token.age --
AGE
-- steward.yaml --
presets: {units: web@.service, set: {Service: {Nice: 5}}}
-- machines/m.yaml --
units: {web@.service: {Service: {MemoryMax: 1G}}}
`), "web@eu.service")
	if c.Hash != "56d38236034020920c825139fd26b85fbda978f3" || c.Version != "c3fc188caddc3e62147455376fb75888a107d375" {
		t.Errorf("hash %s, version %s", c.Hash, c.Version)
	}
}

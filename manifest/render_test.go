package manifest

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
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
		settings := []Setting{{"Service", "ExecStart", ""}, {"Service", "ExecStop", ""}, {"Service", "Environment", ""}, {"Unit", "Documentation", ""}}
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

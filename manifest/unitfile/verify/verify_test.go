package verify

import (
	"strings"
	"testing"

	"steward/manifest/unitfile"
)

// These depend on the host or on the version of systemd, so that no single systemd can vouch for them.
func TestWhatSomeSystemdTakesIsNotRefused(t *testing.T) {
	for line, want := range map[string]outcome{
		"ExecStart=%Y/run --credentials %d --data %D": takes,
		"ExecStart=|echo a > b":                       takes,
		"ExecStart=/no/such/program":                  takes,
		"User=%i":                                     takes,
		"WorkingDirectory=%I":                         takes,
		"WorkingDirectory=%i":                         refuses,
		"WorkingDirectory=/../a":                      doubts,
		"Type=notify-reload":                          takes,
		"OnCalendar=%i":                               takes,
		"OnCalendar=12:00 CEST":                       doubts,
		"OnCalendar=12:00 Mars/Olympus":               doubts,
		"ListenStream=%i":                             takes,
		"ListenStream=[fe80::1]:80%%eth7":             takes,
		"ListenStream=vsock-stream::80":               takes,
	} {
		key, value, _ := strings.Cut(line, "=")
		ending, text := unitWith(key, value)
		findings := findingsOf(sample{name: "a@" + ending, text: "[" + unitfile.KindOf(ending).Section() + "]\n" + text})
		if got := outcomeOf(findings); got != want {
			t.Errorf("%s: it %s, want %s: %v", line, got, want, findings)
		}
	}
}

func TestEveryCheckedKeyIsADirective(t *testing.T) {
	known := map[string]bool{}
	for _, directive := range unitfile.Directives() {
		_, key, _ := strings.Cut(directive, ".")
		known[directive], known[key] = true, true
	}
	for key := range settings() {
		if !known[key] {
			t.Errorf("systemd has no key %s", key)
		}
	}
}

// FuzzUnit also checks that nothing is refused in a template that one of its instances can do with.
func FuzzUnit(f *testing.F) {
	for _, s := range generate(1, 0) {
		if name := unitfile.ParseName(s.name); name.Templated || strings.ContainsAny(s.text, "%~;") {
			f.Add(string(name.Kind), "a-b", s.text)
		}
	}
	f.Fuzz(func(t *testing.T, kind, instance, text string) {
		name := "a@" + instance + kind
		if unitfile.CheckInstallable(name) != nil || unitfile.KindOf(name) != unitfile.Kind(kind) {
			return
		}
		findings := findingsOf(sample{name: name, text: text})
		for _, f := range findings {
			if f.Message == "" || f.Effect != Unloadable && f.Line == 0 {
				t.Fatalf("%+v lacks a message or a line", f)
			}
		}
		general := findingsOf(sample{name: "a@" + kind, text: text})
		if outcomeOf(general) == refuses && outcomeOf(findings) == takes {
			t.Fatalf("%s is fine, but its template has %v", name, general)
		}
	})
}

package manifest

import (
	"slices"
	"strings"
	"testing"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// syntaxCases are files, and the Description= that systemd reads from each. systemd_test.go asks it.
var syntaxCases = []struct {
	name, text, want string
	line             int
	refused          bool
}{
	{name: "long line", text: "[Unit]\nDescription=" + strings.Repeat("x", 3000), want: strings.Repeat("x", 3000), line: 2},
	{name: "continuation", text: "[Unit]\nDescription=a\\\n  b\n", want: "a   b", line: 2},
	{name: "comment in a continuation", text: "[Unit]\nDescription=a\\\n # no\n; no\nb\n", want: "a b", line: 2},
	{name: "comment ending in a backslash", text: "[Unit]\n# no \\\nDescription=a\n", want: "a", line: 3},
	{name: "escaped backslash", text: "[Unit]\nDescription=x\\\\\nDescription=a\n", want: "a", line: 3},
	{name: "blank after the backslash", text: "[Unit]\nDescription=x\\ \nDescription=a\n", want: "a", line: 3},
	{name: "empty line ends a continuation", text: "[Unit]\nDescription=a\\\n\nb\n", want: "a", line: 2},
	{name: "continuation at the end", text: "[Unit]\nDescription=a\\", want: "a", line: 2},
	{name: "CRLF", text: "[Unit]\r\nDescription=a\\\r\nb\r\n", want: "a b", line: 2},
	{name: "CR", text: "[Unit]\rDescription=a\\\rb\r", want: "a b", line: 2},
	{name: "LFCR", text: "[Unit]\n\rDescription=a\\\n\rb\n\r", want: "a b", line: 2},
	{name: "BOM", text: "\ufeff[Unit]\nDescription=a\n", want: "a", line: 2},
	{name: "BOM before a comment", text: "\ufeff# x=y\n[Unit]\nDescription=a\n", want: "a", line: 3},
	{name: "stray line", text: "[Unit]\nstray\nDescription=a\n", want: "a", line: 3},
	{name: "key before any section", text: "Description=x\n[Unit]\nDescription=a\n", want: "a", line: 3},
	{name: "blanks", text: " [Unit] \n\t Description = a # b \n", want: "a # b", line: 2},
	{name: "Latin-1 comment", text: "[Unit]\n# caf\xe9\nDescription=a\n", want: "a", line: 3},
	{name: "Latin-1 value", text: "[Unit]\nDescription=caf\xe9\n", refused: true},
	{name: "unclosed header", text: "[Unit\nDescription=a\n", refused: true},
	{name: "comment after a header", text: "[Unit] # x\nDescription=a\n", refused: true},
}

func TestParse(t *testing.T) {
	for _, c := range syntaxCases {
		t.Run(c.name, func(t *testing.T) {
			var r diag.Collector
			f := unitfile.Parse(&r, "", []byte(c.text))
			if refused := r.HasErrors(); refused != c.refused {
				t.Fatalf("refused: %v; %v", refused, r.Problems())
			}
			if got := f.Entries.Last("Unit", "Description"); !c.refused && (got.Value != c.want || got.Line != c.line) {
				t.Errorf("got %q on line %d, want %q on line %d", got.Value, got.Line, c.want, c.line)
			}
		})
	}
}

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

package unitfile

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/manifest/diag"
	"steward/testenv"
)

// syntaxCases are files, and the Description= that systemd reads from each. TestSystemdAgreesOnSyntax asks it.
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
			var problems diag.Collector
			f := Parse(&problems, "", []byte(c.text))
			if refused := problems.HasErrors(); refused != c.refused {
				t.Fatalf("refused: %v; %v", refused, problems.Problems())
			}
			if got := f.Entries.Last("Unit", "Description"); !c.refused && (got.Value != c.want || got.Line != c.line) {
				t.Errorf("got %q on line %d, want %q on line %d", got.Value, got.Line, c.want, c.line)
			}
		})
	}
}

func TestSystemdAgreesOnSyntax(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	for i, c := range syntaxCases {
		unit := fmt.Sprintf("syntax%d.target", i)
		if err := os.MkdirAll("/run/systemd/system", 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("/run/systemd/system/"+unit, []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		property := func(name string) string {
			out, err := exec.Command("systemctl", "show", "--value", "--property", name, unit).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			return strings.TrimSuffix(string(out), "\n")
		}
		if state := property("LoadState"); (state != "loaded") != c.refused {
			t.Errorf("%s: it is %s", c.name, state)
		} else if got := property("Description"); !c.refused && got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAQuotedTextIsReadBackAsOneWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a= \t"'\\]{1,8}`).Draw(t, "text")
		words, closed := Words(Quote(text))
		if !closed || len(words) != 1 || Unquote(words[0]) != text {
			t.Fatalf("%q is read back as %q", text, words)
		}
	})
}

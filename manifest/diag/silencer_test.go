package diag

import (
	"strings"
	"testing"
)

func TestSilencerCoversOneLine(t *testing.T) {
	for _, c := range []struct {
		syntax Comments
		text   string
		// line is the only one that is covered, or 0 if none is.
		line int
	}{
		{UnitComments, "# steward: allow no-effect\nA=1\nB=2\n", 2},
		{UnitComments, "\ufeff; steward: allow no-machine, no-effect -- why\r\n\r\n# more\r\nA=1\r\nB=2", 4},
		{UnitComments, "A=1 # steward: allow no-effect\nB=2\n", 0},
		{UnitComments, "# steward: allow no-machine\nA=1\n", 0},
		{UnitComments, "A=1\n# steward: allow no-effect", 0},
		{YAMLComments, "a:\n  # steward: allow no-effect\n  - b\n  - c\n", 3},
		{YAMLComments, "a: 1 # steward: allow no-effect\nb: 2\n", 1},
		{YAMLComments, "a: x#steward: allow no-effect\nb: 2\n", 0},
		{TemplateComments, "{{- /* steward: allow no-effect */ -}}\na\nb\n", 2},
		{TemplateComments, "{{/* steward: allow no-effect */}}a\nb\n", 1},
		{TemplateComments, "# steward: allow no-effect\na\n", 0},
	} {
		var collector Collector
		collector.ReadSilencers("f", []byte(c.text), c.syntax)
		silencers := collector.Silencers()
		for line := 1; line <= strings.Count(c.text, "\n")+1; line++ {
			if got := silencers.Silence(Problem{Position: Position{"f", line}, Warning: true, Name: NoEffect}); got != (line == c.line) {
				t.Errorf("line %d of %q: silenced is %v", line, c.text, got)
			}
		}
	}
}

func FuzzSilencers(f *testing.F) {
	for _, text := range []string{
		"# steward: allow no-effect -- why\nA=1", "a: 1 # steward: allow no-efect,", "{{- /* steward: allow unset-metadata */ -}}\r\n",
		"; stewart allow no-machine", "#steward:allow\x1b[2J \xff",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, syntax := range []Comments{UnitComments, YAMLComments, TemplateComments} {
			var c Collector
			c.ReadSilencers("f", data, syntax)
			if c.HasErrors() || strings.ContainsAny(c.Problems().String(), "\x1b\r\x00") {
				t.Fatalf("a comment gave %q", c.Problems())
			}
			silencers := c.Silencers()
			for silencer := range silencers.Needed() {
				problem := Problem{Position: Position{Path: "f"}, Name: silencer.Name}
				if silencers.Silence(problem) {
					t.Fatalf("%+v silences an error", silencer)
				}
				problem.Warning = true
				if !silencers.Silence(problem) || !silencers.Needed()[silencer] || !strings.Contains(string(data), string(silencer.Name)) {
					t.Fatalf("%+v does not silence what it names", silencer)
				}
				problem.Path = "other"
				if silencers.Silence(problem) {
					t.Fatalf("%+v reaches another file", silencer)
				}
			}
		}
	})
}

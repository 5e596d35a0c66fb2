package manifest

import (
	"fmt"
	"strings"
	"testing"
)

const tenThousand = "-- units/a@.service --\nRUN\n[X-Steward]\nReplicas=10000\n"

// largeRepositories grow in one way each. released is the largest size that the first release accepted, which
// every later one must accept too. tooLarge, if set, is a size that passes the cap whose message has want.
var largeRepositories = []struct {
	name               string
	text               func(n int) string
	released, tooLarge int
	want               string
}{
	{"YAML values", func(n int) string {
		return repeat(n, "-- machines/mNN.yaml --\nx-a: &a ["+strings.Repeat("a,", 100)+"]\nx-b: ["+strings.Repeat("*a,", 100)+"]\n")
	}, 194, 200, "YAML values"},
	{"lines", func(n int) string {
		return repeat(n, "-- units/aNN.service --\nRUN\n"+strings.Repeat("\n", 10_000))
	}, 198, 201, "lines of units"},
	{"lines of a shared drop-in", func(n int) string {
		return "-- units/service.d/a.conf --\n[Install]\n" + strings.Repeat("Alias=\n", 1000) + repeat(n, "-- units/aNN.service --\nRUN\n")
	}, 1601, 0, ""},
	{"bytes of a shared drop-in", func(n int) string {
		return "-- units/service.d/a.conf --\n#" + strings.Repeat("x", 500_000) + "\n" + repeat(n, "-- units/aNN.service --\nRUN\n")
	}, 639, 700, "bytes of units"},
	{"drop-ins", func(n int) string {
		return "-- units/a.service --\nRUN\n" + repeat(n, "-- units/a.service.d/NN.conf --\n")
	}, 1380, 0, ""},
	{"options of instances", func(n int) string { return tenThousand + strings.Repeat("Role=a\n", n) }, 996, 1001, "words of options"},
	{"bytes of instances' options", func(n int) string {
		return tenThousand + "Role=a" + strings.Repeat(",", n%1000) + "\n" + strings.Repeat("Role=a"+strings.Repeat(",", 1000)+"\n", n/1000)
	}, 15710, 40_000, "bytes of units"},
	{"shipped files", func(n int) string { return tenThousand + repeat(n, "Files=a:/NN\n") + "-- a --\n" }, 31, 201, "shipped files"},
	{"globs and units", func(n int) string {
		return tenThousand + "-- units/b.service --\nRUN\n[X-Steward]\n" + repeat(n, "Conflicts=a@?NNx\n")
	}, 498, 2001, "pairs of"},
	{"presets and units", func(n int) string {
		return tenThousand + "-- steward.yaml --\npresets:\n" + strings.Repeat("- labels: {a: b}\n", n)
	}, 995, 1001, "pairs of"},
	{"ignored globs and files", func(n int) string {
		return repeat(5000, "-- units/NN.md --\n") + "-- steward.yaml --\nignore:\n" + strings.Repeat("- x\n", n)
	}, 3991, 0, ""},
	{"units at one path", func(n int) string {
		return "-- a.tmpl --\n{{.Unit}}\n-- units/a@.service --\nRUN\n[X-Steward]\nFiles=a.tmpl:/a\nMachineMetadata=slot=%i\nReplicas=" + fmt.Sprint(n)
	}, 3139, 0, ""},
	{"triggers of one service", func(n int) string {
		return "-- units/a.service --\nRUN\n-- units/b@.timer --\n[Timer]\nOnBootSec=1\nUnit=a.service\n[X-Steward]\nReplicas=" + fmt.Sprint(n)
	}, 1998, 10_000, "pairs of"},
	{"roles' rules and units", func(n int) string { return tenThousand + repeat(n, "-- roles/rNN.yaml --\nunits: {a@.service: }\n") }, 497, 0, ""},
	{"machines and roles' settings", func(n int) string {
		settings := "units: {a.service: {Service: {Environment: " + repeat(1000, "VNN=1 ") + "}}}\n"
		return "-- units/a.service --\nRUN\n-- roles/a.yaml --\n" + settings + "-- roles/b.yaml --\n" + settings + repeat(n, "-- machines/mNN.yaml --\nroles: [a, b]\n")
	}, 9732, 0, ""},
	{"bytes of templates", withTemplates(strings.Repeat("x", 100_000)), 66, 84, "bytes of templates"},
	{"steps of dry runs", withTemplates("{{range 100}}{{if and" + strings.Repeat(" 1", 200) + "}}{{end}}{{end}}"), 218, 250, "steps in the dry runs"},
	{"text of dry runs", withTemplates("{{range 200}}" + strings.Repeat("x", 10_000) + "{{end}}"), 262, 0, ""},
}

func withTemplates(text string) func(int) string {
	return func(n int) string {
		return repeat(n, "-- units/aNN.service --\nRUN\n[X-Steward]\nFiles=NN.tmpl:/NN\n-- NN.tmpl --\n"+text+"\n")
	}
}

func TestCapsOnARepositorysTotals(t *testing.T) {
	for _, c := range largeRepositories {
		t.Run(c.name, func(t *testing.T) {
			if repo, problems := load(files(c.text(c.released)), ""); repo == nil {
				t.Errorf("%.500s", problems.Errors())
			}
			if c.tooLarge == 0 {
				return
			}
			_, problems := load(files(c.text(c.tooLarge)), "")
			if errs := problems.Errors(); len(errs) != 1 || !strings.Contains(errs[0].Message, c.want) {
				t.Errorf("%.500s", errs)
			}
		})
	}
}

// largeTemplates write one x for each of n turns. released is the most that the first release accepted.
var largeTemplates = []struct {
	name, before, body string
	released           int
}{
	{"turns", "", "", 111109},
	{"words", "", "{{if and" + strings.Repeat(" 1", 1000) + "}}{{end}}", 1951},
	{"calls", `{{define "a"}}{{end}}`, `{{template "a"}}{{template "a"}}`, 35713},
	{"long texts", `{{$a := printf "%999d" 1}}{{range 8}}{{$a = print $a $a}}{{end}}`, "{{if eq $a $a}}{{end}}", 570},
	{"text through functions", "", `{{$a := printf "%999d" 1}}`, 16777},
	{"long formats", "", `{{$a := printf "%` + strings.Repeat("-", 1000) + `d" 1}}`, 7272},
}

func TestCapsOnACopysTemplates(t *testing.T) {
	for _, c := range largeTemplates {
		got, err := expand(fmt.Sprintf("%s{{range %d}}x%s{{end}}", c.before, c.released, c.body))
		if err != nil || got != strings.Repeat("x", c.released) {
			t.Errorf("%s: %d bytes, %v", c.name, len(got), err)
		}
	}
}

package manifest

import (
	"errors"
	"strings"
	"testing"

	"steward/manifest/metadata"
	"steward/manifest/template"
)

func expand(text string) (string, error) {
	one, two := template.Address{Unit: "app@1.service", Machine: "b", IP: "192.0.2.2", Port: 80}, template.Address{Unit: "app@2.service", Machine: "a", IP: "2001:db8::1", Port: 81}
	c := Content{Name: "lb@eu.service", Discover: []string{"app@*", "app@1.service", "db@eu.service", "none"}, Shipped: []Shipped{
		{Data: []byte("{{")}, {Source: "files/a.tmpl", Data: []byte(text), Template: true},
	}}
	files, err := c.Expand(template.Surroundings{Machine: "m", Metadata: metadata.Metadata{"zone": `a"b`}, Port: 8080, Addresses: map[string][]template.Address{
		"app@*": {two, one}, "app@1.service": {one}, "db@eu.service": {{Unit: "db@eu.service", Machine: "c", IP: "192.0.2.3"}},
	}})
	if err != nil {
		return "", err
	}
	if string(files[0].Data) != "{{" || string(c.Shipped[1].Data) != text {
		return "a file that is no template, or the content itself, has changed", nil
	}
	return string(files[1].Data), nil
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"": "",
		"{{.Machine}} {{.Unit}} {{.Instance}} {{.Port}}":                   "m lb@eu.service eu 8080",
		`{{join "," .Addresses}}`:                                          "192.0.2.2:80,[2001:db8::1]:81,192.0.2.3",
		`{{range discover "app@*"}}{{.Machine}}={{.}};{{end}}`:             "b=192.0.2.2:80;a=[2001:db8::1]:81;",
		`{{discover "db@%i.service" | json}} {{discover "none" | json}}`:   `[{"unit":"db@eu.service","machine":"c","ip":"192.0.2.3"}] []`,
		`{{range discover "none"}}{{else}}empty{{end}}`:                    "empty",
		`{{json .Metadata.zone}} {{index .Metadata "no" | default "x"}}`:   `"a\"b" x`,
		`{{printf "%05d %s 100%%1000" .Port (index .Addresses 0)}}`:        "08080 192.0.2.2:80 100%1000",
		`{{define "a"}}{{.}}{{end}}{{range 3}}{{template "a" .}}{{end}}`:   "012",
		`{{define "a"}}{{.Port}}{{end}}{{template "a" . }}{{print 1 2}}`:   "80801 2",
		`{{range $i, $a := .Addresses}}{{if $i}}{{break}}{{end}}a{{end}}`:  "a",
		`{{range 9000000000000}}{{if eq . 2}}{{break}}{{end}}{{.}}{{end}}`: "01",
	} {
		if got, err := expand(text); got != want || err != nil {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

// hostileTemplates would each run for hours or take gigabytes.
func hostileTemplates() map[string]string {
	const long = `{{$a := printf "%999d" 1}}{{range 9}}{{$a = print $a $a}}{{end}}{{$b := print $a}}`
	fanOut := `{{define "a"}}{{end}}`
	for name := "a"; len(name) < 60; name += "a" {
		fanOut += `{{define "a` + name + `"}}{{template "` + name + `"}}{{template "` + name + `"}}{{end}}`
	}
	return map[string]string{
		"range":       "{{range 9000000000000000000}}{{end}}",
		"nested":      strings.Repeat("{{range $.Addresses}}", 60) + strings.Repeat("{{end}}", 60),
		"break":       "{{range 9000000000000}}{{range $.Metadata}}{{break}}{{end}}{{end}}",
		"output":      "{{range 9000000}}" + strings.Repeat("x", 9000) + "{{end}}",
		"recursion":   `{{define "a"}}{{template "b"}}{{end}}{{define "b"}}{{template "a"}}{{end}}{{template "a"}}`,
		"fan-out":     fanOut + `{{template "` + strings.Repeat("a", 60) + `"}}`,
		"width":       `{{printf "` + strings.Repeat("%999999[1]d", 9000) + `" 1}}`,
		"star":        `{{printf "%*d" 999999 1}}`,
		"verbs":       long + `{{printf "` + strings.Repeat("%[1]s", 9000) + `" $a}}`,
		"arguments":   long + "{{print" + strings.Repeat(" $a", 9000) + "}}",
		"doubling":    `{{$a := "\\"}}{{range 99}}{{$a = js $a}}{{end}}`,
		"json":        `{{$a := "\\"}}{{range 99}}{{$a = json $a}}{{end}}`,
		"comparisons": long + "{{range 9000000}}{{if eq $a $b}}{{end}}{{end}}",
		"variables":   repeat(1000, "{{$aNN := 1}}") + "{{range 9000000}}{{if $a0}}{{end}}{{end}}",
		"parentheses": "{{range 9000000}}{{" + strings.Repeat("(", 9000) + "1" + strings.Repeat(")", 9000) + "}}{{end}}",
		"checkpoint":  "{{checkpoint -9000000000}}",
		"wide body":   "{{range 9000000}}{{if and" + strings.Repeat(" 1", 50_000) + "}}{{end}}{{end}}",
		"long format": `{{range 9000000}}{{printf "%` + strings.Repeat("-", 100_000) + `d" 1}}{{end}}`,
	}
}

func TestNoTemplateExhaustsAHost(t *testing.T) {
	for name, text := range hostileTemplates() {
		t.Run(name, func(t *testing.T) {
			if _, err := expand(text); err == nil || !strings.HasPrefix(err.Error(), "files/a.tmpl") {
				t.Errorf("%v", err)
			} else {
				t.Log(err)
			}
		})
	}
}

func TestAnErrorHasItsPlaceApartFromItsText(t *testing.T) {
	for text, want := range map[string]template.Error{
		"a\n{{.Metadata.rack}}":          {Line: 2, Message: `at <.Metadata.rack>: map has no entry for key "rack"`, MissingKey: "rack"},
		"a\n\n{{hunter2}}":               {Line: 3, Message: `function "hunter2" not defined`},
		"{{.Prot}}":                      {Line: 1, Message: `unknown field "Prot"`, Hint: `did you mean "Port"?`},
		"\n{{range 1000000}}{{end}}":     {Line: 2, Message: "the unit's templates take more than 125000 turns of loops and calls", Hint: "use fewer or shorter loops"},
		`{{template "file"}}`:            {Line: 1, Message: `template "file" calls itself`, Hint: "use range"},
		strings.Repeat("x", (128<<10)+1): {Message: "a template is limited to 128 KiB and 1000 variables"},
	} {
		want.Path = "files/a.tmpl"
		_, err := expand(text)
		if got, ok := errors.AsType[*template.Error](err); !ok || *got != want {
			t.Errorf("%.40q: %#v", text, err)
		}
	}
}

func TestALargeClusterFitsTheLimits(t *testing.T) {
	addresses := make([]template.Address, maxReplicas)
	for i := range addresses {
		addresses[i] = template.Address{Unit: "app.service", Machine: "m", IP: "192.0.2.1", Port: 1 + i}
	}
	const text = `{{range $i, $a := .Addresses}}server {{printf "%s-%d" .Machine $i}} {{$a}}{{if eq .Machine $.Machine}} local{{end}};{{end}}{{join "," .Addresses}}`
	c := Content{Discover: []string{"a"}, Shipped: []Shipped{{Data: []byte(text), Template: true}}}
	files, err := c.Expand(template.Surroundings{Addresses: map[string][]template.Address{"a": addresses}})
	if err != nil || strings.Count(string(files[0].Data), "192.0.2.1:") != 2*maxReplicas {
		t.Error(err)
	}
}

func TestInstancesShareTheirFiles(t *testing.T) {
	repo := mustLoad(t, files("-- units/a@.service --\nRUN\n[X-Steward]\nReplicas=2\nFiles=files/a:/etc/%i\n-- files/a --\ntext\n"))
	one, two := repo.Render(repo.Units[0], Machine{}), repo.Render(repo.Units[1], Machine{})
	if &one.Shipped[0].Data[0] != &two.Shipped[0].Data[0] {
		t.Error("each has its own bytes")
	}
}

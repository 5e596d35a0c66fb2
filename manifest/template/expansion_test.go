package template

import (
	"testing"

	"steward/manifest/metadata"
)

func TestVersionOfSystemdReachesOnlyTemplatesThatNameIt(t *testing.T) {
	const listing = `{{range $key, $value := .Metadata}}{{$key}}={{$value}} {{end}}`
	for _, test := range []struct{ text, systemd, want string }{
		{listing, "252", "zone=a "},
		{`{{json .Metadata}}`, "252", `{"zone":"a"}`},
		{`{{.Metadata.systemd}}`, "252", "252"},
		{`{{index .Metadata "systemd"}}`, "252", "252"},
		{listing, "yes", "systemd=yes zone=a "},
	} {
		parsed, fault := Parse("a.tmpl", []byte(test.text))
		if fault != nil {
			t.Fatal(fault)
		}
		machine := metadata.Metadata{"zone": "a", "systemd": test.systemd}
		got, fault := NewExpansion("a.service", "", nil, Surroundings{Metadata: machine}).Run(parsed)
		if string(got) != test.want || fault != nil || len(machine) != 2 {
			t.Errorf("%s gives %q (%v) and leaves %v, want %q", test.text, got, fault, machine, test.want)
		}
	}
}

package manifest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"steward/manifest/metadata"
	"steward/manifest/template"
)

const plainService = "[Service]\nExecStart=/bin/app\n"

func repoOfFiles(t *testing.T, files map[string]string) *Repo {
	t.Helper()
	tree := fstest.MapFS{}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return mustLoad(t, tree)
}

func contentWithTemplate(t *testing.T, text string) Content {
	t.Helper()
	repo := repoOfFiles(t, map[string]string{"units/a.service": plainService + "[X-Steward]\nFiles=files/a.tmpl:/etc/a\n", "files/a.tmpl": text})
	return repo.Render(repo.Unit("a.service"), Machine{Name: "m"})
}

var templateReads = map[string]string{
	`{{.Machine}}`:    "",
	`{{.Metadata.a}}`: "a",
	`{{if eq .Machine "x"}}{{$.Metadata.b}}{{end}}`:              "b",
	`{{index .Metadata "a" | default "x"}}{{(.).Metadata.c}}`:    "a c",
	`{{with $s := .}}{{$s.Metadata.a}}{{end}}`:                   "a",
	`{{define "t"}}{{.Metadata.c}}{{end}}{{template "t" .}}`:     "c",
	`{{range $k, $v := .Metadata}}{{$k}}{{$v}}{{end}}`:           "a b c",
	`{{with .Metadata}}{{.a}}{{end}}`:                            "a b c",
	`{{index .Metadata (print "a")}}`:                            "a b c",
	`{{"a" | index .Metadata}}`:                                  "a b c",
	`{{.}}`:                                                      "a b c",
	`{{if gt (len (json .)) 120}}long{{end}}`:                    "a b c",
	`{{define "u"}}{{.a}}{{end}}{{template "u" .Metadata}}`:      "a b c",
	`{{$m := .Metadata}}{{if $m.b}}{{len $m}}{{end}}`:            "a b c",
	`{{printf "%s %s" .Metadata.a (index $.Metadata "absent")}}`: "a",
}

func TestTemplatesAreKnownByTheMetadataThatTheyRead(t *testing.T) {
	all := metadata.Metadata{"a": "1", "b": "2", "c": "3"}
	for text, want := range templateReads {
		read := contentWithTemplate(t, text).Traits.Metadata.Of(all)
		if got := strings.Join(slices.Sorted(maps.Keys(read)), " "); got != want {
			t.Errorf("%s reads %q, want %q", text, got, want)
		}
	}
}

// A copy is given only the metadata that its templates are known to read, so that must be enough for them.
func TestTheReadMetadataGivesTheSameResultAsAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := slices.Sorted(maps.Keys(templateReads))
	for range 200 {
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		text := strings.Join(pieces[:1+random.IntN(3)], "\n")
		all := metadata.Metadata{}
		for _, key := range []string{"a", "b", "c", "d"} {
			if random.IntN(5) > 0 {
				all[key] = strings.Repeat("x", random.IntN(20))
			}
		}
		content := contentWithTemplate(t, text)
		read := content.Traits.Metadata.Of(all)
		want, wantErr := content.Expand(template.Surroundings{Metadata: all})
		got, err := content.Expand(template.Surroundings{Metadata: read})
		if !cmp.Equal(want, got) || fmt.Sprint(wantErr) != fmt.Sprint(err) {
			t.Fatalf("%s gives another result with %v than with %v", text, read, all)
		}
	}
}

func TestSharedPartsChangeAlikeInEveryUnit(t *testing.T) {
	for name, shared := range map[string]func(version int) map[string]string{
		"a drop-in": func(v int) map[string]string {
			return map[string]string{"units/service.d/x.conf": fmt.Sprint("[Service]\nNice=", v)}
		},
		"a preset": func(v int) map[string]string {
			return map[string]string{"steward.yaml": fmt.Sprintf("presets: [{units: '*', set: {Service: {Nice: %d}}}]", v)}
		},
		"an overlay": func(v int) map[string]string {
			return map[string]string{"machines/m.yaml": fmt.Sprintf("units: {'*': {Service: {CPUWeight: %d}}}", v)}
		},
		"a shipped file": func(v int) map[string]string {
			ships := "[X-Steward]\nFiles=files/x:/etc/x\n"
			return map[string]string{"files/x": fmt.Sprint(v), "units/a.service.d/f.conf": ships, "units/b@.service.d/f.conf": ships}
		},
	} {
		partsAt := func(version int, unit string) []string {
			files := shared(version)
			files["units/a.service"] = plainService
			files["units/b@.service"] = plainService + "[X-Steward]\nReplicas=2\n"
			repo := repoOfFiles(t, files)
			return repo.Render(repo.Unit(unit), Machine{Name: "m"}).Traits.Shared
		}
		if diff := cmp.Diff(partsAt(1, "a.service"), partsAt(1, "b@2.service")); diff != "" {
			t.Errorf("%s differs between units:\n%s", name, diff)
		}
		if slices.Equal(partsAt(1, "a.service"), partsAt(2, "a.service")) {
			t.Errorf("%s changes no part", name)
		}
	}
}

func TestUnitsKnowWhatTheyRestartWith(t *testing.T) {
	repo := repoOfFiles(t, map[string]string{
		"units/app.service": "[Unit]\nRequires=base.service host.service\nBindsTo=db*.service\nPartOf=all.target\nWants=other.service\n" +
			"RequiresMountsFor=/srv/data/app\n" + plainService,
		"units/base.service": plainService, "units/db1.service": plainService, "units/other.service": plainService,
		"units/setup.service":  plainService + "[Install]\nRequiredBy=app.service\n",
		"units/net.service":    "[Unit]\nPropagatesStopTo=app.service\n" + plainService,
		"units/all.target":     "[Unit]\nDescription=All\n",
		"units/srv-data.mount": "[Mount]\nWhat=tmpfs\nWhere=/srv/data\nType=tmpfs\n",
	})
	want := []string{"all.target", "base.service", "db*.service", "net.service", "setup.service", "srv-data.mount"}
	if diff := cmp.Diff(want, repo.Render(repo.Unit("app.service"), Machine{Name: "m"}).Traits.RestartsWith); diff != "" {
		t.Error(diff)
	}
}

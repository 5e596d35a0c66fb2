package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"steward/manifest"
)

// diffed renders a.service from its text and other files, which are given as path and text in turn.
func diffed(t *testing.T, text string, others ...string) manifest.Content {
	t.Helper()
	tree := fstest.MapFS{"units/a.service": {Data: []byte(text)}}
	for i := 0; i < len(others); i += 2 {
		tree[others[i]] = &fstest.MapFile{Data: []byte(others[i+1])}
	}
	repo, problems := manifest.Load(tree, "")
	if repo == nil {
		t.Fatal(problems)
	}
	return repo.Render(repo.Unit("a.service"), manifest.Machine{Name: "m"})
}

// The executor's TestDiffSaysWhatHappens holds these effects against a real systemd.
func TestDiffOfAnEdit(t *testing.T) {
	const (
		reloadable = "ExecReload=/bin/true\n"
		onReload   = reloadable + "[X-Steward]\nOnChange=reload\n"
		nextRun    = manifest.EffectNextRun
		reload     = manifest.EffectReload
		restart    = manifest.EffectRestart
	)
	timer := []string{"units/other.timer", "[Timer]\nOnCalendar=daily\nUnit=a.service\n"}
	socket := []string{"units/a.socket", "[Socket]\nListenStream=80\n"}
	path := []string{"units/a.path", "[Path]\nPathChanged=/srv\n"}
	template, ships := []string{"files/a.tmpl", "{{.Machine}}"}, "[X-Steward]\nFiles=files/a.tmpl:/etc/a/conf\n"
	for _, test := range []struct {
		name, lines     string
		others          []string
		edit, templates manifest.Effect
	}{
		{"plain", "", nil, restart, restart},
		{"able to reload", reloadable, nil, restart, reload},
		{"OnChange=reload", onReload, nil, reload, reload},
		{"reloaded by a signal", "Type=notify-reload\n[X-Steward]\nOnChange=reload\n", nil, reload, reload},
		{"ExecReload= in a drop-in", "", []string{"units/a.service.d/x.conf", "[Service]\n" + onReload}, reload, reload},
		{"ExecReload= cleared by an overlay", onReload, []string{"steward.yaml", "policy: {overridable: [Service.ExecReload]}\n", "machines/m.yaml", "units: {a.service: {Service: {ExecReload: ''}}}\n"}, restart, restart},
		{"a template that is mounted by itself", reloadable + "BindReadOnlyPaths=%E/%N/conf:/conf\n" + ships, template, restart, restart},
		{"the same in a container", reloadable + "ExecStartPre=podman create -v /etc/a/conf:/conf a\n" + ships, template, restart, restart},
		{"the same with OnChange=reload", "BindPaths=/etc/a/conf:/conf\n" + onReload + ships, template, reload, reload},
		{"a template whose folder is mounted", reloadable + "BindPaths=/etc/a:/mnt\n" + ships, template, restart, reload},
		{"OnChange=none", "[X-Steward]\nOnChange=none\n", nil, nextRun, nextRun},
		{"State=loaded", "[X-Steward]\nState=loaded\n", nil, restart, restart},
		{"a oneshot", "Type=oneshot\n", nil, restart, restart},
		{"behind a socket", "", socket, restart, restart},
		{"behind a path", "", path, restart, restart},
		{"a oneshot behind a path", "Type=oneshot\n", path, nextRun, nextRun},
		{"a oneshot that remains, behind a path", "Type=oneshot\nRemainAfterExit=Yes\n", path, restart, restart},
		{"behind a timer", onReload, timer, nextRun, nextRun},
		{"behind a timer and a socket", "", append(timer, socket...), nextRun, nextRun},
	} {
		old := diffed(t, "[Service]\nExecStart=/bin/one\n"+test.lines, test.others...)
		next := diffed(t, "[Service]\nExecStart=/bin/two\n"+test.lines, test.others...)
		if got := manifest.Diff(old, next); got != test.edit {
			t.Errorf("%s: an edit gives %s, want %s", test.name, got, test.edit)
		}
		if got := manifest.DiffTemplates(next); got != test.templates {
			t.Errorf("%s: a template's new result gives %s, want %s", test.name, got, test.templates)
		}
	}
}

func TestDiffOfOptions(t *testing.T) {
	const (
		one    = "[Service]\nExecStart=/bin/one\n"
		two    = "[Service]\nExecStart=/bin/two\n"
		loaded = "[X-Steward]\nState=loaded\n"
	)
	for _, test := range []struct {
		name, old, next string
		want, ifActive  manifest.Effect
	}{
		{"a comment", one, "# Hello.\n" + one, manifest.EffectNone, manifest.EffectNone},
		{"an option", one, one + "[X-Steward]\nHealthyAfter=7s\n", manifest.EffectReinstall, manifest.EffectReinstall},
		{"launched", one + loaded, one, manifest.EffectStart, manifest.EffectReinstall},
		{"launched and edited", one + loaded, two, manifest.EffectStart, manifest.EffectRestart},
		{"no longer launched", one, two + loaded, manifest.EffectStop, manifest.EffectStop},
	} {
		old, next := diffed(t, test.old), diffed(t, test.next)
		got, ifActive := manifest.Diff(old, next), manifest.DiffRun(old, next)
		if got != test.want || ifActive != test.ifActive {
			t.Errorf("%s: got %s, and %s if active; want %s and %s", test.name, got, ifActive, test.want, test.ifActive)
		}
	}
}

func TestTimedIsNeitherStoredNorHashed(t *testing.T) {
	const service = "[Service]\nExecStart=/bin/one\n"
	timed := diffed(t, service, "units/a.timer", "[Timer]\nOnCalendar=daily\n")
	listening := diffed(t, service, "units/a.socket", "[Socket]\nListenStream=80\n")
	stored, err := json.Marshal(timed)
	if err != nil || !timed.Timed || timed.Hash != listening.Hash || strings.Contains(strings.ToLower(string(stored)), "timed") {
		t.Errorf("Timed is %v, the hashes are %s and %s, and it is stored as %s (%v)", timed.Timed, timed.Hash, listening.Hash, stored, err)
	}
}

func TestOtherInputsRunNoJobAgain(t *testing.T) {
	for lines, want := range map[string]manifest.Effect{
		"":                                    manifest.EffectRestart,
		"ExecReload=/bin/true\n":              manifest.EffectReload,
		"Type=oneshot\n":                      manifest.EffectNextRun,
		"Type=oneshot\nRemainAfterExit=yes\n": manifest.EffectRestart,
	} {
		if got := manifest.DiffInputs(diffed(t, "[Service]\nExecStart=/bin/one\n"+lines)); got != want {
			t.Errorf("%q: got %s, want %s", lines, got, want)
		}
	}
}

func TestASliceChangesInPlace(t *testing.T) {
	old := manifest.Content{Name: "apps.slice", Hash: "h1", Version: "v1", Start: true}
	edited, released := old, old
	edited.Hash, edited.Version = "h2", "v2"
	released.Hash, released.Start = "h3", false
	for _, got := range []manifest.Effect{manifest.Diff(old, edited), manifest.Diff(old, released), manifest.DiffInputs(old)} {
		if got != manifest.EffectInPlace {
			t.Errorf("got %s", got)
		}
	}
}

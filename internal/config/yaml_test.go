package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"steward/manifest/metadata"
)

func TestParseMetadataFile(t *testing.T) {
	want := metadata.Layer{"role": new("cache,web"), "spot": new("no"), "gone": nil}
	for _, text := range []string{"role: web, cache\nspot: no\ngone:", "roles: [web, cache]\nmetadata: {spot: no, gone: ~}"} {
		if got, errs := parseMetadataFile("a.yaml", []byte(text)); !cmp.Equal(got, want) || errs != nil {
			t.Errorf("%q: %v %v", text, cmp.Diff(want, got), errs)
		}
	}
	for _, text := range []string{"zone=a", "a: [b]", "a: 1\nmetadata: {a: 2}", "capacity: {cpu: 1}", "a: 1\n\tb: 2"} {
		if got, errs := parseMetadataFile("a.yaml", []byte(text)); errs == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func TestParseSettings(t *testing.T) {
	file, errs := parseSettings("s.yaml", []byte("state_dir: /x y\nservers: [a, 010]\nenv:\nmetadata: {zone: a}\netcd-endpoints: a,\n  b\n"))
	got := map[string]string{}
	for name, value := range file.values {
		got[name] = fmt.Sprintf("%s %q", value.source, value.values)
	}
	want := map[string]string{"state-dir": `s.yaml:1 ["/x y"]`, "servers": `s.yaml:2 ["a" "010"]`, "etcd-endpoints": `s.yaml:5 ["a, b"]`}
	if diff := cmp.Diff(want, got); diff != "" || errs != nil || *file.metadata["zone"] != "a" {
		t.Error(diff, errs)
	}
	_, errs = parseSettings("s.yaml", []byte("state-dir: a\nstate_dir: b\nserver: c\nenv: {a: b}\n"))
	if len(errs) != 3 || errs[1].Error() != "s.yaml:3: unknown setting \"server\"\nhint: did you mean \"servers\"?" {
		t.Error(errs)
	}
}

const token = "abc123xyz"

// allErrors returns what starting a host with this settings file and these variables finds wrong.
func allErrors(t *testing.T, text string, env map[string]string) (path string, err error) {
	t.Helper()
	var c Config
	flags := c.Flags()
	c.MetadataDir = t.TempDir()
	path = filepath.Join(t.TempDir(), "stewardd.yaml")
	c.File = path
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	errs := []error{c.Load(flags, func(name string) string { return env[name] })}
	if errs[0] == nil {
		errs = append(errs, c.Validate())
	}
	c.File = path
	host, _, _ := c.ReadMetadata(nil)
	for _, fault := range host.Errors {
		errs = append(errs, fault)
	}
	return path, errors.Join(errs...)
}

// slips are ways to get a secret wrong. Each is the second line of a file.
var slips = []string{
	"page-token: !TOKEN", "page-token: !!TOKEN x", "page-token: !<TOKEN> x", "page-token: !TOKEN!x",
	"git-token: *TOKEN", "git-token: [*TOKEN]", "git-token: &TOKEN [*TOKEN]", "<<: *TOKEN", "<<: TOKEN",
	"git-token: {TOKEN}", "git-token: {TOKEN, TOKEN}", "git-token: [TOKEN, b]", "git-token: [{TOKEN: [a]}]",
	"git-token: @TOKEN", "git-token: %TOKEN", "git-token: |TOKEN", "git-token: TOKEN: b", `git-token: "\TOKEN\q"`,
	"TOKEN:", "TOKEN: git-token", "? TOKEN", "git-token:TOKEN:", "git-token=TOKEN: a", "git-token TOKEN: a",
	"poll: TOKEN", "poll: 5s\n  TOKEN", "branch: main\n  TOKEN", "key-file: /key\n\n  TOKEN",
	"metadata: TOKEN", "metadata: a=1,a=TOKEN", "metadata: TOKEN!=a", "metadata: role=TOKEN!", `metadata: "a=TOKEN\ab"`,
	"metadata: {TOKEN!: a}", `metadata: {a: "TOKEN\n"}`, "metadata: {roles: TOKEN!}", "metadata: {TOKEN: [a]}",
}

func TestErrorsGiveTheLineAndNeverQuoteASecret(t *testing.T) {
	for _, slip := range slips {
		path, err := allErrors(t, "repo: /srv/repo\n"+strings.ReplaceAll(slip, "TOKEN", token)+"\n", nil)
		fault, isFileError := errors.AsType[*FileError](err)
		if !isFileError || fault.Path != path || fault.Line != 2 || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v", slip, err)
		}
	}
}

func TestATokenWithoutItsKeyIsNeverQuoted(t *testing.T) {
	for _, text := range []string{"TOKEN", "- TOKEN", "repo: /r\nTOKEN\n", "repo: /r\n---\nTOKEN", "{repo: /r, git-token:TOKEN}", "repo: /r\netcd-endpoints: http://a\n  TOKEN"} {
		if _, err := allErrors(t, strings.ReplaceAll(text, "TOKEN", token), nil); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestErrorsNeverQuoteASecretInAVariable(t *testing.T) {
	for name, value := range map[string]string{
		"STEWARD_POLL":           "5s STEWARD_GIT_TOKEN=" + token,
		"STEWARD_METADATA":       "zone=a," + token,
		"STEWARD_ETCD_ENDPOINTS": "http://a STEWARD_ETCD_PASSWORD=" + token,
		"STEWARD_NAME":           "web STEWARD_PAGE_TOKEN=" + token,
	} {
		if _, err := allErrors(t, "repo: /r", map[string]string{name: value}); err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASecretInPlaceOfItsFileIsNeverQuoted(t *testing.T) {
	if _, err := Secret("", token); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), token) {
		t.Error(err)
	}
}

func TestAnUnreadableFileIsAFileError(t *testing.T) {
	var c Config
	path := filepath.Join(t.TempDir(), "missing.yaml")
	err := c.Load(c.Flags(), func(name string) string { return map[string]string{"STEWARD_CONFIG": path}[name] })
	if fault, ok := errors.AsType[*FileError](err); !ok || fault.Path != path || !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

// FuzzHostFiles puts a token between any two texts. No error may quote it.
func FuzzHostFiles(f *testing.F) {
	for _, slip := range slips {
		before, after, _ := strings.Cut(slip, "TOKEN")
		f.Add(before, after)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		c := Config{File: "settings.yaml"}
		for _, path := range []string{c.File, "metadata.yaml"} {
			if _, errs := c.metadataIn(path, []byte(before+token+after)); strings.Contains(fmt.Sprint(errs), token) {
				t.Errorf("%s: %v", path, errs)
			}
		}
	})
}

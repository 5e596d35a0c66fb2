package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steward/manifest/metadata"
)

func TestAFileThatIsBrokenOrHalfWrittenKeepsItsValues(t *testing.T) {
	dir := t.TempDir()
	c, path := &Config{File: filepath.Join(dir, "none"), MetadataDir: dir}, filepath.Join(dir, "a.yaml")
	var good GoodFiles
	expect := func(zone string, problems int, wantUnfinished bool) {
		t.Helper()
		host, next, unfinished := c.ReadMetadata(good)
		got := ""
		if good = next; host.Layer["zone"] != nil {
			got = *host.Layer["zone"]
		}
		if got != zone || len(host.Errors) != problems || unfinished != wantUnfinished {
			t.Fatalf("got zone %q, problems %q, unfinished %v", got, host.Errors, unfinished)
		}
	}
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	write("\ufeffzone: a\r\n")
	expect("a", 0, false)
	write("zone: [b\n")
	expect("a", 1, false)

	truncated, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	expect("a", 0, true)
	truncated.Close()
	expect("", 0, false)
}

func TestSecretSettingUnderMetadataStaysOnTheHost(t *testing.T) {
	c := &Config{File: filepath.Join(t.TempDir(), "stewardd.yaml"), MetadataDir: t.TempDir()}
	if err := os.WriteFile(c.File, []byte("metadata:\n  zone: a\n  page-token: hunter2\n  STEWARD_GIT_TOKEN: hunter2\n  repo: https://u:hunter2@git.example/r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	host, _, _ := c.ReadMetadata(nil)
	if len(host.Layer) != 1 || *host.Layer["zone"] != "a" || len(host.Errors) != 3 {
		t.Errorf("the metadata is %v, and the errors are %v", host.Layer, host.Errors)
	}

	// YAML takes a token with no key for the rest of the value above it.
	if err := os.WriteFile(c.File, []byte("metadata:\n  zone: a\n    hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if host, _, _ := c.ReadMetadata(nil); len(host.Layer) != 0 || len(host.Errors) != 1 {
		t.Errorf("the metadata is %v, and the errors are %v", host.Layer, host.Errors)
	}
}

func TestAKeyWithoutAValueLeavesTheHostOnlyIfItHidesSomething(t *testing.T) {
	c := &Config{File: filepath.Join(t.TempDir(), "stewardd.yaml"), MetadataDir: t.TempDir()}
	for path, text := range map[string]string{
		c.File:                    "metadata:\n  zone: a\n  hunter2:\n",
		c.MetadataDir + "/a.yaml": "zone:\nip:\nhunter2:\nhunter3: null\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	host, _, _ := c.ReadMetadata(nil)
	if want := (metadata.Layer{"zone": nil, "ip": nil}); !maps.Equal(host.Layer, want) || strings.Contains(fmt.Sprint(host), "hunter") {
		t.Errorf("the metadata is %+v, want the layer %v", host, want)
	}
}

package install

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/manifest"
)

const stateDir = "/var/lib/steward"

// tree describes everything under /etc.
func tree(root string) map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(root+"/etc", func(path string, info fs.FileInfo, _ error) error {
		data, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		files[path] = fmt.Sprint(info.Mode(), string(data), target)
		return nil
	})
	return files
}

func hostWithFiles(t *testing.T) string {
	root := t.TempDir()
	must(t, write(root+"/etc/file", []byte("host"), 0o604))
	must(t, write(root+"/etc/target", []byte("target"), 0o600))
	must(t, os.Symlink("target", root+"/etc/link"))
	return root
}

func shipping(name, text string, paths ...string) Record {
	r := newRecord(name, "unit")
	r.Content.Version = text
	for _, path := range paths {
		r.Shipped = append(r.Shipped, manifest.Shipped{Path: path, Mode: 0o640, Data: []byte(text)})
	}
	return r
}

func giveBack(t fataler, s *Store, keep bool) {
	_, err := s.GiveBack(func(string, string) bool { return keep })
	must(t, err)
}

func TestTheHostGetsEverythingBack(t *testing.T) {
	paths := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"/etc/file", "/etc/link", "/etc/new/a", "/etc/new/deep/b"}), rapid.ID)
	rapid.Check(t, func(rt *rapid.T) {
		root := hostWithFiles(t)
		before, s := tree(root), open(rt, root)
		for range rapid.IntRange(1, 8).Draw(rt, "steps") {
			r := shipping(rapid.SampledFrom([]string{"a@1.service", "a@2.service"}).Draw(rt, "unit"),
				rapid.SampledFrom([]string{"1", "2"}).Draw(rt, "text"), paths.Draw(rt, "paths")...)
			switch name := r.Content.Name; rapid.IntRange(0, 5).Draw(rt, "step") {
			case 0: // A crash after the claims.
				for _, f := range r.Shipped {
					must(rt, s.claim(f.Path, holder{name, r.Content.Version}, false))
				}
				s = open(rt, root)
			case 1: // A crash after keeping the originals.
				for _, f := range r.Shipped {
					if s.claims[f.Path] == nil {
						_, err := s.keepOriginal(f.Path)
						must(rt, err)
					}
				}
				s = open(rt, root)
			case 2: // A reboot.
				must(rt, os.RemoveAll(root+"/run"))
				s = open(rt, root)
			case 3:
				giveBack(rt, s, rapid.Bool().Draw(rt, "keep"))
			default:
				must(rt, s.Install(r))
				if !s.Intact(name) {
					rt.Fatal("not intact once installed")
				}
			}
		}
		for name := range s.Records() {
			must(rt, s.Remove(name))
		}
		giveBack(rt, s, false)
		if after := tree(root); !maps.Equal(before, after) || len(open(rt, root).claims) > 0 {
			rt.Fatalf("before: %v\nafter: %v", before, after)
		}
	})
}

func TestCheckShipped(t *testing.T) {
	root := hostWithFiles(t)
	must(t, os.Symlink("etc", root+"/alias"))
	s := open(t, root)
	must(t, s.Install(shipping("a.service", "1", "/etc/file")))
	for path, want := range map[string]string{
		"etc/a":            "absolute",
		"/etc/../a":        "absolute",
		"/etc":             "is a directory",
		"/etc/file/a":      "not a directory",
		"/alias/file":      "same file as /etc/file",
		stateDir + "/a":    "steward's own",
		recordDir + "/a.b": "steward's own",
	} {
		if err := s.CheckShipped(shipping("b.service", "1", path).Shipped, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestAnOriginalWaitsUntilItCanGoBack(t *testing.T) {
	root := hostWithFiles(t)
	before, s := tree(root), open(t, root)
	must(t, s.Install(shipping("a.service", "1", "/etc/file")))
	must(t, s.Remove("a.service"))
	must(t, os.Remove(root+"/etc/file"))
	must(t, os.Mkdir(root+"/etc/file", 0o755))
	if _, err := s.GiveBack(nil); err == nil {
		t.Fatal("a directory was replaced")
	}
	must(t, os.Remove(root+"/etc/file"))
	must(t, os.RemoveAll(root+"/run"))
	giveBack(t, open(t, root), false)
	if !maps.Equal(before, tree(root)) {
		t.Errorf("got %v", tree(root))
	}
}

func TestAClaimOfTheReleaseIsRestored(t *testing.T) {
	for _, rebooted := range []bool{false, true} {
		root := hostWithFiles(t)
		before, s := tree(root), open(t, root)
		must(t, s.Install(shipping("a.service", "1", "/etc/file", "/etc/new/a")))
		for path, rest := range map[string]string{"/etc/file": `"kept":true`, "/etc/new/a": `"dirs":["/etc/new"]`} {
			stored := fmt.Sprintf(`{"format":1,"state":{"path":%q,%s,"holders":[{"unit":"a.service","version":"1"}]}}`, path, rest)
			must(t, write(s.at(s.claimDir(path), "claim.json"), []byte(stored), 0o600))
		}
		if rebooted {
			must(t, os.RemoveAll(root+"/run"))
		}
		s = open(t, root)
		must(t, s.Install(shipping("a.service", "2", "/etc/file")))
		must(t, s.Remove("a.service"))
		giveBack(t, s, false)
		if after := tree(root); !maps.Equal(before, after) {
			t.Errorf("rebooted: %v\nbefore: %v\nafter: %v", rebooted, before, after)
		}
	}
}

func TestUnreadableClaimsAreRefused(t *testing.T) {
	for text, want := range map[string]string{`{"format":2}`: "newer stewardd", `{"form`: "damaged"} {
		root := t.TempDir()
		must(t, write(root+stateDir+"/shipped/a/claim.json", []byte(text), 0o600))
		if _, err := Open(root, stateDir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

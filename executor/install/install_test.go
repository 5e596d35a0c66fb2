package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/manifest"
	"steward/manifest/unitfile"
)

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func open(t fataler, root string) *Store {
	s, err := Open(root, stateDir)
	must(t, err)
	return s
}

func newRecord(name, text string, paths ...string) Record {
	c := &manifest.Content{Name: name}
	for _, path := range append([]string{name}, paths...) {
		c.Files = append(c.Files, manifest.File{Path: path, Data: []byte(text)})
	}
	return Record{Content: c, Generated: Generated{DropIn: "[Unit]\n"}}
}

// unitFiles lists every file in systemd's directories.
func unitFiles(root string) (paths []string) {
	_ = filepath.WalkDir(root+"/run/systemd", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, strings.TrimPrefix(path, root))
		}
		return nil
	})
	return paths
}

func TestEveryFileHasAnOwner(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		root := t.TempDir()
		s := open(rt, root)
		names := rapid.SampledFrom([]string{"s@1.socket", "s@2.socket"})
		rt.Repeat(map[string]func(*rapid.T){
			"install": func(t *rapid.T) {
				name := names.Draw(t, "name")
				paths := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"s@.service", name + ".d/a.conf"}), rapid.ID).Draw(t, "paths")
				r := newRecord(name, "text", paths...)
				r.Content.TakeOver = rapid.Bool().Draw(t, "take over")
				must(t, Check(name, r.Content))
				must(t, s.Install(r))
				if !s.Intact(name) {
					t.Fatal("not intact after Install")
				}
			},
			"remove": func(t *rapid.T) {
				if name := names.Draw(t, "name"); s.Records()[name] != nil {
					must(t, s.Remove(name))
					must(t, s.Forget(name))
				}
			},
			"crash": func(t *rapid.T) { s = open(t, root) },
			"": func(t *rapid.T) {
				if foreign := open(t, root).Scan(); len(foreign) > 0 {
					t.Fatalf("a new process would disown %v", foreign)
				}
			},
		})
		for name := range s.Records() {
			must(rt, s.Remove(name))
		}
		if left := unitFiles(root); len(left) > 0 {
			rt.Fatalf("left behind: %v", left)
		}
	})
}

func TestInterruptedInstallOwesReload(t *testing.T) {
	root := t.TempDir()
	s := open(t, root)
	must(t, s.Install(newRecord("a.service", "one")))
	must(t, s.Install(newRecord("a.service", "one")))
	if s.Records()["a.service"].Progress.Definition == DefinitionStale {
		t.Error("a reload is owed though nothing changed")
	}

	// With the temporary name taken, the drop-in is written and the unit is not.
	must(t, os.MkdirAll(filepath.Join(root, unitDir, tempName, "in the way"), 0o755))
	if err := s.Install(newRecord("a.service", "two", "a.service.d/new.conf")); err == nil {
		t.Fatal("Install succeeded")
	}
	s = open(t, root)
	if s.Records()["a.service"].Progress.Definition != DefinitionStale || s.Intact("a.service") {
		t.Errorf("the interruption is not on record: %+v", s.Records()["a.service"])
	}
	must(t, s.Remove("a.service"))
	if left := unitFiles(root); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestRecordComesBeforeFiles(t *testing.T) {
	root := t.TempDir()
	s := open(t, root)
	must(t, write(filepath.Join(root, recordDir), nil, 0o644))
	if err := s.Install(newRecord("a.service", "one")); err == nil || len(unitFiles(root)) > 0 {
		t.Errorf("got %v, and files %v", err, unitFiles(root))
	}
}

func TestOpenRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":2,"content":"another shape"}`: "has format 2",
		`{"format":1,"content":`:                 "is damaged",
		`{"format":1}`:                           "is damaged",
	} {
		root := t.TempDir()
		must(t, write(filepath.Join(root, recordDir, "a.service"), []byte(text), 0o600))
		if _, err := Open(root, stateDir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for _, name := range []string{"", "a", "../a.service", "a/b.service", "a@.service", ".a.service", "a.scope", "a\n.service", "a%i.service", strings.Repeat("a", 246) + ".service"} {
		if unitfile.CheckInstallable(name) == nil {
			t.Errorf("name %q passed", name)
		}
	}
	must(t, unitfile.CheckInstallable(`mnt-a\x2db@x:1.mount`))
	for _, path := range []string{
		"/etc/passwd", "../a.service", "b.service", "a@.service", "service.d/x.conf", "a.service", "a.service.d/../../x.conf",
		"a.service.d/x", "a.service.d/" + dropInName, "a.service.d/zzzz.conf",
	} {
		if Check("a.service", newRecord("a.service", "text", path).Content) == nil {
			t.Errorf("path %q passed", path)
		}
	}
	if Check("a.service", newRecord("a.service", "").Content) == nil {
		t.Error("an empty unit, which is a mask, passed")
	}
}

func TestDropInKeepsTextAsText(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab =[]\\\n\r\x00")), 0, 3, -1)
	empty, _ := dropIn("a.service", nil)
	rapid.Check(t, func(t *rapid.T) {
		s := unitfile.Setting{Section: "Unit", Key: "Key" + text.Draw(t, "key"), Value: text.Draw(t, "value")}
		got, err := dropIn("a.service", []unitfile.Setting{s})
		if err != nil {
			return
		}
		lines := strings.FieldsFunc(got, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 })
		continued := slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(strings.ReplaceAll(line, `\\`, ""), `\`) })
		if len(lines) != strings.Count(empty, "\n")+1 || continued {
			t.Fatalf("%q became %q", s, got)
		}
	})
}

func TestSharedTemplateIsNotFoughtOver(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.Install(newRecord("s@1.socket", "old", "s@.service")))
	must(t, s.Install(newRecord("s@2.socket", "new", "s@.service")))
	if !s.Intact("s@1.socket") || !s.Intact("s@2.socket") {
		t.Error("one socket would rewrite the other's template")
	}
}

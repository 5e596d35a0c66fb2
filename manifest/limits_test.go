package manifest

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"steward/manifest/internal/strs"
)

func repeat(count int, format string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(strings.ReplaceAll(format, "NN", fmt.Sprint(i)))
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, repeat(9, fmt.Sprintf("*a%d, ", i-1)))
	}
	const many = "RUN\n[X-Steward]\nReplicas=10000\n"
	const ships = "-- units/a.service --\nRUN\n[X-Steward]\n"
	for want, tree := range map[string]string{
		"the limit is 512 KiB":          "-- units/a.service --\n" + strings.Repeat("#", 512<<10),
		"the limit is 256 KiB":          "-- machines/a.yaml --\n" + strings.Repeat("#", 256<<10),
		"more than 100000 values":       "-- machines/a.yaml --\n" + bomb,
		"values are nested":             "-- machines/a.yaml --\nx-a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"folders are nested":            "-- units/" + strings.Repeat("a/", 40) + "a.service --\n",
		"more than 256 metadata keys":   "-- machines/a.yaml --\nmetadata:\n" + repeat(300, " kNN: v\n"),
		"more than 1000 entries":        "-- machines/a.yaml --\nunits:\n" + repeat(1001, " aNN.service:\n"),
		"bytes of units and of their":   "-- units/a@.service --\n" + many + "Labels=" + strings.Repeat("x", 400_000) + "\n",
		"has 254 characters":            "-- units/" + strings.Repeat("a", 246) + ".service --\nRUN\n",
		"or stop the device unit":       "-- units/dev-sda.device --\n[Unit]\nDescription=disk\n",
		"the limit is 253":              "-- units/a@.timer --\n[Timer]\nOnBootSec=1\nUnit=a@%i%i.timer\n[X-Steward]\nInstances=x\n",
		"triggers start each other":     "-- units/a.timer --\n[Timer]\nUnit=b.path\n-- units/b.path --\n[Path]\nUnit=a.timer\n",
		"more than 4P":                  "-- units/a@.service --\nRUN\n[X-Steward]\nReplicas=9\nResources=disk=1P\n",
		"the limit is 4096 KiB":         ships + "Files=a:/a\n-- a --\n" + strings.Repeat("x", 4<<20),
		"the limit is 128 KiB":          ships + "Files=a.tmpl:/a\n-- a.tmpl --\n" + strings.Repeat("x", 128<<10),
		"the limit is 16 MiB":           ships + repeat(17, "Files=a:/aNN\n") + "-- a --\n" + strings.Repeat("x", 1<<20),
		"the limit is 1 MiB":            ships + "Secrets=a\n-- a --\n" + encrypt(t, strings.Repeat("x", 1<<20), true),
		"more than 256 entries":         ships + repeat(257, "Files=a:/aNN\n") + "-- a --\n",
		"only the first 1000":           "-- units/a.service --\n" + repeat(2000, "stray\n") + "[X-Steward]\nGlobal=maybe\n",
		`invalid value "maybe" of Glob`: "-- units/a.service --\n" + repeat(2000, "stray\n") + "[X-Steward]\nGlobal=maybe\n",
	} {
		t.Run(want, func(t *testing.T) {
			if repo, problems := load(files(tree), ""); repo != nil || !strings.Contains(problems.String(), want) {
				t.Errorf("%.1000s", problems)
			}
		})
	}
}

// watched fails on some files, and panics on others.
type watched struct {
	fs.FS
	open func(name string) error
}

func (w watched) Open(name string) (fs.File, error) {
	if err := w.open(name); err != nil {
		return nil, err
	}
	return w.FS.Open(name)
}

func TestAFailedReadIsNeverAnEmptyRepository(t *testing.T) {
	for _, failing := range []string{".", "steward.yaml", "units", "units/agent.service", "machines", "roles/web.yaml"} {
		repo, problems := Load(watched{example(t), func(name string) error {
			if name == failing {
				return fs.ErrPermission
			}
			return nil
		}}, "")
		if repo != nil || !strings.Contains(problems.String(), failing+": cannot read") {
			t.Errorf("%s: %v", failing, problems)
		}
	}
	if repo, problems := Load(watched{example(t), func(string) error { panic("fault") }}, ""); repo != nil || len(problems.Errors()) != 1 {
		t.Errorf("after a panic: %v", problems)
	}
}

func TestOnlyFilesThatMatterAreRead(t *testing.T) {
	tree := example(t)
	tree["units/image.tar"] = &fstest.MapFile{}
	tree["units/large.service"] = &fstest.MapFile{Data: make([]byte, 1<<20)}
	Load(watched{tree, func(name string) error {
		if strs.HasAnyPrefix(name, "README", "schemas", ".github", "units/image", "units/large") {
			t.Errorf("%s is opened", name)
		}
		return nil
	}}, "")
}

package preflight

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// The executor's TestExecution holds Diagnose against a real systemd.

func content(name, text string) *manifest.Content {
	return &manifest.Content{Name: name, Files: []manifest.File{{Path: name, Data: []byte(text)}}}
}

func inspector(hostDropIns ...string) *Inspector {
	return &Inspector{HostDropIns: func(string) []string { return hostDropIns }}
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// check returns the code of the fault that is found in c, or "".
func check(in *Inspector, c *manifest.Content, others ...*manifest.Content) record.Code {
	reason := in.Check(c, c.Shipped, NewNeighbours(append(others, c)))
	if reason.IsZero() {
		return ""
	}
	return reason.Causes[0].Code
}

func TestCheckRefusesOnlyWhatIsCertain(t *testing.T) {
	const missing, sound = "ExecStart=/no/such\n", "ExecStart=/bin/sh\n"
	for lines, want := range map[string]record.Code{
		sound:                                    "",
		"ExecStart=sh -c true":                   "",
		"ExecStart=\"/bin/sh\" -c true":          "",
		"ExecStart=@:/bin/sh name":               "",
		"ExecStart=/bin/%i":                      "",
		missing + "ExecStart=\n" + sound:         "",
		missing:                                  record.ProgramMissing,
		"ExecStart=+/no/such":                    record.ProgramMissing,
		"ExecStart=no-such":                      record.ProgramMissing,
		"ExecStart=bin/sh":                       record.ProgramMissing,
		"ExecStart=/no/%i":                       record.ProgramMissing,
		"ExecStartPre=/no/such\n" + sound:        record.ProgramMissing,
		missing + "ExecStartPre=-/bin/mkdir /no": record.ProgramMissing,
		"ExecStart=/bin":                         record.ProgramNotExecutable,
		"ExecStart=/etc/passwd":                  record.ProgramNotExecutable,
		"ExecStart=" + write(t, "a", "#!/no\n"):  record.InterpreterMissing,
		"ExecStart=" + write(t, "b", "MZ"):       "",

		"ExecStart=-/no/such":                  "",
		"ExecStart=%h/such":                    "",
		"ExecStart=/no/\\x73uch":               "",
		"ExecStart=such\nExecSearchPath=/opt":  "",
		missing + "ExecStartPre=/bin/sh":       "",
		missing + "RootDirectory=/srv/root":    "",
		missing + "RootImage=/srv/root.img":    "",
		missing + "BindReadOnlyPaths=/bin:/no": "",
		sound + "ExecStop=/no/such":            "",
		sound + "EnvironmentFile=/no/such":     "",

		missing + "[Unit]\nConditionPathExists=/no/such":      "",
		missing + "[Unit]\nRequires=installer.service":        "",
		missing + "[Unit]\nRequiresMountsFor=/no":             "",
		missing + "[Unit]\nAfter=neighbour.service":           "",
		missing + "[Unit]\nAfter=the-hosts.service":           record.ProgramMissing,
		missing + "[Unit]\nRequires=a.socket":                 record.ProgramMissing,
		missing + "[Unit]\nWants=network-online.target":       record.ProgramMissing,
		sound + "User=root\nGroup=root":                       "",
		sound + "User=54321":                                  "",
		sound + "User=nobdy":                                  record.UserMissing,
		sound + "User=nobdy\nDynamicUser=yes":                 "",
		sound + "User=nobdy\nExecStartPre=+/bin/sh":           "",
		sound + "SupplementaryGroups=root nogrop":             record.GroupMissing,
		sound + "WorkingDirectory=/no/such":                   record.PathMissing,
		sound + "WorkingDirectory=-/no/such":                  "",
		sound + "WorkingDirectory=~":                          "",
		sound + "WorkingDirectory=/run/x\nRuntimeDirectory=x": "",
	} {
		if got := check(inspector(), content("a@sh.service", "[Service]\n"+lines), content("neighbour.service", "")); got != want {
			t.Errorf("%q: got %q, want %q", lines, got, want)
		}
	}
}

func TestCheckSeesWhatCopiesBring(t *testing.T) {
	const text = "[Service]\nExecStart=/no/app\nWorkingDirectory=/no\n"
	shipping := func(c *manifest.Content, mode os.FileMode) *manifest.Content {
		c.Shipped = []manifest.Shipped{{Path: "/no/app", Mode: mode, Data: []byte("#!/bin/sh\n")}}
		return c
	}
	pulledIn := content("b.service", "")
	pulledIn.Install = []unitfile.Setting{{Key: "RequiredBy", Value: "a.service"}}
	for name, other := range map[string]*manifest.Content{
		"ships it":     shipping(content("b.service", ""), 0o755),
		"mounts it":    content("no.mount", "[Mount]\nWhere=/no\n"),
		"watches it":   content("a.path", "[Path]\nPathExists=/no/app\n"),
		"is pulled in": pulledIn,
	} {
		if got := check(inspector(), content("a.service", text), other); got != "" {
			t.Errorf("a neighbour that %s: got %q", name, got)
		}
	}
	for mode, want := range map[os.FileMode]record.Code{0o755: "", 0o644: record.ProgramNotExecutable} {
		if got := check(inspector(), shipping(content("a.service", text), mode)); got != want {
			t.Errorf("its own file with mode %o: got %q, want %q", mode, got, want)
		}
	}
}

func TestAHostsDropInLeavesTheAnswerOpen(t *testing.T) {
	c := content("a.service", "[Service]\nExecStart=/no/such\n")
	for text, isOpen := range map[string]bool{"ExecStart=\nExecStart=/bin/sh": true, "TimeoutStopFailureMode=abort": false} {
		in := inspector(write(t, "host.conf", "[Service]\n"+text))
		if code, d := check(in, c), in.Diagnose(c); (code == "") != isOpen || d.Total == isOpen {
			t.Errorf("%q: got %q and %+v", text, code, d)
		}
	}
}

func TestUsersMayComeFromADirectoryServer(t *testing.T) {
	getent := write(t, "getent", "#!/bin/sh\ncase $3 in known) exit 0;; unanswered) exit 1;; esac; exit 2\n")
	t.Setenv("PATH", filepath.Dir(getent))
	for user, want := range map[string]record.Code{"known": "", "unanswered": "", "stranger": record.UserMissing} {
		if got := check(inspector(), content("a.service", "[Service]\nExecStart=/bin/sh\nUser="+user)); got != want {
			t.Errorf("%s: got %q, want %q", user, got, want)
		}
	}
}

func FuzzWhatIsRefusedHasADiagnosis(f *testing.F) {
	f.Add("ExecStart=/no/%i \"a ; b\" ; +x\nWorkingDirectory=/a/../b")
	f.Add("ExecStart=-@/bin/sh\nRootDirectory=/usr\nBindPaths=-/a:/b\nStandardOutput=file:")
	f.Fuzz(func(t *testing.T, lines string) {
		if strings.Contains(lines, "User") || strings.Contains(lines, "Group") {
			t.Skip("Each name would cost a process.")
		}
		c := content("a@b.service", "[Service]\n"+lines)
		if d := inspector().Diagnose(c); check(inspector(), c) != "" && d.Fault.IsZero() {
			t.Errorf("it is refused beforehand, and nothing would explain its failure")
		}
	})
}

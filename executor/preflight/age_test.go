package preflight

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"steward/executor/systemd"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/testenv"
)

func contentOf(name, text string) *manifest.Content {
	return &manifest.Content{Name: name, Files: []manifest.File{{Path: name, Data: []byte(text)}}}
}

// describeLack marks what is essential with "!".
func describeLack(c *manifest.Content, release int) string {
	var names []string
	for _, addition := range Lacking(c, release) {
		names = append(names, addition.Name+map[bool]string{true: "!"}[addition.Essential])
	}
	return strings.Join(names, ", ")
}

func TestLacking(t *testing.T) {
	for _, test := range []struct {
		lines   string
		release int
		want    string
	}{
		{"Type=notify-reload", 252, "Type=notify-reload!"},
		{"Type=notify-reload", 253, ""},
		{"Type=notify-reload\nType=notify", 252, ""},
		{"OpenFile=/a\nOpenFile=/b\nRestartSteps=3", 252, "OpenFile=!, RestartSteps="},
		{"OpenFile=/a\nOpenFile=", 252, ""},
		{"ExitType=main", 249, "ExitType="},
		{"ExitType=cgroup", 249, "ExitType=cgroup!"},
		{"ExecStart=date +%%d", 247, ""},
		{"SetCredential=format:%d", 247, ""},
		{"[Unit]\nDescription=%q", 247, "%q in Description="},
		{"[Unit]\nDescription=%q\n[Service]\nEnvironment=A=%q", 247, "%q in Description=, %q in Environment=!"},
		{"[Unit]\nUpholds=a.service\nUpholds=", 247, "Upholds=!"},
		{"[Install]\nUpheldBy=a.service\n[X-Other]\nOpenFile=%d", 247, ""},
		{"LoadCredential=a:/a\nLoadCredential=b:%E/b\nStateDirectory=a b/c", 247, ""},
		{"LoadCredential=a:/a\nExecStartPre=cat ${CREDENTIALS_DIRECTORY}/a", 249, "$CREDENTIALS_DIRECTORY in ExecStartPre=!"},
		{"LoadCredential=a:/a\nExecStartPre=cat %d/a", 251, "$CREDENTIALS_DIRECTORY in ExecStartPre=!"},
		{"LoadCredential=a:/a\nExecStartPre=cat %d/a", 252, ""},
		{"LoadCredential=a:/a\nExecStartPre=/opt/app migrate", 249, "credentials in ExecStartPre="},
		{"LoadCredential=a:/a\nExecStartPre=/bin/mkdir -p /srv/a", 249, ""},
		{"ExecStartPre=/opt/app migrate", 249, ""},
	} {
		if got := describeLack(contentOf("a.service", "[Service]\n"+test.lines), test.release); got != test.want {
			t.Errorf("%d lacks %q of %q, want %q", test.release, got, test.lines, test.want)
		}
	}
}

func TestLackingCoversSecretsPresetsAndConnections(t *testing.T) {
	c := contentOf("a.socket", "[Socket]\nAccept=yes\nTriggerLimitBurst=5\n")
	c.Files = append(c.Files, manifest.File{Path: "a@.service", Data: []byte("[Service]\nExecStartPre=ls $CREDENTIALS_DIRECTORY\n")})
	c.Settings = []unitfile.Setting{{Section: "Socket", Key: "PollLimitBurst", Value: "5"}}
	c.Secrets = []manifest.Secret{{Name: "key"}}
	if got, want := describeLack(c, 249), "PollLimitBurst=, $CREDENTIALS_DIRECTORY in ExecStartPre=!"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// newValues has a line of [Service] for each form of value that systemd has gained, where it can be tried so.
var newValues = []string{
	"StandardOutput=truncate:/tmp/out", "ExitType=cgroup", "CPUWeight=idle", "Type=notify-reload", "RootEphemeral=yes",
	"FailureAction=soft-reboot", "PrivateTmp=disconnected", "PrivateUsers=identity", "ProtectControlGroups=strict", "RestartMode=debug",
	"ExecStartPre=|true", "LoadCredential=name",
	"Environment=A=%A", "Environment=A=%M", "Environment=A=%d", "Environment=A=%q", "Environment=A=%y", "Environment=A=%Y", "Environment=A=%D",
	"Environment=A=%m%n%H%l%a%o%w%W%B%E%T%V", "Type=exec",
}

func TestLackingAgreesWithSystemd(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	release, err := systemd.ReadVersion(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	known := knownKeys(t)
	for _, directive := range unitfile.Directives() {
		section, key, _ := strings.Cut(directive, ".")
		lacks := describeLack(contentOf("a.service", fmt.Sprintf("[%s]\n%s=/x\n", section, key)), release)
		if section != "Install" && known[directive] == strings.HasPrefix(lacks, key+"=") {
			t.Errorf("systemd %d knows %s: %v; but it is said to lack %q", release, directive, known[directive], lacks)
		}
	}
	for _, line := range newValues {
		text, path := "[Service]\nExecStart=/bin/true\n"+line+"\n", filepath.Join(t.TempDir(), "a.service")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		complaint, _ := exec.Command("systemd-analyze", "verify", path).CombinedOutput()
		if lacks := describeLack(contentOf("a.service", text), release); (lacks == "") == strings.Contains(string(complaint), "a.service") {
			t.Errorf("of %s, systemd %d says %q, and is said to lack %q", line, release, complaint, lacks)
		}
	}
}

// knownKeys asks the host's systemd for its keys, as Section.Key.
func knownKeys(t *testing.T) map[string]bool {
	out, err := exec.Command("/lib/systemd/systemd", "--dump-configuration-items").Output()
	if err != nil {
		t.Fatal(err)
	}
	known, section := map[string]bool{}, ""
	for _, match := range regexp.MustCompile(`(?m)^\[(\w+)\]$|^(\w+)=`).FindAllStringSubmatch(string(out), -1) {
		if match[1] != "" {
			section = match[1]
		} else {
			known[section+"."+match[2]] = true
		}
	}
	return known
}

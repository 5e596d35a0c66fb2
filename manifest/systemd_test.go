package manifest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"steward/testenv"
)

func install(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join("/run/systemd/system", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func systemctl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("systemctl", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("systemctl %v: %v: %s", args, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func shell(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func property(t *testing.T, unit, name string) string {
	t.Helper()
	return systemctl(t, "show", "--value", "--property", name, unit)
}

// deploy installs every unit as the machine would get it.
func deploy(t *testing.T, repo *Repo, machine string) {
	t.Helper()
	for _, u := range repo.Units {
		c := repo.Render(u, repo.Machine(Host{Name: machine}))
		dropIn := ""
		for _, s := range c.Settings {
			dropIn += fmt.Sprintf("[%s]\n%s=%s\n", s.Section, s.Key, s.Value)
		}
		install(t, c.Name+".d/"+GeneratedDropIn+".conf", dropIn)
		install(t, c.Name, string(c.Files[0].Data))
	}
}

func TestExampleRuns(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	repo := mustLoad(t, example(t))
	deploy(t, repo, "web-2")
	for _, u := range repo.Units {
		systemctl(t, "start", u.Name)
	}
	for _, u := range repo.Units {
		if got := property(t, u.Name, "Result") + " " + property(t, u.Name, "ActiveState"); got != "success active" && !u.content.Triggered {
			t.Errorf("%s: %s", u.Name, got)
		}
	}
	if got := property(t, "frontend.service", "Environment"); got != "WORKERS=8 STAGE=production" {
		t.Errorf("the front end has %s", got)
	}
}

func TestSystemdAgrees(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	t.Run("on what it refuses", func(t *testing.T) {
		for name, text := range map[string]string{
			"none.service":   "[Service]\nUser=root\n",
			"two.service":    runs + runs,
			"steps.service":  runs + runs + "Type=oneshot\n",
			"reset.service":  runs + "ExecStart=\n" + runs,
			"always.service": runs + "Type=oneshot\nRestart=always\n",
			"retry.service":  runs + "Type=oneshot\nRestart=on-failure\n",
			"stop.service":   "[Service]\nRemainAfterExit=yes\nExecStop=/bin/true\n",
			"never.timer":    "[Timer]\nOnBootSec=1\nOnCalendar=\n",
			"deaf.socket":    "[Socket]\nBacklog=1\n",
			"blind.path":     "[Path]\nMakeDirectory=yes\n",
		} {
			install(t, name, text)
			problems := mustLoad(t, files("-- units/"+name+" --\n"+text)).Objections(nil)
			if state := property(t, name, "LoadState"); (state == "loaded") != (len(problems) == 0) {
				t.Errorf("%s is %s, but its problems are: %v", name, state, problems)
			}
		}
	})
	t.Run("that it gives up a drop-in at a refused value", func(t *testing.T) {
		install(t, "drop.service", runs)
		install(t, "drop.service.d/a.conf", "[Service]\nUser=app:app\nEnvironment=A=b\n")
		state, user, later := property(t, "drop.service", "LoadState"), property(t, "drop.service", "User"), property(t, "drop.service", "Environment")
		if state != "loaded" || user != "" || later != "" {
			t.Errorf("it is %s, with User=%s and Environment=%s", state, user, later)
		}
	})
	t.Run("on what a bind mount shows of a replaced file", func(t *testing.T) {
		for name, c := range map[string]struct{ bind, seenAt, want string }{
			"elsewhere.service": {"/var/bound/a:/var/seen", "/var/seen", "old"},
			"itself.service":    {"/var/bound/a", "/var/bound/a", "new"},
			"folder.service":    {"/var/bound:/mnt", "/mnt/a", "new"},
		} {
			shell(t, "mkdir -p /var/bound; echo old >/var/bound/a")
			install(t, name, "[Service]\nType=exec\nExecStart=/bin/sleep infinity\nBindReadOnlyPaths="+c.bind+"\n")
			systemctl(t, "start", name)
			shell(t, "echo new >/var/bound/next; mv /var/bound/next /var/bound/a")
			if got := shell(t, "cat /proc/"+property(t, name, "MainPID")+"/root"+c.seenAt); got != c.want {
				t.Errorf("%s sees the %s file", name, got)
			}
		}
	})
	t.Run("on overlays", func(t *testing.T) {
		deploy(t, mustLoad(t, files(overriding)), "m")
		systemctl(t, "start", "job.service")
		out, _ := os.ReadFile("/run/job.out")
		if want := "kept\nnew\n" + `{"a": "b\c"} 'd'` + "\ntwo words\n"; string(out) != want {
			t.Errorf("the service printed %q, want %q", out, want)
		}
		if got := property(t, "job.timer", "TimersCalendar"); !strings.Contains(got, "Mon") || strings.Contains(got, "Sun") {
			t.Errorf("calendar: %s", got)
		}
		if got := property(t, "job.timer", "TimersMonotonic"); !strings.Contains(got, "OnBootUSec=5h") {
			t.Errorf("the reset dropped OnBootSec=: %s", got)
		}
	})
}

const overriding = `
-- steward.yaml --
policy: {overridable: "*"}
-- units/job.service --
[Service]
Type=oneshot
Environment=A=kept B=old
ExecStart=/bin/false
StandardOutput=file:/run/job.out
-- units/job.timer --
[Timer]
OnCalendar=Sun
OnBootSec=5h
-- machines/m.yaml --
units:
  job.*:
    Timer: {OnCalendar: Mon}
    Service:
      ExecStart: /usr/bin/printenv A B C D
      Environment:
        - B=new
        - >-
          C={"a": "b\c"} 'd'
        - D="two words"
`

package testenv

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestInHost(t *testing.T) {
	t.Parallel()
	t.Run("a name (with) punctuation+", func(t *testing.T) {
		if !InHost(t) {
			return
		}
		if name, _ := os.Hostname(); name != "host" {
			t.Errorf("hostname is %q", name)
		}
		if out, err := exec.Command("busctl", "status", "org.freedesktop.systemd1").CombinedOutput(); err != nil {
			t.Errorf("systemd is not on the bus: %v\n%s", err, out)
		}
		if !exists("host_test.go") {
			t.Error("the package's files are missing")
		}
		if err := os.WriteFile("stray", nil, 0o600); !errors.Is(err, syscall.EROFS) {
			t.Errorf("writing to the checkout: got %v, want a read-only file system", err)
		}
		for _, variable := range os.Environ() {
			if strings.HasPrefix(variable, "STEWARD_") {
				t.Errorf("%s leaked into the host", variable)
			}
		}
	})
}

func TestRebootKeepsFilesAndIdentity(t *testing.T) {
	t.Parallel()
	h := New(t).Boot("a")
	const bootID = "/proc/sys/kernel/random/boot_id"
	kept := []string{"/var/lib/testenv-probe/x", "/etc/steward/testenv-probe", "/etc/testenv-probe"}
	for _, path := range append(kept, "/run/testenv-probe") {
		h.WriteFile(path, "text\n", 0o600)
		if exists(path) {
			t.Errorf("%s reached the machine", path)
		}
	}
	for _, restart := range []func(){h.Reboot, func() { h.PowerOff(); h.PowerOn() }} {
		before := h.Must("cat", bootID)
		restart()
		if h.Must("cat", bootID) == before {
			t.Error("the boot ID stayed")
		}
		if id := h.Must("cat", "/etc/machine-id"); id != h.MachineID {
			t.Errorf("machine ID is %q, want %q", id, h.MachineID)
		}
		for _, path := range kept {
			if got, err := h.ReadFile(path); got != "text\n" {
				t.Errorf("%s: got %q, %v", path, got, err)
			}
		}
		if _, err := h.ReadFile("/run/testenv-probe"); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("/run was kept: %v", err)
		}
	}
}

func TestOnlyShutdownStopsUnits(t *testing.T) {
	t.Parallel()
	env := New(t)
	h := env.Boot("a")
	h.WriteFile("/etc/systemd/system/x.service", `[Service]
ExecStart=sh -c "echo hello; exec sleep infinity"
ExecStop=touch /shared/stopped
[Install]
WantedBy=multi-user.target
`, 0o644)
	h.Must("systemctl", "enable", "--now", "x.service")
	env.Await("x logs", func() bool { return strings.Contains(h.Journal("x.service"), "hello") })

	h.PowerOff()
	if exists(env.Shared + "/stopped") {
		t.Error("a power cut ran ExecStop=")
	}
	if _, err := h.Run("true"); !errors.Is(err, ErrOff) || h.Active("x.service") {
		t.Errorf("the host still answers: %v", err)
	}

	h.PowerOn()
	env.Await("x logs again", func() bool { return strings.Count(h.Journal("x.service"), "hello") == 2 })
	h.Shutdown()
	if !exists(env.Shared + "/stopped") {
		t.Error("a shutdown did not run ExecStop=")
	}
}

func TestUnitFollowsSystemd(t *testing.T) {
	t.Parallel()
	env := New(t)
	h := env.Boot("a")
	h.Must("systemd-run", "--unit=x", "--service-type=exec", "sleep", "infinity")
	if u := h.Unit("x.service"); u.Sub != "running" || u.PID == 0 || u.Invocation == "" {
		t.Errorf("got %+v", u)
	}
	if got := h.ActiveUnits("x*"); !slices.Equal(got, []string{"x.service"}) {
		t.Errorf("active units: %q", got)
	}
	h.Signal("x.service", syscall.SIGKILL)
	env.Await("x has died of a signal", func() bool { return h.Unit("x.service").Result == "signal" })
	if failed := h.Must("systemctl", "--failed", "--no-legend"); strings.Contains(failed, "\n") {
		t.Errorf("other units have failed:\n%s", failed)
	}
}

func TestSandboxedUnitsRun(t *testing.T) {
	t.Parallel()
	h := New(t).Boot("a")
	h.WriteFile("/etc/steward/secret", "hello", 0o600)
	got := h.Must("systemd-run", "--wait", "--pipe", "--property=DynamicUser=yes", "--property=PrivateDevices=yes",
		"--property=StateDirectory=x", "--property=LoadCredential=secret:/etc/steward/secret",
		"sh", "-c", "tee /var/lib/x/copy <$CREDENTIALS_DIRECTORY/secret")
	if got != "hello" {
		t.Errorf("got %q", got)
	}
}

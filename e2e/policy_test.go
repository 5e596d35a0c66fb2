package e2e

import (
	"os"
	"testing"

	"steward/testenv"
)

func TestPackagesScriptsHeedPolicyRCD(t *testing.T) {
	const policy = "/usr/sbin/policy-rc.d"
	w := newWorld(t, files{"units/hello.service": service()})
	h := w.lone()
	for _, hook := range []string{"after-install", "before-remove"} {
		script, err := os.ReadFile("../packaging/hooks/" + hook)
		if err != nil {
			t.Fatal(err)
		}
		h.WriteFile("/root/"+hook, string(script), 0o755)
	}
	answer := func(status string) {
		h.WriteFile(policy, "#!/bin/sh\necho \"$*\" >>/root/asked\nexit "+status+"\n", 0o755)
	}

	answer("101")
	before := w.runs(testenv.StewardUnit)
	w.contains(w.shell(h, "./after-install configure"), "policy-rc.d forbids a restart")
	w.contains(w.shell(h, "! ./before-remove remove"), "policy-rc.d forbids stopping stewardd.service")
	w.undisturbed(testenv.StewardUnit, before)
	w.contains(w.shell(h, "cat asked; systemctl is-enabled stewardd"), "stewardd.service restart\nstewardd.service stop\nenabled")

	for _, allowed := range []string{"0", "104"} {
		answer(allowed)
		pid := h.PID(testenv.StewardUnit)
		w.shell(h, "./after-install configure")
		if now := h.PID(testenv.StewardUnit); now == pid || now == 0 {
			t.Errorf("with a policy that exits with %s, stewardd's PID went from %d to %d", allowed, pid, now)
		}
	}

	// Once the operator has stopped it, the policy is not in the way.
	answer("101")
	h.StopSteward()
	w.contains(w.shell(h, "./before-remove remove"), "stewardd is stopped")
}

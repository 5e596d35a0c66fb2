package e2e

import (
	"strings"
	"testing"
)

func TestAValueThatAnOlderReleaseAcceptedHoldsUpNoFix(t *testing.T) {
	// systemd ignores the cron line, and so refuses the timer. No machine has the role, so no copy fails.
	timer := "[Timer]\nOnCalendar=*/5 * * * *\n[X-Steward]\nMachineMetadata=role=none\nGlobal=true\n"
	w := newWorld(t, files{"units/tick.timer": timer, "units/tick.service": service(), "units/app.service": service()})
	w.Release = release
	a := w.Boot("a")
	a.StartSteward("--repo", w.repo.URL)
	w.awaitOn("app.service", "a")
	before := w.runs("app.service")

	a.InstallUpgrade()
	a.RestartSteward()
	w.converged(a, 1)
	w.undisturbed("app.service", before)

	fixed := with(service(), "Environment=FIXED=1")
	a.WriteFile("/tmp/tree/units/tick.timer", timer, 0o644)
	a.WriteFile("/tmp/tree/units/tick.service", service(), 0o644)
	a.WriteFile("/tmp/tree/units/app.service", fixed, 0o644)
	w.contains(w.fails(a, "check", "/tmp/tree"), "units/tick.timer:2", "OnCalendar=*-*-* *:00/5:00")
	w.contains(a.MustSteward("plan", "--live", "/tmp/tree"), "1 to restart")
	w.deploy(a, files{"units/app.service": fixed})
	w.contains(a.Must("systemctl", "show", "-P", "Environment", "app.service"), "FIXED=1")

	commit := w.repo.Push(files{"units/app.service": with(fixed, "User=app:app")})
	refusal := w.fails(a, "wait", "--timeout", "2m", commit)
	w.contains(refusal, "units/app.service:2", "systemd refuses User=app:app")
	if strings.Contains(refusal, "tick.timer") {
		t.Errorf("the refusal names a file that is no cause of it: %s", refusal)
	}
}

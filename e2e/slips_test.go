package e2e

import (
	"strings"
	"testing"
)

func TestSlipsThatSystemdCallsNoFailureStopNoService(t *testing.T) {
	web := tracked("web", staysUp, "Replicas=3")
	w := newWorld(t, files{"units/web@.service": web, "units/other@.service": service("Replicas=4")})
	a := w.external(w.Etcd(), "a", "b")[0]
	good, before := w.repo.Head(), w.runs("web@*")
	w.outage("web")

	for want, slip := range map[string]files{
		"would have no instances":     {"units/web@.service": strings.Replace(web, "Replicas=3", "", 1)},
		"until web@1.timer starts it": {"units/web@.timer": "[Timer]\nOnCalendar=2099-01-01\n"},
	} {
		w.contains(w.fails(a, "wait", w.repo.ForcePush(good, slip)), "held", want)
		w.undisturbed("web@*", before)
	}

	rival := "[Unit]\nConflicts=web@1.service web@2.service web@3.service\n" + service("Global=true")
	w.contains(w.fails(a, "wait", w.repo.ForcePush(good, files{"units/new.service": rival})), "new.service is unplaced", "Conflicts= at units/new.service:2")
	w.undisturbed("web@*", before)

	for want, slip := range map[string]string{
		"it exited":          strings.Replace(web, staysUp, "exit 0", 1),
		"something stops it": "[Unit]\nStopWhenUnneeded=yes\n" + web,
	} {
		w.contains(w.fails(a, "wait", "--timeout", "2m", w.repo.ForcePush(good, files{"units/web@.service": slip})), "rolled back", want)
		w.Await("all three replicas run", func() bool { return len(w.runs("web@*")) == 3 })
		w.wentDown("web", 1)
	}
}

func TestIdleAndReloadedServicesGoBackIfTheyCannotStart(t *testing.T) {
	units := func(program string) files {
		start := "[Service]\nExecStart=" + program + " infinity\n"
		return files{
			"units/idle.socket":      "[Socket]\nListenStream=7001\n[X-Steward]\nGlobal=true\nHealthyAfter=0\n",
			"units/idle.service":     start + "[X-Steward]\nHealthyAfter=0\n",
			"units/reloads@.service": start + "ExecReload=/bin/true\n[X-Steward]\nReplicas=2\nOnChange=reload\nHealthyAfter=0\n",
		}
	}
	w := newWorld(t, units("/bin/sleep"))
	hosts := w.external(w.Etcd(), "a", "b")
	a, before := hosts[0], w.runs("reloads@*")
	awaitOldVersion := func() {
		t.Helper()
		for _, h := range hosts {
			w.Await(h.Name+" has the old versions", func() bool {
				commands := h.Must(append([]string{"systemctl", "show", "-P", "ExecStart", "idle.service"}, h.ActiveUnits("reloads@*")...)...)
				return strings.Count(commands, "path=/bin/sleep") == 2
			})
		}
	}

	w.contains(w.fails(a, "wait", w.repo.Push(units("/no/such/program"))), "idle.service on a is blocked", "reloads@1.service on a is blocked")
	awaitOldVersion()
	w.undisturbed("reloads@*", before)

	// The program is there when it is checked, and gone at the first run.
	a.Must("ln", "-s", "/bin/sleep", "/shared/program")
	commit := w.deploy(a, units("/shared/program"))
	w.contains(a.MustSteward("status"), "4 untried")
	a.Must("rm", "/shared/program")
	a.Must("systemctl", "kill", "reloads@1.service")
	a.Must("bash", "-c", ": >/dev/tcp/127.0.0.1/7001")
	awaitOldVersion()
	w.contains(w.fails(a, "wait", commit), "rolled back", "idle.service failed on a", "reloads@1.service failed on a")
	w.Await("the socket listens", func() bool { return a.Active("idle.socket") })
}

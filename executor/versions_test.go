package executor

import (
	"fmt"
	"strings"
	"testing"

	"steward/internal/record"
)

// These differ between releases of systemd, or between distributions.
func TestSystemds(t *testing.T) {
	onHost(t,
		scenario{"its version is known, also after a daemon-reexec", versionIsKnown},
		scenario{"a job that is left to finish is not restarted", finishingJobIsNotRestarted},
		scenario{"a service without the unit that it requires is not restarted", unmatchedServiceIsNotRestarted},
		scenario{"a distribution's drop-in for all services is not noted", defaultDropIns},
	)
}

func versionIsKnown(r *rig) {
	r.deploy(versioned("a.service", 1))
	r.sh("systemctl daemon-reexec")
	r.deploy(versioned("a.service", 2))
	equal(r, "version", fmt.Sprint(r.SystemdVersion()), strings.Fields(r.sh("systemctl --version"))[1])
}

func (r *rig) awaitDown(name string) {
	r.Helper()
	r.await(name+" is down", func() bool {
		state := r.show(name, "ActiveState")
		return state == "failed" || state == "inactive"
	})
}

// No executor runs at the end of the run in these two, so that systemd alone must keep the next from beginning.

func finishingJobIsNotRestarted(r *rig) {
	run := r.script("echo run >>runs; until test -e end; do sleep 0.02; done; false")
	r.set(copyOf("job.service", "[Service]\nType=oneshot\nRestart=on-failure\nRestartSec=0\nExecStart="+run))
	r.await("the job runs", func() bool { return r.read("runs") != "" })
	r.serial++
	r.Set(Goal{Serial: r.serial, Finishing: []string{"job.service"}})
	r.awaitState("job.service", record.Stopping, "")
	r.halt()
	equal(r, "state", r.show("job.service", "ActiveState"), "activating")
	r.sh("touch end")
	r.awaitDown("job.service")
	equal(r, "runs", r.read("runs"), "run\n")
	r.begin()
}

func unmatchedServiceIsNotRestarted(r *rig) {
	const text = sleeper + "Restart=always\nRestartSec=0\nRestartForceExitStatus=SIGKILL\n"
	r.deploy(copyOf("a.service", text))
	next := copyOf("a.service", text+"Environment=V=2\n", globs("db@*.service", "Requires"))
	r.set(next)
	r.awaitState("a.service", record.Blocked, "db@*.service")
	r.halt()
	r.sh("kill -KILL " + r.pid("a.service"))
	r.awaitDown("a.service")

	r.begin()
	r.deploy(next, versioned("db@1.service", 1))
	equal(r, "Restart= once it has a match", r.show("a.service", "Restart"), "always")
}

func defaultDropIns(r *rig) {
	const own = "/lib/systemd/system/b.service.d/own.conf"
	r.hostUnit("/lib/systemd/system/service.d/10-timeout-abort.conf", "[Service]\nTimeoutStopFailureMode=abort\n")
	r.hostUnit(runDir+"service.d/zzz-container.conf", "[Service]\nPrivateNetwork=no\n")
	r.hostUnit(own, "[Service]\nNice=1\n")
	r.sh("systemctl daemon-reload")
	r.deploy(versioned("a.service", 1), versioned("b.service", 1))
	r.awaitState("b.service", record.Running, own)
	equal(r, "drop-ins noted of b.service", len(r.copy("b.service").Cause.Names), 1)
	equal(r, "mode", r.show("a.service", "TimeoutStopFailureMode"), "abort")
	equal(r, "note on a.service", r.copy("a.service").Cause.Code, "")
}

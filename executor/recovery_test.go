package executor

import (
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/words"
)

func TestRecovery(t *testing.T) {
	onHost(t,
		scenario{"a unit stopped by hand starts again", stoppedByHand},
		scenario{"files are put back", fileDrift},
		scenario{"nothing happens before the first goal", beforeFirstGoal},
		scenario{"daemon-reexec loses nothing", reexec},
		scenario{"a full disk loses nothing", fullDisk},
		scenario{"inactive units leave the loop idle", staysIdle},
	)
}

func stoppedByHand(r *rig) {
	r.deploy(versioned("a.service", 1))
	pid := r.pid("a.service")
	r.sh("systemctl stop a.service")
	r.awaitNewPID("a.service", pid)
	r.await("the log says why", func() bool { return r.logged("it was stopped, and not by steward") == 1 })
}

func fileDrift(r *rig) {
	r.deploy(versioned("a.service", 1))
	pid := r.pid("a.service")
	const unit, dropIn = runDir + "a.service", runDir + "a.service.d/zzz-steward.conf"
	want := r.read(unit) + r.read(dropIn)
	for _, damage := range []string{
		"echo Nice=5 >>" + unit, "rm " + unit, "ln -sf /dev/null " + unit, "mv " + unit + ".d " + runDir + "gone; rm -r " + runDir + "gone", ": >" + dropIn,
	} {
		reloads := r.reloads()
		r.sh(damage)
		r.await("it is repaired after "+damage, func() bool { return r.read(unit)+r.read(dropIn) == want && r.reloads() > reloads })
	}
	equal(r, "pid", r.pid("a.service"), pid)

	r.halt()
	r.sh("sed -i s/V=1/V=9/ " + unit + "; systemctl daemon-reload; systemctl restart a.service")
	r.awaitVersion("a.service", 9)
	r.begin()
	r.deploy(versioned("a.service", 1))
	r.awaitVersion("a.service", 1)
}

func beforeFirstGoal(r *rig) {
	a, b := versioned("a.service", 1), versioned("b.service", 1)
	r.deploy(a, b)
	pid := r.pid("a.service")
	r.halt()
	r.sh("systemctl stop b.service")
	r.begin()
	r.awaitState("a.service", record.Running, "")
	equal(r, "serial", r.Status().Serial, 0)
	equal(r, "pid of the stopped unit", r.pid("b.service"), "0")
	r.deploy(a, b)
	equal(r, "pid of the adopted unit", r.pid("a.service"), pid)
	equal(r, "reloads", r.reloads(), 0)
}

func reexec(r *rig) {
	a := versioned("a.service", 1)
	r.deploy(a, versioned("b.service", 1))
	pid := r.pid("a.service")
	r.set(a, held(versioned("b.service", 2), "wait"))
	r.sh("systemctl daemon-reexec")
	r.deploy(a, versioned("b.service", 2))
	r.awaitVersion("b.service", 2)
	equal(r, "pid", r.pid("a.service"), pid)
	r.sh("systemctl stop a.service")
	r.awaitNewPID("a.service", pid)
}

func fullDisk(r *rig) {
	r.sh("mount -t tmpfs -o size=64k tmpfs " + runDir)
	r.Cleanup(func() { r.sh("umount " + runDir) })
	one, two := versioned("a.service", 1), versioned("a.service", 2, withFile("a.service.d/big.conf", strings.Repeat("# filler\n", 2000)))
	r.deploy(one, versioned("b.service", 1))
	pid := r.pid("a.service")
	r.sh("cat /dev/zero >" + runDir + ".filler || true")

	r.set(two)
	r.awaitState("a.service", record.Blocked, "no space left on device")
	r.awaitState("b.service", "", "")
	r.restart()
	r.set(two)
	r.awaitState("a.service", record.Blocked, "no space left on device")
	equal(r, "hash", r.copy("a.service").Hash, one.Content.Hash)
	equal(r, "pid", r.pid("a.service"), pid)

	r.sh("rm " + runDir + ".filler")
	r.awaitVersion("a.service", 2)
}

func staysIdle(r *rig) {
	r.deploy(versioned("up.service", 1), versioned("down.service", 1, loadedOnly), copyOf("once.service", "[Service]\nType=oneshot\nExecStart=true\n"))
	r.sh("systemctl daemon-reload")
	// A loop that its own reads wake would publish a new status, equal or not, all the time.
	r.await("the loop rests", func() bool {
		before := r.status.Load()
		time.Sleep(200 * time.Millisecond)
		return r.status.Load() == before
	})
}

func TestEndings(t *testing.T) {
	onHost(t,
		scenario{"a finished oneshot is not run again", oneshot},
		scenario{"a failure is retried", failureIsRetried},
		scenario{"a failed dependency is not a finished oneshot", failedDependency},
		scenario{"a crash loop is a failure", crashLoop},
		scenario{"an unmet condition is not retried", unmetCondition},
	)
}

func oneshot(r *rig) {
	once := func(word string) Copy {
		return copyOf("once.service", "[Service]\nType=oneshot\nExecStart="+r.script("echo "+word+" >>runs"))
	}
	r.deploy(once("one"))
	r.restart()
	r.sh("systemctl daemon-reload")
	r.deploy(once("one"))
	equal(r, "state", r.copy("once.service").State, record.Done)
	r.deploy(once("two"))
	equal(r, "runs", r.read("runs"), "one\ntwo\n")
}

func failureIsRetried(r *rig) {
	r.set(copyOf("a.service", sleeper+"ExecStartPre="+r.script("test -e ready")), copyOf("quits.service", "[Service]\nExecStart=true\n"))
	r.awaitState("a.service", record.Failed, "exit-code")
	r.sh("touch ready")
	r.awaitState("quits.service", record.Failed, "it exited")
	r.await("it is active", func() bool { return r.copy("a.service").Active == "active" })

	r.set(copyOf("fails.service", "[Service]\nExecStart=false\n"))
	r.awaitState("fails.service", record.Failed, "exit-code")
	r.empty()
	equal(r, "failed units", r.sh("systemctl list-units --failed --no-legend"), "")
}

func failedDependency(r *rig) {
	r.set(copyOf("base.service", sleeper+"ExecStartPre="+r.script("test -e ready"), loadedOnly),
		copyOf("once.service", "[Unit]\nRequires=base.service\nAfter=base.service\n[Service]\nType=oneshot\nExecStart=true\n"))
	r.awaitState("once.service", record.Failed, "requires")
	r.sh("touch ready")
	r.awaitState("once.service", record.Done, "")
}

func crashLoop(r *rig) {
	r.set(copyOf("a.service", "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestart=always\nExecStart=sh -c 'sleep 0.1; exit 1'\n"))
	r.await("it is failed while it is up", func() bool {
		c := r.copy("a.service")
		return c.State == record.Failed && c.Active == "active" && strings.Contains(words.Sentence(c.Cause), "exit-code")
	})
	r.deploy(versioned("a.service", 2))
}

func unmetCondition(r *rig) {
	copies := []Copy{
		copyOf("a.service", "[Unit]\nConditionPathExists=/nowhere\n"+sleeper),
		copyOf("b.service", sleeper+"ExecCondition=false\n"),
		copyOf("soon.service", sleeper+"ExecCondition=false\nRestart=always\nRestartSec=0\n"),
		copyOf("late.service", sleeper+"ExecCondition=false\nRestart=always\nRestartSec=1h\n"),
	}
	for range 2 {
		r.set(copies...)
		for _, c := range copies {
			r.awaitState(c.Name, record.Loaded, "condition")
			equal(r, "failures of "+c.Name, r.copy(c.Name).Failures, 0)
		}
		r.restart()
	}
	equal(r, "starts", r.logged("starting unit"), len(copies))
}

func TestShutdown(t *testing.T) {
	onHost(t, scenario{"starts do not cancel it", func(r *rig) {
		r.hostUnit(etcDir+"blocker.service", sleeper+"ExecStop=sleep infinity\n")
		r.deploy(versioned("a.service", 1))
		r.sh("systemctl start blocker.service; systemctl start --no-block poweroff.target")
		r.await("the unit is stopped", func() bool { return r.copy("a.service").Active == "inactive" })
		r.set(versioned("a.service", 1), versioned("b.service", 1))
		r.halt()
		equal(r, "shutting down", r.ShuttingDown(r.Context()), true)
		equal(r, "pids", r.pid("a.service")+r.pid("b.service"), "00")
		r.begin()
	}})
}

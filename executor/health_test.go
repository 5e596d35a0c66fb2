package executor

import (
	"testing"

	"steward/internal/record"
)

func TestHealth(t *testing.T) {
	onHost(t,
		scenario{"a higher Restart restarts once", restartsOnce},
		scenario{"Restart runs a oneshot again", restartsOneshot},
		scenario{"failures go to the content that fails", chargesFailures},
		scenario{"a timer's old run is neither interrupted nor charged", timersOldRun},
	)
}

func restarted(c Copy, n int64) Copy {
	c.Restart = n
	return c
}

func (r *rig) awaitRestart(c Copy, n int64, state record.CopyState) CopyStatus {
	r.Helper()
	r.set(restarted(c, n))
	r.await("the restart is done", func() bool { s := r.copy(c.Name); return s.Restart == n && s.State == state })
	return r.copy(c.Name)
}

func restartsOnce(r *rig) {
	c := copyOf("a.service", "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart="+r.script("printf x >>runs"), onChange("none"))
	first := r.awaitRestart(c, 5, record.Running)
	equal(r, "run", first.Run, r.show(c.Name, "InvocationID"))
	equal(r, "run after a lower value", r.awaitRestart(c, 2, record.Running).Run, first.Run)

	r.set(held(restarted(c, 3), "not now"))
	r.awaitState(c.Name, record.Blocked, "not now")
	equal(r, "restart while it is owed", r.copy(c.Name).Restart, 2)
	r.restart()
	r.set(Copy{Name: c.Name})
	equal(r, "a new run", r.awaitRestart(c, 3, record.Running).Run != first.Run, true)
	equal(r, "runs", r.read("runs"), "xx")
	equal(r, "reloads", r.reloads(), 0)
}

func restartsOneshot(r *rig) {
	c := copyOf("once.service", "[Service]\nType=oneshot\nExecStart="+r.script("printf x >>runs"))
	r.awaitRestart(c, 0, record.Done)
	r.awaitRestart(c, 1, record.Done)
	equal(r, "runs", r.read("runs"), "xx")
}

func chargesFailures(r *rig) {
	good := versioned("a.service", 1)
	for text, least := range map[string]int{
		"[Service]\nExecStart=false\n":                                  1,
		"[Service]\nExecStart=false\nRestart=always\nRestartSec=10ms\n": 3,
		"[Service]\nType=simple\n":                                      0, // systemd cannot load it, so it never runs.
	} {
		r.deploy(good)
		bad := copyOf(good.Name, text)
		r.set(bad)
		r.await("it has failed", func() bool { s := r.copy(bad.Name); return s.Failures >= least && s.State == record.Failed })
		equal(r, "hash of "+text, r.copy(bad.Name).Hash, bad.Content.Hash)
		equal(r, "whether "+text+" is unloadable", r.copy(bad.Name).Unloadable, least == 0)
		r.deploy(good)
		equal(r, "failures after "+text, r.copy(good.Name).Failures, 0)
	}

	needy := copyOf(good.Name, sleeper+"ExecStartPre="+r.script("test -e go"))
	r.set(needy)
	r.awaitState(needy.Name, record.Failed, "exit-code")
	r.restart()
	r.set(needy)
	equal(r, "failures are remembered", r.copy(needy.Name).Failures > 0, true)
	r.sh("touch go")
	equal(r, "failures after a restart", r.awaitRestart(needy, 1, record.Running).Failures, 0)
}

func timersOldRun(r *rig) {
	old := copyOf("job.service", "[Service]\nType=oneshot\nExecStart="+r.until("go")+"ExecStart=false\n", triggered)
	r.deploy(old)
	r.sh("systemctl start --no-block job.service")
	r.awaitState(old.Name, record.Running, "")
	run := r.copy(old.Name).Run
	next := copyOf(old.Name, "[Service]\nType=oneshot\nExecStart=false\n", triggered)
	r.deploy(next)
	equal(r, "run", r.copy(old.Name).Run, run)
	r.sh("touch go")
	r.awaitState(old.Name, record.Loaded, "")
	equal(r, "failures of the old run", r.copy(old.Name).Failures, 0)
	r.sh("systemctl start --no-block job.service")
	r.awaitState(old.Name, record.Failed, "exit-code")
	equal(r, "failures of the new run", r.copy(old.Name).Failures, 1)
}

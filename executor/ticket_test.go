package executor

import (
	"testing"

	"steward/internal/record"
)

func TestJobsThatEndWhileStewarddIsAway(t *testing.T) {
	onHost(t,
		scenario{"one whose dependency has failed is still to run", dependencyFailsUnseen},
		scenario{"one that has succeeded is not run again", jobSucceedsUnseen},
	)
}

// waitingJob begins a job that waits for another unit, and ends the executor. The file "go" ends the
// other unit's start, which succeeds if the file "ready" is there too.
func (r *rig) waitingJob() []Copy {
	copies := []Copy{
		copyOf("base.service", sleeper+"ExecStartPre="+r.until("go")+"ExecStartPre="+r.script("test -e ready"), loadedOnly),
		copyOf("once.service", "[Unit]\nRequires=base.service\nAfter=base.service\n[Service]\nType=oneshot\nExecStart="+r.script("echo ran$$PIDFILE >>runs")),
	}
	copies[1].RunOnce = true
	r.set(copies...)
	r.await("the job waits", func() bool { return r.show("base.service", "ActiveState") == "activating" })
	r.halt()
	return copies
}

func (r *rig) awaitNoJobs() {
	r.await("systemd has no job", func() bool { return r.sh("systemctl list-jobs --no-legend") == "" })
}

func dependencyFailsUnseen(r *rig) {
	copies := r.waitingJob()
	r.sh("touch go")
	r.awaitNoJobs()
	r.begin()
	r.set(copies...)
	r.awaitState("once.service", record.Failed, "requires")
	equal(r, "success", r.Status().Traces["once.service"].Succeeded, false)
	r.sh("touch ready")
	r.awaitState("once.service", record.Done, "")
	equal(r, "runs", r.read("runs"), "ran\n")
}

func jobSucceedsUnseen(r *rig) {
	copies := r.waitingJob()
	r.sh("touch ready go")
	r.awaitNoJobs()
	r.begin()
	r.deploy(copies...)
	equal(r, "state", r.copy("once.service").State, record.Done)
	equal(r, "runs", r.read("runs"), "ran\n")
}

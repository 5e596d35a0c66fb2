package executor

import (
	"fmt"
	"testing"

	"steward/executor/decide"
	"steward/internal/record"
)

// Release 258 added these, so that every systemd that the tests boot lacks them.
const (
	newCondition = "[Unit]\nConditionVersion=systemd >= 258\n"
	newAssertion = "[Unit]\nAssertKernelModuleLoaded=!none\n"
)

func TestOldSystemd(t *testing.T) {
	onHost(t,
		scenario{"what it is too old for is refused, also after a reboot", refusesTooNew},
		scenario{"a change that it is too old for leaves the old version running", keepsOlderVersion},
		scenario{"what has run runs on, takes edits, and says what is ignored", keepsWhatRanWithout},
		scenario{"what only tunes a unit is noted", notesIgnoredTuning},
		scenario{"ExecStartPre= has the credentials that it names, or does not run", credentialsBeforeStart},
	)
}

// needOlderThan skips the scenario on any other systemd. It also makes the state directory, as stewardd does.
func (r *rig) needOlderThan(release int) {
	r.sh("mkdir state")
	r.await("systemd's version is known", func() bool { return r.SystemdVersion() != 0 })
	if r.SystemdVersion() >= release {
		r.Skipf("systemd %d lacks nothing that steward knows of", r.SystemdVersion())
	}
}

// forgetUnits leaves the next executor only the state directory, as a reboot does.
func (r *rig) forgetUnits() {
	r.empty()
	r.restart()
}

func refusesTooNew(r *rig) {
	r.needOlderThan(258)
	why := fmt.Sprintf("it needs systemd 258, not %d, for ConditionVersion=", r.SystemdVersion())
	c := copyOf("a.service", sleeper+newCondition)
	r.serial++
	r.Set(Goal{Serial: r.serial, Candidates: []Copy{c}})
	r.await("the candidate is unfit", func() bool { return r.Status().Unfit[c.Name].Code == record.SystemdTooOld })

	r.set(c)
	r.awaitState(c.Name, record.Blocked, why)
	equal(r, "whether the machine is unfit", r.copy(c.Name).Cause.Unfit(), true)
	r.forgetUnits()
	r.set(withPast(c, decide.Resumed))
	r.awaitState(c.Name, record.Blocked, why)
	equal(r, "load state", r.show(c.Name, "LoadState"), "not-found")

	c.Tolerates = []string{"ConditionVersion="}
	r.deploy(c)
}

func keepsOlderVersion(r *rig) {
	r.needOlderThan(258)
	r.deploy(versioned("a.service", 1))
	pid := r.pid("a.service")
	r.set(copyOf("a.service", sleeper+newCondition))
	r.awaitState("a.service", record.Blocked, "ConditionVersion=")
	equal(r, "pid", r.pid("a.service"), pid)
}

func keepsWhatRanWithout(r *rig) {
	r.needOlderThan(258)
	const note = "it runs without ConditionVersion=: that needs systemd 258"
	first := copyOf("a.service", sleeper+newCondition)
	r.deploy(withPast(first, decide.Resumed))
	pid := r.pid("a.service")
	r.restart()
	r.deploy(first)
	r.awaitState("a.service", record.Running, note)
	equal(r, "pid", r.pid("a.service"), pid)

	edited := copyOf("a.service", sleeper+"Environment=V=2\n"+newCondition)
	r.deploy(edited)
	r.awaitVersion("a.service", 2)
	r.set(copyOf("a.service", sleeper+newCondition+newAssertion))
	r.awaitState("a.service", record.Blocked, "for AssertKernelModuleLoaded=")
	equal(r, "lines refused", len(r.copy("a.service").Cause.Names), 1)

	r.forgetUnits()
	r.deploy(withPast(edited, decide.Resumed))
	r.awaitState("a.service", record.Running, note)
}

func notesIgnoredTuning(r *rig) {
	r.needOlderThan(258)
	r.deploy(copyOf("a.timer", "[Timer]\nOnActiveSec=1d\nRandomizedOffsetSec=1h\n"), versioned("a.service", 1, triggered))
	r.awaitState("a.timer", record.Running, "it runs without RandomizedOffsetSec=")
	equal(r, "note on the service", r.copy("a.service").Cause.Code, "")
}

func credentialsBeforeStart(r *rig) {
	r.set(copyOf("a.service", sleeper+"SetCredential=key:value\nExecStartPre="+r.script("cp $$CREDENTIALS_DIRECTORY/key seen")))
	if r.SystemdVersion() < 252 {
		r.awaitState("a.service", record.Blocked, "for $CREDENTIALS_DIRECTORY in ExecStartPre=")
		return
	}
	r.awaitState("a.service", record.Running, "")
	equal(r, "credential", r.read("seen"), "value")
}

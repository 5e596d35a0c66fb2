package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

// countedJob is a oneshot that appends a word to a file in the shared folder, named after the unit, and then runs a command.
func countedJob(word, then string, options ...string) string {
	const unit = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo %s >>/shared/%%n; %s'\n[X-Steward]\nHealthyAfter=0\n%s\n"
	return fmt.Sprintf(unit, word, then, strings.Join(options, "\n"))
}

// timerAt fires at one time, and otherwise waits for ever.
func timerAt(slot time.Time, lines ...string) string {
	const unit = "[Timer]\nOnCalendar=2099-01-01\nOnCalendar=%s\nAccuracySec=1ms\n%s\n[X-Steward]\nHealthyAfter=0\n"
	return fmt.Sprintf(unit, slot.UTC().Format("2006-01-02 15:04:05 UTC"), strings.Join(lines, "\n"))
}

// awaitOnly waits until a unit has just one copy, which is in some state on a live machine, and returns its host.
func (w *world) awaitOnly(h *testenv.Host, unit string, state record.CopyState) *testenv.Host {
	w.t.Helper()
	var copies []view.Copy
	w.awaitStatus(h, fmt.Sprint(unit, " is ", state), func(s view.Status) bool {
		copies = slices.DeleteFunc(s.Units, func(c view.Copy) bool { return c.Unit != unit })
		return len(copies) == 1 && copies[0].State == state
	})
	return w.host(copies[0].Machine)
}

// moveTo takes a unit to a host, unless it is there already.
func (w *world) moveTo(to *testenv.Host, unit string, state record.CopyState) {
	w.t.Helper()
	if w.awaitOnly(to, unit, state) != to {
		to.MustSteward("move", unit, to.Name)
		w.Await(unit+" is on "+to.Name, func() bool { return w.awaitOnly(to, unit, state) == to })
	}
}

func (w *world) awaitRuns(h *testenv.Host, unit, want string) {
	w.t.Helper()
	w.Eventually(unit+" has run", func() error {
		if got := w.history(h, unit); got != want {
			return fmt.Errorf("its runs are %q, want %q", got, want)
		}
		return nil
	})
}

func (w *world) hasRun(h *testenv.Host, unit, want string) {
	w.t.Helper()
	if got := w.history(h, unit); got != want {
		w.t.Fatalf("the runs of %s are %q, want %q", unit, got, want)
	}
}

// backdateWaitsForRuns has the store say that the moves off a machine began to wait for their runs some time ago.
func (w *world) backdateWaitsForRuns(machine string, ago time.Duration) {
	key := record.AssignmentKind.Of(machine)
	earlier := fmt.Sprintf(`"finishingSince":%q`, time.Now().Add(-ago).UTC().Format(time.RFC3339))
	w.put(key, regexp.MustCompile(`"finishingSince":"[^"]+"`).ReplaceAllString(w.etcd.Values()["/steward/"+key.String()], earlier))
}

func TestJobRunsOnceInTheCluster(t *testing.T) {
	const quick = "TimeoutStopSec=1"
	v1 := with(countedJob("v1", "true"), quick)
	w := newWorld(t, files{
		"units/job.service":    v1,
		"units/each.service":   with(countedJob("ran", "true", "RunOnce=no"), quick),
		"units/finder.service": with(countedJob("ran", "true", "RunOnce=yes", "Discover=web@*.service", "Files=files/peers.tmpl:/etc/peers"), quick),
		"files/peers.tmpl":     "{{range .Addresses}}{{.IP}} {{end}}\n",
		"units/web@.service":   service("Replicas=1", "Port=8000"),
	})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a, b, c := hosts[0], hosts[1], hosts[2]

	// Other addresses, another option of steward's, and an overlay on the next machine make no new version.
	w.deploy(a, files{
		"units/web@.service": service("Replicas=2", "Port=8000"),
		"units/job.service":  v1 + "HealthDeadline=70s\n",
		"machines/b.yaml":    "units:\n  job.service:\n    Service:\n      Environment: [SLOW=1]\n",
	})
	for _, h := range []*testenv.Host{b, c} {
		w.moveTo(h, "job.service", record.Done)
	}
	w.hasRun(a, "job.service", "v1")
	w.hasRun(a, "finder.service", "ran")
	c.Must("systemctl", "start", "job.service")
	w.hasRun(a, "job.service", "v1")

	w.deploy(a, files{"units/job.service": with(countedJob("v2", "true"), quick)})
	w.deploy(a, files{"units/job.service": v1})
	w.hasRun(a, "job.service", "v1, v2")
	w.contains(a.MustSteward("start", "job"), "job.service succeeded on c")
	w.hasRun(a, "job.service", "v1, v2, v1")

	// This job is cut short by the same loss of power that the others have finished before.
	w.repo.Push(files{"units/strict.service": with(countedJob("ran", "test -e /shared/mended || sleep infinity", "MachineMetadata=hostname=c"), quick, "Restart=no")})
	w.awaitRuns(a, "strict.service", "ran")
	w.Await("the store knows of the run", func() bool { return slices.Contains(w.etcd.Keys(), "/steward/job/strict.service") })
	w.moveTo(c, "each.service", record.Done)
	eachBefore := w.history(a, "each.service")
	c.PowerOff()
	w.awaitLost(a, "c")
	w.repo.Push(files{"units/strict.service": with(countedJob("ran", "test -e /shared/mended || sleep infinity"), quick, "Restart=no")})
	w.awaitOnly(a, "job.service", record.Done)
	w.awaitOnly(a, "strict.service", record.Failed)
	w.awaitRuns(a, "each.service", eachBefore+", ran")
	w.contains(a.MustSteward("status"), "it has Restart=no")
	w.hasRun(a, "strict.service", "ran")
	a.Must("touch", "/shared/mended")
	a.MustSteward("start", "strict.service")

	// Only the machines know now. The one that ran v2 is no longer the job's.
	c.PowerOn()
	w.converged(a, 3)
	w.etcd.Wipe()
	w.awaitStatus(a, "all are back in the new store", func(s view.Status) bool { return s.Recovering && len(s.Machines) == 3 })
	w.Await("the store has learnt of both versions", func() bool { return strings.Count(w.etcd.Values()["/steward/job/job.service"], "succeeded") == 2 })
	a.MustSteward("resume")
	w.deploy(a, files{"units/job.service": with(countedJob("v2", "true"), quick)})
	w.hasRun(a, "job.service", "v1, v2, v1")
	w.hasRun(a, "strict.service", "ran, ran")
	w.hasRun(a, "finder.service", "ran")
}

func TestJobThatTheReleaseFinishedStaysFinished(t *testing.T) {
	w := newWorld(t, files{"units/job.service": countedJob("ran", "true")})
	w.Release = release
	a := w.Boot("a")
	a.StartSteward("--repo", w.repo.URL)
	w.awaitRuns(a, "job.service", "ran")
	a.MustSteward("wait")

	a.InstallUpgrade()
	a.RestartSteward()
	w.Await("the machine has saved the success", func() bool {
		saved, _ := a.ReadFile("/var/lib/steward/assignment.json")
		return strings.Contains(saved, `"succeeded"`)
	})
	a.Reboot()
	w.awaitOnly(a, "job.service", record.Done)
	w.hasRun(a, "job.service", "ran")
}

func TestJobsOnOneHost(t *testing.T) {
	const secondTry = "test -e /shared/tried || { touch /shared/tried; exit 1; }"
	never := timerAt(time.Now().AddDate(10, 0, 0))
	w := newWorld(t, files{
		"units/job.service":     countedJob("ran", "true"),
		"units/retried.service": countedJob("ran", secondTry),
		"units/setup.service":   countedJob("ran", "true", "MachineID=a"),
		"units/manual.service":  countedJob("ran", "true", "State=loaded"),
		"units/backup.timer":    never,
		"units/backup.service":  countedJob("ran", "test ! -e /shared/broken"),
		"units/web.service":     service(),
	})
	a := w.lone()
	w.hasRun(a, "retried.service", "ran, ran")

	a.Reboot()
	w.converged(a, 1)
	w.hasRun(a, "job.service", "ran")
	w.hasRun(a, "retried.service", "ran, ran")
	w.hasRun(a, "setup.service", "ran, ran")

	for _, name := range []string{"job", "manual", "backup.service", "backup.timer"} {
		w.contains(a.MustSteward("start", name), ".service succeeded on a")
	}
	w.hasRun(a, "job.service", "ran, ran")
	w.hasRun(a, "manual.service", "ran")
	w.hasRun(a, "backup.service", "ran, ran")
	a.MustSteward("restart", "backup.service")
	w.awaitRuns(a, "backup.service", "ran, ran, ran")
	w.awaitOnly(a, "backup.service", record.Loaded)
	w.converged(a, 1)

	a.Must("touch", "/shared/broken")
	w.contains(w.fails(a, "start", "backup.service"), "backup.service did not succeed on a", "exit-code")
	a.Must("rm", "/shared/broken")
	a.MustSteward("start", "backup.service")
	w.contains(w.fails(a, "start", "web"), "web.service is not stopped, and is no job")
	w.contains(w.fails(a, "start", "jbo"), "job.service")

	w.repo.Push(files{"units/strict.service": with(countedJob("ran", "false"), "Restart=no")})
	w.contains(w.fails(a, "wait", w.repo.Head()), "it has Restart=no", "exit-code")
	a.Reboot()
	w.awaitOnly(a, "strict.service", record.Failed)
	w.awaitOnly(a, "backup.service", record.Loaded)
	w.hasRun(a, "strict.service", "ran")
	w.hasRun(a, "job.service", "ran, ran")
	w.hasRun(a, "backup.service", "ran, ran, ran, ran, ran")
}

func TestStartOfGlobalsAndTemplates(t *testing.T) {
	never := timerAt(time.Now().AddDate(10, 0, 0))
	w := newWorld(t, files{
		"units/all.service":    countedJob("%H", "test ! -e /broken", "Global=true"),
		"units/shard@.service": countedJob("ran", "true", "Instances=x y"),
		"units/tick@.service":  countedJob("ran", "true"), "units/tick@.timer": never + "Instances=1 2\n",
		"units/each@.service": countedJob("ran", "true"), "units/each@.timer": never + "Global=true\n",
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]

	w.contains(a.MustSteward("start", "all"), "all.service succeeded on a", "all.service succeeded on b")
	w.contains(a.MustSteward("start", "shard@"), "shard@x.service succeeded", "shard@y.service succeeded")
	w.contains(a.MustSteward("start", "tick@.timer"), "tick@1.service succeeded", "tick@2.service succeeded")
	w.contains(a.MustSteward("start", "each@.timer"), "each@a.service succeeded on a", "each@b.service succeeded on b")
	for _, name := range []string{"shard@x", "tick@1.timer", "each@b.timer"} {
		a.MustSteward("start", name)
	}
	for unit, runs := range map[string]int{"all": 4, "shard@x": 3, "shard@y": 2, "tick@1": 2, "tick@2": 1, "each@a": 1, "each@b": 2} {
		if got := w.history(a, unit+".service"); len(strings.Fields(got)) != runs {
			t.Errorf("the runs of %s are %q, want %d", unit, got, runs)
		}
	}

	a.Must("touch", "/broken")
	w.contains(w.fails(a, "start", "all"), "did not succeed on a", "did not succeed on b: it was not run")
	a.Must("rm", "/broken")
	w.converged(a, 2)

	b.Shutdown()
	w.awaitLost(a, "b")
	w.contains(a.MustSteward("start", "all"), "all.service succeeded on a")
	w.contains(w.fails(a, "start", "each@b"), "each@b.service is on no live machine")
}

func TestEditOfTimerThatHasFiredRunsNothing(t *testing.T) {
	w := newWorld(t, files{"units/web.service": service()})
	a := w.lone()

	// The timer has to start before its time.
	var slot time.Time
	for lead := 3 * time.Second; !time.Now().Before(slot); lead *= 2 {
		slot = time.Now().Add(lead).Truncate(time.Second)
		w.deploy(a, files{"units/daily.timer": timerAt(slot), "units/daily.service": countedJob("ran", "true")})
	}
	w.Await("the timer has fired", func() bool { return time.Now().After(slot) && w.history(a, "daily.service") != "" })
	w.Await("its time is served", func() bool { return strings.Contains(a.Must("systemctl", "list-timers", "daily.timer"), "2099") })
	before := w.history(a, "daily.service")

	w.deploy(a, files{"units/daily.timer": "[Unit]\nDescription=other\n" + timerAt(slot)})
	w.deploy(a, files{"units/daily.timer": timerAt(slot, "OnCalendar=2098-01-01")})
	a.MustSteward("restart", "daily.timer")
	a.MustSteward("wait")
	w.contains(a.Must("systemctl", "list-timers", "daily.timer"), "2098")
	w.Consistently("the job has not run again", time.Second, func() bool { return w.history(a, "daily.service") == before })
}

func TestTimersLastTriggerIsTheClusters(t *testing.T) {
	const persistent, quick = "Persistent=true", "TimeoutStopSec=1"
	const slow = "until test -e /shared/finish; do sleep 0.1; done; echo ended >>/shared/%n"
	timer := func(in time.Duration) string { return timerAt(time.Now().Add(in), persistent) }
	w := newWorld(t, files{
		"units/backup.timer": timer(24 * time.Hour), "units/backup.service": with(countedJob("began", slow), quick),
		"units/db.service": with(service("MachineOf=backup.service"), quick),
	})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a, b, c := hosts[0], hosts[1], hosts[2]
	w.moveTo(b, "backup.service", record.Loaded)
	w.converged(a, 3)
	w.moveTo(c, "backup.service", record.Loaded)
	w.converged(a, 3)

	// A move, and then a drain, waits for the run, and keeps what moves with the job where it is.
	w.deploy(a, files{"units/backup.timer": timer(2 * time.Second)})
	w.awaitRuns(a, "backup.service", "began")
	w.awaitOnly(a, "backup.service", record.Running)
	a.MustSteward("move", "backup.service", "b")
	drain := w.repo.Push(files{"machines/c.yaml": "state: drained\n"})
	w.awaitStatus(a, "the move waits for the run", func(s view.Status) bool {
		return s.Commit == drain && slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Unit == "db.service" && c.Code == record.AwaitsRun })
	})
	w.contains(w.fails(a, "wait", "--timeout", "3s", drain), "waiting for the run of backup.service on c to end")
	w.backdateWaitsForRuns("c", time.Hour)
	w.contains(w.fails(a, "wait", drain), "the run of backup.service on c has not ended in 1h")
	w.runsOn("db.service", "c")
	a.Must("touch", "/shared/finish")
	w.awaitOn("backup.timer", "b")
	a.MustSteward("wait", drain)
	// The stamp that b has of its own is from before the run.
	w.Consistently("the time is not served again", time.Second, func() bool { return w.history(a, "backup.service") == "began, ended" })

	// The next time falls between the loss of b and the failover, to a machine that may never have had the timer.
	a.Must("rm", "-f", "/var/lib/systemd/timers/stamp-backup.timer")
	w.deploy(a, files{"units/backup.timer": timer(12 * time.Second)})
	b.PowerOff()
	w.awaitOn("backup.timer", "a")
	w.awaitRuns(a, "backup.service", "began, ended, began, ended")
}

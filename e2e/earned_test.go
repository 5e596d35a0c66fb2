package e2e

import (
	"strings"
	"testing"

	"steward/internal/view"
)

func TestSkippedVersionFails(t *testing.T) {
	needs := func(path, unit string) string { return "[Unit]\nConditionPathExists=" + path + "\n" + unit }
	web, agent := tracked("web", staysUp, "Replicas=3"), tracked("agent", staysUp, "Global=true")
	w := newWorld(t, files{"units/web@.service": web, "units/agent.service": agent})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a := hosts[0]
	w.outage("web")
	w.outage("agent")

	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/web@.service": needs("/typo", web)})), "rolled back", "a condition of it is not met")
	w.awaitOn("web@1.service", "a")
	w.wentDown("web", 1)

	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/web@.service": web, "units/agent.service": needs("/typo", agent)})), "rolled back", "met on no machine")
	w.awaitOn("agent.service", "a b c")
	w.wentDown("agent", 3)

	hosts[1].Must("touch", "/run/gpu")
	w.deploy(a, files{"units/agent.service": needs("/run/gpu", agent)})
	w.runsOn("agent.service", "b")
}

func TestVersionThatCrashesAfterItsRolloutIsRolledBack(t *testing.T) {
	// The version crashes only once told to, so that its rollout is certain to end first.
	late := versioned("bad", "until test -e /shared/crash; do sleep 0.1; done; sleep 1; exit 3", "HealthyAfter=200ms")
	w := newWorld(t, files{"units/x.service": versioned("good", staysUp, "HealthyAfter=200ms")})
	a := w.external(w.Etcd(), "a", "b", "c")[0]

	commit := w.deploy(a, files{"units/x.service": late})
	a.Must("touch", "/shared/crash")
	w.awaitStatus(a, "the version is rolled back everywhere", func(s view.Status) bool {
		back := 0
		for _, c := range s.Units {
			if c.Behind && c.Health == "healthy" && c.Commit != commit {
				back++
			}
		}
		return s.Verdict == view.RolledBack && back == 3
	})
	w.contains(w.fails(a, "wait", commit), "rolled back", "keeps crashing")
}

func TestUntriedVersionGoesBackIfItsFirstRunCannotStart(t *testing.T) {
	job := func(program string) string { return "[Service]\nType=oneshot\nExecStart=" + program + "\n" }
	w := newWorld(t, files{
		"units/backup.timer": "[Timer]\nOnCalendar=2099-01-01\n[X-Steward]\nHealthyAfter=0\n", "units/backup.service": job("/bin/true"),
	})
	a := w.lone()

	// The program is there when it is checked, and gone when the timer fires.
	a.WriteFile("/opt/backup", "#!/bin/sh\n", 0o755)
	commit := w.deploy(a, files{"units/backup.service": job("/opt/backup")})
	w.contains(a.MustSteward("status"), "untried")
	a.Must("rm", "/opt/backup")
	if _, err := a.Run("systemctl", "start", "backup.service"); err == nil {
		t.Fatal("the job ran without its program")
	}
	w.Await("the old version is back", func() bool {
		return strings.Contains(a.Must("systemctl", "show", "-p", "ExecStart", "backup.service"), "/bin/true")
	})
	w.contains(w.fails(a, "wait", commit), "rolled back")
}

func TestOneCopyUnitGoesBackOnlyIfItDidNotRun(t *testing.T) {
	job := func(command string) string { return "[Service]\nType=oneshot\nExecStart=" + command + "\n" }
	db := service("HealthyAfter=500ms")
	w := newWorld(t, files{"units/db.service": db, "units/job.service": job("/bin/sh -c 'echo ran >>/shared/job'")})
	a := w.lone()

	for _, slip := range []string{with(db, "User=nobdy"), strings.Replace(db, "/bin/sleep", "/bin/slep", 1)} {
		w.contains(w.fails(a, "wait", w.repo.Push(files{"units/db.service": slip})), "rolled back", "db.service")
		w.awaitOn("db.service", "a")
	}

	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/db.service": db, "units/job.service": job("/bin/typo")})), "rolled back", "job.service")
	w.awaitStatus(a, "the job is done as before", func(s view.Status) bool { return s.Units[1].State == "done" })
	w.fileIs(a, "/shared/job", "ran")

	migrated := with(strings.Replace(db, "/bin/sleep", "/bin/slep", 1), "ExecStartPre=/bin/touch /run/migrated")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/db.service": migrated})), "halted")
	w.contains(a.Must("systemctl", "cat", "db.service"), "/run/migrated")
}

package e2e

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
)

// timedJob is a global that a timer will not start within the test.
func timedJob(name, lines string) files {
	return files{
		"units/" + name + ".timer":   "[Timer]\nOnActiveSec=1d\n[X-Steward]\nGlobal=true\nHealthyAfter=0\n",
		"units/" + name + ".service": "[Service]\nType=oneshot\n" + lines + "\n[X-Steward]\nGlobal=true\nHealthyAfter=0\n",
	}
}

func copiesNamed(s view.Status, unit string) []view.Copy {
	return slices.DeleteFunc(slices.Clone(s.Units), func(c view.Copy) bool { return c.Unit != unit })
}

func TestWhatHasNotRunIsCheckedAndShownAsUntried(t *testing.T) {
	w := newWorld(t, timedJob("job", "ExecStart=/bin/true"))
	hosts := w.cluster("a", "b", "c")
	a := hosts.Host("a")
	w.converged(a, 3)
	w.contains(a.MustSteward("status"), "3 untried")
	w.contains(a.MustSteward("why", "job.service"), "untried")
	a.Must("systemctl", "start", "job.service")
	w.awaitStatus(a, "the copy that has run is tried", func(s view.Status) bool { return !copiesNamed(s, "job.service")[0].Untried })

	// A command that is not there stops at the first machine, and goes on by itself once it is there.
	commit := w.repo.Push(timedJob("job", "ExecStart=/shared/job"))
	w.contains(w.fails(a, "wait", commit), "job.service on", "is blocked", "its program was not found: /shared/job")
	blocked := slices.DeleteFunc(copiesNamed(w.status(a), "job.service"), func(c view.Copy) bool { return c.State != record.Blocked })
	if len(blocked) != 1 {
		t.Fatalf("the blocked copies are %+v", blocked)
	}
	for _, name := range []string{"a", "b", "c"} {
		w.contains(hosts.Host(name).Must("systemctl", "cat", "job.service"), "/bin/true")
	}
	a.WriteFile("/shared/job", "#!/bin/sh\n", 0o755)
	w.converged(a, 3)
	w.contains(a.MustSteward("status"), "3 untried")

	// A unit of the same commit may make the program.
	tree := timedJob("later", "ExecStart=/var/later")
	tree["units/installer.service"] = "[Service]\nType=oneshot\nExecStart=sh -c 'sleep 3; ln -sf /bin/true /var/later'\n[X-Steward]\nGlobal=true\n"
	w.deploy(a, tree)

	// A reboot refuses nothing that the machine had.
	c := hosts.Host("c")
	a.Must("rm", "/shared/job")
	c.Reboot()
	w.Await("the job is back", func() bool { return c.Active("job.timer") })
	w.converged(a, 3)
}

func TestASliceChangesAndLeavesWhileItsMembersRun(t *testing.T) {
	slice := func(tasks string) files {
		return files{"units/apps.slice": "[Slice]\nTasksMax=" + tasks + "\n[X-Steward]\nGlobal=true\nHealthyAfter=0\n"}
	}
	tree := slice("100")
	tree["units/x.service"] = with(service("Global=true"), "Slice=apps.slice")
	w := newWorld(t, tree)
	a := w.lone()
	before := w.runs("x.*")

	w.contains(a.MustSteward("plan", workTree(a, tree, slice("200")), "--live"), "its members run on")
	w.deploy(a, slice("200"))
	if limit := strings.TrimSpace(a.Must("systemctl", "show", "-P", "TasksMax", "apps.slice")); limit != "200" {
		t.Errorf("the limit is %s", limit)
	}
	a.MustSteward("restart", "apps.slice")
	a.MustSteward("wait")
	a.MustSteward("wait", w.repo.Remove("units/apps.slice"))
	w.undisturbed("x.*", before)
}

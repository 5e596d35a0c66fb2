package executor

import (
	"testing"

	"steward/executor/decide"
	"steward/internal/record"
)

func TestRollbacksAndRefills(t *testing.T) {
	onHost(t,
		scenario{"a rollback does not run a finished job again", jobGoesBack},
		scenario{"other metadata runs no finished job again", refillsJobs},
		scenario{"the earlier files mend what later ones broke", earlierFilesMend},
		scenario{"a path that instances share has the file of the latest change", instancesSharePath},
		scenario{"a restart shows together with those that it causes", dependentsShow},
	)
}

// refilled gives a copy's first file another text, as other metadata would: its hash changes, and its version stays.
func refilled(c Copy, text string) Copy {
	content := *c.Content
	content.Hash += "+" + text
	c.Content = &content
	return filled(c, text)
}

func jobGoesBack(r *rig) {
	good := copyOf("job.service", "[Service]\nType=oneshot\nExecStart="+r.script("printf x >>runs"))
	r.deploy(good)
	for text, state := range map[string]string{
		"ExecStart=/no/such":                                 "failed",
		"ExecStart=sleep infinity":                           "start",
		"ExecStart=false\nRestart=on-failure\nRestartSec=1h": "auto-restart",
		"ExecStart=true":                                     "dead",
	} {
		bad := copyOf(good.Name, "[Service]\nType=oneshot\n"+text+"\n")
		r.set(bad)
		r.await(text+" is "+state, func() bool {
			s := r.copy(bad.Name)
			return s.Hash == bad.Content.Hash && s.Sub == state && s.Execution != record.Untried
		})
		r.set(withPast(good, decide.HasFinished))
		r.awaitExecution(good, record.Done, record.Executed)
		r.restart()
		r.deploy(good)
		equal(r, "state after "+text, r.show(good.Name, "ActiveState"), "inactive")
		equal(r, "runs after "+text, r.read("runs"), "x")
	}
	r.awaitRestart(good, 1, record.Done)
	equal(r, "runs after a request", r.read("runs"), "xx")
}

func refillsJobs(r *rig) {
	oneshot := func(name, lines string) Copy {
		text := "[Service]\nType=oneshot\n" + lines + "ExecStart=" + r.script("cat "+name+".conf >>"+name+".log")
		return copyOf(name+".service", text, shipping(r.dir+"/"+name+".conf", "1"))
	}
	job, remains, server := oneshot("job", ""), oneshot("remains", "RemainAfterExit=yes\n"), r.reader("1", "true")
	r.deploy(job, remains, server)
	pid := r.pid(server.Name)
	job, remains, server = refilled(job, "2"), refilled(remains, "2"), refilled(server, "2")
	r.deploy(job, remains, server)
	equal(r, "the job's file and runs", r.read("job.conf")+" "+r.read("job.log"), "2 1")
	equal(r, "runs of the unit that remains", r.read("remains.log"), "12")
	equal(r, "reloads", r.read("reloads"), "2")
	equal(r, "pid", r.pid(server.Name), pid)
	equal(r, "execution after the reload", r.copy(server.Name).Execution, record.Executed)

	r.deploy(filled(job, "3"), remains, server) // Only addresses have changed.
	r.awaitText("job.log", "13")
}

func earlierFilesMend(r *rig) {
	conf, isGood := shipping(r.dir+"/conf", "good"), "grep -q good conf"
	hangs := "ExecStartPre=" + r.script(isGood+" || exec sleep infinity") + "TimeoutStartSec=infinity\n"
	for _, test := range []struct{ lines, broken string }{
		{hangs, "start-pre"},
		{"ExecStartPre=" + r.script(isGood) + "Restart=always\nRestartSec=1h\n", "auto-restart"},
		{"ExecReload=" + r.script(isGood), "running"},
		{hangs + "ExecReload=kill $MAINPID\n", "start-pre"},
	} {
		good := copyOf("a.service", sleeper+test.lines, conf)
		r.deploy(good)
		bad := refilled(good, "bad")
		r.set(bad)
		r.await(test.lines+" is broken", func() bool {
			s := r.copy(bad.Name)
			return s.Hash == bad.Content.Hash && s.State != record.Running && s.Sub == test.broken
		})
		r.deploy(withPast(good, decide.Returning))
		equal(r, "file", r.read("conf"), "good")
		r.empty()
	}
}

func instancesSharePath(r *rig) {
	instance := func(name, text string) Copy { return copyOf(name, sleeper, shipping(r.dir+"/conf", text)) }
	old := []Copy{instance("web@1.service", "old"), instance("web@2.service", "old")}
	r.deploy(old...)
	for i, canary := range old {
		for _, next := range []Copy{refilled(canary, "new"), instance(canary.Name, "new")} {
			r.deploy(next, old[1-i])
			equal(r, "the file while "+canary.Name+" tries it", r.read("conf"), "new")
			r.restart()
			r.deploy(next, old[1-i])
			equal(r, "the file after a restart of stewardd", r.read("conf"), "new")
			r.deploy(withPast(canary, decide.Returning), old[1-i])
			equal(r, "the file once "+canary.Name+" is back", r.read("conf"), "old")
		}
	}
}

func dependentsShow(r *rig) {
	// One stops before the unit that it requires, and the other at the same time.
	slow := sleeper + "ExecStartPre=" + r.until("go") + "[Unit]\nRequires=base.service\n"
	dependents := []Copy{copyOf("after.service", slow+"After=base.service\n"), copyOf("beside.service", slow)}
	for version := range 10 {
		base := versioned("base.service", version)
		r.set(append(dependents, base)...)
		r.await("the new version is in force", func() bool {
			status := r.Status()
			if status.Copies[1].Hash != base.Content.Hash {
				return false
			}
			for _, c := range status.Copies {
				equal(r, c.Name+" runs", c.Name != base.Name && c.State == record.Running, false)
			}
			return true
		})
		r.sh("touch go")
		r.deploy(append(dependents, base)...)
		r.sh("rm go")
	}
}

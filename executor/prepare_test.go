package executor

import (
	"strings"
	"testing"

	"steward/executor/decide"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
)

func TestPreparation(t *testing.T) {
	onHost(t,
		scenario{"an untried change that cannot start is refused until it can", refusesUntried},
		scenario{"a new service that is refused keeps its trigger waiting", refusesNew},
		scenario{"a neighbour may make the program", awaitsProvider},
		scenario{"what was there before is not refused", keepsWhatRan},
		scenario{"a candidate is checked, and leaves nothing behind", checksCandidates},
	)
}

func refusesUntried(r *rig) {
	kinds := func(program string) []Copy {
		text := "[Service]\nExecStart=" + program + " infinity\nExecReload=true\n"
		return []Copy{
			copyOf("idle.service", text, triggered),
			copyOf("loaded.service", text, loadedOnly),
			copyOf("reload.service", text, onChange(manifest.Reload)),
			copyOf("none.service", text, onChange(manifest.LeaveAsIs)),
			copyOf("accept.socket", "[Socket]\nListenStream=/run/accept.sock\nAccept=yes\n", withFile("accept@.service", text)),
		}
	}
	old, next := kinds("sleep"), kinds(r.dir+"/app")
	r.deploy(old...)
	pid := r.pid("reload.service")
	r.set(next...)
	for _, c := range old {
		r.awaitState(c.Name, record.Blocked, "could not start on this machine, as its program was not found: "+r.dir+"/app")
		equal(r, "hash of "+c.Name, r.copy(c.Name).Hash, c.Content.Hash)
		equal(r, "whether the machine is unfit for "+c.Name, r.copy(c.Name).Cause.Unfit(), true)
	}
	equal(r, "files with the new command", r.sh("grep -rl /app "+runDir+" || true"), "")

	r.sh("ln -s /bin/sleep app")
	for _, c := range next {
		r.await(c.Name+" is installed", func() bool { s := r.copy(c.Name); return s.Hash == c.Content.Hash && s.State.Well() })
	}
	equal(r, "pid", r.pid("reload.service"), pid)
}

func refusesNew(r *rig) {
	timer := copyOf("job.timer", "[Timer]\nOnActiveSec=1d\n")
	job := copyOf("job.service", sleeper+"User=newcomer\n", triggered)
	r.set(timer, job)
	r.awaitState(job.Name, record.Blocked, "its user does not exist: newcomer")
	r.awaitState(timer.Name, record.Pending, "waiting for job.service to be installed")
	r.sh("echo newcomer:x:4321:4321::/:/bin/false >>/etc/passwd")
	r.awaitState(job.Name, record.Loaded, "")
	r.awaitState(timer.Name, record.Running, "")
	equal(r, "failures of the timer", r.copy(timer.Name).Failures, 0)
}

func awaitsProvider(r *rig) {
	installer := copyOf("installer.service", "[Service]\nType=oneshot\nExecStart="+r.until("go")+"ExecStart="+r.script("ln -s /bin/true app"))
	job := copyOf("job.service", "[Service]\nExecStart="+r.dir+"/app\n", triggered)
	r.set(installer, job)
	r.awaitState(job.Name, record.Pending, "waiting for installer.service to start, as its program was not found")
	r.sh("touch go")
	r.awaitState(job.Name, record.Loaded, "")
	equal(r, "times that it was blocked", r.logged("unit blocked"), 0)
}

func keepsWhatRan(r *rig) {
	const text = "[Service]\nExecStart=/no/such\n"
	r.deploy(withPast(copyOf("a.service", text, triggered), decide.Resumed))
	r.restart()
	r.deploy(copyOf("a.service", text, triggered, onChange(manifest.Reload)))
	r.deploy(copyOf("a.service", text+"Nice=1\n", triggered))
	r.deploy(withPast(copyOf("a.service", "[Service]\nExecStart=/nor/this\n", triggered), decide.Returning))
	equal(r, "times that it was blocked", r.logged("unit blocked"), 0)
}

func checksCandidates(r *rig) {
	secret, key := r.sealed("hush")
	holder := copyOf("holder.service", sleeper, loadedOnly, shipping(r.dir+"/shared", "one"))
	r.sh("mkdir dir")
	candidates := []Copy{
		copyOf("fit.service", sleeper, shipping(r.dir+"/new/conf", "text")),
		copyOf("a.service", sleeper, secret),
		copyOf("program.service", "[Service]\nExecStart="+r.dir+"/app\n"),
		copyOf("path.service", sleeper, shipping(r.dir+"/dir", "text")),
		copyOf("rival.service", sleeper, shipping(r.dir+"/shared", "two")),
	}
	prepare := func(copies ...Copy) {
		r.serial++
		r.Set(Goal{Serial: r.serial, Copies: copies, Candidates: candidates})
		r.await("the goal is taken", func() bool { return r.Status().Serial == r.serial })
	}
	prepare(holder)
	unfit := r.Status().Unfit
	equal(r, "unfit candidates", len(unfit), 4)
	for name, want := range map[string]string{
		"a.service": "cannot decrypt", "program.service": "was not found", "path.service": r.dir + "/dir", "rival.service": "holder.service has other content",
	} {
		got := words.Sentence(unfit[name])
		equal(r, name+" is unfit with "+got, unfit[name].Unfit() && strings.Contains(got, want), true)
	}

	candidates = append(candidates, copyOf("installer.service", "[Service]\nType=oneshot\nExecStart=true\n"))
	prepare(holder)
	equal(r, "whether a missing program counts beside a oneshot", r.Status().Unfit["program.service"].Unfit(), false)

	candidates = candidates[:len(candidates)-1]
	prepare()
	r.write(r.dir+"/identity", key)
	r.sh("rmdir dir; ln -s /bin/true app")
	r.await("all are fit", func() bool { return len(r.Status().Unfit)+len(r.Status().Copies) == 0 })
	equal(r, "what is on the host", r.sh("ls -d new /run/steward-units/*/* "+runDir+"fit.service 2>/dev/null || true"), "")
}

package executor

import (
	"fmt"
	"strings"
	"testing"

	"steward/executor/decide"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
)

func TestExecution(t *testing.T) {
	onHost(t,
		scenario{"a failed start says whether anything ran", failedStarts},
		scenario{"evidence lasts for as long as its version", evidenceLasts},
		scenario{"an idle service is untried until its first run", idleIsUntried},
		scenario{"a run that outlives a change does not try it", outlivedChange},
		scenario{"only runs that end by themselves are crashes", countsCrashes},
		scenario{"a service that never stays up fails, although systemd reports no failure", neverStaysUp},
	)
}

func (r *rig) awaitExecution(c Copy, state record.CopyState, execution record.Execution) CopyStatus {
	r.Helper()
	var s CopyStatus
	r.await(fmt.Sprintf("%s is %s with execution %q", c.Name, state, execution), func() bool {
		s = r.copy(c.Name)
		return s.Hash == c.Content.Hash && s.State == state && s.Execution == execution
	})
	return s
}

// program makes an executable file in the scenario's directory, and returns its path.
func (r *rig) program(name, text string) string {
	r.write(r.dir+"/"+name, text)
	r.sh("chmod 755 " + name)
	return r.dir + "/" + name
}

func withPast(c Copy, past decide.Past) Copy {
	c.Past = past
	return c
}

func failedStarts(r *rig) {
	const executed, notExecuted, sleep = record.Executed, record.NotExecuted, "ExecStart=sleep infinity\n"
	r.write(r.dir+"/plain", "#!/bin/sh\n")
	cases := []struct {
		lines  string
		want   record.Execution
		reason string
	}{
		{"ExecStart=/no/such", notExecuted, "its program was not found: /no/such"},
		{"ExecStart=no-such", notExecuted, "its program was not found: no-such"},
		{"Type=oneshot\nExecStart=/no/such", notExecuted, "its program was not found"},
		{"Type=forking\nExecStart=/no/such", notExecuted, "its program was not found"},
		{"ExecStart=/no/such\nRestart=always\nRestartSec=50ms\n[Unit]\nStartLimitIntervalSec=0", notExecuted, "its program was not found"},
		{"ExecStartPre=/no/such\n" + sleep, notExecuted, "its program was not found"},
		{"ExecStartPre=-/no/such\nExecStart=/nor/this", notExecuted, "not found: /nor/this"},
		{"ExecStart=" + r.dir + "/plain", notExecuted, "its program is not executable"},
		{"ExecStart=" + r.program("crlf", "#!/bin/sh\r\n"), notExecuted, "the interpreter of its script was not found"},
		{"ExecStart=" + r.program("no-format", "true\n"), notExecuted, "its program is not executable"},
		{sleep + "User=nobdy", notExecuted, "its user does not exist: nobdy"},
		{sleep + "Group=nogrop", notExecuted, "its group does not exist"},
		{sleep + "WorkingDirectory=/no/such", notExecuted, "WorkingDirectory= does not exist"},
		{sleep + "EnvironmentFile=/no/such", notExecuted, "EnvironmentFile= does not exist"},
		{sleep + "ReadWritePaths=/no/such", notExecuted, "ReadWritePaths= does not exist"},
		{sleep + "RootDirectory=" + r.TempDir(), notExecuted, "its program was not found"},
		{sleep + "[Unit]\nRequires=no-such.service", notExecuted, "systemd refused"},
		{sleep + "[Unit]\nAssertPathExists=/no/such", notExecuted, "assert"},
		{"Type=simple", notExecuted, "cannot load"},

		{"ExecStart=false", executed, "exit-code"},
		{"ExecStart=sh -c 'exit 203'", executed, "exit-code"},
		{"ExecStart=" + r.program("vanishes", "#!/bin/sh\nrm $0; exit 1\n"), executed, "exit-code"},
		{"ExecStartPre=true\nExecStart=/no/such", executed, "its program was not found"},
		{"ExecStartPre=false\nExecStart=/no/such", executed, "exit-code"},
		{"ExecStart=/no/such\nExecStopPost=true", executed, "its program was not found"},
	}
	var good, bad []Copy
	for i, test := range cases {
		name := fmt.Sprintf("case%d.service", i)
		good = append(good, versioned(name, 1))
		bad = append(bad, copyOf(name, "[Service]\n"+test.lines+"\n"))
	}
	skipped := copyOf("skipped.service", sleeper+"[Unit]\nConditionPathExists=/no/such\n")
	r.deploy(append(good, versioned(skipped.Name, 1))...)
	r.set(append(bad, skipped)...)
	for i, test := range cases {
		r.await(fmt.Sprintf("%q has failed with execution %q, as %s", test.lines, test.want, test.reason), func() bool {
			s := r.copy(bad[i].Name)
			hasFailed := s.Hash == bad[i].Content.Hash && s.State == record.Failed && (s.Failures > 1 || s.Unloadable)
			return hasFailed && s.Execution == test.want && strings.Contains(words.Sentence(s.Cause), test.reason)
		})
	}
	r.awaitExecution(skipped, record.Loaded, notExecuted)
}

func evidenceLasts(r *rig) {
	text := "[Service]\nExecStart=" + r.dir + "/app\n"
	c := copyOf("a.service", text)
	r.set(c)
	r.awaitExecution(c, record.Failed, record.NotExecuted)
	r.restart()
	c = copyOf(c.Name, text, onChange(manifest.Reload))
	r.set(c)
	equal(r, "after a restart and a change of options", r.copy(c.Name).Execution, record.NotExecuted)

	r.program("app", "#!/bin/sh\nexec sleep infinity\n")
	r.awaitExecution(c, record.Running, record.Executed)
	r.sh("rm app; systemctl kill -s KILL a.service")
	r.awaitState(c.Name, record.Failed, "its program was not found")
	r.restart()
	r.set(restarted(c, 1))
	r.awaitState(c.Name, record.Failed, "its program was not found")
	equal(r, "once it has run", r.copy(c.Name).Execution, record.Executed)

	r.empty()
	r.set(withPast(c, decide.Resumed))
	r.awaitState(c.Name, record.Failed, "its program was not found")
	equal(r, "after a reboot", r.copy(c.Name).Execution, record.Executed)
}

func idleIsUntried(r *rig) {
	timer := copyOf("job.timer", "[Timer]\nOnActiveSec=1d\n")
	job := func(program string) Copy {
		return copyOf("job.service", "[Service]\nType=oneshot\nExecStart="+r.program(program, "#!/bin/sh\n")+"\n", triggered)
	}
	first := job("first")
	r.deploy(timer, first)
	r.awaitExecution(timer, record.Running, record.Executed)
	r.awaitExecution(first, record.Loaded, record.Untried)
	r.halt()
	r.sh("systemctl start job.service; rm first")
	r.begin()
	r.set(timer, first)
	r.awaitExecution(first, record.Loaded, record.Executed)

	second := job("second")
	r.deploy(timer, second)
	r.restart()
	r.set(timer, second)
	equal(r, "after the first version's run", r.copy(second.Name).Execution, record.Untried)
	r.sh("rm second; ! systemctl start job.service")
	r.awaitExecution(second, record.Failed, record.NotExecuted)
	r.awaitState(second.Name, record.Failed, "its program was not found")

	needy := copyOf("job.service", sleeper+"[Unit]\nAssertPathExists=/no/such\n", triggered)
	byHand := copyOf("by-hand.service", "[Service]\nType=oneshot\nExecStart=true\n", loadedOnly)
	r.deploy(timer, needy, byHand)
	r.awaitExecution(needy, record.Loaded, record.Untried)
	r.awaitExecution(byHand, record.Loaded, record.Untried)
	r.sh("systemctl start by-hand.service; ! systemctl start job.service")
	r.awaitExecution(byHand, record.Loaded, record.Executed)
	r.awaitExecution(needy, record.Failed, record.NotExecuted)
}

func outlivedChange(r *rig) {
	reloading := func(program, conf string) Copy {
		text := "[Service]\nExecStart=" + r.program(program, "#!/bin/sh\nexec sleep infinity\n") + "\nExecReload=true\n"
		return copyOf("a.service", text, onChange(manifest.Reload), shipping(r.dir+"/conf", conf))
	}
	r.deploy(reloading("one", "1"))
	pid := r.pid("a.service")
	r.deploy(reloading("one", "2"))
	equal(r, "after a reload of files", r.copy("a.service").Execution, record.Executed)
	r.deploy(reloading("two", "2"))
	equal(r, "with another command", r.copy("a.service").Execution, record.Untried)
	last := reloading("two", "3")
	r.deploy(last)
	equal(r, "with other files on top", r.copy("a.service").Execution, record.Untried)
	equal(r, "pid", r.pid("a.service"), pid)

	r.sh("rm two; kill " + pid)
	r.awaitExecution(last, record.Failed, record.NotExecuted)
}

func countsCrashes(r *rig) {
	base := versioned("base.service", 1)
	copies := []Copy{
		copyOf("exits.service", "[Service]\nExecStart=sleep 0.1\nRestart=always\n"),
		copyOf("crashes.service", "[Service]\nExecStart=sh -c 'sleep 0.1; exit 3'\nRestart=always\n"),
		copyOf("caught.service", "[Service]\nExecStart=sleep 0.1\n"),
		copyOf("job.service", "[Service]\nType=oneshot\nExecStart=false\n"),
		copyOf("dependent.service", sleeper+"Restart=always\n[Unit]\nRequires=base.service\nAfter=base.service\n"),
	}
	r.set(append(copies, base)...)
	r.awaitState("dependent.service", record.Running, "")
	for _, command := range []string{"systemctl restart base.service", "systemctl stop dependent.service", "systemctl restart dependent.service"} {
		pid := r.pid("dependent.service")
		r.sh(command)
		r.awaitNewPID("dependent.service", pid)
	}
	for _, c := range copies[:3] {
		r.await(c.Name+" has crashed repeatedly", func() bool { return r.copy(c.Name).Crashes == record.RepeatedCrashes })
	}
	r.await("the job has failed twice", func() bool { return r.copy("job.service").Failures > 1 })
	equal(r, "crashes of the job", r.copy("job.service").Crashes, 0)
	equal(r, "crashes of the dependent", r.copy("dependent.service").Crashes, 0)

	r.restart()
	r.set(copies[0])
	equal(r, "crashes after a restart of stewardd", r.copy(copies[0].Name).Crashes, record.RepeatedCrashes)
	r.deploy(versioned(copies[0].Name, 2))
	equal(r, "crashes of the next version", r.copy(copies[0].Name).Crashes, 0)
}

func neverStaysUp(r *rig) {
	cases := []struct {
		lines string
		want  record.Code
	}{
		{"ExecStart=true\nExecStartPost=sleep 0.2", record.RunExited},
		{"Type=forking\nExecStart=true", record.RunExited},
		{"ExecStart=sleep infinity\n[Unit]\nStopWhenUnneeded=yes", record.KeepsBeingStopped},
	}
	var copies []Copy
	for i, test := range cases {
		copies = append(copies, copyOf(fmt.Sprintf("case%d.service", i), "[Service]\n"+test.lines+"\n"))
	}
	r.set(copies...)
	for i, test := range cases {
		r.await(fmt.Sprintf("%q keeps failing, as %s", test.lines, test.want), func() bool {
			s := r.copy(copies[i].Name)
			return s.State == record.Failed && s.Failures > 1 && s.Cause.Code == test.want
		})
	}
}

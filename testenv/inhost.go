package testenv

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	insideVariable = "TESTENV_IN_HOST"
	// programsDir is where hosts see what [Env.addProgram] adds.
	programsDir = "/opt/testenv/"
)

// InHost moves a test into a host of its own, where it is root and has a real systemd:
//
//	if !testenv.InHost(t) {
//		return
//	}
//
// Outside, it boots the host, runs the same test there, takes on its result and
// returns false. Inside, it returns true, and the checkout is read-only.
func InHost(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	e := New(t)
	h := e.addHost("host")
	h.readOnly = []string{e.checkout()}
	h.PowerOn()
	e.addProgram("test", fmt.Sprintf("/proc/%d/exe", os.Getpid()))

	cmd, err := h.hostCommand(append([]string{"env", "--chdir", e.workingDir(), programsDir + "test"}, testFlags(t)...)...)
	e.check(err)
	cmd.Env = append(cmd.Env, insideVariable+"=1", "GORACE=atexit_sleep_ms=0")
	log := e.path("test.log")
	p := e.startLogged("commands", cmd, log)
	<-p.done
	out, err := os.ReadFile(log)
	e.check(err)

	t.Logf("in the host:\n%s", out)
	switch {
	case p.err != nil:
		t.Fatalf("failed in the host: %v", p.err)
	case strings.Contains(string(out), "--- SKIP: "+t.Name()+" ("):
		t.Skip("skipped in the host")
	case !strings.Contains(string(out), "--- PASS: "+t.Name()+" ("):
		t.Fatal("did not run in the host; its name must be the same on every run")
	}
	return false
}

// testFlags make the test binary run t alone.
func testFlags(t *testing.T) []string {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	flags := []string{"-test.v", "-test.run=" + pattern, fmt.Sprint("-test.short=", testing.Short())}
	if deadline, ok := t.Deadline(); ok {
		// The inner test times out first, so that its stacks are shown.
		flags = append(flags, fmt.Sprint("-test.timeout=", time.Until(deadline)*9/10))
	}
	return flags
}

// addProgram copies an executable to programsDir. Another process does the
// writing: a file open for writing here would leak into concurrent forks, and
// could not be executed meanwhile.
func (e *Env) addProgram(name, source string) {
	e.t.Helper()
	e.must(command("install", source, e.hub.proc("root", e.path("memory/programs", name))))
}

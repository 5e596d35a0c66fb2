package testenv

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const victimVariable = "TESTENV_VICTIM"

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) != "" {
		Main(playVictim)
	}
	os.Exit(m.Run())
}

// playVictim boots a host, says what it has, and fails when its input ends.
func playVictim(t TB) {
	env := New(t)
	env.Boot("a")
	env.Repo()
	fmt.Println(env.scratch.dir, env.scratch.cgroup, env.scratch.janitor.Process.Pid)
	_, err := io.Copy(io.Discard, os.Stdin)
	t.Fatalf("input ended: %v", err)
}

type victim struct {
	*exec.Cmd
	input       io.Closer
	dir, cgroup string
	janitor     int
}

func startVictim(env *Env) *victim {
	v := &victim{Cmd: exec.Command("/proc/self/exe")}
	v.Env = []string{victimVariable + "=1"}
	v.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := v.StdoutPipe()
	env.check(err)
	v.input, err = v.StdinPipe()
	env.check(err)
	env.check(v.Start())
	_, err = fmt.Fscanln(output, &v.dir, &v.cgroup, &v.janitor)
	env.check(err)
	return v
}

// gone implies that no process is left, since only an empty cgroup can be removed.
func (v *victim) gone() bool { return !exists(v.dir) && !exists(v.cgroup) }

func TestCleansUpAfterFailure(t *testing.T) {
	t.Parallel()
	env := New(t)
	v := startVictim(env)
	env.check(v.input.Close())
	if err := v.Wait(); v.ProcessState.ExitCode() != 1 || !v.gone() {
		t.Errorf("ended with %v; cleaned up: %v", err, v.gone())
	}
}

func TestCleansUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	env := New(t)
	v := startVictim(env)
	// A terminal signals the whole group. Not with SIGINT, which background jobs ignore.
	env.check(syscall.Kill(-v.Process.Pid, syscall.SIGTERM))
	if v.Wait() == nil {
		t.Error("the victim ended well")
	}
	env.Await("the environment is gone", v.gone)
}

func TestCleansUpAfterKilledRunButNotLiveOne(t *testing.T) {
	t.Parallel()
	env := New(t)
	live := env.Boot("live")
	v := startVictim(env)
	env.check(syscall.Kill(v.janitor, syscall.SIGKILL))
	env.check(v.Process.Kill())
	if v.Wait() == nil {
		t.Error("the victim ended well")
	}
	env.Await("a new environment has swept the old one away", func() bool {
		New(t)
		return v.gone()
	})
	live.Must("systemctl", "is-system-running", "--wait")
}

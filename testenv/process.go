package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

	// commandTimeout only keeps a hung command from hanging its test.
	commandTimeout = 3 * time.Minute
)

// command prepares a process that inherits neither this one's variables nor its terminal.
func command(args ...string) *exec.Cmd {
	// env looks the program up in systemPath, which unlike a user's PATH has sbin.
	cmd := exec.Command("/usr/bin/env", args...)
	cmd.Env = []string{"PATH=" + systemPath, "LANG=C.UTF-8"}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// script gives the command line that runs an embedded script.
func script(name, text string, args ...string) []string {
	return append([]string{"bash", "-c", text, name}, args...)
}

// A process is a child that lives in the environment's cgroup.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // Set once done is closed.
}

// start runs cmd in the named child of the environment's cgroup.
func (e *Env) start(cgroup string, cmd *exec.Cmd) (*process, error) {
	path := filepath.Join(e.scratch.cgroup, cgroup)
	if err := os.Mkdir(path, 0o755); err != nil && !os.IsExist(err) {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
	}()
	return p, nil
}

// startLogged starts a lasting process whose output is added to the file log.
func (e *Env) startLogged(cgroup string, cmd *exec.Cmd, log string) *process {
	e.t.Helper()
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	e.check(err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	p, err := e.start(cgroup, cmd)
	e.check(err)
	return p
}

// awaitStart waits until ready, and fails with the log if p ends first.
func (e *Env) awaitStart(what string, p *process, log string, ready func() bool) {
	e.t.Helper()
	started := poll(2*time.Millisecond, func() bool { return p.ended() || ready() })
	if !started || p.ended() {
		text, _ := os.ReadFile(log)
		e.t.Fatalf("testenv: %s did not start:\n%s", what, text)
	}
}

// output runs cmd and returns its standard output, less trailing newlines.
// An error includes standard error.
func (e *Env) output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := e.start("commands", cmd)
	if err != nil {
		return "", err
	}
	timeout := time.AfterFunc(commandTimeout, func() { p.signal(syscall.SIGKILL) })
	<-p.done
	if err = p.err; !timeout.Stop() {
		err = fmt.Errorf("killed after %v", commandTimeout)
	}
	if err != nil {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimRight(stdout.String(), "\n"), err
}

func (e *Env) must(cmd *exec.Cmd) string {
	e.t.Helper()
	out, err := e.output(cmd)
	if err != nil {
		e.t.Fatalf("testenv: %s: %v", strings.Join(cmd.Args[1:], " "), err)
	}
	return out
}

// enter prepares a command in those of p's namespaces that nsenter's flags select.
func (p *process) enter(flags string, args ...string) *exec.Cmd {
	return command(append([]string{"nsenter", "--target", p.pid(), flags, "--"}, args...)...)
}

func (p *process) pid() string { return strconv.Itoa(p.cmd.Process.Pid) }

// proc names a file in p's directory under /proc.
func (p *process) proc(elem ...string) string {
	return filepath.Join("/proc", p.pid(), filepath.Join(elem...))
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// signal signals p's process group, unless p has ended.
func (p *process) signal(sig syscall.Signal) {
	if !p.ended() {
		_ = syscall.Kill(-p.cmd.Process.Pid, sig) // It may have ended since.
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Package testenv boots real hosts for tests, benchmarks and the demo.
//
// A [Host] is systemd as PID 1 of its own namespaces, on a copy-on-write view
// of the machine's root, or of a [Distro]'s. The hosts of one [Env] share a bridge
// with no route out. Environments are independent, so tests may run in parallel.
//
// An environment leaves nothing behind, however its process ends. Methods that
// return no error fail the test instead.
package testenv

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/txtar"
)

// SharedDir is where every host sees [Env.Shared]. Any user can write to it.
const SharedDir = "/shared"

//go:embed base.txtar
var baseFiles []byte

// TB is the part of [testing.TB] that an environment needs. [Main] provides
// one for programs.
type TB interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Env is one private network with its hosts and servers.
type Env struct {
	// Shared is the directory that hosts see as [SharedDir].
	Shared string
	// OwnBinaries gives each host its own copy of stewardd, so that hosts share
	// none of its pages, as real ones share none. Set it before the first boot.
	OwnBinaries bool
	// Release is the commit of a release that hosts have in place of the current
	// build, each until [Host.InstallUpgrade]. Set it before the first boot.
	Release string
	// Distros gives some hosts, by name, another distribution than [DefaultDistro]. Set it before they first boot.
	Distros map[string]Distro

	t       TB
	scratch *scratch
	hub     *process

	stewardAdded sync.Once

	mu    sync.Mutex
	hosts []*Host
	ports int
}

// New makes an environment with no hosts, and removes it when the test ends.
// Without root it skips the test, unless CI=true or TESTENV_REQUIRED is set.
func New(t TB) *Env {
	t.Helper()
	e := &Env{t: t}
	if os.Geteuid() != 0 {
		Unavailable(e.t, "booting hosts needs root")
	}
	for _, name := range []string{"/lib/systemd/systemd", "dbus-daemon", "ip", "nsenter", "setpriv"} {
		e.program(name)
	}
	cgroups, err := cgroupMount()
	if err != nil {
		Unavailable(e.t, err.Error())
	}
	sweep(cgroups)
	e.scratch, err = newScratch(cgroups)
	e.check(err)
	t.Cleanup(e.close)

	e.Shared = e.mkdir("shared")
	e.check(os.Chmod(e.Shared, 0o777))
	e.check(txtar.Write(txtar.Parse(baseFiles), e.mkdir("base")))
	e.startHub()
	return e
}

// Hosts lists the hosts in the order of their first boot, powered off or not.
func (e *Env) Hosts() []*Host {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.hosts)
}

func (e *Env) close() {
	for _, h := range e.Hosts() {
		h.reportRaces()
	}
	if e.t.Failed() {
		for _, h := range e.Hosts() {
			h.logStewardJournal()
		}
	}
	if err := e.scratch.remove(); err != nil {
		e.t.Errorf("testenv: %v", err)
	}
}

// Unavailable skips a test that lacks something, or fails it where every test must run.
func Unavailable(t TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" || os.Getenv("TESTENV_REQUIRED") != "" {
		t.Fatalf("testenv: %s", reason)
	}
	t.Skipf("testenv: %s; `make test` sets everything up", reason)
}

func (e *Env) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("testenv: %v", err)
	}
}

// path names a file in the environment's scratch directory.
func (e *Env) path(elem ...string) string {
	return filepath.Join(e.scratch.dir, filepath.Join(elem...))
}

func (e *Env) mkdir(elem ...string) string {
	e.t.Helper()
	dir := e.path(elem...)
	e.check(os.MkdirAll(dir, 0o755))
	return dir
}

// checkout finds the root of the module that holds the working directory.
func (e *Env) checkout() string {
	e.t.Helper()
	start := e.workingDir()
	for dir := start; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	e.t.Fatalf("testenv: %q is not inside a checkout of steward", start)
	return ""
}

func (e *Env) workingDir() string {
	e.t.Helper()
	dir, err := os.Getwd()
	e.check(err)
	dir, err = filepath.EvalSymlinks(dir)
	e.check(err)
	return dir
}

// program finds a system program, preferring the copy that scripts/setup unpacked.
func (e *Env) program(name string) string {
	e.t.Helper()
	dirs := append([]string{e.tools() + "/usr/bin", e.tools() + "/usr/sbin", "/"}, strings.Split(systemPath, ":")...)
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	Unavailable(e.t, fmt.Sprintf("%q is not installed", name))
	return ""
}

// tools is where scripts/setup unpacks the servers that it does not install.
func (e *Env) tools() string {
	return filepath.Join(e.checkout(), "bin", "tools")
}

package executor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"steward/executor/systemd"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/testenv"
)

const (
	patience = 30 * time.Second
	sleeper  = "[Service]\nExecStart=sleep infinity\n"
	runDir   = "/run/systemd/system/"
)

// rig is an executor on a throwaway host.
type rig struct {
	*testing.T
	*Executor
	dir    string // for units to write in
	serial int64
	halt   func()

	// listener is a connection of the rig's own, on which monitor hears of each daemon-reload.
	listener      *systemd.Conn
	monitor       *systemd.Monitor
	daemonReloads int

	mu   sync.Mutex
	logs bytes.Buffer
}

type scenario struct {
	name string
	run  func(*rig)
}

// onHost runs scenarios in turn on one host. Each must leave nothing behind once its goal is empty.
func onHost(t *testing.T, scenarios ...scenario) {
	t.Parallel()
	if !testenv.InHost(t) {
		return
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			r := &rig{T: t, dir: t.TempDir()}
			r.listen()
			r.begin()
			defer func() { r.halt() }()
			defer r.empty()
			s.run(r)
		})
	}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.Write(p)
}

func (r *rig) logText() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.String()
}

func (r *rig) logged(text string) int { return strings.Count(r.logText(), text) }

func (r *rig) listen() {
	r.monitor = systemd.NewMonitor(func() {})
	conn, err := systemd.Dial(r.Context(), r.monitor)
	if err != nil {
		r.Fatal(err)
	}
	r.listener = conn
}

// reloads counts the daemon-reloads that systemd has announced in this scenario. It does not work after a daemon-reexec.
func (r *rig) reloads() int {
	r.Helper()
	// The answer to any call comes after the signals that were sent before it.
	if _, err := r.listener.ShuttingDown(r.Context()); err != nil {
		r.Fatal(err)
	}
	r.daemonReloads += r.monitor.TakeChanges().DaemonReloads
	return r.daemonReloads
}

// begin runs a new executor, which knows only what is on the host.
func (r *rig) begin() {
	e := New(slog.New(slog.NewTextHandler(r, nil)), Options{StateDir: r.dir + "/state", AgeIdentity: r.dir + "/identity"})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := e.Run(ctx); err != nil {
			r.Errorf("Run: %v", err)
		}
	})
	r.Executor, r.halt = e, func() { cancel(); running.Wait() }
}

func (r *rig) restart() {
	r.halt()
	r.begin()
}

func (r *rig) empty() {
	r.set()
	r.await("no copy is left", func() bool { return len(r.Status().Copies) == 0 })
	for _, pattern := range []string{"/run/steward-units/*/*", r.dir + "/state/*/*", "/run/systemd/system*/*/zzz-steward.conf"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			r.Errorf("left behind: %v", left)
		}
	}
}

// set gives the executor a goal, and waits until Status accounts for it.
func (r *rig) set(copies ...Copy) {
	r.Helper()
	r.serial++
	r.Set(Goal{Serial: r.serial, Copies: copies})
	r.await("the goal is taken", func() bool { return r.Status().Serial == r.serial })
}

// deploy sets a goal, and waits until each copy's content runs or, if it is not to start, is loaded.
func (r *rig) deploy(copies ...Copy) {
	r.Helper()
	r.set(copies...)
	for _, c := range copies {
		r.await(c.Name+" is deployed", func() bool {
			s := r.copy(c.Name)
			return s.Hash == c.Content.Hash && (s.State == record.Running || s.State == record.Done || s.State == record.Loaded && !c.Content.Start)
		})
	}
}

func (r *rig) await(what string, cond func() bool) {
	r.Helper()
	timeout := time.After(patience)
	for !cond() {
		select {
		case <-r.Changed():
		case <-time.After(20 * time.Millisecond):
		case <-timeout:
			r.Fatalf("timed out until %s\nstatus: %+v\nlog:\n%s", what, r.Status(), r.logText())
		}
	}
}

func (r *rig) copy(name string) CopyStatus {
	for _, c := range r.Status().Copies {
		if c.Name == name {
			return c
		}
	}
	return CopyStatus{}
}

// awaitState waits for a state with a reason that holds the given text. No state means absent.
func (r *rig) awaitState(name string, state record.CopyState, reason string) {
	r.Helper()
	r.await(fmt.Sprintf("%s is %q with reason %q", name, state, reason), func() bool {
		c := r.copy(name)
		return c.State == state && strings.Contains(words.Sentence(c.Cause), reason)
	})
}

// awaitNewPID waits until the unit runs as another process than old.
func (r *rig) awaitNewPID(name, old string) {
	r.Helper()
	r.await(name+" runs anew", func() bool {
		pid := r.pid(name)
		return pid != old && pid != "0" && r.copy(name).State == record.Running
	})
}

func (r *rig) sh(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *rig) show(name, property string) string {
	r.Helper()
	return r.sh("systemctl show --value -p " + property + " '" + name + "'")
}

func (r *rig) pid(name string) string { return r.show(name, "MainPID") }

func (r *rig) write(path, text string) {
	r.Helper()
	r.sh("mkdir -p " + filepath.Dir(path))
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.Fatal(err)
	}
}

// hostUnit gives the host a file of its own until the scenario ends.
func (r *rig) hostUnit(path, text string) {
	r.write(path, text)
	r.Cleanup(func() { _ = os.Remove(path) })
}

// read returns a file's text, or "" if there is none. A relative path is in the scenario's directory.
func (r *rig) read(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	data, _ := os.ReadFile(path)
	return string(data)
}

// script is a command line for a unit that runs in the scenario's directory.
func (r *rig) script(text string) string { return "sh -c 'cd " + r.dir + "; " + text + "'\n" }

// until is a script that ends once the scenario has made a file.
func (r *rig) until(file string) string {
	return r.script("until test -e " + file + "; do sleep 0.02; done")
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v\nlog:\n%s", what, got, want, r.logText())
	}
}

type option func(*manifest.Content)

func loadedOnly(c *manifest.Content) { c.Start = false }
func triggered(c *manifest.Content)  { c.Start, c.Triggered = false, true }
func takeOver(c *manifest.Content)   { c.TakeOver = true }

func globs(pattern string, keys ...string) option {
	return func(c *manifest.Content) {
		for _, key := range keys {
			c.Globs = append(c.Globs, unitfile.Setting{Section: "Unit", Key: key, Value: pattern})
		}
	}
}

func withFile(path, text string) option {
	return func(c *manifest.Content) { c.Files = append(c.Files, manifest.File{Path: path, Data: []byte(text)}) }
}

func copyOf(name, text string, options ...option) Copy {
	c := &manifest.Content{Name: name, Start: true}
	for _, o := range append([]option{withFile(name, text)}, options...) {
		o(c)
	}
	c.Version = fmt.Sprintf("%.20x", sha256.Sum256(fmt.Append(nil, c.Files, c.Settings, c.Shipped, c.Secrets)))
	c.Hash = fmt.Sprintf("%.20x", sha256.Sum256(fmt.Append(nil, *c)))
	return Copy{Name: name, Content: c, Shipped: c.Shipped}
}

// versioned is a long-running service with a version in its environment.
func versioned(name string, version int, options ...option) Copy {
	return copyOf(name, fmt.Sprintf("%sEnvironment=V=%d\n", sleeper, version), options...)
}

func many(n, version int) []Copy {
	copies := make([]Copy, n)
	for i := range copies {
		copies[i] = versioned(fmt.Sprintf("many@%d.service", i), version)
	}
	return copies
}

func held(c Copy, reason string) Copy {
	c.HoldFor = record.Reason{Code: record.Sentence, Detail: reason}
	return c
}

// runsVersion reports whether the main process of a versioned service has that version.
func (r *rig) runsVersion(name string, version int) bool {
	return strings.Contains(r.read("/proc/"+r.pid(name)+"/environ"), fmt.Sprintf("V=%d\x00", version))
}

func (r *rig) awaitVersion(name string, version int) {
	r.Helper()
	r.await(fmt.Sprint(name, " runs version ", version), func() bool { return r.runsVersion(name, version) })
}

func onChange(o manifest.OnChange) option { return func(c *manifest.Content) { c.OnChange = o } }

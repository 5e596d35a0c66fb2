package testenv

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

//go:embed scripts/boot.sh
var bootScript string

var hostName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]{0,62}$`)

// Host is a machine with a real systemd. All its files but /run and /tmp
// survive a reboot; /var, /root, /etc/steward and /etc/systemd start empty.
type Host struct {
	Name      string
	IP        string
	MachineID string // The same for the same name, so that runs are repeatable.

	env      *Env
	number   int      // The last part of IP.
	readOnly []string // The machine's directories that the host sees at the same path.
	init     atomic.Pointer[process]

	stewardLinked sync.Once
	upgraded      atomic.Bool

	mu      sync.Mutex // Held while power or the network changes.
	boots   int
	cutOff  bool
	dropsTo map[string]bool
}

// Boot adds a host, and returns once its systemd, bus and journal are up.
func (e *Env) Boot(name string) *Host {
	e.t.Helper()
	h := e.addHost(name)
	h.PowerOn()
	return h
}

func (e *Env) addHost(name string) *Host {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	number := firstHost + len(e.hosts)
	switch {
	case !hostName.MatchString(name):
		e.t.Fatalf("testenv: %q is not a host name", name)
	case slices.ContainsFunc(e.hosts, func(h *Host) bool { return h.Name == name }):
		e.t.Fatalf("testenv: there is already a host %q; PowerOn starts it again", name)
	case number > lastHost:
		e.t.Fatalf("testenv: no address is left for host %q", name)
	}
	sum := sha256.Sum256([]byte(name))
	h := &Host{
		Name: name, IP: subnet + strconv.Itoa(number), MachineID: fmt.Sprintf("%x", sum[:16]),
		env: e, number: number, dropsTo: map[string]bool{},
	}
	e.hosts = append(e.hosts, h)
	return h
}

// On reports whether the host has power.
func (h *Host) On() bool { return h.running() != nil }

// running returns the host's PID 1, or nil if it is off.
func (h *Host) running() *process {
	if init := h.init.Load(); init != nil && !init.ended() {
		return init
	}
	return nil
}

// PowerOn boots the host if it is off. It does not wait for stewardd.
func (h *Host) PowerOn() {
	e := h.env
	e.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.On() {
		return
	}
	bootID, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	e.check(err)
	args := append([]string{e.scratch.dir, h.Name, h.MachineID, strings.TrimSpace(string(bootID)), e.rootOf(h.Name)}, h.readOnly...)
	cmd := e.hub.enter("--mount", append([]string{"unshare", "--mount", "--cgroup"}, script("boot", bootScript, args...)...)...)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
	networkUp, err := cmd.StdinPipe()
	e.check(err)

	h.boots++
	log := e.mkdir("hosts", h.Name) + "/boot.log"
	init := e.startLogged(fmt.Sprintf("host-%s-%d", h.Name, h.boots), cmd, log)
	h.plugIn(init)
	_ = networkUp.Close() // Already closed if the boot has failed, which the log explains.
	e.awaitStart("host "+h.Name, init, log, func() bool { return exists(init.proc("root/run/testenv-booted")) })
	h.init.Store(init)
}

// PowerOff cuts the power: no unit is stopped and no peer is told. Unlike in a
// real power cut, writes that were not synced are kept.
func (h *Host) PowerOff() {
	h.env.t.Helper()
	h.halt(func(init *process) {
		// Unplug first, or the kernel would close each connection politely.
		h.env.ip(h.env.hub, "link set %s down", port(init))
		init.signal(syscall.SIGKILL)
	})
}

// Shutdown stops every unit in order and then powers off.
func (h *Host) Shutdown() {
	h.env.t.Helper()
	const poweroff = syscall.Signal(34 + 4) // SIGRTMIN+4, as the C library counts.
	h.halt(func(init *process) { h.env.check(init.cmd.Process.Signal(poweroff)) })
}

func (h *Host) halt(begin func(init *process)) {
	h.env.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if init := h.running(); init != nil {
		begin(init)
		h.env.Await(h.Name+" is off", init.ended)
	}
}

// Reboot shuts the host down cleanly and boots it again.
func (h *Host) Reboot() {
	h.env.t.Helper()
	h.Shutdown()
	h.PowerOn()
}

package testenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrOff is the error of a command or request to a host that is powered off.
var ErrOff = errors.New("host is powered off")

// hostCommand prepares a command that runs as root in the host.
func (h *Host) hostCommand(args ...string) (*exec.Cmd, error) {
	init := h.running()
	if init == nil {
		return nil, ErrOff
	}
	cmd := init.enter("--all", args...)
	cmd.Env = append(cmd.Env, "HOME=/root")
	return cmd, nil
}

// Run runs a command as root in the host and returns its standard output, less
// trailing newlines, even if it fails. The error includes standard error and
// wraps an [exec.ExitError].
func (h *Host) Run(args ...string) (string, error) {
	return h.runWithInput("", args...)
}

func (h *Host) runWithInput(input string, args ...string) (out string, err error) {
	cmd, err := h.hostCommand(args...)
	if err == nil {
		cmd.Stdin = strings.NewReader(input)
		cmd.Env = append(cmd.Env, raceOptions)
		out, err = h.env.output(cmd)
	}
	if err != nil {
		err = fmt.Errorf("%s: %s: %w", h.Name, strings.Join(args, " "), err)
	}
	return out, err
}

// Must is [Host.Run] for a command that has to succeed.
func (h *Host) Must(args ...string) string {
	h.env.t.Helper()
	out, err := h.Run(args...)
	if err != nil {
		h.env.t.Fatalf("%v\n%s", err, out)
	}
	return out
}

// Shell gives a command line with which root can run commands in the host
// from a terminal, until the host next boots.
func (h *Host) Shell() string {
	return "nsenter --all --target " + h.init.Load().pid()
}

// WriteFile writes a file in the host, and the directories that lead to it.
func (h *Host) WriteFile(path, content string, mode fs.FileMode) {
	h.env.t.Helper()
	_, err := h.runWithInput(content, "install", "-D", "-m", fmt.Sprintf("%o", mode.Perm()), "/dev/stdin", path)
	h.env.check(err)
}

// ReadFile reads a file in the host.
func (h *Host) ReadFile(path string) (string, error) {
	var content []byte
	err := h.withPath(path, func(outside string) (err error) {
		content, err = os.ReadFile(outside)
		return err
	})
	return string(content), err
}

// HTTPClient sends every request to a Unix socket in the host, whatever the
// URL's host part. It stays usable across reboots.
func (h *Host) HTTPClient(socket string) *http.Client {
	dial := func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		err = h.withPath(socket, func(outside string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", outside)
			return err
		})
		return conn, err
	}
	return &http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// withPath gives use a name for one of the host's files. Going straight through
// /proc/PID/root would follow absolute symbolic links out of the host.
func (h *Host) withPath(path string, use func(outside string) error) error {
	init := h.running()
	if init == nil {
		return fmt.Errorf("%s: %w", h.Name, ErrOff)
	}
	root, err := os.Open(init.proc("root"))
	if err != nil {
		return err
	}
	defer root.Close()
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(int(root.Fd()), path, how)
	for errors.Is(err, unix.EAGAIN) { // A rename or mount anywhere interrupts a look-up of "..".
		fd, err = unix.Openat2(int(root.Fd()), path, how)
	}
	if err != nil {
		return fmt.Errorf("%s: open %s: %w", h.Name, path, err)
	}
	defer unix.Close(fd)
	return use("/proc/self/fd/" + strconv.Itoa(fd))
}

// Unit is what systemd says of a unit.
type Unit struct {
	Load, Active, Sub string
	Result            string
	Path              string // Of the unit file.
	PID               int    // Of the main process, as the host counts; 0 without one.
	Invocation        string // Differs with every start; a PID may come again after a reboot.
	Restarts          int    // By systemd's own Restart=.
}

// Unit asks systemd about a unit. On a host that is off, it returns the zero Unit.
func (h *Host) Unit(name string) Unit {
	h.env.t.Helper()
	out := h.systemctl("show", "--property=LoadState,ActiveState,SubState,Result,FragmentPath,MainPID,InvocationID,NRestarts", "--", name)
	p := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		key, value, _ := strings.Cut(line, "=")
		p[key] = value
	}
	u := Unit{
		Load: p["LoadState"], Active: p["ActiveState"], Sub: p["SubState"],
		Result: p["Result"], Path: p["FragmentPath"], Invocation: p["InvocationID"],
	}
	// Only services have these two.
	u.PID, _ = strconv.Atoi(p["MainPID"])
	u.Restarts, _ = strconv.Atoi(p["NRestarts"])
	return u
}

// systemctl asks systemd a question. A host that is off answers nothing.
func (h *Host) systemctl(args ...string) (out string) {
	h.env.t.Helper()
	// systemd is deaf for a moment while it executes itself again, or shuts down.
	h.env.Eventually("systemd answers on "+h.Name, func() (err error) {
		out, err = h.Run(append([]string{"systemctl"}, args...)...)
		if errors.Is(err, ErrOff) {
			return nil
		}
		return err
	})
	return out
}

// Active reports whether the host is on and the unit is active.
func (h *Host) Active(unit string) bool {
	h.env.t.Helper()
	return h.Unit(unit).Active == "active"
}

// ActiveUnits lists the active units that match a glob, in order.
func (h *Host) ActiveUnits(glob string) []string {
	h.env.t.Helper()
	var names []string
	for line := range strings.Lines(h.systemctl("list-units", "--state=active", "--plain", "--no-legend", "--full", "--", glob)) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

// PID returns the unit's main process, or 0.
func (h *Host) PID(unit string) int {
	h.env.t.Helper()
	return h.Unit(unit).PID
}

// Signal signals the unit's main process.
func (h *Host) Signal(unit string, sig syscall.Signal) {
	h.env.t.Helper()
	// Later versions of systemctl take this for an abbreviation of --kill-whom.
	h.Must("systemctl", "kill", "--kill-who=main", "--signal="+strconv.Itoa(int(sig)), "--", unit)
}

// Journal returns the messages from and about a unit, over all boots, also
// while the host is off. A message takes a moment to arrive, so await it.
func (h *Host) Journal(unit string) string {
	h.env.t.Helper()
	out, err := h.journal(unit, "--output=cat")
	h.env.check(err)
	return out
}

func (h *Host) journal(unit string, flags ...string) (string, error) {
	args := []string{"journalctl", "--quiet", "--all", "--unit", unit, "--directory", h.env.path("hosts", h.Name, "var/log/journal")}
	return h.env.output(command(append(args, flags...)...))
}

package testenv

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// HubIP is the bridge's address, where the Git servers and etcd listen.
const HubIP = subnet + "1"

const (
	subnet = "10.77.0."
	// Hosts take the addresses from firstHost up, in the order of their first boot.
	firstHost, lastHost = 11, 254
	// nobodyMAC belongs to no interface, so frames sent to it vanish.
	nobodyMAC = "02:00:00:00:ff:ff"
)

//go:embed scripts/hub.sh
var hubScript string

func (e *Env) startHub() {
	e.t.Helper()
	memory, log := e.mkdir("memory"), e.path("hub.log")
	cmd := command(append([]string{"unshare", "--mount", "--net"}, script("hub", hubScript, memory, HubIP+"/24")...)...)
	e.hub = e.startLogged("hub", cmd, log)
	e.awaitStart("the network", e.hub, log, func() bool { return exists(e.hub.proc("root", memory, "ready")) })
}

// ip runs commands of ip(8), one a line, in p's network namespace.
func (e *Env) ip(p *process, format string, args ...any) {
	e.t.Helper()
	cmd := p.enter("--net", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format+"\n", args...))
	e.must(cmd)
}

// plugIn gives a booting host its interface, with the faults that it had before.
func (h *Host) plugIn(init *process) {
	e := h.env
	e.t.Helper()
	e.ip(e.hub, "link add %s up type veth peer name eth0 address 02:00:00:00:00:%02x netns %s", port(init), h.number, init.pid())
	e.ip(init, "link set lo up\naddress add %s/24 dev eth0\nlink set eth0 up", h.IP)
	for ip := range h.dropsTo {
		h.drop(init, ip)
	}
	if !h.cutOff {
		e.ip(e.hub, "link set %s master hub", port(init))
	}
}

// port names the bridge's end of a host's link. It differs from boot to boot
// because the kernel takes a moment to remove the old one.
func port(init *process) string { return "host" + init.pid() }

// CutOff silently drops all that the host sends or is sent, Git and etcd
// included, until [Host.Reconnect]. It outlasts a reboot.
func (h *Host) CutOff() {
	h.env.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cutOff = true
	if init := h.running(); init != nil {
		h.env.ip(h.env.hub, "link set %s nomaster", port(init))
	}
}

// DropTo silently drops what the host sends to these addresses, but not what
// they send to it, until [Host.Reconnect]. It outlasts a reboot.
func (h *Host) DropTo(ips ...string) {
	h.env.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, ip := range ips {
		h.dropsTo[ip] = true
		if init := h.running(); init != nil {
			h.drop(init, ip)
		}
	}
}

// drop misaddresses frames. A blackhole route would tell the sender at once.
func (h *Host) drop(init *process, ip string) {
	h.env.t.Helper()
	h.env.ip(init, "neighbour replace %s lladdr %s dev eth0 nud permanent", ip, nobodyMAC)
}

// Reconnect undoes [Host.CutOff] and [Host.DropTo].
func (h *Host) Reconnect() {
	h.env.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cutOff = false
	clear(h.dropsTo)
	if init := h.running(); init != nil {
		h.env.ip(h.env.hub, "link set %s master hub", port(init))
		h.env.ip(init, "neighbour flush dev eth0 nud all")
	}
}

// Partition separates two groups of hosts in both directions, until [Env.Heal].
// Both still reach Git, an external etcd and any other host.
func (e *Env) Partition(left, right []*Host) {
	e.t.Helper()
	for _, l := range left {
		for _, r := range right {
			l.DropTo(r.IP)
			r.DropTo(l.IP)
		}
	}
}

// Heal reconnects every host.
func (e *Env) Heal() {
	e.t.Helper()
	for _, h := range e.Hosts() {
		h.Reconnect()
	}
}

// Dial connects from [HubIP] to a numeric address in the test network.
func (e *Env) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return inNetwork(e.hub, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

// HTTPClient makes requests from [HubIP] to numeric addresses in the test network.
func (e *Env) HTTPClient() *http.Client {
	return &http.Client{Timeout: patience, Transport: &http.Transport{DialContext: e.Dial, DisableKeepAlives: true}}
}

// newAddress reserves an address for a server.
func (e *Env) newAddress() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ports++
	return fmt.Sprintf("%s:%d", HubIP, 9000+e.ports)
}

// inNetwork calls open on a thread in p's network namespace. A socket stays in
// the namespace where it was made.
func inNetwork[Socket any](p *process, open func() (Socket, error)) (socket Socket, err error) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		runtime.UnlockOSThread()
		return socket, err
	}
	defer home.Close()
	target, err := os.Open(p.proc("ns/net"))
	if err == nil {
		err = errors.Join(unix.Setns(int(target.Fd()), unix.CLONE_NEWNET), target.Close())
	}
	if err == nil {
		socket, err = open()
	}
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		return socket, err // The thread stays locked, so it ends with its goroutine.
	}
	runtime.UnlockOSThread()
	return socket, err
}

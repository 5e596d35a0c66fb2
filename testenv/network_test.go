package testenv

import (
	"strings"
	"testing"
	"time"
)

// listen makes the host record every UDP datagram to port 7000 in /run/heard.
func listen(h *Host) {
	h.WriteFile("/run/heard", "", 0o644)
	h.Must("systemd-run", "--unit=ear", "--socket-property=ListenDatagram=0.0.0.0:7000",
		"--property=StandardInput=socket", "--property=StandardOutput=append:/run/heard", "cat")
}

// hears sends the word, and reports whether it has ever arrived.
func hears(to, from *Host, word string) func() bool {
	return func() bool {
		from.Must("bash", "-c", "echo "+word+" >/dev/udp/"+to.IP+"/7000")
		return strings.Contains(to.Must("cat", "/run/heard"), word)
	}
}

func not(cond func() bool) func() bool { return func() bool { return !cond() } }

func TestNetworkFaults(t *testing.T) {
	t.Parallel()
	const moment = 300 * time.Millisecond
	env := New(t)
	a, b := env.Boot("a"), env.Boot("b")
	listen(a)
	listen(b)
	env.Await("b hears a", hears(b, a, "first"))
	env.Await("a hears b", hears(a, b, "first"))

	a.DropTo(b.IP)
	env.Await("a still hears b", hears(a, b, "one-way"))
	env.Consistently("b does not hear a", moment, not(hears(b, a, "one-way")))
	a.Reboot()
	env.Consistently("nor after a reboot", moment, not(hears(b, a, "one-way")))
	a.Reconnect()
	env.Await("b hears a again", hears(b, a, "reconnected"))

	listen(a)
	a.CutOff()
	env.Consistently("a hears nothing", moment, not(hears(a, b, "cut")))
	env.Consistently("a is not heard", moment, not(hears(b, a, "cut")))
	a.Reboot()
	env.Consistently("nor after a reboot", moment, not(hears(b, a, "cut")))
	env.Heal()
	env.Await("b hears a once more", hears(b, a, "healed"))
}

func TestNoRouteOut(t *testing.T) {
	t.Parallel()
	env := New(t)
	h := env.Boot("a")
	for place, routes := range map[string]string{
		"host":   h.Must("ip", "route"),
		"bridge": env.must(env.hub.enter("--net", "ip", "route")),
	} {
		if !strings.HasPrefix(routes, subnet+"0/24 ") || strings.Contains(routes, "\n") {
			t.Errorf("the %s has routes beyond the test network:\n%s", place, routes)
		}
	}
}

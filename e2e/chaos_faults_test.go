package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"steward/testenv"
)

var (
	faultKinds = []faultKind{
		powerCut, reboot, cutOff, partition, oneWay, sigkill, sigstop, restart, etcdOutage, gitOutage,
		pushEdit, pushPin, pushPin, pushPolicy, pushNoise, pushBad,
	}
	// The lengths fall short of the lease, and past the lease, the fence delay and the whole fence.
	faultLengths = []time.Duration{time.Second, time.Second, 7 * time.Second, 12 * time.Second, 25 * time.Second}
)

func pick[T any](c *chaos, from []T) T { return from[c.random.IntN(len(from))] }

// strike begins a fault on hosts that no other has, and returns how to end it; nil if it cannot be had now.
func (c *chaos) strike(f *fault, idle []*testenv.Host) (end func()) {
	take := func(n int) []*testenv.Host {
		for _, h := range idle[:n] {
			f.hosts = append(f.hosts, h.Name)
		}
		return idle[:n]
	}
	done := func() {}
	if len(idle) < 2 {
		return nil
	}
	switch f.kind {
	case powerCut:
		h := take(1)[0]
		h.PowerOff()
		return h.PowerOn
	case reboot:
		h := take(1)[0]
		h.Shutdown()
		return h.PowerOn
	case cutOff:
		h := take(1)[0]
		h.CutOff()
		return h.Reconnect
	case partition:
		side := take(2)
		for _, h := range side {
			for _, other := range c.Hosts() {
				if !slices.Contains(side, other) {
					h.DropTo(other.IP)
				}
			}
		}
		return func() { side[0].Reconnect(); side[1].Reconnect() }
	case oneWay:
		pair := take(2)
		pair[0].DropTo(pair[1].IP)
		return pair[0].Reconnect
	case sigkill:
		if h := take(1)[0]; h.PID(testenv.StewardUnit) != 0 {
			h.Signal(testenv.StewardUnit, syscall.SIGKILL)
		}
		return done
	case sigstop:
		h := take(1)[0]
		_, _ = h.Run("systemctl", "kill", "--kill-who=main", "--signal=STOP", testenv.StewardUnit) // it may be restarting
		return func() { thaw(h) }
	case restart:
		take(1)[0].RestartSteward()
		return done
	case etcdOutage:
		return c.splitServers(f, idle)
	case gitOutage:
		c.repo.Stop()
		return c.repo.Start
	}
	c.push(f)
	return done
}

// splitServers leaves every host running and etcd without a quorum.
func (c *chaos) splitServers(f *fault, idle []*testenv.Host) (end func()) {
	servers := c.Hosts()[:len(chaosServers)]
	if slices.ContainsFunc(servers, func(h *testenv.Host) bool { return !slices.Contains(idle, h) }) {
		return nil
	}
	f.hosts = chaosServers
	for i, h := range servers {
		h.DropTo(servers[(i+1)%3].IP, servers[(i+2)%3].IP)
	}
	return func() {
		for _, h := range servers {
			h.Reconnect()
		}
	}
}

// chaosUnit is a unit of the chaos repository, by the prefix of its name.
type chaosUnit struct{ version, pin, options string }

func (c *chaos) push(f *fault) {
	c.versions++
	version := fmt.Sprint("v", c.versions)
	switch f.kind {
	case pushEdit:
		f.unit = pick(c, []string{"global", "web@", "one-fenced", "one-manual", "one-restless"})
		c.units[f.unit].version = version
	case pushPin:
		f.unit = pick(c, []string{"one-manual", "one-restless", "one-restless"})
		c.units[f.unit].pin = pick(c, []string{"", "a", "b", "c", "d", "e"})
	case pushPolicy:
		f.unit = "one-restless"
		c.units[f.unit].options = pick(c, []string{"Failover=fenced", "Failover=manual"})
	case pushBad:
		c.history.bad[version] = true
		c.repo.Push(files{"units/global.service": beating(version) + "[X-Steward]\nGlobal=true\n", "units/one-fenced.service": service("Globl=true")})
		return
	}
	c.pushGood()
}

func (c *chaos) pushGood() {
	tree := files{"units/" + foreignUnit: beating("v0") + "[X-Steward]\nGlobal=true\n"}
	for name, u := range c.units {
		tree["units/"+name+".service"] = fmt.Sprintf("# push %d\n%s[X-Steward]\nHealthyAfter=500ms\nMachineID=%s\n%s\n", c.versions, beating(u.version), u.pin, u.options)
	}
	c.good = c.repo.Push(tree)
}

// beating is a service that records a sign of life ten times a second, and goes on for half a second
// after SIGTERM. It forks nothing, to leave the processor to the cluster.
func beating(version string) string {
	return `[Service]
TimeoutStopSec=3
ExecStart=/bin/bash -c 'exec >>/shared/run.$$INVOCATION_ID 8<> <(:); echo %n %H ` + version + ` $${STEWARD_FENCING_TOKEN:-0}; \
  left=-1; trap left=5 TERM; while ((left--)); do echo $$EPOCHREALTIME; read -rt 0.1 -u 8; done; true'
`
}

package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"steward/internal/fence"
	"steward/testenv"
)

var reapedUnits = flag.Int("reaper.units", 40, "how many fenced units TestReaperWaitsForNeitherJournaldNorSystemd cuts off")

// holdLock is a script that holds a lock which all hosts share, ignores SIGTERM, and records "overlap" if another has the lock.
const holdLock = `trap "" TERM; exec 9>/shared/%n.lock; flock -n 9 || echo overlap >>/shared/%n; echo %H >>/shared/%n; exec sleep infinity`

// stubborn is a service whose main process holds the lock.
func stubborn(lines ...string) string {
	return with("[Service]\nExecStart=/bin/sh -c '"+holdLock+"'\n[X-Steward]\nHealthyAfter=0\n", lines...)
}

// forking is a service with a child that holds the lock, and that systemd's stop leaves alone.
func forking(lines ...string) string {
	return with("[Service]\nKillMode=process\nExecStart=/bin/sh -c '("+holdLock+") & exec sleep infinity'\n[X-Steward]\nHealthyAfter=0\n", lines...)
}

// awaitHistory waits until a unit has written some number of lines, and requires that they are these.
func (w *world) awaitHistory(h *testenv.Host, unit string, lines ...string) {
	w.t.Helper()
	want := strings.Join(lines, ", ")
	w.Await(unit+" has done "+want, func() bool {
		got := w.history(h, unit)
		return got != "" && strings.Count(got, ",") >= len(lines)-1
	})
	if got := w.history(h, unit); got != want {
		w.t.Fatalf("%s did %q, want %q", unit, got, want)
	}
}

// awaitStoredFenceDelay waits until a machine's record has some delay. Just after a restart it has five minutes.
func (w *world) awaitStoredFenceDelay(machine string, delay time.Duration) {
	w.t.Helper()
	field := regexp.MustCompile(fmt.Sprintf(`"fenceDelay":%d\b`, delay))
	w.Await(fmt.Sprintf("%s has recorded a fence delay of %s", machine, delay), func() bool {
		return field.MatchString(w.etcd.Values()["/steward/machine/"+machine])
	})
}

func lockIsFree(h *testenv.Host, unit string) bool {
	_, err := h.Run("flock", "-n", "/shared/"+unit+".lock", "true")
	return err == nil
}

func TestNothingOfAOneCopyUnitStaysOnTheMachineThatItLeaves(t *testing.T) {
	tree := files{
		"units/child.service":   forking("TimeoutStopSec=2"),
		"units/manual.service":  forking("TimeoutStopSec=2") + "Failover=manual\n",
		"units/no-kill.service": stubborn("TimeoutStopSec=2", "SendSIGKILL=no"),
		"units/removed.service": forking("TimeoutStopSec=2"),
		"units/stays.service":   forking("TimeoutStopSec=1") + "MachineID=a\n",
	}
	w := newWorld(t, tree)
	a := w.external(w.Etcd(), "a")[0]
	b := w.external(w.etcd, "b")[0]

	// A restart is systemd's affair, and the first run's child stays.
	w.awaitHistory(a, "stays.service", "a")
	a.MustSteward("restart", "stays.service")
	w.awaitHistory(a, "stays.service", "a", "overlap", "a")

	moved := []string{"child.service", "manual.service", "no-kill.service"}
	for _, unit := range moved {
		w.awaitHistory(a, unit, "a")
		a.MustSteward("move", unit, "b")
	}
	for _, unit := range moved {
		w.awaitHistory(b, unit, "a", "b")
	}

	w.awaitHistory(a, "removed.service", "a")
	a.MustSteward("wait", "--timeout", "2m", w.repo.Remove("units/removed.service"))
	if !lockIsFree(a, "removed.service") {
		t.Error("the removal is live, and removed.service still has a process")
	}

	b.CutOff()
	w.awaitHistory(a, "child.service", "a", "b", "a")
	w.awaitHistory(a, "no-kill.service", "a", "b", "a")
}

// container is a service whose work is done outside its cgroup, and is ended only by its ExecStopPost=. The main
// process takes the whole stop timeout, and that command then takes longer than the leader's margin.
const container = `[Service]
ExecStartPre=systemd-run --unit=box --collect /bin/sh -c '` + holdLock + `'
ExecStart=/bin/sh -c 'trap "" TERM; exec sleep infinity'
ExecStopPost=/bin/sleep 5
ExecStopPost=systemctl kill --signal=KILL box
[X-Steward]
HealthyAfter=0
`

// The host that takes over also leads. The release knows nothing of a time for ExecStopPost=.
func TestExecStopPostRunsUnderTheReaperWithinTheWaitOfAnyLeader(t *testing.T) {
	t.Parallel()
	for name, upgradeBoth := range map[string]bool{"the release leads": false, "this build leads": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{"units/app.service": container, "units/hangs.service": stubborn("TimeoutStopSec=2", "ExecStopPost=/bin/sleep infinity", "SendSIGKILL=no")})
			w.Release = release
			a := w.external(w.Etcd(), "a")[0]
			b := w.external(w.etcd, "b")[0]
			if upgradeBoth {
				b.InstallUpgrade()
				b.RestartSteward()
			}
			a.InstallUpgrade()
			a.RestartSteward()
			w.Await("the reaper has a time for ExecStopPost=", func() bool {
				times, _ := a.ReadFile(fence.Dir + "/stop-post.json")
				return strings.Contains(times, "app.service")
			})
			w.awaitStoredFenceDelay("a", 22*time.Second)
			a.CutOff()
			w.awaitHistory(b, "hangs.service", "a", "b")
			w.awaitHistory(b, "app.service", "a", "b")
		})
	}
}

// hangJournald stops journald, and fills the queue of connections that wait for it.
func hangJournald(h *testenv.Host) {
	h.Signal("systemd-journald.service", syscall.SIGSTOP)
	h.Must("perl", "-MSocket", "-e", `while (1) {
		socket(my $s, AF_UNIX, SOCK_STREAM | Socket::SOCK_NONBLOCK, 0) or die $!;
		connect($s, pack_sockaddr_un("/run/systemd/journal/stdout")) or $!{EAGAIN} ? exit : die $!;
	}`)
}

// The guard is one that the release started.
func TestReaperWaitsForNeitherJournaldNorSystemd(t *testing.T) {
	const timeout = 2 * time.Second
	var instances []string
	for i := range *reapedUnits {
		instances = append(instances, strconv.Itoa(i))
	}
	w := newWorld(t, files{
		"units/z.service": stubborn("TimeoutStopSec=2", "ExecStop=/bin/sleep infinity", "SendSIGKILL=no"),
		"units/many@.service": "[Service]\nExecStart=/bin/sh -c 'trap \"\" TERM; exec 9>/shared/many.lock; flock -s 9; exec sleep infinity'\n" +
			"TimeoutStopSec=2\nSendSIGKILL=no\n[X-Steward]\nHealthyAfter=0\nMachineID=a\nFailover=fenced\nInstances=" + strings.Join(instances, " ") + "\n",
	})
	w.Release = release
	a := w.external(w.Etcd(), "a")[0]
	b := w.external(w.etcd, "b")[0]
	a.InstallUpgrade()
	a.RestartSteward()
	w.Await("the guard has its new definition", func() bool {
		return a.Must("systemctl", "show", "--value", "-p", "StandardOutput", fence.Unit) == "null"
	})
	w.awaitStoredFenceDelay("a", 10*time.Second)

	hangJournald(a)
	defer a.PowerOff()
	a.CutOff()
	// The lock is free once the last of the many has died. The time is only logged, as a measurement.
	lines := strings.Fields(a.Must("timeout", "120", "flock", "/shared/many.lock", "cat", "/proc/uptime", fence.Dir+"/deadline"))
	if history := w.history(b, "z.service"); history != "a" {
		t.Errorf("z.service did %q before the last fenced unit was dead", history)
	}
	died, _ := time.ParseDuration(lines[0] + "s")
	deadline, _ := time.ParseDuration(lines[2] + "ns")
	t.Logf("the last of %d units died %s after its stop timeout", *reapedUnits, (died - deadline - timeout).Round(10*time.Millisecond))
	w.awaitHistory(b, "z.service", "a", "b")
}

func TestSlowStopKeepsNoOtherFencedUnitDown(t *testing.T) {
	const pinned = "MachineID=a\nFailover=fenced\n"
	w := newWorld(t, files{
		// This one stops only when the test lets it. systemd would wait for ever for the next, and leaves the last one's child.
		"units/slow.service":  with(service(), "TimeoutStopSec=10min", `ExecStop=/bin/sh -c 'until test -e /shared/go; do sleep 0.1; done'`) + pinned,
		"units/hangs.service": stubborn("TimeoutStopSec=infinity") + pinned,
		"units/child.service": forking("TimeoutStopSec=10min") + pinned,
		"units/quick.service": service() + pinned,
	})
	a := w.external(w.Etcd(), "a")[0]
	slow := a.PID("slow.service")
	cutUntilFenced := func() {
		a.CutOff()
		w.awaitOn("quick.service", "")
		a.Reconnect()
		w.awaitOn("quick.service", "a")
	}

	cutUntilFenced()
	others := w.runs("quick.service")
	w.awaitHistory(a, "child.service", "a", "a")
	w.awaitHistory(a, "hangs.service", "a", "a")
	if unit := a.Unit("slow.service"); unit.Active != "deactivating" || unit.PID != slow {
		t.Fatalf("slow.service was not left to stop: %+v", unit)
	}
	a.WriteFile("/shared/go", "", 0o644)
	w.awaitOn("slow.service", "a")
	w.converged(a, 1)
	w.undisturbed("quick.service", others)
	w.contains(a.Journal(fence.Unit), "stopping the fenced units", `msg=killed unit=hangs.service reason="fenced, and not stopped after 10s"`)
}

// systemd alone would end neither unit. The second has its main process in another cgroup, as with PAMName=.
func TestUnitThatTheReaperLeftToANewGuardDiesWithThatGuard(t *testing.T) {
	lines := []string{"TimeoutStopSec=20", "SendSIGKILL=no"}
	stray := strings.Replace(stubborn(lines...), "-c '", "-c 'mkdir -p /sys/fs/cgroup/elsewhere; echo 0 >/sys/fs/cgroup/elsewhere/cgroup.procs || exit; ", 1)
	w := newWorld(t, files{"units/slow.service": stubborn(lines...), "units/stray.service": stray, "units/quick.service": service("MachineID=a", "Failover=fenced")})
	a := w.external(w.Etcd(), "a")[0]
	b := w.external(w.etcd, "b")[0]

	a.CutOff()
	w.awaitOn("quick.service", "")
	a.Reconnect()
	w.awaitOn("quick.service", "a")
	// The new guard cannot finish the reaper's work, so its own reaper must.
	a.Signal(fence.Unit, syscall.SIGSTOP)
	a.CutOff()
	for _, unit := range []string{"slow.service", "stray.service"} {
		w.Await(unit+" has started on b", func() bool { return strings.HasSuffix(w.history(b, unit), "b") })
		if history := w.history(b, unit); strings.Contains(history, "overlap") {
			t.Errorf("%s did %q", unit, history)
		}
	}
}

// needrestart runs the real program on a host, with Debian's settings, and returns what it printed.
func (w *world) needrestart(h *testenv.Host, args ...string) string {
	w.t.Helper()
	h.Must("mkdir", "-p", "/shared/needrestart")
	if _, err := os.Stat("../bin/tools/usr/sbin/needrestart"); err == nil {
		w.outside("sh", "-ec", `cd ../bin/tools; cp -r --parents usr/sbin/needrestart etc/needrestart usr/share/perl5 usr/lib/*/perl5 "$0"`, w.Shared+"/needrestart")
		w.shell(h, "cp -r /shared/needrestart/usr /shared/needrestart/etc /")
	}
	return w.shell(h, fmt.Sprintf("needrestart -l %s </dev/null", strings.Join(args, " ")))
}

func TestNeedrestartLeavesTheGuardThatTheReleaseStarted(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service()})
	w.Release = release
	a := w.external(w.Etcd(), "a")[0]
	unit, guard := w.runs("x.service"), w.runs(fence.Unit)
	a.InstallUpgrade()
	a.RestartSteward()
	w.contains(w.needrestart(a, "-b"), fence.Unit)

	a.WriteFile("/etc/needrestart/conf.d/steward.conf", w.outside("cat", "../packaging/needrestart.conf"), 0o644)
	w.needrestart(a, "-r", "a")
	w.converged(a, 1)
	w.undisturbed("x.service", unit)
	w.undisturbed(fence.Unit, guard)
}

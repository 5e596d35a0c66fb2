package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

// versioned is a global that records "VERSION HOST" at each start and then runs a shell command.
func versioned(version, command string, options ...string) string {
	return fmt.Sprintf("[Service]\nExecStart=/bin/sh -c 'echo %s %%H >>/shared/starts; %s'\nRestart=always\nRestartSec=200ms\n[X-Steward]\nGlobal=true\n%s\n",
		version, command, strings.Join(options, "\n"))
}

const staysUp = "exec sleep infinity"

// reached lists the hosts that have started a version.
func (w *world) reached(version string) (hosts []string) {
	for start := range strings.SplitSeq(w.history(w.other(), "starts"), ", ") {
		if host, ok := strings.CutPrefix(start, version+" "); ok && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func TestBadVersionReachesOneMachineAndIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]struct{ unit, why string }{
		"crashes at once":        {versioned("bad", "exit 3"), "exit-code"},
		"crashes after a while":  {versioned("bad", "sleep 2; exit 3"), "exit-code"},
		"fails its health check": {versioned("bad", staysUp, "HealthCheck=tcp://:81", "HealthyAfter=1s", "HealthDeadline=3s"), "connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{"units/x.service": versioned("good", staysUp, "HealthyAfter=500ms")})
			h := w.external(w.Etcd(), "a", "b", "c")[1]
			before := w.runs("x.*")

			w.contains(w.fails(h, "wait", w.repo.Push(files{"units/x.service": bad.unit})), "rolled back", "x.service failed on a", bad.why)
			w.contains(h.MustSteward("status"), "differs from Git", "quarantined")
			if changes := happened(before, w.runs("x.*")); !slices.Equal(changes, []string{"restart x.service a "}) || !strings.HasSuffix(w.history(h, "starts"), "good a") {
				t.Fatalf("the changes are %q, and the starts %s", changes, w.history(h, "starts"))
			}

			before = w.runs("x.*")
			w.contains(h.MustSteward("wait", w.repo.Push(files{"units/other.service": service()})), "is applied", "differs from Git")
			w.undisturbed("x.*", before)

			w.Boot("d").StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL)
			w.Await("the new machine gets the last good version", func() bool { return slices.Contains(w.reached("good"), "d") })
			if hosts := w.reached("bad"); !slices.Equal(hosts, []string{"a"}) {
				t.Fatalf("the bad version reached %v", hosts)
			}
		})
	}
}

func TestSlowVersionIsNotRolledBackAndRestartRetries(t *testing.T) {
	w := newWorld(t, files{"units/x.service": versioned("v1", staysUp, "HealthyAfter=0")})
	a := w.external(w.Etcd(), "a", "b")[0]

	// It takes longer to start than its deadline, and then a while to pass its check.
	slow := with(versioned("v2", "sleep 0.5; touch /run/ready; "+staysUp, "HealthCheck=test -e /run/ready", "HealthyAfter=200ms", "HealthDeadline=3s"), "ExecStartPre=/bin/sleep 3.5")
	w.deploy(a, files{"units/x.service": slow})
	if hosts := w.reached("v2"); len(hosts) != 2 {
		t.Fatalf("the slow version reached %v", hosts)
	}

	needy := versioned("v3", "test -e /shared/dependency && "+staysUp, "HealthyAfter=1s")
	w.deploy(a, files{"units/x.service": versioned("v1", staysUp, "HealthyAfter=0")})
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/x.service": needy})), "rolled back")
	a.Must("touch", "/shared/dependency")
	a.MustSteward("restart", "x")
	a.MustSteward("wait")
	w.converged(a, 2)

	before := w.runs("x.*")
	a.MustSteward("restart", "x")
	a.MustSteward("wait")
	if changes := happened(before, w.runs("x.*")); len(changes) != 2 || len(w.reached("v3")) != 2 {
		t.Fatalf("a restart caused %q, and the starts are %s", changes, w.history(a, "starts"))
	}
}

func TestRolloutOutlivesItsLeader(t *testing.T) {
	// A copy counts as down from its stop until it has run for a second.
	unit := func(version string) string {
		return "[Service]\nExecStart=/bin/sh -c 'sleep 0.5; echo up " + version + " >>/shared/log; exec sleep infinity'\n" +
			"ExecStopPost=/bin/sh -c 'echo down >>/shared/log'\n[X-Steward]\nReplicas=9\nMaxUnavailable=2\nHealthyAfter=2s\n"
	}
	w := newWorld(t, files{"units/web@.service": unit("v1")})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	leader := w.host(w.status(hosts[0]).Leader)
	h := w.other(leader)
	h.Must("rm", "/shared/log")

	commit := w.repo.Push(files{"units/web@.service": unit("v2")})
	h.MustSteward("sync")
	w.Await("the rollout is past its first copy", func() bool { return strings.Count(w.history(h, "log"), "down") >= 2 })
	leader.Must("systemctl", "kill", "--kill-who=main", "--signal=KILL", testenv.StewardUnit)
	h.MustSteward("wait", commit)

	log, down := w.history(h, "log"), 0
	for i, event := range strings.Split(log, ", ") {
		if down += map[string]int{"down": 1, "up v2": -1}[event]; down > 2 || i == 1 && down != 0 {
			t.Fatalf("the budget was broken: %s", log)
		}
	}
	if down != 0 || strings.Count(log, "up v2") != 9 {
		t.Fatalf("each of 9 copies should restart once: %s", log)
	}
}

func TestMassRemovalAndPauseHoldCommits(t *testing.T) {
	tree := files{"machines/a.yaml": "", "units/x-1.service": service(), "units/x-2.service": service(), "units/x-3.service": service()}
	w := newWorld(t, tree)
	a := w.lone()
	before := w.runs("x-*")

	w.contains(a.MustSteward("plan", workTree(a, files{"machines/a.yaml": "state: active"}, nil), "--live"), "would be held")
	w.contains(w.fails(a, "wait", w.repo.Remove("units")), "held", "3 of 3 running copies", "stewardd approve")
	w.undisturbed("x-*", before)
	a.MustSteward("approve")
	a.MustSteward("wait")
	w.runsOn("x-1.service", "")

	a.MustSteward("pause", "--reason", "release freeze")
	w.contains(w.fails(a, "wait", w.repo.Push(tree)), "held", "release freeze")
	w.contains(a.MustSteward("status"), "paused by root@a", "release freeze")
	w.contains(w.fails(a, "approve"), "paused")
	w.runsOn("x-1.service", "")
	a.MustSteward("resume")
	a.MustSteward("wait")

	a.MustSteward("pause", "--reason", "a moment", "--for", "2s")
	a.Must("systemctl", "stop", "x-1.service")
	w.awaitOn("x-1.service", "a")
	w.repo.Git("rm", "-rq", "units")
	w.repo.Git("commit", "-qm", "Remove everything", "-m", "Steward-Approve: removal")
	w.repo.Git("push", "-q", "origin", "main")
	w.awaitStatus(a, "the pause runs out, and the trailer does the rest", func(s view.Status) bool { return s.Converged && len(s.Units) == 0 })
}

func TestSocketActivatedServiceIsJudgedToo(t *testing.T) {
	w := newWorld(t, files{"units/x.service": versioned("good", staysUp, "HealthyAfter=0"), "units/x.socket": "[Socket]\nListenStream=127.0.0.1:8099\n[X-Steward]\nHealthyAfter=0\n"})
	hosts := w.external(w.Etcd(), "a", "b")
	for _, h := range hosts {
		h.Must("systemctl", "start", "x.service")
	}
	w.contains(w.fails(hosts[0], "wait", w.repo.Push(files{"units/x.service": versioned("bad", "sleep 1; exit 3")})), "rolled back")
	if got := w.reached("bad"); len(got) != 1 {
		t.Fatalf("the bad version reached %v", got)
	}
}

func TestDrainToASickMachineStallsAndSaysSo(t *testing.T) {
	w := newWorld(t, files{"units/web@.service": service("Replicas=2", "HealthDeadline=2s", "HealthCheck=grep -qx a /etc/hostname")})
	a := w.external(w.Etcd(), "a")[0]
	w.external(w.etcd, "b")
	w.contains(w.fails(a, "wait", "--timeout", "1m", w.repo.Push(files{"machines/a.yaml": "state: drained"})), "web@1.service on b is unhealthy")
	w.runsOn("web@2.service", "a")
	w.contains(a.MustSteward("wait", "--timeout", "1m", w.repo.Push(files{"units/other.service": service()})), "is applied")
}

func TestHeldRemovalOutlastsAWipe(t *testing.T) {
	global := service("Global=true")
	w := newWorld(t, files{"machines/a.yaml": "", "units/x-1.service": global, "units/x-2.service": global, "units/x-3.service": global})
	a, good := w.external(w.Etcd(), "a")[0], w.repo.Head()
	before := w.runs("x-*")
	w.contains(w.fails(a, "wait", w.repo.Remove("units")), "held")
	w.etcd.Wipe()
	w.awaitStatus(a, "the new store holds it too", func(s view.Status) bool { return s.Recovering && s.Converged && s.Commit == good && s.Refusal != nil })
	w.undisturbed("x-*", before)
}

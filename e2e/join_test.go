package e2e

import (
	"slices"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

var joinUnits = files{"units/x-all.service": service("Global=true"), "units/x-web.service": service("Global=true", "Role=web")}

// awaitMember waits until a server answers a joined host's status.
func (w *world) awaitMember(h *testenv.Host) {
	w.t.Helper()
	w.awaitStatus(h, h.Name+" is in the cluster", func(s view.Status) bool { return s.Stale == "" })
}

func TestHostJoinsByTokenAndIsRevoked(t *testing.T) {
	w := newWorld(t, joinUnits)
	c := w.cluster("a")
	a := c.Host("a")
	token := c.MachineToken("web", "--names", "a,web-*", "--metadata", "role=web,zone=x")
	operator := a.MustSteward("token", "create", "op", "--role", "operate")

	h := c.JoinByToken("d", token)
	w.awaitRefusal(h, `is for the names a, web-*, and this host is "d"`)
	c.UseToken(h, token, "--name", "a")
	w.awaitRefusal(h, `"a" is a server`)
	c.UseToken(h, token, "--name", "web-1", "--metadata", "zone=y,role=db")
	w.awaitMember(h)
	w.repo.Push(files{"units/x-more.service": service("MachineID=web-1")})
	w.contains(h.MustSteward("wait"), "is live")
	w.runsOn("x-web.service", "d")
	w.runsOn("x-more.service", "d")
	w.contains(a.MustSteward("machines"), "TRUST", "server", "token web", "role=web zone=x")

	// Its own socket.
	w.contains(h.MustSteward("why", "x-web"), "belongs on web-1")
	w.contains(h.MustSteward("logs", "x-web"), "Started")
	w.contains(a.MustSteward("logs", "x-web"), "web-1", "Started")
	h.MustSteward("meta", "set", "self", "load=low", "zone=z")
	a.MustSteward("meta", "set", "web-1", "disk=hdd")
	for _, command := range []string{"meta set self role=db", "meta set self disk=ssd", "meta set a k=v", "logs x-all --machine a", "sync", "pause", "machines", "revoke a", "token create t --role operate"} {
		w.contains(w.fails(h, strings.Fields(command)...), "joined by token")
	}
	w.contains(a.MustSteward("machines"), "disk=hdd load=low role=web zone=x")
	h.MustSteward("meta", "reset", "self")
	h.WriteFile("/etc/steward/op.token", operator, 0o600)
	w.contains(h.MustSteward("machines", "--token-file", "/etc/steward/op.token"), "disk=hdd role=web zone=x")

	// It has no further use for the token, and keeps its name.
	before := w.runs("x-*")
	a.MustSteward("token", "revoke", "web")
	h.StartSteward("--repo", w.repo.URL)
	w.awaitMember(h)
	w.undisturbed("x-*", before)

	older := c.MachineToken("older")
	w.contains(w.fails(a, "revoke", "a"), "did not join by token")
	following := w.Client(operator).Start("logs", "x-web", "--follow")
	w.awaitOutput(following, "Started")
	w.contains(a.MustSteward("revoke", "web-1"), "shut out")
	w.awaitOutput(following, "it has been revoked") // Its answer has ended before its lease.
	w.awaitRefusal(h, "has been revoked")
	w.awaitLost(a, "web-1")
	w.contains(a.MustSteward("machines"), "revoked")
	w.contains(a.MustSteward("events"), "join web-1, by token web", "revoke web-1, by")

	// The way back takes a new key, a free name and a new token.
	h.Must("rm", "/var/lib/steward/identity.json")
	c.UseToken(h, older)
	w.awaitRefusal(h, "is in use")
	a.MustSteward("forget", "web-1", "--force")
	w.awaitRefusal(h, "takes a newer token")
	h.WriteFile(testenv.JoinTokenFile, c.MachineToken("newer"), 0o600)
	w.awaitMember(h)
}

func TestHostChangesFromTheKeyToATokenAndBack(t *testing.T) {
	w := newWorld(t, joinUnits)
	c := w.cluster("a")
	a, d := c.Host("a"), c.Join("d", "--metadata", "role=web")
	w.awaitMember(d)
	w.deploy(a, files{"units/x-pinned.service": service("MachineID=" + d.Must("cat", "/etc/machine-id"))})
	w.runsOn("x-pinned.service", "d")
	before := w.runs("x-*")

	c.UseToken(d, c.MachineToken("any"), "--metadata", "role=web")
	w.awaitRefusal(d, "cannot give itself a role")
	a.MustSteward("meta", "set", "d", "role=web")
	w.awaitRefusal(d, "x-pinned.service could not stay on d")
	w.repo.Push(files{"units/x-pinned.service": service("MachineID=d")})
	a.MustSteward("sync")
	w.awaitMember(d)
	d.MustSteward("wait")
	if trust := w.machine(a, "d").Trust; trust != view.ByToken {
		t.Fatalf("it is trusted by %s", trust)
	}
	w.undisturbed("x-*", before)

	d.WriteFile(testenv.KeyFile, c.Key, 0o600)
	d.StartSteward(c.Flags...)
	w.Await("it is trusted by the key", func() bool { return w.machine(a, "d").Trust == view.ByKey })
	w.converged(d, 2)
	w.undisturbed("x-*", before)
}

func TestJoinedHostsFollowTheKeyAndTheServers(t *testing.T) {
	w := newWorld(t, joinUnits)
	c := w.cluster("a")
	a, token := c.Host("a"), c.MachineToken("web", "--metadata", "role=web")
	on, off := c.JoinByToken("d", token), c.JoinByToken("e", token)
	w.converged(a, 3)
	w.awaitOn("x-web.service", "d e")
	before := w.runs("x-web*")

	off.StopSteward()
	for _, step := range []string{"--add", "--promote", "--retire"} {
		a.MustSteward("keygen", step, testenv.KeyFile)
		a.RestartSteward()
	}
	off.StartSteward()
	w.awaitMember(on)
	w.awaitMember(off)

	// Three servers have a shorter fence delay than one, which the hosts take too.
	key, _ := a.ReadFile(testenv.KeyFile)
	servers := []*testenv.Host{a, w.Boot("b"), w.Boot("c")}
	for _, h := range servers {
		h.WriteFile(testenv.KeyFile, key, 0o600)
		h.StartSteward("--repo", w.repo.URL, "--key-file", testenv.KeyFile, "--servers", a.IP+","+servers[1].IP+","+servers[2].IP)
	}
	for _, h := range []*testenv.Host{on, off} {
		w.awaitLog(h, "to take the fence delay 10s")
	}
	w.converged(servers[2], 5)
	for _, h := range []*testenv.Host{on, off} {
		h.DropTo(a.IP)
		h.RestartSteward()
	}
	w.awaitMember(on)
	w.awaitMember(off)
	w.undisturbed("x-web*", before)
}

func TestJoinedHostsOutlastARestoreAndAWipe(t *testing.T) {
	w := newWorld(t, joinUnits)
	c := w.cluster("a")
	a, token := c.Host("a"), c.MachineToken("web", "--metadata", "role=web")
	stolen := c.JoinByToken("d", token)
	w.awaitMember(stolen)
	a.MustSteward("snapshot", "/var/backup.db")
	late := c.JoinByToken("e", token)
	w.awaitOn("x-web.service", "d e")
	a.MustSteward("revoke", "d")
	w.Await("the server has noted it", func() bool { _, err := a.ReadFile("/var/lib/steward/joined-hosts.json"); return err == nil })
	before := w.runs("x-*")

	for _, restores := range []bool{true, false} {
		a.StopSteward()
		a.Must("rm", "-r", "/var/lib/steward/etcd")
		if restores {
			a.MustSteward(slices.Concat([]string{"restore", "/var/backup.db"}, c.Flags)...)
		}
		a.StartSteward()
		w.awaitStatus(late, "e is back, and the loss is noticed", func(s view.Status) bool { return s.Stale == "" && s.Recovering })
		stolen.RestartSteward()
		w.awaitRefusal(stolen, "has been revoked")
		a.MustSteward("resume")
		w.awaitStatus(a, "e has its role, and d is out", func(s view.Status) bool {
			hasRole := func(m view.Machine) bool { return m.Name == "e" && m.Alive && m.Metadata["role"] == "web" }
			isIn := func(m view.Machine) bool { return m.Name == "d" && m.Trust != view.Revoked }
			return !s.Recovering && slices.ContainsFunc(s.Machines, hasRole) && !slices.ContainsFunc(s.Machines, isIn)
		})
		w.undisturbed("x-*", before)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"steward/testenv"
)

// tracked is a service that is slow to start, and that notes in a shared log when each copy is up or down.
func tracked(log, command string, options ...string) string {
	note := func(event string) string { return fmt.Sprintf("/bin/sh -c 'echo %s %%n@%%H >>/shared/%s'", event, log) }
	return fmt.Sprintf("[Service]\nExecStartPre=/bin/sleep 0.4\nExecStart=/bin/sh -c '%s'\nExecStartPost=%s\nExecStopPost=%s\n[X-Steward]\nHealthyAfter=500ms\n%s\n",
		command, note("up"), note("down"), strings.Join(options, "\n"))
}

// outage reads a log of tracked copies and empties it. It says how many went down, and the most that were down at once.
func (w *world) outage(log string) (copies, most int) {
	h := w.other()
	down, ever := map[string]bool{}, map[string]bool{}
	for line := range strings.SplitSeq(w.history(h, log), ", ") {
		switch event, name, _ := strings.Cut(line, " "); event {
		case "down":
			down[name], ever[name] = true, true
		case "up":
			delete(down, name)
		}
		most = max(most, len(down))
	}
	h.Must("rm", "-f", "/shared/"+log)
	return len(ever), most
}

// wentDown requires that so many tracked copies have been down, one at a time.
func (w *world) wentDown(log string, want int) {
	w.t.Helper()
	history := w.history(w.other(), log)
	if copies, most := w.outage(log); copies != want || most > 1 {
		w.t.Fatalf("%d copies went down, %d at once; want %d, one at a time: %s", copies, most, want, history)
	}
}

func (w *world) fileIs(h *testenv.Host, path, want string) {
	w.t.Helper()
	if got, err := h.ReadFile(path); strings.TrimSpace(got) != want {
		w.t.Fatalf("%s on %s is %q (%v), want %q", path, h.Name, got, err, want)
	}
}

func TestMetadataThatATemplateReadsIsRolledOut(t *testing.T) {
	const ships = "Files=files/pool.tmpl:/etc/%p.conf"
	tree := files{
		"machines/a.yaml": "roles: [web]", "machines/b.yaml": "roles: [web]", "machines/c.yaml": "roles: [web]",
		"roles/web.yaml": "metadata: {pool: 10}", "files/pool.tmpl": "pool={{.Metadata.pool}}\n",
		"units/web@.service":  tracked("web", `grep -qx "pool=[0-9]*" /etc/web.conf && `+staysUp, "Replicas=3", ships),
		"units/proxy.service": with(service("MachineID=b", ships), "ExecReload=/bin/sh -c 'cat /etc/proxy.conf >>/shared/reloads'"),
		"units/boxed.service": with(service("MachineID=b", ships), "ExecReload=/bin/true", "BindReadOnlyPaths=/etc/boxed.conf:/run/boxed.conf"),
		"units/job.service":   "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo ran >>/shared/job'\n[X-Steward]\nMachineID=b\n" + ships + "\n",
	}
	w := newWorld(t, tree)
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a, b := hosts[0], hosts[1]
	proxy := w.runs("proxy.*")
	w.outage("web")

	typo := files{"roles/web.yaml": "metadata: {pool: 2O}"}
	w.contains(a.MustSteward("plan", workTree(a, tree, typo), "--live"), "4 to restart, 1 to reload, 1 to update", "-pool=10", "+pool=2O")
	w.contains(w.fails(a, "wait", w.repo.Push(typo)), "rolled back", "web@1.service failed on a")
	w.awaitOn("web@1.service", "a")
	w.wentDown("web", 1)
	w.fileIs(a, "/etc/web.conf", "pool=10")
	w.fileIs(b, "/etc/proxy.conf", "pool=10")
	w.contains(a.Must("cat", "/run/steward/metadata.env"), `STEWARD_META_POOL="2O"`)

	w.deploy(a, files{"roles/web.yaml": "metadata: {pool: 20}"})
	w.wentDown("web", 3)
	w.fileIs(b, "/shared/reloads", "pool=20")
	w.fileIs(b, "/shared/job", "ran")
	// A reload would have left this unit with the file that was mounted at its start.
	w.contains(b.Must("cat", fmt.Sprintf("/proc/%d/root/run/boxed.conf", b.PID("boxed.service"))), "pool=20")
	w.undisturbed("proxy.*", proxy)

	for _, h := range hosts {
		a.MustSteward("meta", "set", h.Name, "pool=3O")
	}
	w.contains(w.fails(a, "wait"), "rolled back")
	w.awaitOn("web@1.service", "a")
	w.wentDown("web", 1)
	w.fileIs(a, "/etc/web.conf", "pool=20")
}

func TestSharedChangeIsTriedOnOneReplica(t *testing.T) {
	w := newWorld(t, files{
		"units/web@.service": service("Replicas=2"), "units/one-db.service": service(), "units/one-queue.service": service(),
		"units/nightly.service": "[Service]\nType=oneshot\nExecStart=/bin/true\n", "units/nightly.timer": "[Timer]\nOnCalendar=2099-01-01\n",
	})
	a := w.external(w.Etcd(), "a", "b")[0]
	before := w.runs("one-*")

	bad := w.repo.Push(files{"units/service.d/x.conf": "[Service]\nType=exec\nUser=nobdy\n", "units/nightly.service.d/y.conf": "[Service]\nType=oneshot\n"})
	w.contains(w.fails(a, "wait", bad), "rolled back", "web@1.service")
	w.contains(a.MustSteward("status"), "web@.service failed with a change that they share")
	w.undisturbed("one-*", before)

	w.repo.Push(files{"units/new.target": "[Unit]\nDescription=New\n"})
	a.MustSteward("sync")
	w.Await("a new unit starts meanwhile", func() bool { return w.where("new.target") != "" })

	w.deploy(a, files{"units/service.d/x.conf": "[Service]\nUser=nobody\n"})
	if changes := happened(before, w.runs("one-*")); len(changes) != 2 {
		t.Fatalf("the mended drop-in caused %q", changes)
	}
}

func TestConsumersThatCannotReloadRestartInTurn(t *testing.T) {
	const list = "Files=files/list.tmpl:/etc/%N.list"
	reads := "cp /etc/%N.list /run/%N.used; " + staysUp
	tree := files{
		"files/list.tmpl":     "{{len .Addresses}}\n",
		"units/app@.service":  service("Replicas=1", "Port=80"),
		"units/lb.service":    tracked("lb", reads, "Global=true", "Discover=app@*.service", list),
		"units/peer@.service": tracked("peer", reads, "Replicas=3", "Port=90", "Discover=peer@*.service", list),
	}
	w := newWorld(t, tree)
	hosts := w.external(w.Etcd(), "a", "b", "c")
	a := hosts[0]
	for i := 1; i <= 3; i++ {
		name := fmt.Sprint("peer@", i)
		w.fileIs(w.host(w.where(name+".service")), "/run/"+name+".used", "3")
	}
	w.outage("lb")
	w.outage("peer")
	peers := w.runs("peer@*")

	more := files{"units/app@.service": service("Replicas=2", "Port=80")}
	w.contains(a.MustSteward("plan", workTree(a, tree, more), "--live"), "1 to start, 3 to restart")
	w.deploy(a, more)
	w.wentDown("lb", 3)
	w.undisturbed("peer@*", peers)

	w.deploy(a, files{"units/peer@.service": with(tree["units/peer@.service"], "Nice=1")})
	if starts := strings.Count(w.history(a, "peer"), "up"); starts != 3 {
		t.Fatalf("an edit started the peers %d times: %s", starts, w.history(a, "peer"))
	}
	w.wentDown("peer", 3)

	// An edit to Discover= is an update like any other.
	picky := tracked("lb", `grep -qvx 0 /etc/lb.list && `+staysUp, "Global=true", "Discover=app@*.service", list)
	w.deploy(a, files{"units/lb.service": picky})
	w.outage("lb")
	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/lb.service": strings.Replace(picky, "app@", "apq@", 1)})), "rolled back")
	w.awaitOn("lb.service", "a b c")
	w.wentDown("lb", 1)
}

func TestRolloutCountsWhatSystemdRestartsWithIt(t *testing.T) {
	base := func(version string) string {
		return with(service("Global=true", "MaxUnavailable=100%"), "ExecStartPre=/bin/sh -c 'echo "+version+" >/run/base'")
	}
	tree := files{
		"units/base.service": base("good-1"),
		"units/web@.service": "[Unit]\nRequires=base.service\nAfter=base.service\n" + tracked("web", "grep -q good /run/base && "+staysUp, "Replicas=4"),
	}
	w := newWorld(t, tree)
	a := w.external(w.Etcd(), "a", "b", "c", "d")[0]
	w.outage("web")

	edit := files{"units/base.service": base("good-2")}
	w.contains(a.MustSteward("plan", workTree(a, tree, edit), "--live"), "8 to restart", "systemd restarts it with base.service")
	w.deploy(a, edit)
	w.wentDown("web", 4)

	w.contains(w.fails(a, "wait", w.repo.Push(files{"units/base.service": base("bad")})), "rolled back", "web@1.service, which restarts with it")
	// The revert comes before the replica has recovered, and that must not count against the good version.
	w.deploy(a, edit)
	w.converged(a, 4)
	w.wentDown("web", 1)
	if log := a.Journal("stewardd.service"); strings.Contains(log, "the update is halted") {
		t.Fatalf("the good version has been blamed:\n%s", log)
	}

	// A unit that is deleted stays for as long as a running version requires it.
	w.repo.Stop()
	w.repo.Push(files{"units/web@.service": tracked("web", staysUp, "Replicas=4")})
	commit := w.repo.Remove("units/base.service")
	w.repo.Start()
	a.MustSteward("wait", commit)
	w.wentDown("web", 4)
	w.runsOn("base.service", "")
}

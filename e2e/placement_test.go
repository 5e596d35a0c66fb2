package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"steward/internal/preview"
	"steward/internal/view"
	"steward/testenv"
)

func dependent(unit string, lines ...string) string {
	return "[Unit]\n" + strings.Join(lines, "\n") + "\n" + unit
}

// workTree copies the repository's files, with edits, to a folder on a host. An empty text deletes a file.
func workTree(h *testenv.Host, tree, edits files) string {
	next := maps.Clone(tree)
	maps.Copy(next, edits)
	h.Must("rm", "-rf", "/tmp/work")
	for path, text := range next {
		if text != "" {
			h.WriteFile("/tmp/work/"+path, text, 0o644)
		}
	}
	return "/tmp/work"
}

// happened lists the changes between two sets of runs, in the words of a plan.
func happened(before, after map[string]string) []string {
	var changes []string
	stopped := map[string]string{}
	for run := range before {
		if unit, host, _ := strings.Cut(run, " on "); after[run] == "" {
			stopped[unit] = host
		}
	}
	for run, id := range after {
		unit, host, _ := strings.Cut(run, " on ")
		switch from := stopped[unit]; {
		case before[run] == id:
		case before[run] != "":
			changes = append(changes, fmt.Sprintf("restart %s %s ", unit, host))
		case from != "" && !strings.Contains(unit, "global"):
			changes = append(changes, fmt.Sprintf("move %s %s %s", unit, host, from))
			delete(stopped, unit)
		default:
			changes = append(changes, fmt.Sprintf("start %s %s ", unit, host))
		}
	}
	for unit, host := range stopped {
		changes = append(changes, fmt.Sprintf("stop %s %s ", unit, host))
	}
	slices.Sort(changes)
	return changes
}

func TestLivePlanIsWhatThenHappens(t *testing.T) {
	tree := files{
		"machines/a.yaml":           "roles: web\nmetadata: {zone: x, db: yes}\n",
		"machines/b.yaml":           "metadata: {zone: x}\n",
		"machines/c.yaml":           "metadata: {zone: y}\n",
		"units/x-global.service":    service("Global=true", "Role=web"),
		"units/x-app@.service":      service("Replicas=4", "Spread=zone"),
		"units/x-sidekick@.service": service("MachineOf=x-app@%i.service"),
		"units/x-db.service":        service("MachineMetadata=db=yes"),
		"units/x-edited.service":    service(),
		"units/x-old.service":       service(),
	}
	w := newWorld(t, tree)
	c := w.cluster("a", "b", "c")
	c.Join("d", "--metadata", "zone=z") // the live cluster is not what a fresh one would be
	h := c.Host("b")
	w.converged(h, 4)

	for _, edits := range []files{
		{
			"machines/a.yaml": "metadata: {zone: x}\n", "machines/c.yaml": "roles: web\nmetadata: {zone: y, db: yes}\n",
			"units/x-edited.service": with(service(), "Nice=3"), "units/x-old.service": "",
			"units/x-app@.service": service("Replicas=6", "Spread=zone"), "units/x-new.service": service("Conflicts=x-db.service"),
		},
		{"machines/c.yaml": "state: drained\nmetadata: {zone: y}\n", "machines/b.yaml": "roles: web\nmetadata: {zone: x, db: yes}\n"},
	} {
		dir := workTree(h, tree, edits)
		want := planned(decode[preview.Preview](t, h.MustSteward("plan", dir, "--live", "--format", "json")))
		if edits["units/x-edited.service"] != "" {
			w.contains(h.MustSteward("plan", dir, "--live"), "+Nice=3")
		}

		before, written := w.runs("x-*"), maps.Clone(edits)
		if _, removed := edits["units/x-old.service"]; removed {
			w.repo.Git("rm", "-q", "units/x-old.service")
			delete(written, "units/x-old.service")
		}
		w.deploy(h, written)
		if got := happened(before, w.runs("x-*")); len(got) < 3 || !slices.Equal(got, want) {
			t.Fatalf("planned:\n%s\nhappened:\n%s", strings.Join(want, "\n"), strings.Join(got, "\n"))
		}
		maps.Copy(tree, edits)
	}
}

func TestFollowersAndGlobDependencies(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml":        "roles: data\n",
		"machines/b.yaml":        "roles: data\n",
		"units/bedrock@.service": with(service("Replicas=2", "Role=data", "Conflicts=%p@*.service"), "ExecStartPre=/bin/sleep 0.3", "ExecStartPre=/bin/touch /run/bedrock"),
		"units/app.service": dependent(with(service("MachineOf=bedrock@*.service"), "ExecStartPre=/bin/test -e /run/bedrock"),
			"Requires=bedrock@*.service", "After=bedrock@*.service"),
		"units/client@.service":   service("Replicas=4", "MachineOf=bedrock@*.service"),
		"units/proxy.service":     service("Global=true", "Role=data"),
		"units/proxy-log.service": service("Global=true", "MachineOf=proxy.service"),
		"units/outsider.service":  service("Global=true", "Conflicts=bedrock@*.service"),
		"units/exporter@.service": service("Global=true"),
	})
	c := w.cluster("a", "b", "c")
	w.runsOn("proxy-log.service", "a b")
	w.runsOn("outsider.service", "c")
	w.runsOn("exporter@c.service", "c")
	for _, name := range []string{"a", "b"} {
		if clients := c.Host(name).ActiveUnits("client@*"); len(clients) != 2 {
			t.Fatalf("%s has %v, want two of four clients", name, clients)
		}
	}

	first := w.host(w.where("app.service"))
	if log := first.Journal("app.service"); strings.Contains(log, "Failed with result") {
		t.Fatalf("app.service did not wait for the local instance:\n%s", log)
	}
	run := first.Unit("app.service").Invocation
	first.Must("systemctl", "stop", first.ActiveUnits("bedrock@*")[0])
	w.Await("app.service has stopped with it, and is back", func() bool { u := first.Unit("app.service"); return u.Active == "active" && u.Invocation != run })

	w.contains(w.fails(first, "wait", w.repo.Push(files{"machines/" + first.Name + ".yaml": ""})), "held", "nowhere to go: bedrock@")
	first.MustSteward("approve")
	second := map[string]string{"a": "b", "b": "a"}[first.Name]
	w.awaitOn("app.service", second)
	w.awaitOn("proxy-log.service", second)
	w.contains(first.MustSteward("why", "app"), second, "MachineOf=bedrock@*.service")
	w.contains(w.fails(first, "why", "ap.service"), `did you mean "app.service"?`)
}

func TestFleetUnitsTriggersAndOverlays(t *testing.T) {
	long := strings.Repeat("word ", 600)
	web := "[Unit]\nDescription=web %i\n[Service]\nExecStart=/bin/sh -c 'exec sleep infinity' \\\n  " + long + "\\\n  end\n[X-Fleet]\nX-Conflicts=%p@*.service\n"
	w := newWorld(t, files{
		"steward.yaml": "units: [.]\nignore: [old/**]\npresets:\n  - units: web@*\n    set: {X-Steward: {Replicas: 2}, Service: {Environment: [WORKERS=2]}}\n",
		"README.md":    "Our units.\n", "old/broken.service": "[X-Fleet]\nNonsense=1\n", "deploy.sh": "#!/bin/sh\n",
		"machines/b.yaml":  "units:\n  web@*.service:\n    Service: {Environment: [WORKERS=8]}\n",
		"web/web@.service": web,
		"web/announce@.service": "[Unit]\nBindsTo=web@%i.service\nAfter=web@%i.service\n[Service]\nExecStart=/bin/sleep infinity\n" +
			"[X-Fleet]\nX-ConditionMachineOf=web@%i.service\n",
		"jobs/tick.timer":   "[Timer]\nOnActiveSec=100ms\nAccuracySec=10ms\n[X-Fleet]\nMachineMetadata=\"hostname=b\"\n",
		"jobs/tick.service": "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo ran %H >>/shared/%n'\n",
		"jobs/echo.socket":  "[Socket]\nListenStream=/run/echo.sock\n[X-Fleet]\nMachineID=a\n",
		"jobs/echo.service": "[Service]\nExecStart=/bin/sleep infinity\n",
		"jobs/seen.path":    "[Path]\nPathExists=/run/poke\n[X-Fleet]\nMachineID=a\n",
		"jobs/seen.service": "[Service]\nExecStart=/bin/sleep infinity\n",
		"jobs/idle.service": service("State=loaded", "MachineID=b"),
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]

	for h, workers := range map[*testenv.Host]string{a: "WORKERS=2", b: "WORKERS=8"} {
		name := h.ActiveUnits("web@*")[0]
		w.runsOn(strings.Replace(name, "web", "announce", 1), h.Name)
		w.contains(h.Must("cat", fmt.Sprintf("/proc/%d/environ", h.PID(name))), workers)
		if text, _ := h.ReadFile(h.Unit(name).Path); text != web {
			t.Fatalf("systemd got other bytes:\n%s", text)
		}
	}
	w.Await("the timer has run its service", func() bool { return w.history(a, "tick.service") == "ran b" })
	w.runsOn("echo.socket", "a")
	for unit, h := range map[string]*testenv.Host{"echo.service": a, "seen.service": a, "idle.service": b} {
		if u := h.Unit(unit); u.Load != "loaded" || u.Active != "inactive" {
			t.Fatalf("%s should be installed and not started: %+v", unit, u)
		}
	}
	a.Must("touch", "/run/poke")
	w.awaitOn("seen.service", "a")

	before := w.runs("web@*")
	w.deploy(a, files{"web/web@.service": with(web, "Nice=1")})
	for _, change := range happened(before, w.runs("web@*")) {
		w.contains(change, "restart")
		unit := strings.Fields(change)
		w.Await("it was started twice in all", func() bool { return strings.Count(w.host(unit[2]).Journal(unit[1]), "Started ") == 2 })
	}
}

func TestCapacityAndRebalance(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml":    "capacity: {slots: 4}\n",
		"machines/b.yaml":    "capacity: {slots: 4}\n",
		"units/job@.service": service("Replicas=5", "Resources=slots=1"),
	})
	etcd := w.Etcd()
	a := w.external(etcd, "a")[0]
	w.contains(a.MustSteward("status"), "4 running; 1 unplaced", "slots")
	w.contains(a.MustSteward("machines"), "slots=4/4")

	before := w.runs("job@*")
	w.external(etcd, "b")
	w.awaitStatus(a, "the fifth is placed", func(s view.Status) bool { return s.Converged && len(s.Units) == 5 })
	if changes := happened(before, w.runs("job@*")); len(changes) != 1 {
		t.Fatalf("a new machine caused %q", changes)
	}

	before = w.runs("job@*")
	w.contains(a.MustSteward("rebalance", "--dry-run"), "would move 1 unit")
	w.undisturbed("job@*", before)
	a.MustSteward("rebalance")
	a.MustSteward("wait")
	if changes := happened(before, w.runs("job@*")); len(changes) != 1 || !strings.HasSuffix(changes[0], " b a") {
		t.Fatalf("rebalance caused %q", changes)
	}
	w.contains(a.MustSteward("rebalance"), "as even as")
}

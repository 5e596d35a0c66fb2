package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"steward/internal/agent"
	"steward/testenv"
)

func TestShutdownLosesNoRequest(t *testing.T) {
	w := newWorld(t, nil)
	w.repo.PushDir("../examples/balancer")
	edited := func(path string, oldAndNew ...string) string {
		return strings.NewReplacer(oldAndNew...).Replace(w.repo.Read(path))
	}
	backend := func(options string) string {
		return edited("units/web@.service", "%i", "%n", "Replicas=3\nPort=8080", options)
	}
	w.repo.Push(files{
		// The balancer tries no second backend, so every request to a stopped one is lost.
		"files/balancer.conf.tmpl": edited("files/balancer.conf.tmpl", "error timeout http_502 http_503", "off"),
		"files/web.conf.tmpl":      edited("files/web.conf.tmpl", "{{.Instance}}", "{{.Unit}}"),
		"units/balancer.service":   edited("units/balancer.service", "web@*", "web*"),
		"units/web@.service":       backend("Replicas=3\nPort=8080"),
		"units/webglobal.service":  backend("Global=true\nPort=9001"),
		"units/webone.service":     backend("PlacementMetadata=hostname=c\nPort=9002"),
		"units/webdata.service":    backend("MachineID=c\nPort=9003"),
	})
	etcd := w.Etcd()
	w.repo.Stop()
	for _, name := range []string{"a", "b", "c"} {
		h := w.Boot(name)
		h.WriteFile("/usr/sbin/nginx", w.ReadProgram("nginx"), 0o755)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	}
	w.joined(w.Hosts()...)
	a, b, c := w.host("a"), w.host("b"), w.host("c")
	w.deploy(a, files{"units/webone.service": backend("Port=9002")})
	w.runsOn("webone.service", "c")
	replica := c.ActiveUnits("web@*")[0]

	l := w.startLoad("GET", "/", a, b)
	w.Await("all of c's backends answer", func() bool { return l.sources(" on c") == 4 })

	c.Shutdown()
	w.Await("the replica and the one-copy unit answer from elsewhere", func() bool { return l.sources(replica) == 2 && l.sources("webone") == 2 })
	l.finish()
	w.runsOn("webdata.service", "")

	c.PowerOn()
	w.awaitOn("webdata.service", "c")

	// Hosts that shut down together have nothing to wait for, so none of them runs out of time either.
	w.awaitOn("balancer.service", "a b c")
	var hosts sync.WaitGroup
	for _, h := range w.Hosts() {
		hosts.Go(h.Shutdown)
	}
	hosts.Wait()
	for _, h := range w.Hosts() {
		journal := h.Journal(testenv.StewardUnit)
		begun, ended := strings.Count(journal, "handing over"), strings.Count(journal, string(agent.HandedOver))
		if begun == 0 || ended != begun || strings.Contains(journal, "not healthy in time") {
			t.Fatalf("a hand-over of %s did not end by itself:\n%s", h.Name, journal)
		}
	}
}

func TestShutdownOfServersAcrossAnUpgrade(t *testing.T) {
	// Each host has a replica that could run anywhere. systemd stops a unit that is ordered after stewardd
	// before it stops stewardd, so the hand-over must not wait for that.
	replicas := func(place func(host string) string) files {
		tree := files{}
		for _, host := range []string{"a", "b", "c"} {
			tree["units/x-"+host+"@.service"] = "[Unit]\nAfter=stewardd.service\n" + recorded("Replicas=1", place(host))
		}
		return tree
	}
	w := newWorld(t, replicas(func(host string) string { return "PlacementMetadata=hostname=" + host }))
	w.Release = release
	w.cluster("a", "b", "c")
	old := w.host(w.status(w.host("a")).Leader)
	w.deploy(old, replicas(func(string) string { return "" }))
	first := w.other(old)
	second := w.other(old, first)
	upgrade := func(h *testenv.Host) {
		before := w.runs("x-*")
		h.InstallUpgrade()
		h.RestartSteward()
		w.converged(h, 3)
		w.undisturbed("x-*", before)
	}

	// A leader of the first release would not answer, so the host does not ask.
	upgrade(first)
	first.Shutdown()
	if journal := first.Journal(testenv.StewardUnit); strings.Contains(journal, "handing over") {
		t.Fatalf("the host waited for a leader of the first release:\n%s", journal)
	}
	first.PowerOn()
	w.converged(second, 3)
	upgrade(second)
	upgrade(old)

	// A replica that the first release started is handed over too.
	old.Shutdown()
	unit := "x-" + old.Name + "@1.service"
	if got, want := w.history(first, unit), fmt.Sprintf("start %s, start %s, stop %[1]s", old.Name, w.where(unit)); got != want {
		t.Fatalf("%s: %s; want %s", unit, got, want)
	}
	w.contains(first.Journal(testenv.StewardUnit)+second.Journal(testenv.StewardUnit)+old.Journal(testenv.StewardUnit), `msg="moving unit" unit=`+unit)
}

package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"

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

	l := &load{answers: map[string]int{}}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, h := range []*testenv.Host{a, b} {
		clients.Go(func() { l.run(ctx, w.HTTPClient(), "http://"+h.IP+":8000/") })
	}
	w.Await("all of c's backends answer", func() bool { return l.sources(" on c") == 4 })

	c.Shutdown()
	w.Await("the replica and the one-copy unit answer from elsewhere", func() bool { return l.sources(replica) == 2 && l.sources("webone") == 2 })
	stop()
	clients.Wait()
	if len(l.failures) > 0 {
		t.Fatalf("%d requests failed: %q", len(l.failures), l.failures[:min(10, len(l.failures))])
	}
	w.runsOn("webdata.service", "")

	c.PowerOn()
	w.awaitOn("webdata.service", "c")
	journal := c.Journal(testenv.StewardUnit)
	w.contains(journal, "handing over before the units stop", "no consumer has this machine's addresses")

	// Hosts that shut down together have nothing to wait for, so none of them runs out of time.
	w.converged(a, 3)
	var hosts sync.WaitGroup
	for _, h := range w.Hosts() {
		hosts.Go(h.Shutdown)
	}
	hosts.Wait()
	for _, h := range w.Hosts() {
		h.PowerOn()
	}
	for _, h := range w.Hosts() {
		journal := h.Journal(testenv.StewardUnit)
		w.contains(journal[strings.LastIndex(journal, "handing over"):], "no consumer has this machine's addresses")
	}
	w.converged(a, 3)
}

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"steward/internal/view"
)

func TestBalancerLosesNoRequest(t *testing.T) {
	w := newWorld(t, nil)
	w.repo.PushDir("../examples/balancer")
	etcd := w.Etcd()
	w.repo.Stop()
	for _, name := range []string{"a", "b", "c"} {
		h := w.Boot(name)
		h.WriteFile("/usr/sbin/nginx", w.ReadProgram("nginx"), 0o755)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	}
	w.joined(w.Hosts()...)
	a, b := w.host("a"), w.host("b")
	balancers := w.runs("balancer.*")

	l := w.startLoad(http.MethodGet, "/", w.Hosts()...)
	edit := func(path, old, next string) {
		w.deploy(a, files{path: strings.Replace(w.repo.Read(path), old, next, 1)})
	}
	l.awaitSources("version 1", 3)

	edit("files/web.conf.tmpl", "version 1", "version 2")
	l.awaitSources("version 2", 3)

	before := w.runs("web@*")
	edit("units/web@.service", "Restart=on-failure", "Restart=always")
	if changes := happened(before, w.runs("web@*")); len(changes) != 3 {
		t.Fatalf("a new version caused %q", changes)
	}

	edit("files/balancer.conf.tmpl", "1024", "2048")
	w.deploy(a, files{"machines/b.yaml": "state: drained\n"})
	l.awaitSources("version 2", 4)
	if left := b.ActiveUnits("web@*"); len(left) != 0 {
		t.Fatalf("the drained machine still runs %v", left)
	}

	l.finish()
	w.undisturbed("balancer.*", balancers)

	list, _ := a.ReadFile("/etc/balancer/nginx.conf")
	etcd.Stop()
	a.RestartSteward()
	w.awaitLog(a, "running the saved assignment")
	w.awaitStatus(a, "the balancer is still well", func(s view.Status) bool { return len(s.Units) > 0 && s.Units[0].Settled })
	if kept, _ := a.ReadFile("/etc/balancer/nginx.conf"); kept != list {
		t.Fatalf("without etcd, the list became:\n%s", kept)
	}
}

package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"steward/internal/view"
)

// load sends one request after another until its context ends, and counts the answers by body.
type load struct {
	mu       sync.Mutex
	answers  map[string]int
	failures []string
}

func (l *load) run(ctx context.Context, client *http.Client, address string) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		var body []byte
		request, _ := http.NewRequest("GET", address, nil)
		request.Close = true // a reused connection that nginx closes is the client's to retry
		response, err := client.Do(request)
		if err == nil {
			body, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		l.mu.Lock()
		switch {
		case err != nil:
			l.failures = append(l.failures, err.Error())
		case response.StatusCode != http.StatusOK:
			l.failures = append(l.failures, response.Status)
		default:
			l.answers[strings.TrimSpace(string(body))]++
		}
		l.mu.Unlock()
	}
}

// sources counts the different answers that hold a text.
func (l *load) sources(text string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for answer := range l.answers {
		if strings.Contains(answer, text) {
			n++
		}
	}
	return n
}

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

	l := &load{answers: map[string]int{}}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, h := range w.Hosts() {
		clients.Go(func() { l.run(ctx, w.HTTPClient(), "http://"+h.IP+":8000/") })
	}
	answered := func(text string, sources int) {
		t.Helper()
		w.Await("the replicas answer with "+text, func() bool { return l.sources(text) == sources })
	}
	edit := func(path, old, next string) {
		w.deploy(a, files{path: strings.Replace(w.repo.Read(path), old, next, 1)})
	}
	answered("version 1", 3)

	edit("files/web.conf.tmpl", "version 1", "version 2")
	answered("version 2", 3)

	before := w.runs("web@*")
	edit("units/web@.service", "Restart=on-failure", "Restart=always")
	if changes := happened(before, w.runs("web@*")); len(changes) != 3 {
		t.Fatalf("a new version caused %q", changes)
	}

	edit("files/balancer.conf.tmpl", "1024", "2048")
	w.deploy(a, files{"machines/b.yaml": "state: drained\n"})
	answered("version 2", 4)
	if left := b.ActiveUnits("web@*"); len(left) != 0 {
		t.Fatalf("the drained machine still runs %v", left)
	}

	stop()
	clients.Wait()
	total := 0
	for _, n := range l.answers {
		total += n
	}
	if t.Logf("%d requests", total); len(l.failures) > 0 {
		t.Fatalf("%d requests failed: %q", len(l.failures), l.failures[:min(10, len(l.failures))])
	}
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

package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"steward/testenv"
)

// load is clients that send one request after another to the examples' balancers. It counts the answers by body.
type load struct {
	w       *world
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu       sync.Mutex
	answers  map[string]int
	failures []string
}

// startLoad starts a client for the balancer on each host.
func (w *world) startLoad(method, path string, hosts ...*testenv.Host) *load {
	ctx, stop := context.WithCancel(context.Background())
	l := &load{w: w, stop: stop, answers: map[string]int{}}
	for _, h := range hosts {
		l.clients.Go(func() { l.run(ctx, method, "http://"+h.IP+":8000"+path) })
	}
	w.t.Cleanup(func() {
		stop()
		l.clients.Wait()
	})
	return l
}

func (l *load) run(ctx context.Context, method, address string) {
	client := l.w.HTTPClient()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		var body []byte
		request, _ := http.NewRequest(method, address, nil)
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
			l.failures = append(l.failures, response.Status+": "+string(body))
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

// awaitSources waits until so many different answers have held a text.
func (l *load) awaitSources(text string, n int) {
	l.w.t.Helper()
	l.w.Await("the replicas answer with "+text, func() bool { return l.sources(text) == n })
}

// finish stops the clients, requires that no request has failed, and returns how many there were.
func (l *load) finish() (requests int) {
	l.w.t.Helper()
	l.stop()
	l.clients.Wait()
	if len(l.failures) > 0 {
		l.w.t.Fatalf("%d requests failed: %q", len(l.failures), l.failures[:min(10, len(l.failures))])
	}
	for _, n := range l.answers {
		requests += n
	}
	l.w.t.Logf("%d requests", requests)
	return requests
}

// get returns the body of a page that has to be there.
func (w *world) get(address string) string {
	w.t.Helper()
	response, err := w.HTTPClient().Get(address)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		w.t.Fatalf("GET %s: %s %s (%v)", address, response.Status, body, err)
	}
	return string(body)
}

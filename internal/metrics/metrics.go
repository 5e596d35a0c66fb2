// Package metrics answers a monitoring system: Prometheus metrics, and a health check.
//
// Everything is read during a request, so nothing is spent while nobody asks. Each machine speaks
// of itself and its copies, without etcd; only the leader speaks of the cluster. Anybody may ask, so
// answers hold names, numbers and fixed words, and never a unit's text or an error's.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"steward/executor/systemd"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/view"
)

const (
	// scrapeTimeout is below Prometheus's default of 10 s.
	scrapeTimeout = 9 * time.Second
	// A source that hangs is given up early enough for the others' series to be sent.
	systemdTimeout = 5 * time.Second
	leaderTimeout  = time.Second
	maxScrapes     = 4
)

// Agent is the machine's own knowledge, which needs no etcd.
type Agent interface {
	Local() *record.State
	JoinError() error
	Ping(context.Context) bool
}

// Sources are where the figures come from.
type Sources struct {
	Machine  string
	StateDir string
	Agent    Agent
	Commit   func(id string) (*commits.Commit, error)
	Usage    func(ctx context.Context, units []string) ([]systemd.Usage, error)
	// Leads must be cheap. Status may read the whole store, and is called only on the leader.
	Leads  func(context.Context) bool
	Status func(context.Context) view.Status
	Log    *slog.Logger
}

// Handler serves the metrics.
func Handler(s Sources) http.Handler {
	registry := prometheus.NewRegistry() // The default one has all the embedded etcd's metrics.
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&collector{Sources: s, successes: newSuccesses(s.StateDir, s.Log)},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		Timeout: scrapeTimeout, MaxRequestsInFlight: maxScrapes,
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	})
}

type collector struct {
	Sources
	successes *successes
}

// Describe announces nothing, because the repository decides which labels a unit's series have.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var both sync.WaitGroup
	both.Go(func() { c.collectMachine(ctx, series{out: out}) })
	both.Go(func() { c.collectCluster(ctx, series{out: out}) })
	both.Wait()
}

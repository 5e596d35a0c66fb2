package embedded

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"steward/internal/clusterkey"
)

// BenchmarkFirstStart times a start from empty folders until every server votes.
func BenchmarkFirstStart(b *testing.B) {
	path := filepath.Join(b.TempDir(), "cluster.key")
	must(b, clusterkey.Generate(path))
	key, err := clusterkey.Load(path)
	must(b, err)
	for _, servers := range [][]string{nil, {"127.255.0.1:12379", "127.255.0.2:12379", "127.255.0.3:12379"}} {
		running := make([]*Server, max(1, len(servers)))
		b.Run(fmt.Sprint(len(running), " servers"), func(b *testing.B) {
			for b.Loop() {
				var starting errgroup.Group
				for i := range running {
					cfg := Config{Dir: b.TempDir(), Servers: servers, Key: key, Log: slog.New(slog.DiscardHandler)}
					if servers != nil {
						cfg.Self = servers[i]
					}
					starting.Go(func() (err error) {
						running[i], err = Start(b.Context(), cfg)
						return err
					})
				}
				must(b, starting.Wait())
				b.StopTimer()
				for _, s := range running {
					s.Close()
				}
				b.StartTimer()
			}
		})
	}
}

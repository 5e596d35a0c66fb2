package embedded

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"steward/internal/clusterkey"
)

const testTimeout = time.Minute

// A host is one server of a test, with a loopback address of its own.
type host struct {
	*Server
	t       *testing.T
	cfg     Config
	logs    logBuffer
	started chan error
	cancel  context.CancelFunc
}

var hostCount atomic.Int32

func newKeyFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "cluster.key")
	must(t, clusterkey.Generate(path))
	return path
}

func loadKey(t *testing.T, path string) *clusterkey.Key {
	key, err := clusterkey.Load(path)
	must(t, err)
	return key
}

func newHosts(t *testing.T, n int) []*host {
	key := loadKey(t, newKeyFile(t))
	hosts := make([]*host, n)
	for i := range hosts {
		h := &host{t: t}
		// The process ID keeps test runs apart.
		pid := os.Getpid()
		self := fmt.Sprintf("127.%d.%d.%d:12379", 1+(pid>>8)%250, pid%256, 1+hostCount.Add(1)%250)
		h.cfg = Config{Dir: t.TempDir(), Self: self, Key: key, Log: slog.New(slog.NewTextHandler(&h.logs, nil))}
		t.Cleanup(func() {
			h.stop()
			if t.Failed() {
				t.Logf("log of %s:\n%s", self, h.logs.String())
			}
		})
		hosts[i] = h
	}
	return hosts
}

func list(hosts ...*host) (servers []string) {
	for _, h := range hosts {
		servers = append(servers, h.cfg.Self)
	}
	return servers
}

// launch restarts the host with a list of servers, and does not wait for it.
func (h *host) launch(servers []string) *host {
	h.stop()
	h.cfg.Servers = servers
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	h.cancel, h.started = cancel, make(chan error, 1)
	go func() {
		var err error
		if len(servers) == 0 || slices.Contains(servers, h.cfg.Self) {
			h.Server, err = Start(ctx, h.cfg)
		} else {
			err = Leave(ctx, h.cfg)
		}
		h.started <- err
	}()
	return h
}

func (h *host) result() (err error) {
	if h.started != nil {
		err = <-h.started
		h.started = nil
		h.cancel()
	}
	return err
}

func (h *host) ready() *host {
	h.t.Helper()
	must(h.t, h.result())
	return h
}

func (h *host) stop() {
	if h.started != nil {
		h.cancel()
		_ = h.result()
	}
	if h.Server != nil {
		h.Close()
		h.Server = nil
	}
	eventually(h.t, "the folder to be unlocked", func() bool {
		dir, err := lockDataDir(h.cfg.Dir)
		if err == nil {
			dir.unlock()
		}
		return err == nil
	})
}

func (h *host) wipe() *host {
	h.stop()
	must(h.t, os.RemoveAll(h.cfg.Dir))
	return h
}

func startAll(hosts ...*host) {
	for _, h := range hosts {
		h.launch(list(hosts...))
	}
	for _, h := range hosts {
		h.ready()
	}
}

// put retries, since a write may meet an election.
func (h *host) put(key, value string, opts ...clientv3.OpOption) {
	h.t.Helper()
	eventually(h.t, "a write", func() bool {
		_, err := h.Client().Put(soon(h.t, 3*time.Second), key, value, opts...)
		return err == nil
	})
}

func (h *host) get(key string) (resp *clientv3.GetResponse) {
	h.t.Helper()
	eventually(h.t, "a read", func() bool {
		var err error
		resp, err = h.Client().Get(soon(h.t, 3*time.Second), key)
		return err == nil
	})
	return resp
}

func (h *host) holds(key, want string) {
	h.t.Helper()
	got := ""
	if kvs := h.get(key).Kvs; len(kvs) > 0 {
		got = string(kvs[0].Value)
	}
	if got != want {
		h.t.Fatalf("%s has %s = %q, want %q", h.cfg.Self, key, got, want)
	}
}

func (h *host) clusterID() uint64 { return h.get("any").Header.ClusterId }

func (h *host) says(text string) {
	h.t.Helper()
	eventually(h.t, "the log to say "+text, func() bool { return strings.Contains(h.logs.String(), text) })
}

func (h *host) settles() {
	h.t.Helper()
	eventually(h.t, "the members to be those listed", func() bool { return h.state().hasListedMembers() })
}

func dial(t *testing.T, cfg clientv3.Config) *clientv3.Client {
	cfg.Logger = zap.NewNop()
	client, err := clientv3.New(cfg)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func soon(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// countVoters returns how many servers vote, as far as this member knows.
func (s *Server) countVoters() int { return len(voters(membersOf(s.etcd()))) }

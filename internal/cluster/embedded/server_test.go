package embedded

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/datadir"

	"steward/internal/clusterkey"
)

func TestOneMachine(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)[0].launch(nil).ready()
	if h.clientPort != nil || h.peerServer != nil {
		t.Error("a lone machine listens on a port")
	}
	h.put("k", "v")
	first := h.clusterID()
	_, err := Start(t.Context(), h.cfg)
	wantError(t, err, "is in use")

	watch := h.Client().Watch(t.Context(), "k")
	h.launch(nil).ready().holds("k", "v")
	for range watch { // ends with the old server
	}
	if h.wipe().launch(nil).ready().clusterID() == first {
		t.Error("a wiped store kept its cluster ID")
	}

	h.stop()
	must(t, os.Truncate(DatabasePath(h.cfg.Dir), 2*int64(os.Getpagesize())))
	wantError(t, h.launch(nil).result(), "cut short")
	must(t, os.Remove(DatabasePath(h.cfg.Dir)))
	wantError(t, h.launch(nil).result(), "cannot open the store")
	must(t, os.WriteFile(DatabasePath(h.cfg.Dir), []byte(strings.Repeat("damage", 4096)), 0o600))
	wantError(t, h.launch(nil).result(), "cannot open the store")
}

// A command that is being started holds the locks of the files that its parent has just closed.
func TestOpensALogThatIsLockedForAMoment(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)[0].launch(nil).ready()
	h.put("k", "v")
	h.stop()
	segments, _ := filepath.Glob(filepath.Join(datadir.ToWALDir(h.cfg.Dir), "*.wal"))
	held, err := fileutil.LockFile(segments[0], os.O_RDWR, 0)
	must(t, err)
	time.AfterFunc(300*time.Millisecond, func() { _ = held.Close() })
	h.launch(nil).ready().holds("k", "v")
}

func TestThreeServers(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	a, b, c := hosts[0], hosts[1], hosts[2]
	startAll(hosts...)
	a.settles()
	endpoints, err := Endpoints(list(c))
	must(t, err)
	_, err = dial(t, clientv3.Config{Endpoints: endpoints, TLS: a.cfg.Key.ClientTLS()}).Put(soon(t, testTimeout), "k", "v")
	must(t, err)
	if a.countVoters() != 3 {
		t.Errorf("%d voters, want 3", a.countVoters())
	}

	a.stop()
	b.holds("k", "v")
	watch := c.Client().Watch(clientv3.WithRequireLeader(soon(t, testTimeout)), "k", clientv3.WithCreatedNotify())
	<-watch
	b.stop()
	if _, err := c.Client().Put(soon(t, 200*time.Millisecond), "other", "v"); err == nil {
		t.Error("a write succeeded without a quorum")
	}
	if resp := <-watch; !errors.Is(resp.Err(), rpctypes.ErrNoLeader) {
		t.Errorf("without a quorum the watch gave %v", resp.Err())
	}
	c.stop()
	wantError(t, c.launch(nil).result(), "cannot run alone")

	startAll(hosts...)
	a.holds("k", "v")
	for _, h := range hosts {
		if h.stop(); strings.Contains(h.logs.String(), "level=ERROR") {
			t.Errorf("%s logged an error", h.cfg.Self)
		}
	}
}

func TestFoundingWaitsForEveryServer(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	a, b, c := hosts[0], hosts[1], hosts[2]
	b.cfg.Key = loadKey(t, newKeyFile(t))
	a.launch(list(hosts...))
	b.launch(list(hosts...))
	a.says(b.cfg.Self + ": it has another cluster key; " + c.cfg.Self + ": connection refused")

	// With two first servers, neither founds.
	b.cfg.Key = a.cfg.Key
	b.launch(list(b, a, c))
	c.launch(list(hosts...))
	a.says(b.cfg.Self + ": its --servers differ")
	if hasData(a.cfg.Dir) || hasData(b.cfg.Dir) || hasData(c.cfg.Dir) {
		t.Fatal("a store was founded")
	}
	b.launch(list(hosts...)).ready()
	a.ready().settles()
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)[0]
	self, err := parseAddress(h.cfg.Self)
	must(t, err)
	for _, taken := range []address{self, self.forPeers()} {
		other, err := net.Listen("tcp", taken.listenAddress())
		must(t, err)
		wantError(t, h.launch(list(h)).result(), "stop what uses that port")
		must(t, other.Close())
	}
	h.launch(list(h)).ready()
}

// Data appears by one rename, so a crash leaves a draft or a member that has never run.
func TestCrashWhileFoundingOrJoining(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 2)
	a, b := hosts[0], hosts[1]
	must(t, newClusterSeed(lonePeerURL).write(filepath.Join(a.cfg.Dir, "draft")))
	a.launch(list(hosts...))

	for _, planted := range []bool{false, true} {
		b.cfg.Servers = list(hosts...)
		s, err := newServer(b.wipe().cfg)
		must(t, err)
		s.self, err = b.cfg.self()
		must(t, errors.Join(err, s.preparePeerClient(), s.servePeers()))
		must(t, s.foundOrJoin(soon(t, testTimeout)))
		s.Close()
		if a.ready().countVoters() != 1 {
			t.Fatal("a member that never ran has a vote")
		}
		if planted {
			a.launch(list(hosts...))
			b.launch(list(hosts...)).ready()
		}
	}
	a.ready().put("k", "v")
	b.holds("k", "v")
}

func TestOnlyTheKeyOpensThePorts(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)[0]
	h.launch(list(h)).ready().put("k", "v")

	noCertificate, otherKey, old := h.cfg.Key.ClientTLS(), h.cfg.Key.ClientTLS(), h.cfg.Key.ClientTLS()
	noCertificate.Certificates = nil
	otherKey.Certificates = loadKey(t, newKeyFile(t)).ClientTLS().Certificates
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	// gRPC would send its own server name, so this client has a connection that is already open.
	asAPI, err := tls.Dial("tcp", h.self.listenAddress(), clusterkey.APIClientTLS(h.cfg.Key.Authorities()))
	if err != nil {
		t.Fatal(err)
	}
	defer asAPI.Close()
	_, _ = io.WriteString(asAPI, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
	if answer, _ := io.ReadAll(asAPI); len(answer) > 0 {
		t.Errorf("etcd answers a client that has asked for the API: %q", answer)
	}
	for name, settings := range map[string]*tls.Config{
		"the key": h.cfg.Key.ClientTLS(), "no certificate": noCertificate, "another key": otherKey, "TLS 1.2": old, "plain text": nil,
	} {
		want, scheme, limit := name == "the key", "https://", 300*time.Millisecond
		if want {
			limit = testTimeout
		}
		if settings == nil {
			scheme = "http://"
		}
		client := dial(t, clientv3.Config{Endpoints: []string{scheme + h.self.listenAddress()}, TLS: settings})
		_, readErr := client.Get(soon(t, limit), "k")
		_, writeErr := client.Put(soon(t, limit), name, "v")
		if (readErr == nil) != want || (writeErr == nil) != want {
			t.Errorf("a client with %s: read %v, write %v", name, readErr, writeErr)
		}
		peer := http.Client{Transport: &http.Transport{TLSClientConfig: settings}, Timeout: testTimeout}
		for _, path := range []string{statePath, "/members", "/raft/probing"} {
			resp, err := peer.Get(scheme + h.self.forPeers().listenAddress() + path)
			if err == nil {
				resp.Body.Close()
			}
			if (err == nil && resp.StatusCode == http.StatusOK) != want {
				t.Errorf("a peer with %s: %s gave %v", name, path, err)
			}
		}
	}
}

func TestChangingTheKey(t *testing.T) {
	t.Parallel()
	hosts, path := newHosts(t, 3), newKeyFile(t)
	old := loadKey(t, path)
	for _, h := range hosts {
		h.cfg.Key = old
	}
	startAll(hosts...)
	for _, step := range []func(string) error{clusterkey.Add, clusterkey.Promote, clusterkey.Retire} {
		must(t, step(path))
		for _, h := range hosts {
			h.cfg.Key = loadKey(t, path)
			h.launch(list(hosts...)).ready().put("k", "v")
		}
	}
	if conn, err := tls.Dial("tcp", hosts[0].cfg.Self, old.ClientTLS()); err == nil {
		conn.Close()
		t.Error("the old key still works")
	}
}

package e2e

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/view"
	"steward/manifest/metadata"
	"steward/testenv"
)

// etcdClientOf returns a plain etcd client on the test network, with the credentials on a joined host's disk.
func (w *world) etcdClientOf(h, server *testenv.Host) *clientv3.Client {
	type identityFile struct {
		State struct {
			Seed []byte
			enrol.Welcome
		}
	}
	id := decode[identityFile](w.t, h.Must("cat", "/var/lib/steward/"+enrol.IdentityFile)).State
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + server.IP + ":2379"}, Logger: zap.NewNop(),
		TLS: clusterkey.JoinedClientTLS(id.Certificate, ed25519.NewKeyFromSeed(id.Seed), id.Servers.Authorities),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return w.Dial(ctx, "tcp", address)
		})},
	})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = client.Close() })
	return client
}

// errorOf drops a call's answer.
func errorOf[T any](_ T, err error) error { return err }

func TestStolenHostCanHarmOnlyItself(t *testing.T) {
	w := newWorld(t, files{"units/agent.service": service("Global=true")})
	c := w.cluster("a")
	a := c.Hosts[0]
	db := c.JoinByToken("db", c.MachineToken("databases", "--metadata", "role=db"))
	web := c.JoinByToken("web", c.MachineToken("others"), "--fence-delay", "6s")
	w.converged(a, 3)
	a.MustSteward("meta", "set", "web", "zone=edge")
	w.deploy(a, files{
		"units/db.service":    service("Role=db"),
		"units/vault.service": service("Global=true", "Role=db"),
		"units/edge.service":  with(service("Failover=fenced", "MachineMetadata=zone=edge"), "TimeoutStopSec=1"),
	})
	a.MustSteward("meta", "set", "a", "zone=edge")
	before := w.runs("db.*")
	web.StopSteward()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	stolen := w.etcdClientOf(web, a)
	lease, err := stolen.Grant(ctx, 6)
	if err != nil {
		t.Fatal(err)
	}
	renewals, err := stolen.KeepAlive(ctx, lease.ID)
	if err != nil {
		t.Fatal(err)
	}
	<-renewals
	alive, err := w.etcdClientOf(db, a).Get(ctx, "/steward/alive/db")
	if err != nil || len(alive.Kvs) == 0 {
		t.Fatalf("db's own key: %v, %v", alive, err)
	}
	othersLease := clientv3.LeaseID(alive.Kvs[0].Lease)

	lyingMachine := string(codec.Machine(record.Machine{
		ID: db.Must("cat", "/etc/machine-id"), Server: true, Departure: record.ShutDown, FenceDelay: record.Lease,
		Settings: metadata.Layer{metadata.RoleKey: new("db")},
	}))
	lyingReport := string(codec.Report(record.Report{
		Epoch: 1, Serial: 1 << 40, Acted: true, Copies: []record.CopyReport{{Unit: "db.service", State: record.Running}},
	}, nil))
	watch := func(key string) error {
		watcher := clientv3.NewWatcher(stolen)
		defer watcher.Close()
		first := <-watcher.Watch(ctx, key, clientv3.WithCreatedNotify())
		return first.Err()
	}
	callsAs := func(name string, lease, toRevoke clientv3.LeaseID) map[string]error {
		key := func(kind record.Kind) string { return record.DefaultPrefix.Path(kind.Of(name)) }
		putReport := clientv3.OpPut(key(record.ReportKind), lyingReport)
		return map[string]error{
			"get":                   errorOf(stolen.Get(ctx, key(record.AssignmentKind))),
			"get a range":           errorOf(stolen.Get(ctx, key(record.AskKind)+"/", clientv3.WithPrefix())),
			"watch":                 watch(key(record.AssignmentKind)),
			"put with its lease":    errorOf(stolen.Put(ctx, key(record.AliveKind), "", clientv3.WithLease(lease))),
			"put":                   errorOf(stolen.Put(ctx, key(record.MachineKind), lyingMachine, clientv3.WithPrevKV())),
			"put on the lease":      errorOf(stolen.Put(ctx, "/steward/alive/web", "", clientv3.WithLease(lease))),
			"compare":               errorOf(stolen.Txn(ctx).If(clientv3.Compare(clientv3.Version(key(record.ReportKind)), ">", 0)).Commit()),
			"put in a transaction":  errorOf(stolen.Txn(ctx).Then(putReport).Commit()),
			"put in an else branch": errorOf(stolen.Txn(ctx).Else(putReport).Commit()),
			"renew":                 errorOf(stolen.KeepAliveOnce(ctx, lease)),
			"ask a lease's time":    errorOf(stolen.TimeToLive(ctx, lease, clientv3.WithAttachedKeys())),
			"revoke a lease":        errorOf(stolen.Revoke(ctx, toRevoke)),
		}
	}
	requireRefusals := func(calls map[string]error) {
		for call, err := range calls {
			isRefused := status.Code(err) == codes.PermissionDenied || strings.Contains(fmt.Sprint(err), "joined by token may not")
			if !isRefused && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
				t.Errorf("%s gives %v, and no refusal", call, err)
			}
		}
	}
	snapshot := func() error {
		stream, err := stolen.Snapshot(ctx)
		if err != nil {
			return err
		}
		defer stream.Close()
		return errorOf(stream.Read(make([]byte, 1)))
	}

	requireRefusals(callsAs("db", othersLease, othersLease))
	endpoint := stolen.Endpoints()[0]
	requireRefusals(map[string]error{
		"lead":                 errorOf(stolen.Put(ctx, "/steward/leader", "", clientv3.WithLease(lease.ID))),
		"assign":               errorOf(stolen.Put(ctx, "/steward/assignment/web", "")),
		"set its metadata":     errorOf(stolen.Put(ctx, "/steward/override/web", "")),
		"change its enrolment": errorOf(stolen.Put(ctx, "/steward/enrolment/web", "")),
		"make a token":         errorOf(stolen.Put(ctx, "/steward/~token/mine", "")),
		"ask for logs":         errorOf(stolen.Put(ctx, "/steward/~ask/db/1", "")),
		"get everything":       errorOf(stolen.Get(ctx, "", clientv3.WithFromKey())),
		"delete":               errorOf(stolen.Delete(ctx, "/steward/assignment/db")),
		"nest":                 errorOf(stolen.Txn(ctx).Then(clientv3.OpTxn(nil, []clientv3.Op{clientv3.OpDelete("/steward/head")}, nil)).Commit()),
		"compact":              errorOf(stolen.Compact(ctx, 1)),
		"take a long lease":    errorOf(stolen.Grant(ctx, 3600)),
		"list leases":          errorOf(stolen.Leases(ctx)),
		"list members":         errorOf(stolen.MemberList(ctx)),
		"remove a member":      errorOf(stolen.MemberRemove(ctx, 1)),
		"list alarms":          errorOf(stolen.AlarmList(ctx)),
		"ask for the status":   errorOf(stolen.Status(ctx, endpoint)),
		"defragment":           errorOf(stolen.Defragment(ctx, endpoint)),
		"take a snapshot":      snapshot(),
		"add a user":           errorOf(stolen.UserAdd(ctx, "root", "password")),
		"enable auth":          errorOf(stolen.AuthEnable(ctx)),
	})

	spare, err := stolen.Grant(ctx, 6)
	if err != nil {
		t.Fatal(err)
	}
	for call, err := range callsAs("web", lease.ID, spare.ID) {
		if err != nil {
			t.Errorf("%s, on its own keys, gives %v", call, err)
		}
	}

	// It has now said that it is a server with db's ID, role and unit, and that it has shut down. Once it is
	// revoked, its unit moves and nothing else does.
	open := stolen.Watch(ctx, "/steward/head", clientv3.WithCreatedNotify())
	<-open
	renewed := time.Now()
	if _, err := stolen.KeepAliveOnce(ctx, lease.ID); err != nil {
		t.Fatal(err)
	}
	a.MustSteward("revoke", "web")
	for range open { // The client connects again, and is refused.
	}
	requireRefusals(map[string]error{"get once revoked": errorOf(stolen.Get(ctx, "/steward/head"))})
	if ctx.Err() != nil {
		t.Fatal("the open watch has outlasted the revocation")
	}
	web.PowerOff()
	w.awaitOn("edge.service", "a")
	// No load can make a wait shorter. The fence ends 7 s after the last renewal, and the leader allows a margin.
	if waited := time.Since(renewed); waited < 9*time.Second {
		t.Errorf("edge.service has moved %s after the last renewal, so its fence was not waited out", waited)
	}
	s := w.awaitStatus(a, "web is lost", func(s view.Status) bool { return !s.Machines[2].Alive })
	if m := s.Machines[2]; m.Server || m.Metadata[metadata.RoleKey] != "" || s.Verdict == view.Recovering {
		t.Errorf("web is believed: %+v, with the verdict %s", m, s.Verdict)
	}
	w.runsOn("vault.service", "db")
	w.undisturbed("db.*", before)
}

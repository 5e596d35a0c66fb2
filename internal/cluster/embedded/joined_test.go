package embedded

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/clusterkey"
	"steward/internal/record"
	"steward/internal/record/codec"
)

// A joinedHost has the credentials of a host that joined by token.
type joinedHost struct {
	name      string
	enrolment record.Enrolment
	tls       *tls.Config
}

// issue makes a certificate, and stores no enrolment.
func (h *host) issue(name string) joinedHost {
	public, private, err := ed25519.GenerateKey(nil)
	must(h.t, err)
	claim := clusterkey.Joined{Name: name, PublicKey: public, Token: "t"}
	certificate, err := h.cfg.Key.IssueJoined(claim)
	must(h.t, err)
	enrolment := record.Enrolment{Key: claim.KeyDigest(), Token: "t", Created: time.Now()}
	return joinedHost{name, enrolment, clusterkey.JoinedClientTLS(certificate, private, h.cfg.Key.Authorities())}
}

func (h *host) enrol(name string) joinedHost {
	j := h.issue(name)
	h.put(j.path(record.EnrolmentKind), string(codec.Enrolment(j.enrolment)))
	return j
}

func (j joinedHost) path(kind record.Kind) string { return record.DefaultPrefix.Path(kind.Of(j.name)) }

func (j joinedHost) dial(h *host) *clientv3.Client {
	return dial(h.t, clientv3.Config{Endpoints: []string{h.self.clientURL()}, TLS: j.tls, MaxUnaryRetries: 1})
}

// join does what an agent does first.
func (j joinedHost) join(h *host) (*cluster.Store, *cluster.Session) {
	h.t.Helper()
	store := cluster.Dial([]string{h.self.clientURL()}, j.tls)
	h.t.Cleanup(store.Close)
	session, err := store.Join(h.t.Context(), j.name, record.Machine{ID: j.name, FenceDelay: record.Lease}, record.Report{}, &txn.Succession{})
	must(h.t, err)
	return store, session
}

func loneServer(t *testing.T) *host {
	t.Parallel()
	h := newHosts(t, 1)[0]
	startAll(h)
	return h
}

func wantForbidden(t *testing.T, err error, text string) {
	t.Helper()
	if status.Code(err) != codes.PermissionDenied || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want a refusal with %q", err, text)
	}
}

// Each method that etcd serves is listed here, so that whoever upgrades etcd must decide on any new one.
var (
	methodsUnderTheRule = []string{"KV/Range", "KV/Put", "KV/Txn", "Watch/Watch", "Lease/LeaseGrant", "Lease/LeaseKeepAlive", "Lease/LeaseRevoke", "Lease/LeaseTimeToLive"}
	closedMethods       = strings.Fields(`
		KV/RangeStream KV/DeleteRange KV/Compact Lease/LeaseLeases Health/Check Health/List Health/Watch
		Cluster/MemberAdd Cluster/MemberRemove Cluster/MemberUpdate Cluster/MemberList Cluster/MemberPromote
		Maintenance/Alarm Maintenance/Status Maintenance/Defragment Maintenance/Hash Maintenance/HashKV
		Maintenance/Snapshot Maintenance/MoveLeader Maintenance/Downgrade
		Auth/AuthEnable Auth/AuthDisable Auth/AuthStatus Auth/Authenticate Auth/UserAdd Auth/UserGet Auth/UserList
		Auth/UserDelete Auth/UserChangePassword Auth/UserGrantRole Auth/UserRevokeRole Auth/RoleAdd Auth/RoleGet
		Auth/RoleList Auth/RoleDelete Auth/RoleGrantPermission Auth/RoleRevokePermission`)
)

func TestEveryMethodIsClosedToJoinedHostsUnlessListed(t *testing.T) {
	h := loneServer(t)
	conn := h.enrol("web1").dial(h).ActiveConnection()
	call := func(method string) error {
		stream, err := conn.NewStream(soon(t, testTimeout), &grpc.StreamDesc{ServerStreams: true}, method)
		if err != nil {
			return err
		}
		_ = stream.SendMsg(&emptypb.Empty{}) // The answer has the error.
		return stream.RecvMsg(&emptypb.Empty{})
	}
	served := 0
	for service, info := range h.gatedGRPC.GetServiceInfo() {
		for _, m := range info.Methods {
			served++
			method, short := "/"+service+"/"+m.Name, service[strings.LastIndex(service, ".")+1:]+"/"+m.Name
			switch {
			case slices.Contains(closedMethods, short):
				wantForbidden(t, call(method), "may not call "+method)
			case !slices.Contains(methodsUnderTheRule, short):
				t.Errorf("etcd has gained %s; decide whether a joined host needs it", method)
			}
		}
	}
	if listed := len(closedMethods) + len(methodsUnderTheRule); served != listed {
		t.Errorf("etcd serves %d methods, and %d are listed", served, listed)
	}
	for _, method := range []string{"/v3electionpb.Election/Campaign", "/v3lockpb.Lock/Lock"} {
		if err := call(method); status.Code(err) != codes.Unimplemented {
			t.Errorf("%s gives %v", method, err)
		}
	}
}

func TestEveryMessageOfAStreamIsChecked(t *testing.T) {
	h := loneServer(t)
	own, other := h.enrol("web1"), h.enrol("web2")
	_, ownSession := own.join(h)
	_, otherSession := other.join(h)
	conn := own.dial(h).ActiveConnection()

	watches, err := pb.NewWatchClient(conn).Watch(soon(t, testTimeout))
	must(t, err)
	watch := func(key string) error {
		must(t, watches.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: []byte(key)}}}))
		_, err := watches.Recv()
		return err
	}
	must(t, watch(own.path(record.AssignmentKind)))
	wantForbidden(t, watch(other.path(record.AssignmentKind)), "may not read")

	renewals, err := pb.NewLeaseClient(conn).LeaseKeepAlive(soon(t, testTimeout))
	must(t, err)
	renew := func(lease int64) error {
		must(t, renewals.Send(&pb.LeaseKeepAliveRequest{ID: lease}))
		_, err := renewals.Recv()
		return err
	}
	must(t, renew(ownSession.Lease))
	wantError(t, renew(otherSession.Lease), "lease not found")
}

func TestLeaseKeepsItsOwnerOnEveryServerAndThroughARestart(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 2)
	startAll(hosts...)
	own, other := hosts[0].enrol("web1"), hosts[0].enrol("web2")
	granted, err := own.dial(hosts[0]).Grant(t.Context(), 6)
	must(t, err)
	check := func(h *host) {
		t.Helper()
		eventually(t, "the owner's renewal", func() bool {
			_, err := own.dial(h).KeepAliveOnce(soon(t, 3*time.Second), granted.ID)
			return err == nil
		})
		if _, err := other.dial(h).Revoke(t.Context(), granted.ID); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			t.Errorf("another host's revocation of the lease gives %v", err)
		}
	}
	check(hosts[1])
	hosts[0].launch(list(hosts...)).ready()
	check(hosts[0])
}

func TestRevocationEndsOpenConnectionsOnEveryServer(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	startAll(hosts...)
	stolen := hosts[0].enrol("web1")
	_, bystander := hosts[0].enrol("web2").join(hosts[1])
	var streams []pb.Watch_WatchClient
	for _, h := range hosts {
		stream, err := pb.NewWatchClient(stolen.dial(h).ActiveConnection()).Watch(soon(t, testTimeout))
		must(t, err)
		must(t, stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: []byte("/steward/head")}}}))
		_, err = stream.Recv()
		must(t, err)
		streams = append(streams, stream)
	}

	stolen.enrolment.Revoked = time.Now()
	hosts[0].put(stolen.path(record.EnrolmentKind), string(codec.Enrolment(stolen.enrolment)))
	for _, stream := range streams {
		if _, err := stream.Recv(); status.Code(err) != codes.Unavailable {
			t.Errorf("the open watch gives %v", err)
		}
	}
	t.Logf("all connections had ended %s after the revocation", time.Since(stolen.enrolment.Revoked))
	for _, h := range hosts {
		_, err := stolen.dial(h).Get(t.Context(), "/steward/head")
		wantForbidden(t, err, "web1 has been revoked")
	}
	must(t, bystander.Renew(t.Context()))
}

func TestCertificateAloneAdmitsNobody(t *testing.T) {
	h := loneServer(t)
	early := h.issue("web1")
	client := early.dial(h)
	read := func() error {
		_, err := client.Get(t.Context(), "/steward/head")
		return err
	}
	wantForbidden(t, read(), "no readable enrolment of web1")
	h.put(early.path(record.EnrolmentKind), "damaged")
	wantForbidden(t, read(), "no readable enrolment of web1")
	h.enrol("web1")
	wantForbidden(t, read(), "another host has joined as web1")
	h.put(early.path(record.EnrolmentKind), string(codec.Enrolment(early.enrolment)))
	must(t, read())

	peer := http.Client{Transport: &http.Transport{TLSClientConfig: early.tls}, Timeout: testTimeout}
	_, err := peer.Get(h.peerURL() + statePath)
	if err == nil {
		t.Error("the peer port has answered a joined host")
	}
}

func TestJoinedHostsRecordsAreVetted(t *testing.T) {
	h := loneServer(t)
	j := h.enrol("web1")
	client := j.dial(h)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zipper, `{"format":1,"record":{}}`+strings.Repeat(" ", 5<<20))
	must(t, zipper.Close())
	for _, c := range []struct {
		kind        record.Kind
		value, want string
	}{
		{record.ReportKind, "damaged", "cannot read"},
		{record.MachineKind, `{"format":2,"record":{}}`, "cannot read"},
		{record.ReportKind, `{"format":1,"record":{"copies":[{"runs":{"started":"2027-01-01T00:00:00+24:00"}}]}}`, "could not be written again"},
		{record.MachineKind, string(codec.Machine(record.Machine{ID: strings.Repeat("a", 300<<10)})), "more than 256 KiB"},
		{record.ReportKind, packed.String(), "more than 4096 KiB"},
		{record.ReportKind, `{"format":1,"record":{"copies":[` + strings.Repeat("{},", 100_000) + `{}]}}`, "more than 4096 KiB"},
	} {
		_, err := client.Put(t.Context(), j.path(c.kind), c.value)
		wantForbidden(t, err, c.want)
		h.holds(j.path(c.kind), "")
	}

	_, err := client.Put(t.Context(), j.path(record.MachineKind), string(codec.Machine(record.Machine{Server: true, FenceDelay: -time.Hour})))
	must(t, err)
	h.holds(j.path(record.MachineKind), string(codec.Machine(record.Machine{FenceDelay: record.Lease})))

	const ofLaterRelease = `{"format":1,"record":{"acted":true,"unknown":1}}`
	_, err = client.Put(t.Context(), j.path(record.ReportKind), ofLaterRelease)
	must(t, err)
	h.holds(j.path(record.ReportKind), ofLaterRelease)
}

func TestHonestHostWithAThousandCopiesIsRefusedNothing(t *testing.T) {
	h := loneServer(t)
	store, session := h.enrol("web1").join(h)
	report := record.Report{Acted: true}
	for i := range 1000 {
		report.Copies = append(report.Copies, record.CopyReport{
			Unit: fmt.Sprintf("worker@%04d.service", i), Hash: strings.Repeat("a", 64), State: record.Running,
			Load: "loaded", Active: "active", Sub: "running", Health: record.Healthy, Runs: record.Runs{Started: time.Now()},
		})
	}
	for range 10 {
		report.Serial++
		must(t, session.Publish(t.Context(), txn.Publication{Report: &report}))
		must(t, session.Renew(t.Context()))
	}
	h.holds("/steward/report/web1", string(codec.Report(report, nil)))

	weight := codec.WeighAtMost(codec.Report(report, nil), 4<<20)
	if weight > 4<<20/10 {
		t.Errorf("the report weighs %d bytes, so ten times the copies would not fit", weight)
	}

	scope := append(cluster.ScopeOf("web1"), record.AskKey("web1", ""))
	must(t, store.Await(soon(t, testTimeout), scope, func(state *record.State) (bool, error) {
		h.put("/steward/~ask/web1/1", string(codec.Ask(record.Ask{})))
		return len(state.Asks) > 0, nil
	}))
	// A host that is shutting down tells by this error that it has not lost the store.
	if _, err := store.Read(t.Context(), cluster.Scope{record.LeaderKey}); !errors.Is(err, cluster.ErrRefused) {
		t.Errorf("reading the leader gives %v", err)
	}
	must(t, session.End(t.Context()))
}

func TestJoinedHostHasFewLeasesWatchesAndConnections(t *testing.T) {
	h := loneServer(t)
	j := h.enrol("web1")
	client := j.dial(h)
	untilRefused := func(try func() error) error {
		for range 200 {
			if err := try(); err != nil {
				return err
			}
		}
		return nil
	}
	wantForbidden(t, untilRefused(func() error {
		_, err := client.Grant(t.Context(), 6)
		return err
	}), "more than 32 leases")

	create := &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: []byte("/steward/head")}}}
	var stream pb.Watch_WatchClient
	open := func() {
		var err error
		stream, err = pb.NewWatchClient(client.ActiveConnection()).Watch(soon(t, testTimeout))
		must(t, err)
	}
	watch := func() error {
		_ = stream.Send(create) // The answer has the error.
		_, err := stream.Recv()
		return err
	}
	open()
	wantForbidden(t, untilRefused(watch), "more than 64 watches")
	eventually(t, "the ended stream's watches to be given back", func() bool {
		open()
		return watch() == nil
	})

	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			for range 21 {
				_, _ = h.Client().Put(t.Context(), "any", "") // With too few, the refusal below would not come.
			}
		})
	}
	writers.Wait()
	old := <-clientv3.NewWatcher(client).Watch(soon(t, testTimeout), "/steward/head", clientv3.WithRev(1))
	wantError(t, old.Err(), "more than 1000 revisions ago")

	for range 4 {
		_, err := j.dial(h).Get(t.Context(), "/steward/head")
		must(t, err)
	}
	if _, err := stream.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("the oldest of five connections gives %v", err)
	}
}

func TestFloodOfReportsSlowsOnlyItsSendersWrites(t *testing.T) {
	h := loneServer(t)
	flooder := h.enrol("web1")
	_, own := flooder.join(h)
	_, other := h.enrol("web2").join(h)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(codec.Report(record.Report{}, nil))
	must(t, zipper.Close())

	// A compressed report counts as the heaviest, so a few use up the host's share. Connecting again gains nothing.
	var err error
	written := 0
	for ; written < 50 && err == nil; written++ {
		client := flooder.dial(h)
		_, err = client.Put(soon(t, time.Second), flooder.path(record.ReportKind), packed.String())
		_ = client.Close()
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("after %d reports the error is %v", written, err)
	}
	must(t, own.Renew(t.Context()))
	must(t, other.Publish(t.Context(), txn.Publication{Report: &record.Report{Acted: true}}))
}

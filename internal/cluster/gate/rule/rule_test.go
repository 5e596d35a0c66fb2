package rule

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"steward/internal/record"
)

var (
	web1  = Host{"web1", record.Enrolment{Key: "a", Created: time.Unix(1, 0)}}
	web10 = Host{"web10", record.Enrolment{Key: "b", Created: time.Unix(2, 0)}}

	ownLease, othersLease = web1.Leases().Pick(7), web10.Leases().Pick(7)
)

func path(key string) []byte {
	if key == "" {
		return nil
	}
	return []byte("/steward/" + key)
}

func get(key, end string) *pb.RangeRequest {
	return &pb.RangeRequest{Key: path(key), RangeEnd: path(end)}
}

func put(key string, lease int64) *pb.PutRequest { return &pb.PutRequest{Key: path(key), Lease: lease} }

func watch(key, end string) *pb.WatchRequest {
	return &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: path(key), RangeEnd: path(end)}}}
}

func compare(key, end string) *pb.TxnRequest {
	return &pb.TxnRequest{Compare: []*pb.Compare{{Key: path(key), RangeEnd: path(end)}}}
}

func ops(requests ...proto.Message) (list []*pb.RequestOp) {
	for _, request := range requests {
		op := &pb.RequestOp{}
		switch r := request.(type) {
		case *pb.RangeRequest:
			op.Request = &pb.RequestOp_RequestRange{RequestRange: r}
		case *pb.PutRequest:
			op.Request = &pb.RequestOp_RequestPut{RequestPut: r}
		case *pb.DeleteRangeRequest:
			op.Request = &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: r}
		case *pb.TxnRequest:
			op.Request = &pb.RequestOp_RequestTxn{RequestTxn: r}
		}
		list = append(list, op)
	}
	return list
}

func then(requests ...proto.Message) *pb.TxnRequest { return &pb.TxnRequest{Success: ops(requests...)} }

func TestCheck(t *testing.T) {
	for want, requests := range map[error][]proto.Message{
		nil: {
			get("head", ""), get("grace", ""), get("assignment/web1", ""), get("~ask/web1/", "~ask/web10"),
			put("machine/web1", 0), put("report/web1", 0), put("alive/web1", ownLease),
			&pb.PutRequest{Key: path("report/web1"), PrevKv: true},
			compare("alive/web1", ""), then(get("head", ""), put("report/web1", 0)),
			watch("head", ""), watch("~ask/web1/", "~ask/web10"),
			&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{}},
			&pb.LeaseGrantRequest{TTL: 6}, &pb.LeaseKeepAliveRequest{ID: ownLease},
			&pb.LeaseRevokeRequest{ID: ownLease}, &pb.LeaseTimeToLiveRequest{ID: ownLease, Keys: true},
		},
		ErrForbidden: {
			get("", ""), get("assignment/web10", ""), get("leader", ""), get("~token/ci", ""), get("~ask/web10/", "~ask/web100"),
			get("assignment/web1", "assignment/web2"), get("~ask/web1/", "~ask/web2"), get("head", "head\x00"),
			&pb.RangeRequest{Key: path("~ask/web1/"), RangeEnd: []byte{0}},
			&pb.RangeRequest{Key: path("head"), Revision: 1},
			&pb.RangeRequest{Key: []byte("/other/head")},
			put("head", 0), put("leader", ownLease), put("grace", ownLease), put("report/web10", 0), put("alive/web10", ownLease),
			put("assignment/web1", 0), put("enrolment/web1", 0), put("override/web1", 0), put("data/web1", 0), put("~ask/web1/1", 0),
			put("report/web1/x", 0), put("machine/web1", ownLease), put("alive/web1", 0),
			&pb.PutRequest{Key: path("alive/web1"), Lease: ownLease, Value: []byte("x")},
			&pb.PutRequest{Key: path("report/web1"), IgnoreLease: true},
			&pb.PutRequest{Key: path("report/web10"), PrevKv: true},
			&pb.DeleteRangeRequest{Key: path("machine/web1")}, then(&pb.DeleteRangeRequest{Key: path("machine/web1")}),
			compare("report/web10", ""), compare("report/web1", "report/web2"),
			then(put("report/web1", 0), put("head", 0)), &pb.TxnRequest{Failure: ops(get("intent", ""))},
			then(then(get("head", ""))), then(nil), then(slices.Repeat([]proto.Message{get("head", "")}, MaxOps+1)...),
			watch("report/web10", ""), watch("head", "~"), &pb.WatchRequest{},
			&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{}},
			&pb.LeaseGrantRequest{TTL: 60}, &pb.LeaseGrantRequest{TTL: 6, ID: othersLease},
			&pb.LeaseLeasesRequest{}, &pb.CompactionRequest{}, &pb.MemberAddRequest{}, &pb.SnapshotRequest{},
		},
		ErrOthersLease: {
			put("alive/web1", othersLease), then(put("alive/web1", othersLease)), &pb.LeaseKeepAliveRequest{ID: othersLease},
			&pb.LeaseRevokeRequest{ID: othersLease}, &pb.LeaseTimeToLiveRequest{ID: othersLease}, &pb.LeaseRevokeRequest{ID: -ownLease},
		},
	} {
		for _, request := range requests {
			if got := Check(web1, request); !errors.Is(got, want) {
				t.Errorf("%T{%v} gives %v, want %v", request, request, got, want)
			}
		}
	}
}

// The oracle knows only how etcd matches keys, and not how the rule does.
func TestNoRequestThatPassesReachesAnothersKey(t *testing.T) {
	var keys []string
	for _, kind := range []string{"alive/", "machine/", "report/", "assignment/", "enrolment/", "~ask/"} {
		for _, name := range []string{"web", "web1", "web1/", "web1/1", "web1.", "web10", "web10/1"} {
			keys = append(keys, kind+name)
		}
	}
	keys = append(keys, "head", "grace", "leader", "intent", "~token/web1")
	mayRead := func(key string) bool {
		_, name, _ := strings.Cut(key, "/")
		return key == "head" || key == "grace" || strings.HasPrefix(key, "~ask/web1/") || name == "web1" && key[0] != '~'
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	passed := 0
	for range 50_000 {
		request, isHarmless := &pb.TxnRequest{}, true
		for range 1 + random.IntN(2) {
			key, end := pick(keys...), pick("", "", pick(keys...), "~ask/web10")
			lease := []int64{0, ownLease, othersLease}[random.IntN(3)]
			branch := []*[]*pb.RequestOp{&request.Success, &request.Failure}[random.IntN(2)]
			readsOwn := !slices.ContainsFunc(keys, func(k string) bool { return (k == key || key <= k && k < end) && !mayRead(k) })
			switch pick("compare", "get", "put", "nested put") {
			case "compare":
				request.Compare = append(request.Compare, compare(key, end).Compare...)
				isHarmless = isHarmless && readsOwn
			case "get":
				*branch = append(*branch, ops(get(key, end))...)
				isHarmless = isHarmless && readsOwn
			case "put":
				*branch = append(*branch, ops(put(key, lease))...)
				isHarmless = isHarmless && lease != othersLease && slices.Contains([]string{"alive/web1", "machine/web1", "report/web1"}, key)
			default:
				*branch = append(*branch, ops(then(put(key, lease)))...)
				isHarmless = false
			}
		}
		if Check(web1, request) != nil {
			continue
		}
		passed++
		if !isHarmless {
			t.Fatalf("the rule passes %v", request)
		}
	}
	if passed < 500 {
		t.Errorf("only %d requests passed, which proves little", passed)
	}
}

func TestRuleKnowsEveryFieldOfTheRequestsThatItPasses(t *testing.T) {
	for message, known := range map[proto.Message]int{
		&pb.RangeRequest{}: 13, &pb.PutRequest{}: 6, &pb.TxnRequest{}: 3, &pb.Compare{}: 9, &pb.RequestOp{}: 4,
		&pb.WatchRequest{}: 3, &pb.WatchCreateRequest{}: 8, &pb.WatchCancelRequest{}: 1,
		&pb.LeaseGrantRequest{}: 2, &pb.LeaseKeepAliveRequest{}: 1, &pb.LeaseRevokeRequest{}: 1, &pb.LeaseTimeToLiveRequest{}: 2,
	} {
		if fields := message.ProtoReflect().Descriptor().Fields().Len(); fields != known {
			t.Errorf("%T has %d fields, not %d; see what the new ones let a joined host do", message, fields, known)
		}
	}
}

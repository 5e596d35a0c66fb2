// Package rule says which requests a host that joined by token may make of etcd.
//
// [Check] is closed by default: it passes only the kinds of request that a host's agent sends, on that
// host's own keys and leases. It reads no clock and no store, so every server gives the same answer.
package rule

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"steward/internal/record"
)

// MaxOps bounds the operations of a transaction, and its compares. An agent's largest has six.
const MaxOps = 8

var (
	// ErrForbidden wraps every refusal but [ErrOthersLease].
	ErrForbidden = errors.New("a host that joined by token may not")
	// ErrOthersLease refuses the use of a lease that is not the host's own.
	ErrOthersLease = errors.New("the lease is not this host's")
)

// Host is a joined host whose enrolment admits it.
type Host struct {
	Name string
	record.Enrolment
}

// Check returns nil if a host may send a request, which is that of a call or one message of a stream.
func Check(h Host, request proto.Message) error {
	switch r := request.(type) {
	case *pb.RangeRequest:
		return h.checkRange(r)
	case *pb.PutRequest:
		return h.checkPut(r)
	case *pb.TxnRequest:
		return h.checkTxn(r)
	case *pb.WatchRequest:
		return h.checkWatch(r)
	case *pb.LeaseGrantRequest:
		return checkGrant(r)
	case *pb.LeaseKeepAliveRequest:
		return h.checkLease(r.ID)
	case *pb.LeaseRevokeRequest:
		return h.checkLease(r.ID)
	case *pb.LeaseTimeToLiveRequest:
		return h.checkLease(r.ID)
	}
	return Forbid("send a %s", proto.MessageName(request).Name())
}

// Forbid returns an [ErrForbidden] that says what a host may not do.
func Forbid(format string, args ...any) error {
	return fmt.Errorf("%w %s", ErrForbidden, fmt.Sprintf(format, args...))
}

func (h Host) checkRange(r *pb.RangeRequest) error {
	if r.GetRevision() != 0 {
		return Forbid("read an earlier revision")
	}
	return h.checkRead(r.GetKey(), r.GetRangeEnd())
}

// checkRead passes one key that the host needs, or exactly the range of the requests for its logs.
func (h Host) checkRead(key, rangeEnd []byte) error {
	readable := []record.Key{
		record.HeadKey, record.GraceKey, record.AssignmentKind.Of(h.Name), record.EnrolmentKind.Of(h.Name),
		record.AliveKind.Of(h.Name), record.MachineKind.Of(h.Name), record.ReportKind.Of(h.Name),
	}
	if len(rangeEnd) == 0 {
		if slices.Contains(readable, KeyOf(key)) {
			return nil
		}
		return Forbid("read %.100q", key)
	}
	asks := record.AskKey(h.Name, "")
	if KeyOf(key) == asks && bytes.Equal(rangeEnd, []byte(clientv3.GetPrefixRangeEnd(string(key)))) {
		return nil
	}
	return Forbid("read from %.100q to %.100q", key, rangeEnd)
}

// KeyOf is the record at a path of an embedded store. It is zero for a path that is no record's.
func KeyOf(path []byte) record.Key {
	key, isRecord := record.DefaultPrefix.KeyAt(string(path))
	if !isRecord {
		return record.Key{}
	}
	return key
}

// checkPut need not mind PrevKv, since the host may read whatever it may write.
func (h Host) checkPut(r *pb.PutRequest) error {
	if r.GetIgnoreValue() || r.GetIgnoreLease() {
		return Forbid("keep a key's value or lease in a put")
	}
	switch KeyOf(r.GetKey()) {
	case record.AliveKind.Of(h.Name):
		if len(r.Value) > 0 || r.Lease == 0 {
			return Forbid("give %q a value, or leave it without a lease", r.Key)
		}
		return h.checkLease(r.Lease)
	case record.MachineKind.Of(h.Name), record.ReportKind.Of(h.Name):
		// A record that lapsed would make the leader forget the machine, with whatever it may still run.
		if r.Lease != 0 {
			return Forbid("put %q under a lease", r.Key)
		}
		return nil
	}
	return Forbid("write %.100q", r.GetKey())
}

// checkTxn checks both branches, whichever would be taken. A compare tells of a key, so it counts as a read.
func (h Host) checkTxn(r *pb.TxnRequest) error {
	if len(r.Compare) > MaxOps || len(r.Success)+len(r.Failure) > MaxOps {
		return Forbid("send a transaction with more than %d compares or operations", MaxOps)
	}
	for _, compare := range r.Compare {
		if err := h.checkRead(compare.GetKey(), compare.GetRangeEnd()); err != nil {
			return err
		}
	}
	for _, op := range slices.Concat(r.Success, r.Failure) {
		if err := h.checkOp(op); err != nil {
			return err
		}
	}
	return nil
}

func (h Host) checkOp(op *pb.RequestOp) error {
	switch r := op.GetRequest().(type) {
	case *pb.RequestOp_RequestRange:
		return h.checkRange(r.RequestRange)
	case *pb.RequestOp_RequestPut:
		return h.checkPut(r.RequestPut)
	}
	return Forbid("do more than get and put in a transaction")
}

func (h Host) checkWatch(r *pb.WatchRequest) error {
	switch union := r.RequestUnion.(type) {
	case *pb.WatchRequest_CreateRequest:
		return h.checkRead(union.CreateRequest.GetKey(), union.CreateRequest.GetRangeEnd())
	case *pb.WatchRequest_CancelRequest:
		return nil // It reaches only the watches of its own stream.
	}
	return Forbid("do more than create and cancel watches")
}

func checkGrant(r *pb.LeaseGrantRequest) error {
	if r.ID != 0 || r.TTL != int64(record.Lease/time.Second) {
		return Forbid("choose a lease's ID, or another life than %s", record.Lease)
	}
	return nil
}

func (h Host) checkLease(id int64) error {
	if !h.Leases().Has(id) {
		return ErrOthersLease
	}
	return nil
}

// Puts lists the puts of a request that has passed [Check], in both branches.
func Puts(request proto.Message) []*pb.PutRequest {
	switch r := request.(type) {
	case *pb.PutRequest:
		return []*pb.PutRequest{r}
	case *pb.TxnRequest:
		var puts []*pb.PutRequest
		for _, op := range slices.Concat(r.Success, r.Failure) {
			if put := op.GetRequestPut(); put != nil {
				puts = append(puts, put)
			}
		}
		return puts
	}
	return nil
}

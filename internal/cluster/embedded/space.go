package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

const (
	spaceInterval = 2 * time.Second
	reclaimLimit  = time.Minute
)

// maintainSpace defragments this member's database when it is mostly holes, and
// reopens a store that has reached its quota and so refuses writes.
func (s *Server) maintainSpace(ctx context.Context) {
	etcd := s.etcd()
	failures := conditionLog{log: s.log}
	ticker := time.NewTicker(spaceInterval)
	defer ticker.Stop()
	// Rewriting the database stalls the member, so it is not repeated until something has changed.
	var rewrittenAt int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-etcd.StoppingNotify():
			return
		case <-ticker.C:
		}
		db := etcd.Backend()
		revision := etcd.KV().Rev()
		alarms := slices.DeleteFunc(etcd.Alarms(), func(a *pb.AlarmMember) bool { return a.Alarm != pb.AlarmType_NOSPACE })
		full := len(alarms) > 0
		var err error
		if revision != rewrittenAt && (full || fragmented(db.Size(), db.SizeInUse(), s.quota)) {
			err = s.defragment(ctx, revision, full)
			if err == nil {
				rewrittenAt = revision
			}
		}
		if err == nil && full {
			err = s.disarm(ctx, alarms)
		}
		if err == nil || ctx.Err() != nil {
			failures.reset()
		} else {
			failures.warn("cannot free space in the store", err.Error())
		}
	}
}

// fragmented reports whether holes are most of the file, and a 64th of the quota (32 MiB).
func fragmented(size, inUse, quota int64) bool { return size-inUse > max(inUse, quota/64) }

// defragment rewrites the database. If it is full, its history up to revision is dropped first.
func (s *Server) defragment(ctx context.Context, revision int64, full bool) error {
	etcd := s.etcd()
	before := etcd.Backend().Size()
	reason := "most of its file was unused"
	if full {
		reason = "it reached its quota"
		ctx, cancel := context.WithTimeout(ctx, reclaimLimit)
		defer cancel()
		// If another server compacted first, this still waits for that to finish here.
		_, err := etcd.Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true})
		if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
			return err
		}
	}
	if err := etcd.Defragment(); err != nil {
		return err
	}
	s.log.Info("defragmented the store", "reason", reason, "bytes_before", before, "bytes_after", etcd.Backend().Size())
	return nil
}

// disarm lifts the alarms, including those of other servers, which may be dead.
// A server that is still full raises its alarm again.
func (s *Server) disarm(ctx context.Context, alarms []*pb.AlarmMember) error {
	if size := s.etcd().Backend().Size(); size > s.quota/10*9 {
		return fmt.Errorf("its current keys take %d MiB of a quota of %d MiB, so it refuses writes until some are deleted", size>>20, s.quota>>20)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, a := range alarms {
		if _, err := s.etcd().Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: a.MemberID, Alarm: a.Alarm}); err != nil {
			return err
		}
	}
	s.log.Info("the store takes writes again, as it is below its quota")
	return nil
}

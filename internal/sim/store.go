package sim

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
)

var (
	errConflict    = errors.New("the records changed meanwhile")
	errNoLease     = errors.New("there is no such lease")
	errUnavailable = errors.New("the store does not answer")
)

// store models etcd.
type store struct {
	w       *world
	id      uint64
	entries map[record.Key]codec.Entry
	// state is the entries, decoded. frozen is a copy of it for readers, made on first use.
	state, frozen *record.State
	// leases has each lease's expiry, and granted counts the leases so far.
	leases  map[int64]time.Duration
	granted int64
	// lives has the length of each lease.
	lives   map[int64]time.Duration
	watches []*watch
	// accepted is the commit in the last head that was written.
	accepted string
	// watchEnded is when an assignment was last written only to end a watch, and planned when for any other cause.
	watchEnded, planned time.Duration

	// outages counts the faults that keep it down, and up says whether it answers.
	outages int
	up      bool
	// generation rises when the store is replaced, which ends all requests on their way.
	generation int
}

func newStore(w *world) *store {
	s := &store{w: w, lives: map[int64]time.Duration{}}
	s.replace(1, nil, 1)
	return s
}

// replace starts the store again from some entries, as a wipe or a restore does.
func (s *store) replace(id uint64, entries map[record.Key]codec.Entry, revision int64) {
	s.id = id
	s.generation++
	s.entries = map[record.Key]codec.Entry{}
	s.leases = map[int64]time.Duration{}
	s.state = record.NewState()
	s.state.Store, s.state.Revision = id, revision
	s.frozen = nil
	s.accepted = ""
	for _, key := range sortedKeys(entries) {
		e := entries[key]
		s.entries[key] = e
		codec.Apply(s.state, e)
		if e.Lease != 0 {
			s.startLease(e.Lease)
		}
	}
	for _, watch := range s.watches {
		watch.lose()
	}
}

func sortedKeys(entries map[record.Key]codec.Entry) []record.Key {
	return slices.SortedFunc(maps.Keys(entries), func(a, b record.Key) int { return strings.Compare(a.String(), b.String()) })
}

// blank reports whether no leader has written to the store yet.
func (s *store) blank() bool { return s.state.Head.Epoch == 0 }

// read returns the whole state, which the caller must not change.
func (s *store) read() *record.State {
	if s.frozen == nil {
		s.frozen = s.state.Clone()
	}
	return s.frozen
}

// checkQuorum brings up up to date. As in etcd, no lease lapses without a quorum, and each gets its
// full time again when the quorum is back.
func (s *store) checkQuorum() {
	members := 0
	for _, h := range s.w.hosts[:s.w.servers] {
		if h.daemon != nil && !h.daemon.frozen && h.cuts == 0 {
			members++
		}
	}
	up := s.outages == 0 && (s.w.servers == 0 || 2*members > s.w.servers)
	if up == s.up {
		return
	}
	s.up = up
	s.w.logf("store", "up: %v", up)
	if up {
		for _, lease := range slices.Sorted(maps.Keys(s.leases)) {
			s.leases[lease] = s.w.elapsed + s.lives[lease]
		}
	}
}

func (s *store) grant() int64 { return s.grantFor(record.Lease) }

func (s *store) grantFor(life time.Duration) int64 {
	s.granted++
	s.lives[s.granted] = life
	s.startLease(s.granted)
	return s.granted
}

func (s *store) startLease(lease int64) {
	if _, running := s.leases[lease]; !running {
		s.leases[lease] = s.w.elapsed + s.lives[lease]
		s.awaitLapse(lease, s.generation)
	}
}

func (s *store) awaitLapse(lease int64, generation int) {
	wait := s.leases[lease] - s.w.elapsed
	if !s.up {
		wait = max(wait, record.Lease)
	}
	s.w.after(wait, func() {
		expiry, exists := s.leases[lease]
		switch {
		case !exists || generation != s.generation:
		case s.up && expiry <= s.w.elapsed:
			s.revoke(lease)
		default:
			s.awaitLapse(lease, generation)
		}
	})
}

func (s *store) renew(lease int64) error {
	if _, exists := s.leases[lease]; !exists {
		return errNoLease
	}
	s.leases[lease] = s.w.elapsed + record.Lease
	return nil
}

func (s *store) fading(lease int64) bool { return s.leases[lease]-s.w.elapsed < record.Lease/2 }

func (s *store) revoke(lease int64) {
	delete(s.leases, lease)
	var deletes []txn.Op
	for _, key := range sortedKeys(s.entries) {
		if s.entries[key].Lease == lease {
			deletes = append(deletes, txn.Op{Key: key, Delete: true})
		}
	}
	if len(deletes) > 0 {
		s.apply(deletes)
	}
}

// write carries out a transaction, and returns the revision that it made.
func (s *store) write(t txn.Txn) (int64, error) {
	for key, revision := range t.Unchanged {
		if s.entries[key].Revision != revision {
			return 0, errConflict
		}
	}
	for key, lease := range t.Leased {
		if s.entries[key].Lease != lease {
			return 0, errConflict
		}
	}
	for _, op := range t.Ops {
		if _, exists := s.leases[op.Lease]; op.Lease != 0 && !exists {
			return 0, errNoLease
		}
		if len(op.Value) > codec.MaxSize {
			return 0, errUnavailable
		}
	}
	s.apply(t.Ops)
	return s.state.Revision, nil
}

func (s *store) apply(ops []txn.Op) {
	s.state.Revision++
	s.frozen = nil
	var changed []codec.Entry
	for _, op := range ops {
		e := codec.Entry{Key: op.Key, Value: op.Value, Lease: op.Lease, Revision: s.state.Revision, Deleted: op.Delete}
		s.entries[op.Key] = e
		if op.Delete {
			delete(s.entries, op.Key)
		}
		replaced := s.state.Assignments[op.Key.Name]
		codec.Apply(s.state, e)
		s.note(e, replaced)
		changed = append(changed, e)
	}
	s.watches = slices.DeleteFunc(s.watches, func(w *watch) bool { return w.ended() })
	for _, watch := range s.watches {
		watch.notify(changed)
	}
}

// note puts a write into the history and the trace. If it is an assignment, replaced is the one before it.
func (s *store) note(e codec.Entry, replaced record.Assignment) {
	w, write := s.w, history.Write{At: s.w.elapsed, Key: e.Key, QuotesFile: bytes.Contains(e.Value, []byte(worktree.FileText))}
	switch name := e.Key.Name; {
	case e.Deleted:
		w.logf("store", "delete %s", e.Key)
	case e.Key == record.HeadKey:
		head := s.state.Head
		write.AcceptsInPause = head.Accepted != s.accepted && s.state.Intent.Pause.InForce(w.now())
		s.accepted = head.Accepted
		write.AcceptsInvalid = head.Accepted != "" && w.git.find(head.Accepted).Repo == nil
		w.logf("store", "head: epoch %d, accepted %.7s, recovering %v", head.Epoch, head.Accepted, head.Recovering)
	case e.Key.Kind == record.AssignmentKind:
		a := s.state.Assignments[name]
		write.BuriesLiving = s.state.Alive(name) && slices.ContainsFunc(a.Copies, func(c record.Copy) bool {
			before, _ := replaced.Copy(c.Unit)
			return c.Phase == record.Gone && before.Phase != record.Gone
		})
		write.EndsWatch = endsWatch(replaced, a)
		if write.EndsWatch {
			s.watchEnded = w.elapsed
		} else {
			s.planned = w.elapsed
		}
		write.Assignment = history.AssignmentID{Machine: name, Epoch: a.Epoch, Serial: a.Serial}
		w.logf("store", "%s %d:%s", e.Key, a.Serial, describeCopies(a.Copies))
	case e.Key.Kind == record.ReportKind:
		r := s.state.Reports[name]
		write.EndsWatch = w.elapsed < s.watchEnded+time.Second
		w.logf("store", "%s %d, acted %v:%s", e.Key, r.Serial, r.Acted, describeReports(r.Copies))
	}
	w.history.Writes = append(w.history.Writes, write)
}

// endsWatch reports whether an assignment differs from the one before it only by watches that have ended.
func endsWatch(before, after record.Assignment) bool {
	before.Serial, before.Copies = after.Serial, slices.Clone(before.Copies)
	ended := false
	for i, c := range before.Copies {
		if later, _ := after.Copy(c.Unit); c.Watch != nil && later.Watch == nil {
			before.Copies[i].Watch = nil
			ended = true
		}
	}
	return ended && reflect.DeepEqual(before, after)
}

func describeCopies(copies []record.Copy) string {
	var text strings.Builder
	for _, c := range copies {
		text.WriteString(" " + c.Unit + "=" + string(c.Phase) + "/" + c.Hash[:min(4, len(c.Hash))])
		if c.Turn != record.NoTurn {
			text.WriteString("/" + string(c.Turn))
		}
	}
	return text.String()
}

func describeReports(copies []record.CopyReport) string {
	var text strings.Builder
	for _, c := range copies {
		text.WriteString(" " + c.Unit + "=" + string(c.State) + "/" + c.Hash[:min(4, len(c.Hash))] + "/" + string(c.Health))
	}
	return text.String()
}

package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/coreos/go-semver/semver"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/pkg/v3/pbutil"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"steward/internal/statefile"
)

func init() {
	// etcd keeps two segments preallocated, by default of 64 MB each.
	wal.SegmentSizeBytes = 8 << 20
}

// A dataDir is the locked folder of one member. Its data appears and
// disappears by one rename, so a crash leaves either a whole member or none.
type dataDir struct {
	path string
	file *os.File
}

func lockDataDir(path string) (*dataDir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the store's folder: %w", err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store's folder: %w", err)
	}
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("the store in %q is in use; stop the stewardd that runs it first", path)
	}
	if err == nil {
		err = file.Chmod(0o700)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &dataDir{path, file}, nil
}

func (d *dataDir) unlock() { _ = d.file.Close() }

// awaitLogUnlocked waits a little for the locks on the Raft log to go, since etcd gives up at once on one. A command
// that this process was starting when it last closed the log keeps them until that command's program is executed.
func (d *dataDir) awaitLogUnlocked() {
	segments, _ := filepath.Glob(filepath.Join(datadir.ToWALDir(d.path), "*.wal")) // etcd says what else is wrong.
	for deadline := time.Now().Add(5 * time.Second); slices.ContainsFunc(segments, isLocked) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// isLocked only asks, as a lock that it took could be inherited in the same way.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// hasData reports whether dir holds a member. In doubt it says yes, since a server without data may found a cluster.
func hasData(dir string) bool {
	_, err := os.Lstat(datadir.ToMemberDir(dir))
	return !errors.Is(err, fs.ErrNotExist)
}

// setAside empties the folder without deleting anything, and returns where the data went.
func (d *dataDir) setAside() (string, error) {
	aside := filepath.Join(d.path, "old-"+time.Now().UTC().Format("20060102-150405.000"))
	if err := os.Rename(datadir.ToMemberDir(d.path), aside); err != nil {
		return "", err
	}
	return aside, d.file.Sync()
}

// A seed is what a member's data starts from. Writing it here, where etcd
// would bootstrap in place, makes founding, joining and restoring atomic.
type seed struct {
	cluster types.ID
	self    types.ID
	members []member
	// writeKeys writes the keys of a restored snapshot. It is nil in any other seed.
	writeKeys func(backend.BatchTx)
}

// newClusterSeed returns the seed of a cluster of one, whose IDs no earlier cluster had.
func newClusterSeed(peerURL string) seed {
	self := newID()
	return seed{cluster: newID(), self: self, members: []member{{ID: self, URL: peerURL}}}
}

func newID() types.ID { return types.ID(rand.Uint64() | 1) } //nolint:gosec // unique, not secret

// initialize makes s the folder's data. It sets aside any earlier data, and returns where that went.
func (d *dataDir) initialize(s seed) (aside string, err error) {
	draft := filepath.Join(d.path, "draft")
	if err := os.RemoveAll(draft); err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := s.write(draft); err != nil {
		return "", fmt.Errorf("cannot write the store in %q: %w", d.path, err)
	}
	if hasData(d.path) {
		aside, err = d.setAside()
		if err != nil {
			return "", err
		}
	}
	if err := os.Rename(datadir.ToMemberDir(draft), datadir.ToMemberDir(d.path)); err != nil {
		return aside, err
	}
	return aside, d.file.Sync()
}

// isNewCluster reports whether the seed founds a cluster, as opposed to joining one.
// A new cluster's log starts with a Raft snapshot. Members that join are therefore
// sent the whole database, and never replay addresses that no longer hold.
func (s seed) isNewCluster() bool { return len(s.members) == 1 }

func (s seed) write(dir string) (err error) {
	defer recoverInto(&err)
	if err := os.MkdirAll(datadir.ToSnapDir(dir), 0o700); err != nil {
		return err
	}
	if err := s.writeLog(datadir.ToWALDir(dir)); err != nil {
		return err
	}
	if err := s.writeDatabase(datadir.ToBackendFileName(dir)); err != nil {
		return err
	}
	return statefile.Sync(datadir.ToSnapDir(dir))
}

func (s seed) writeDatabase(path string) error {
	lg := quietLogger()
	db := backend.NewDefaultBackend(lg, path)
	current := semver.New(version.Cluster(version.Version) + ".0")

	tx := db.BatchTx()
	tx.LockOutsideApply()
	for _, bucket := range schema.AllBuckets {
		tx.UnsafeCreateBucket(bucket)
	}
	schema.UnsafeSetStorageVersion(tx, current)
	if s.isNewCluster() {
		schema.UnsafeUpdateConsistentIndex(tx, 1, 1)
		schema.MustUnsafeSaveConfStateToBackend(lg, tx, s.confState())
	}
	tx.Unlock()

	if s.writeKeys != nil {
		s.writeKeys(tx)
	}
	members := schema.NewMembershipBackend(lg, db)
	members.MustSaveClusterVersionToBackend(current)
	for _, m := range s.members {
		members.MustSaveMemberToBackend(new(m.toEtcd()))
	}
	return db.Close()
}

func (s seed) confState() *raftpb.ConfState {
	return &raftpb.ConfState{Voters: []uint64{uint64(s.self)}}
}

func (s seed) writeLog(dir string) error {
	ids := &etcdserverpb.Metadata{NodeID: new(uint64(s.self)), ClusterID: new(uint64(s.cluster))}
	log, err := wal.Create(zap.NewNop(), dir, pbutil.MustMarshalMessage(ids))
	if err != nil {
		return err
	}
	if s.isNewCluster() {
		one := new(uint64(1))
		err = errors.Join(
			log.Save(&raftpb.HardState{Term: one, Commit: one}, []*raftpb.Entry{{Term: one, Index: one}}),
			log.SaveSnapshot(&walpb.Snapshot{Term: one, Index: one, ConfState: s.confState()}))
	}
	return errors.Join(err, log.Close())
}

// A member is one server as Raft knows it.
type member struct {
	ID types.ID
	// URL is the peer URL.
	URL string
	// Learner is set while the member copies the data and has no vote.
	Learner bool
}

func (m member) toEtcd() membership.Member {
	return membership.Member{ID: m.ID, RaftAttributes: membership.RaftAttributes{PeerURLs: []string{m.URL}, IsLearner: m.Learner}}
}

package embedded

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// openEtcd loads the member's data. The member does not run yet.
func (s *Server) openEtcd() (etcd *etcdserver.EtcdServer, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot open the store in %q: %w; if it is damaged, restore a snapshot, or empty the folder to copy it from the other servers", s.dir.path, err)
		}
	}()
	defer recoverInto(&err)
	if err := prepareDatabase(DatabasePath(s.dir.path)); err != nil {
		return nil, err
	}
	if !wal.Exist(datadir.ToWALDir(s.dir.path)) {
		return nil, errors.New("its Raft log is missing")
	}
	s.dir.awaitLogUnlocked()
	return etcdserver.NewServer(s.etcdConfig())
}

// prepareDatabase checks the database for damage, which etcd would report by a
// panic on a goroutine where nothing can catch it. It also cuts off the 16 MiB
// that are preallocated at the file's end, since etcd would make them resident.
func prepareDatabase(path string) error {
	db, err := readDatabase(path)
	if err != nil {
		return err
	}
	defer db.Close()
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return errors.New("its database is cut short")
		}
		return os.Truncate(path, tx.Size())
	})
}

func readDatabase(path string) (*bolt.DB, error) {
	return bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second})
}

func (s *Server) etcdConfig() config.ServerConfig {
	lg := zap.New(errorCore{s.log, &s.closing}, zap.WithFatalHook(zapcore.WriteThenPanic))
	cfg := config.ServerConfig{
		Name:              s.self.String(),
		DataDir:           s.dir.path,
		PeerURLs:          types.MustNewURLs([]string{s.peerURL()}),
		PeerTLSInfo:       s.peerTLS.info(),
		Logger:            lg,
		ServerFeatureGate: features.NewDefaultServerFeatureGate("steward", lg),

		// These are far below etcd's defaults, to bound memory and disk.
		SnapshotCount:           1000,
		SnapshotCatchUpEntries:  200,
		MaxSnapFiles:            1,
		MaxWALFiles:             2,
		AutoCompactionMode:      "periodic",
		AutoCompactionRetention: 5 * time.Minute,
		QuotaBackendBytes:       s.quota,
		// The Raft log makes writes durable, so the database may lag.
		BackendBatchInterval: time.Second,

		// The strict check refuses changes for 5 s after each one.
		// nextChange guards the quorum in its place.
		StrictReconfigCheck: false,
		MaxLearners:         1,

		// This keeps etcd's election timeout of a second, but halves its heartbeats, which are most of an idle server's work.
		TickMs:        200,
		ElectionTicks: 5,

		// The rest are etcd's defaults.
		InitialElectionTickAdvance:  true,
		PreVote:                     true,
		MaxTxnOps:                   128,
		MaxRequestBytes:             1536 << 10,
		MaxConcurrentStreams:        math.MaxUint32,
		BackendFreelistType:         bolt.FreelistMapType,
		AuthToken:                   "simple",
		BcryptCost:                  10,
		WarningApplyDuration:        100 * time.Millisecond,
		WarningUnaryRequestDuration: 300 * time.Millisecond,
		V2Deprecation:               config.V2DeprDefault,
	}
	if !s.alone() {
		cfg.ClientURLs = types.MustNewURLs([]string{s.self.clientURL()})
	}
	return cfg
}

func membersOf(etcd *etcdserver.EtcdServer) []member {
	var members []member
	for _, m := range etcd.Cluster().Members() {
		members = append(members, member{m.ID, m.PeerURLs[0], m.IsLearner})
	}
	return members
}

// recoverInto turns the panic with which etcd reports a damaged file or a full disk into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

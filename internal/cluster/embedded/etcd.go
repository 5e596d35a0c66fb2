package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sys/unix"

	"steward/internal/clusterkey"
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
	return etcdserver.NewServer(s.etcdConfig())
}

// prepareDatabase finds damage before etcd does, on a goroutine whose panic
// nothing can catch. It also cuts off the 16 MiB that the file is grown ahead
// by, since etcd would make all of that resident.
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
	lg := zap.New(errorCore{s.log, &s.reporting}, zap.WithFatalHook(zapcore.WriteThenPanic))
	cfg := config.ServerConfig{
		Name:              s.self.String(),
		DataDir:           s.dir.path,
		PeerURLs:          types.MustNewURLs([]string{s.peerURL()}),
		PeerTLSInfo:       s.peerTLS.info(),
		Logger:            lg,
		ServerFeatureGate: features.NewDefaultServerFeatureGate("steward", lg),

		// Far below etcd's defaults, to bound memory and disk.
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

		// etcd's election timeout of a second, with half its heartbeats, which are most of an idle server's work.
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

// tlsFiles hands certificates to etcd, which reads them from files at every
// handshake. The files are in memory, so no copy of the data folder holds a credential.
type tlsFiles struct{ identity, authorities *os.File }

func newTLSFiles(key *clusterkey.Key) (f tlsFiles, err error) {
	identity, authorities, err := key.PEM()
	if err == nil {
		f.identity, err = memoryFile(identity)
	}
	if err == nil {
		f.authorities, err = memoryFile(authorities)
	}
	return f, err
}

func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("steward-tls", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot hold certificates in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	_, err = file.Write(content)
	return file, err
}

func (f tlsFiles) info() transport.TLSInfo {
	if f.identity == nil {
		return transport.TLSInfo{}
	}
	return transport.TLSInfo{
		CertFile:      f.identity.Name(),
		KeyFile:       f.identity.Name(),
		TrustedCAFile: f.authorities.Name(),
		ServerName:    clusterkey.ServerName,
	}
}

func (f tlsFiles) close() { _, _ = f.identity.Close(), f.authorities.Close() }

// errorCore passes etcd's errors to slog while on is set, and drops its chatter.
type errorCore struct {
	log *slog.Logger
	on  *atomic.Bool
}

// etcd reports as an error what is here the normal wait for a learner.
const learnerBehind = "rejecting promote learner: learner is not ready"

func (errorCore) Enabled(level zapcore.Level) bool    { return level >= zapcore.ErrorLevel }
func (c errorCore) With([]zapcore.Field) zapcore.Core { return c }
func (errorCore) Sync() error                         { return nil }

func (c errorCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(e.Level) && e.Message != learnerBehind && (c.on.Load() || e.Level > zapcore.ErrorLevel) {
		return checked.AddCore(e, c)
	}
	return checked
}

func (c errorCore) Write(e zapcore.Entry, fields []zapcore.Field) error {
	details := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(details)
	}
	c.log.Error("etcd: "+e.Message, "details", details.Fields)
	return nil
}

// quietLogger logs nothing, and turns etcd's exits into panics for recoverInto.
func quietLogger() *zap.Logger {
	return zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))
}

// recoverInto turns the panic with which etcd reports a damaged file or a full disk into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

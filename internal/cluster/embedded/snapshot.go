package embedded

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// writeSnapshot writes a copy of the store to w, in etcd's format, which ends in a checksum.
func writeSnapshot(ctx context.Context, client *clientv3.Client, w io.Writer) error {
	resp, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return fmt.Errorf("cannot take a snapshot: %w", err)
	}
	defer resp.Snapshot.Close()
	if _, err := io.Copy(w, resp.Snapshot); err != nil {
		return fmt.Errorf("cannot take a snapshot: %w", err)
	}
	return nil
}

// Restore replaces a stopped server's data with a snapshot, and sets the old
// data aside. The result is a new cluster of one, with a new ID, higher
// revisions, and neither the old leases nor their keys.
//
// In place of a snapshot it takes the server's own database ([DatabasePath]),
// which leads back from a lost quorum without a backup.
func Restore(snapshotPath string, cfg Config) (err error) {
	peerURL := lonePeerURL
	if len(cfg.Servers) > 0 {
		self, err := cfg.self()
		if err != nil {
			return fmt.Errorf("only a server can be restored: %w", err)
		}
		peerURL = self.peerURL()
	}
	dir, err := lockDataDir(cfg.Dir)
	if err != nil {
		return err
	}
	defer dir.unlock()
	s := newClusterSeed(peerURL)
	s.writeKeys, err = readSnapshot(snapshotPath, DatabasePath(cfg.Dir))
	if err != nil {
		return fmt.Errorf("cannot restore %q: %w", snapshotPath, err)
	}
	aside, err := dir.initialize(s)
	if aside != "" {
		cmp.Or(cfg.Log, slog.Default()).Info("set the store's data aside, to restore a snapshot", "folder", aside)
	}
	return err
}

// DatabasePath returns the database of the server whose [Config.Dir] is dir.
func DatabasePath(dir string) string { return datadir.ToBackendFileName(dir) }

// readSnapshot returns a function that writes the snapshot's keys to a new database.
func readSnapshot(path, ownDatabase string) (_ func(backend.BatchTx), err error) {
	defer recoverInto(&err)
	if err := verifyChecksum(path, ownDatabase); err != nil {
		return nil, err
	}
	db, err := readDatabase(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var c contents
	if err := db.View(c.read); err != nil {
		return nil, err
	}
	return c.write, nil
}

// verifyChecksum checks the hash that ends a snapshot. The server's own database has none, and passes.
func verifyChecksum(path, ownDatabase string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if own, err := os.Stat(ownDatabase); err == nil && os.SameFile(info, own) {
		return nil
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()-sha256.Size); err != nil {
		return err
	}
	want, err := io.ReadAll(io.LimitReader(file, sha256.Size))
	if err == nil && !bytes.Equal(want, hash.Sum(nil)) {
		err = errors.New("its checksum does not match, so it is damaged, compressed or no snapshot; use a file as stewardd snapshot wrote it")
	}
	return err
}

// contents is the last version of each key that no lease holds.
type contents struct {
	rows     map[string]row
	revision int64
}

type row struct{ revision, value []byte }

func (c *contents) read(tx *bolt.Tx) error {
	keys := tx.Bucket(schema.Key.Name())
	meta := tx.Bucket(schema.Meta.Name())
	if keys == nil || meta == nil {
		return errors.New("it is not an etcd database")
	}
	if compacted := meta.Get(schema.ScheduledCompactKeyName); compacted != nil {
		c.revision = mvcc.BytesToRev(compacted).Main
	}
	c.rows = map[string]row{}
	return keys.ForEach(func(revision, value []byte) error {
		var kv mvccpb.KeyValue
		if err := proto.Unmarshal(value, &kv); err != nil {
			return err
		}
		c.revision = max(c.revision, mvcc.BytesToRev(revision).Main)
		if mvcc.IsTombstone(revision) || kv.Lease != 0 {
			delete(c.rows, string(kv.Key))
		} else {
			c.rows[string(kv.Key)] = row{slices.Clone(revision), slices.Clone(value)}
		}
		return nil
	})
}

func (c *contents) write(tx backend.BatchTx) {
	tx.LockOutsideApply()
	defer tx.Unlock()
	for _, r := range c.rows {
		tx.UnsafePut(schema.Key, r.revision, r.value)
	}
	// The store resumes after its last compaction. Adding the time puts it past
	// the revisions of the lost cluster, and of an earlier restore of the same snapshot.
	revision := c.revision + max(time.Now().UnixMilli(), 1e9)
	mvcc.UnsafeSetScheduledCompact(tx, revision)
	mvcc.UnsafeSetFinishedCompact(tx, revision)
}

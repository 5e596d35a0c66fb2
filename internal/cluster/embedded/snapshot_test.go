package embedded

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestRestore(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	a, b, c := hosts[0], hosts[1], hosts[2]
	startAll(hosts...)
	lease, err := a.Client().Grant(t.Context(), 600)
	must(t, err)
	a.put("leased", "before")
	a.put("leased", "v", clientv3.WithLease(lease.ID))
	a.put("deleted", "v")
	_, err = a.Client().Delete(t.Context(), "deleted")
	must(t, err)
	a.put("k", "first")
	a.put("k", "saved")
	var snapshot bytes.Buffer
	must(t, writeSnapshot(t.Context(), a.Client(), &snapshot))
	a.put("k", "later")
	old := a.get("k").Header

	path, good := filepath.Join(t.TempDir(), "snapshot"), snapshot.Bytes()
	wantError(t, Restore(path, a.cfg), "is in use")
	a.stop()
	flipped := bytes.Clone(good)
	flipped[len(good)/2]++
	for _, bad := range [][]byte{nil, []byte("text"), good[:len(good)-1], flipped} {
		must(t, os.WriteFile(path, bad, 0o600))
		wantError(t, Restore(path, a.cfg), "checksum")
	}
	must(t, os.WriteFile(path, good, 0o600))
	must(t, Restore(path, a.cfg))
	if aside, _ := filepath.Glob(filepath.Join(a.cfg.Dir, "old-*", "snap", "db")); len(aside) != 1 {
		t.Errorf("old data: %v", aside)
	}

	b.holds("k", "later")
	wantError(t, a.launch(list(hosts...)).result(), "is not the one that server")
	b.wipe()
	c.wipe()
	a.launch(list(hosts...)).ready().holds("k", "saved")
	startAll(hosts...)
	for key, want := range map[string]string{"k": "saved", "leased": "", "deleted": ""} {
		c.holds(key, want)
	}
	if now := c.get("k").Header; now.ClusterId == old.ClusterId || now.Revision <= old.Revision {
		t.Errorf("restored as %v, from %v", now, old)
	}
	if _, err := c.Client().KeepAliveOnce(soon(t, testTimeout), lease.ID); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		t.Errorf("renewing an old lease gave %v", err)
	}

	// A survivor's own database does as well as a snapshot.
	c.put("k", "survived")
	a.wipe()
	b.wipe()
	c.stop()
	must(t, Restore(DatabasePath(c.cfg.Dir), c.cfg))
	startAll(hosts...)
	a.holds("k", "survived")
}

func TestFullQuota(t *testing.T) {
	t.Parallel()
	hosts := newHosts(t, 3)
	for _, h := range hosts {
		h.cfg.quota = 2 << 20
	}
	startAll(hosts...)
	a := hosts[0]
	a.put("kept", "v")
	eventually(t, "the quota to fill", func() bool {
		_, err := a.Client().Put(soon(t, testTimeout), "churn", strings.Repeat("x", 100<<10))
		return errors.Is(err, rpctypes.ErrNoSpace)
	})
	for _, h := range hosts {
		h.put("after", "v")
		h.holds("kept", "v")
		h.says("defragmented the store")
	}
}

func TestDefragmentsAfterCompaction(t *testing.T) {
	t.Parallel()
	h := newHosts(t, 1)[0]
	h.cfg.quota = 32 << 20
	h.launch(nil).ready()
	for range 30 {
		h.put("churn", strings.Repeat("x", 100<<10))
	}
	_, err := h.Client().Compact(t.Context(), h.get("churn").Header.Revision, clientv3.WithCompactPhysical())
	must(t, err)
	eventually(t, "the file to shrink", func() bool {
		h.put("k", "v") // the database counts its holes when it is written
		return strings.Contains(h.logs.String(), "most of its file was unused")
	})
	if size := h.etcd().Backend().Size(); size > 1<<20 {
		t.Errorf("the database still takes %d bytes", size)
	}
}

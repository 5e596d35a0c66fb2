package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/internal/record"
)

const (
	quotaFull = "its storage quota is full; compact and defragment it, then disarm its alarm (an embedded store does this itself)"
	// The warnings begin at these shares of the quota. A new etcd may have its first compaction yet to come.
	uncompactedPercent = 10
	fillingPercent     = 70
	// defaultQuota is etcd's own.
	defaultQuota = 2 << 30
	// The quota changes only when etcd restarts, so it is remembered for quotaLifetime.
	quotaLifetime  = 5 * time.Minute
	maxMetricsSize = 4 << 20
)

func (s *Store) status(ctx context.Context) (*etcdserverpb.StatusResponse, error) {
	return call(ctx, s, func(ctx context.Context, client *clientv3.Client) (*etcdserverpb.StatusResponse, error) {
		return etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	})
}

// Alarm says what keeps etcd from taking writes, if anything. Reads and renewals go on regardless,
// so nothing else would show it before a failover.
func (s *Store) Alarm(ctx context.Context) record.Reason {
	status, err := s.status(ctx)
	if err != nil || len(status.Errors) == 0 {
		return record.Reason{}
	}
	if alarms := strings.Join(status.Errors, ", "); !strings.Contains(alarms, "NOSPACE") {
		return record.Reason{Code: record.StoreAlarm, Value: "etcd reports " + alarms}
	}
	return record.Reason{Code: record.StoreAlarm, Value: "etcd takes no writes: " + quotaFull}
}

// SpaceWarning says that an external etcd is on its way to its quota, or is zero. It goes by the space that is in
// use, since etcd fills the holes in its file before it makes that longer.
func (s *Store) SpaceWarning(ctx context.Context) record.Reason {
	if s.quota == nil {
		return record.Reason{}
	}
	status, err := s.status(ctx)
	if err != nil {
		return record.Reason{}
	}
	quota := status.DbSizeQuota // etcd gives it from 3.6 on.
	if quota <= 0 {
		quota = s.quota.of(ctx, s.endpoint())
	}
	percent := int(status.DbSizeInUse * 100 / quota)
	warning := record.Reason{Count: percent, Value: strconv.FormatInt(quota>>20, 10)}
	switch {
	case percent >= uncompactedPercent && s.hasWholeHistory(ctx):
		warning.Code = record.StoreUncompacted
	case percent >= fillingPercent:
		warning.Code = record.StoreFilling
	default:
		return record.Reason{}
	}
	return warning
}

// hasWholeHistory reports whether etcd can still be read at its first revision, so that it has never been compacted.
func (s *Store) hasWholeHistory(ctx context.Context) bool {
	whole, _ := call(ctx, s, func(ctx context.Context, client *clientv3.Client) (bool, error) {
		_, err := client.Get(ctx, s.prefix.Path(record.HeadKey), clientv3.WithRev(1), clientv3.WithCountOnly())
		if errors.Is(err, rpctypes.ErrCompacted) {
			return false, nil
		}
		return err == nil, err
	})
	return whole
}

// quotaReader finds the quota of an external etcd in the metrics on its client port.
type quotaReader struct {
	client *http.Client

	mu    sync.Mutex
	bytes int64
	read  time.Time
}

var quotaMetric = regexp.MustCompile(`(?m)^etcd_server_quota_backend_bytes (\S+)$`)

// of returns the quota, or etcd's default if the endpoint does not tell.
func (q *quotaReader) of(ctx context.Context, endpoint string) int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.read) > quotaLifetime {
		q.bytes, q.read = q.fetch(context.WithoutCancel(ctx), endpoint), time.Now()
	}
	if q.bytes <= 0 {
		return defaultQuota
	}
	return q.bytes
}

// fetch returns 0 after any failure.
func (q *quotaReader) fetch(ctx context.Context, endpoint string) int64 {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(endpoint, "/")+"/metrics", nil)
	if err != nil {
		return 0
	}
	response, err := q.client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(io.LimitReader(response.Body, maxMetricsSize))
	match := quotaMetric.FindSubmatch(metrics)
	if match == nil {
		return 0
	}
	bytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return int64(bytes)
}

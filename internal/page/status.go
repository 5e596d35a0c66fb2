package page

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"steward/internal/view"
)

// rideOut is how long the last good answer stands in for one that this host cannot give. It covers an election in
// etcd, and the fetch of a new commit.
const rideOut = 10 * time.Second

// ageHeader says for how many seconds an answer has been standing in, so that the browser does not take it for fresh.
const ageHeader = "Steward-Age"

// statusFeed serves the summary, which it encodes once for each change however many browsers ask.
type statusFeed struct {
	cluster Cluster

	mu   sync.Mutex
	last picture
	// wholeAt is when a status was last of the whole cluster.
	wholeAt time.Time
}

// A picture is a status, and its summary.
type picture struct {
	status  view.Status
	summary encoded
}

func (f *statusFeed) serve(w http.ResponseWriter, r *http.Request) {
	shown, age := f.current(r.Context())
	w.Header().Set(ageHeader, strconv.Itoa(int(age.Seconds())))
	shown.summary.serve(w, r)
}

// current is the picture to show. Its age is 0 unless it is standing in.
func (f *statusFeed) current(ctx context.Context) (shown picture, age time.Duration) {
	status := f.cluster.Recent(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if isWhole(status) {
		f.wholeAt = time.Now()
	} else if age := time.Since(f.wholeAt); age < rideOut {
		return f.last, age
	}
	if f.last.summary.etag == "" || !reflect.DeepEqual(status, f.last.status) {
		f.last = picture{status, encode(summarize(status))}
	}
	return f.last, 0
}

// isWhole reports whether a status is the one that every other host has. A graver verdict can hide that it is not.
func isWhole(s view.Status) bool {
	return !slices.ContainsFunc(s.Notices, func(n view.Notice) bool { return n.Verdict == view.Stale || n.Verdict == view.CannotTell })
}

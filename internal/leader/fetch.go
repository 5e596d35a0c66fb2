package leader

import (
	"time"

	"steward/internal/commits"
	"steward/internal/record"
)

// Fetch is the outcome of the latest fetch. It is zero before the first.
type Fetch struct {
	// Tip is nil if the fetch has failed, and Error then says why.
	Tip   *commits.Commit
	Error record.Reason
	// Signature is the tip's.
	Signature commits.Signature
	// FailingSince is when the present run of failures began.
	FailingSince time.Time
	// Sync is the last request that was made before the fetch began.
	Sync int64
}

// Then returns the outcome of the next fetch, which began after the request sync and has ended now.
func (f Fetch) Then(sync int64, tip *commits.Commit, err error, now time.Time) Fetch {
	if err == nil {
		return Fetch{Tip: tip, Sync: sync}
	}
	next := Fetch{Error: commits.FetchFailure(err), FailingSince: f.FailingSince, Sync: sync}
	if f.Error.IsZero() {
		next.FailingSince = now
	}
	return next
}

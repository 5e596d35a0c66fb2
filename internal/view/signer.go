package view

import (
	"time"

	"steward/internal/record"
)

// signerNotice is how long before a signing key expires the status warns of it.
const signerNotice = 14 * 24 * time.Hour

// signerWarning says that the accepted commit's key can sign no more, or soon cannot. It is zero if neither is so.
func signerWarning(head record.Head, now time.Time) record.Reason {
	expires := head.SignerExpires
	switch {
	case head.SignerRefused, !expires.IsZero() && now.After(expires):
		return record.Reason{Code: record.SignerRefused, Commit: head.Accepted}
	case !expires.IsZero() && expires.Sub(now) < signerNotice:
		return record.Reason{Code: record.SignerExpires, Commit: head.Accepted, Until: expires}
	}
	return record.Reason{}
}

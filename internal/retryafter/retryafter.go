// Package retryafter reads how long an HTTP server wants to be left alone.
package retryafter

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// Of returns the pause that a response's Retry-After asks for, or 0.
func Of(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) { // The result is then the largest there is.
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return Until(until, header, now)
}

// Until returns the pause up to a time that a response names. That is compared with the response's own date,
// so that a wrong clock on either side does not matter.
func Until(until time.Time, header http.Header, now time.Time) time.Duration {
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return max(0, until.Sub(now))
}

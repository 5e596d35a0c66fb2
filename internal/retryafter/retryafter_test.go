package retryafter

import (
	"math"
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		value, date string
		want        time.Duration
	}{
		{"", "", 0}, {"soon", "", 0}, {"-5", "", 0}, {"120", "", 2 * time.Minute},
		{"99999999999999999999", "", math.MaxUint32 * time.Second},
		{at(time.Minute), "", time.Minute}, {at(-time.Minute), "", 0},
		{at(-time.Hour), at(-time.Hour - time.Minute), time.Minute},
	} {
		if got := Of(http.Header{"Retry-After": {c.value}, "Date": {c.date}}, now); got != c.want {
			t.Errorf("%q sent at %q: got %v, want %v", c.value, c.date, got, c.want)
		}
	}
}

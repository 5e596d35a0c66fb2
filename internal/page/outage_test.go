package page

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/view"
)

func requireAnswer(t *testing.T, h http.Handler, path, part string) http.Header {
	t.Helper()
	w := ask(h, "GET", here, "http://localhost/"+path)
	if !strings.Contains(w.Body.String(), part) {
		t.Errorf("%s lacks %q: %.300s", path, part, w.Body)
	}
	return w.Header()
}

func TestRidesOutAMomentWithoutEtcdOrTheCommit(t *testing.T) {
	for _, notices := range [][]view.Notice{{{Verdict: view.Stale}}, {{Verdict: view.CannotTell}}, {{Verdict: view.Paused}, {Verdict: view.CannotTell}}} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(healthy())
			h := Handler(c, "")
			shows := func(want view.Verdict, age string) {
				t.Helper()
				if got := requireAnswer(t, h, "status.json", want.Headline()).Get(ageHeader); got != age {
					t.Errorf("%q has the age %s, want %s", want, got, age)
				}
			}
			shows(view.Live, "0")
			c.set(view.Status{Verdict: notices[0].Verdict, Notices: notices})
			time.Sleep(rideOut - time.Second)
			shows(view.Live, "9")
			time.Sleep(time.Second)
			shows(notices[0].Verdict, "0")
			c.set(rolling())
			shows(view.RollingOut, "0")
		})
	}
}

func TestDetailsAreSharedAndOutlastOnlyABriefOutage(t *testing.T) {
	for path, part := range map[string]string{"history.json": "Release version 2", "events.json": "drain m-3", "unit.json?name=app@.service": "belongs on"} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(bruised())
			h := Handler(c, "")
			requireAnswer(t, h, path, part)
			reads := c.reads.Load()
			requireAnswer(t, h, path, part)
			if more := c.reads.Load() - reads; more > 0 {
				t.Errorf("a second browser costs %d reads for %s", more, path)
			}

			c.err = errors.New("etcd has no leader")
			time.Sleep(rideOut - time.Second)
			requireAnswer(t, h, path, part)
			time.Sleep(time.Second)
			requireAnswer(t, h, path, "etcd has no leader")

			c.set(view.Status{Stale: "etcd is away"})
			time.Sleep(2 * sharedFor)
			reads = c.reads.Load()
			requireAnswer(t, h, path, "etcd is away")
			if c.reads.Load() > reads {
				t.Errorf("%s waits for an etcd that is known to be away", path)
			}

			c.set(bruised())
			c.err = nil
			time.Sleep(2 * sharedFor)
			requireAnswer(t, h, path, part)
		})
	}
}

func TestUnitsViewTakesOnlyAUnitsName(t *testing.T) {
	c := newCluster(healthy())
	for _, name := range []string{"", "app", "*.service", "%3Cb%3E.service", strings.Repeat("x", 300) + ".service"} {
		requireAnswer(t, Handler(c, ""), "unit.json?name="+name, "no unit's name")
	}
	if reads := c.reads.Load(); reads > 0 {
		t.Errorf("they cost %d reads", reads)
	}
}

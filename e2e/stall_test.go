package e2e

import (
	"fmt"
	"maps"
	"testing"

	"steward/testenv"
)

func TestClientsThatStallStarveNoGuard(t *testing.T) {
	const descriptors = 700
	w := newWorld(t, files{"units/x.service": service()})
	a := w.Boot("a")
	a.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.Etcd().URL, "--listen", a.IP+":9180")
	w.joined(a)
	a.Must("prlimit", "--pid", fmt.Sprint(a.PID(testenv.StewardUnit)), fmt.Sprint("--nofile=", descriptors))
	before := w.runs("x.service")

	for range descriptors + 100 {
		conn, err := w.Dial(t.Context(), "tcp", a.IP+":9180")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	w.Consistently("the fenced unit runs on", pastTheFence, func() bool { return maps.Equal(w.runs("x.service"), before) })
	a.MustSteward("wait")
}

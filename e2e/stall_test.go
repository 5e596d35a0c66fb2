package e2e

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"testing"
	"time"
)

func TestClientsThatStallStarveNoGuard(t *testing.T) {
	const descriptors = 700
	w := newWorld(t, files{"units/x.service": service()})
	a := w.Boot("a")
	a.WriteFile("/etc/systemd/system/stewardd.service.d/limit.conf", fmt.Sprintf("[Service]\nLimitNOFILE=%d\n", descriptors), 0o644)
	a.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.Etcd().URL, "--listen", a.IP+":9180")
	w.joined(a)
	before := w.runs("x.service")

	var first net.Conn
	for range descriptors + 100 {
		conn, err := w.Dial(t.Context(), "tcp", a.IP+":9180")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		first = cmp.Or(first, conn)
	}
	a.Must("systemd-run", "--unit=stall", "--property=LimitNOFILE=4096", "perl", "-MIO::Socket::UNIX", "-e",
		fmt.Sprintf(`my @held = map { IO::Socket::UNIX->new("/run/steward/api.sock") or die } 1..%d; sleep`, descriptors+100))
	w.Consistently("the fenced unit runs on", pastTheFence, func() bool { return maps.Equal(w.runs("x.service"), before) })
	if !a.Active("stall.service") {
		t.Fatalf("no client stalled on the socket:\n%s", a.Journal("stall.service"))
	}
	_ = first.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(first); err != nil {
		t.Fatalf("a client that stalls is not dropped: %v", err)
	}
	a.Must("systemctl", "stop", "stall.service")
	a.MustSteward("wait")
}

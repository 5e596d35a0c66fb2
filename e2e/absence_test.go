package e2e

import (
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"steward/internal/fence"
	"steward/testenv"
)

// pastTheFence is a little more than the usual fence delay.
const pastTheFence = 12 * time.Second

func atOnce(do func(*testenv.Host), hosts ...*testenv.Host) {
	var all sync.WaitGroup
	for _, h := range hosts {
		all.Go(func() { do(h) })
	}
	all.Wait()
}

func TestCleanLossOfQuorumStopsNothing(t *testing.T) {
	w := newWorld(t, files{
		"units/x@.service":     service("Instances=1 2 3 4", "Conflicts=x@*"),
		"units/x-web@.service": service("Replicas=3"),
	})
	cluster := w.cluster("a", "b", "c")
	a, b, c, d := cluster.Hosts[0], cluster.Hosts[1], cluster.Hosts[2], cluster.Join("d")
	w.converged(d, 4)
	before := w.runs("x*")

	// The last server stops when there is no quorum to record that, and is the last to return.
	atOnce((*testenv.Host).StopSteward, a, b)
	c.StopSteward()
	w.Consistently("nothing stops without the servers", pastTheFence, func() bool { return maps.Equal(w.runs("x*"), before) })
	a.StartSteward()
	b.StartSteward()
	w.awaitLost(d, "c")
	w.contains(d.MustSteward("status"), "c went while other servers were stopped")
	c.StartSteward()
	w.converged(d, 4)
	w.undisturbed("x*", before)

	// The grace ends by itself.
	w.Await("d's fence is short again", func() bool { return guardTimeLeft(w, d) < time.Minute })

	onC, onD := c.ActiveUnits("x@*")[0], d.ActiveUnits("x@*")[0]
	spared := func() bool {
		runs := w.runs("x@*")
		return runs[onC+" on c"] == before[onC+" on c"] && runs[onD+" on d"] == before[onD+" on d"]
	}
	atOnce((*testenv.Host).Shutdown, a, b)
	w.Consistently("nothing stops while two servers reboot", pastTheFence, spared)
	a.PowerOn()
	b.PowerOn()
	w.converged(a, 4)
	if !spared() {
		t.Fatalf("runs changed:\nbefore %v\nafter  %v", before, w.runs("x@*"))
	}
}

// guardTimeLeft is how long a host's guard may still run. All hosts share the test's clock.
func guardTimeLeft(w *world, h *testenv.Host) time.Duration {
	text, _ := h.ReadFile(fence.Dir + "/deadline")
	return time.Duration(decode[fence.Instant](w.t, text) - fence.Now())
}

func TestHostThatIsFencedOverAndOverLosesItsUnit(t *testing.T) {
	// The long timeout leaves the host ample time to return before the leader has waited out its fence.
	w := newWorld(t, files{"units/db.service": with(recorded(), "TimeoutStopSec=5min")})
	w.external(w.Etcd(), "a", "b", "c")
	flapping := w.host(w.where("db.service"))
	other := w.other(flapping)
	flap := func() {
		flapping.CutOff()
		w.awaitLost(other, flapping.Name)
		w.awaitOn("db.service", "")
		w.Consistently("db.service waits for the fence", 5*time.Second, func() bool { return w.where("db.service") == "" })
		flapping.Reconnect()
		w.converged(other, 3)
	}

	flap()
	w.runsOn("db.service", flapping.Name)
	flap()
	want := strings.NewReplacer("OLD", flapping.Name, "NEW", w.where("db.service")).Replace("start OLD, stop OLD, start OLD, stop OLD, start NEW")
	if got := w.history(other, "db.service"); got != want || flapping.Active("db.service") {
		t.Fatalf("db.service did %q", got)
	}
}

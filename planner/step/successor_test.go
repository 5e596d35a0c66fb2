package step_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"steward/internal/record"
)

// Whichever machines cannot decrypt or skip, and however they are drained, cut off and slow, steward stops
// no replica's last copy and runs no one-copy unit twice. Once all is mended, everything comes to rest.
func TestNoReplicaStopsBeforeItsSuccessorRuns(t *testing.T) {
	machines := []string{"a", "b", "c", "d"}
	replicas := []string{"web@1.service", "web@2.service", "web@3.service"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(machines...)
		w.push("web@.service", "Replicas=3", "Port=80")
		w.push("db.service")
		w.push("backup.service", "MachineOf=db.service")
		w.settle()
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "pick") }
		for range rapid.IntRange(30, 150).Draw(t, "events") {
			name := pick(machines...)
			h := w.hosts[name]
			switch rapid.IntRange(0, 15).Draw(t, "event") {
			case 0:
				h.keyless = pick("", "*", "backup.service", "web@1.service")
			case 1:
				h.skips = len(h.running) == 0 && !h.skips
			case 2:
				// One machine is never drained, so that the drains strand nothing.
				w.push("machines/"+pick(machines[1:]...)+".yaml", "state: "+pick("active", "drained"))
			case 3:
				h.cut = h.cut || name != "a"
			case 4:
				w.reconnect(name)
			case 5, 6:
				w.pass(time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second)
			case 7, 8, 9, 10:
				w.lead(func(record.Write) bool { return rapid.IntRange(0, 9).Draw(t, "written") < 9 })
			default:
				w.act(name, rapid.Bool().Draw(t, "slow"))
			}
			if i := slices.IndexFunc(replicas, func(unit string) bool { return w.where(unit) == "" }); i >= 0 {
				t.Fatalf("%s runs nowhere: %s", replicas[i], w.dump())
			}
			if hosts := w.where("db.service"); strings.Contains(hosts, " ") {
				t.Fatalf("db.service runs on %s", hosts)
			}
		}

		for name, h := range w.hosts {
			h.keyless, h.skips = "", false
			w.reconnect(name)
		}
		result := w.settle()
		for tries := 0; result.Wake != 0 && tries < 50; tries++ {
			w.pass(result.Wake)
			result = w.settle()
		}
		if result.Wake != 0 || len(result.Waits)+len(result.Leaving) > 0 {
			t.Fatalf("it does not come to rest: %v %v %s", result.Waits, result.Leaving, w.dump())
		}
		for _, placed := range result.Plan.Placements {
			w.want(placed.Unit, placed.Machine)
		}
	})
}

package step_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/internal/record"
	"steward/manifest/template"
)

// However machines are drained and however slowly hosts act, no replica is ever missing, no address in use is
// that of a copy which does not run, and in the end a drained machine has only what fits nowhere else.
func TestDrainsLoseNothing(t *testing.T) {
	machines := []string{"a", "b", "c"}
	replicas := []string{"web@1.service", "web@2.service", "web@3.service"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(machines...)
		apart := rapid.SampledFrom([]string{"", "Conflicts=web@*.service"}).Draw(t, "apart")
		w.push("web@.service", "Replicas=3", "Port=80", "Failover=immediate", apart)
		w.push("lb.service", "Global=true", "Discover=web@*.service", "OnChange=reload", "[Service]", "ExecReload=/bin/true")
		w.push("pinned.service", "MachineID=a")
		w.settle()
		balancers := balancers{}
		for range rapid.IntRange(30, 120).Draw(t, "events") {
			machine := rapid.SampledFrom(machines).Draw(t, "machine")
			switch rapid.IntRange(0, 9).Draw(t, "event") {
			case 0:
				w.member(machine).Drained = !w.member(machine).Drained
			case 1, 2, 3, 4:
				w.lead(nil)
			default:
				balancers.act(w, machine, rapid.Bool().Draw(t, "slow"))
			}
			balancers.check(w)
			w.want("pinned.service", "a")
			if i := slices.IndexFunc(replicas, func(unit string) bool { return w.where(unit) == "" }); i >= 0 {
				t.Fatalf("%s runs nowhere", replicas[i])
			}
		}
		w.settle()
		hasPlace := apart == "" && slices.ContainsFunc(machines, func(name string) bool { return !w.member(name).Drained })
		for _, unit := range replicas {
			if hosts := strings.Fields(w.where(unit)); len(hosts) != 1 || hasPlace && w.member(hosts[0]).Drained {
				t.Fatalf("%s has ended on %v", unit, hosts)
			}
		}
	})
}

// Whatever is stopped, started and pushed, no address in use is that of a copy which does not run, no rollout
// fails, nothing moves, and in the end exactly the stopped copies are down.
func TestStopsDisturbNothingElse(t *testing.T) {
	machines := []string{"a", "b", "c"}
	replicas := []string{"web@1.service", "web@2.service", "web@3.service"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(machines...)
		version := 0
		edit := func() {
			version++
			w.edit("web@.service", version, "Replicas=3", "Port=80", "Failover=immediate")
		}
		edit()
		w.push("lb.service", "Global=true", "Discover=web@*.service", "OnChange=reload", "[Service]", "ExecReload=/bin/true")
		w.settle()
		places := map[string]string{}
		for _, unit := range replicas {
			places[unit] = w.where(unit)
		}
		balancers := balancers{}
		for range rapid.IntRange(30, 120).Draw(t, "events") {
			machine := rapid.SampledFrom(machines).Draw(t, "machine")
			switch rapid.IntRange(0, 14).Draw(t, "event") {
			case 0:
				w.stop(rapid.SampledFrom(append(replicas, "web@.service")).Draw(t, "unit"), rapid.SampledFrom([]string{"", machine}).Draw(t, "on"))
			case 1:
				w.cluster.Stops = w.cluster.Stops[min(1, len(w.cluster.Stops)):]
			case 2:
				edit()
			case 3, 4, 5, 6, 7:
				if rollouts := w.lead(nil).Rollouts; rollouts["web@.service"].Phase.Failed() {
					t.Fatalf("the rollout has failed: %+v", rollouts)
				}
			default:
				balancers.act(w, machine, rapid.Bool().Draw(t, "slow"))
			}
			balancers.check(w)
		}

		w.settle()
		for _, unit := range replicas {
			id := record.CopyID{Unit: unit, Machine: places[unit]}
			if slices.ContainsFunc(w.cluster.Stops, func(s record.Stop) bool { return s.Has(id) }) {
				w.want(unit, "")
			} else {
				w.want(unit, id.Machine)
			}
		}
		w.cluster.Stops = nil
		if result := w.settle(); len(result.Rollouts)+len(result.Behind) > 0 {
			t.Fatalf("after the starts, there remain %+v and %+v", result.Rollouts, result.Behind)
		}
		for _, unit := range replicas {
			w.want(unit, places[unit])
		}
	})
}

// balancers has the addresses that each machine's balancer may be using.
type balancers map[string][]template.Address

// act has a host act. A slow one may be using its old list or its new.
func (b balancers) act(w *world, machine string, slow bool) {
	w.act(machine, slow)
	if !slow {
		b[machine] = nil
	}
	b[machine] = append(b[machine], w.member(machine).Assignment.Addresses["web@*.service"]...)
}

func (b balancers) check(w *world) {
	for _, machine := range slices.Sorted(maps.Keys(b)) {
		for _, address := range b[machine] {
			if w.hosts[address.Machine].running[address.Unit] == "" {
				w.t.Fatalf("the balancer on %s sends requests to %s on %s, which does not run", machine, address.Unit, address.Machine)
			}
		}
	}
}

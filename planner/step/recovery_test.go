package step_test

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/internal/record"
	"steward/manifest/metadata"
	"steward/planner/step"
)

// loseStore begins a recovery. If reportsMetadata is not set, the hosts are of the first release.
func (w *world) loseStore(reportsMetadata bool) {
	w.cluster.Head.Epoch++
	w.cluster.Head.Recovering = true
	w.cluster.Rollouts = nil
	for i := range w.cluster.Members {
		m := &w.cluster.Members[i]
		m.Report.SeenEpoch = w.cluster.Head.Epoch
		if reportsMetadata {
			m.Report.Metadata = m.Assignment.Metadata
		}
		m.Assignment = record.Assignment{}
	}
}

// Whatever metadata and moves a restore brings back, the hosts run what they ran until the recovery ends.
// What then stops or moves is what was foretold.
func TestRecoveryStopsNothing(t *testing.T) {
	machines := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(machines...)
		w.commit(edits{
			{"roles/web.yaml", "metadata: {tier: front}", "capacity: {slots: 2}"}, {"roles/spare.yaml", "state: drained"},
			{"web@.service", "Replicas=3", "Role=web", "Resources=slots=1"}, {"agent.service", "Global=true", "MachineMetadata=tier=front"},
			{"db.service", "Role=db", "Failover=fenced"}, {"sidecar.service", "MachineOf=db.service"}, {"any.service"},
		})
		drawRoles := func() {
			for _, name := range machines {
				role := rapid.SampledFrom([]string{"", "web", "db", "db,web", "spare"}).Draw(t, "role")
				w.member(name).Host.Runtime = metadata.Layer{"role": &role}
			}
		}
		drawRoles()
		w.settle()
		before := map[string]map[string]string{}
		for name, h := range w.hosts {
			before[name] = maps.Clone(h.running)
		}

		reportsMetadata := rapid.Bool().Draw(t, "upgraded")
		w.loseStore(reportsMetadata)
		drawRoles()
		w.cluster.Intent.Moves = []record.Move{{Unit: "any.service", From: w.where("any.service"), To: rapid.SampledFrom(machines).Draw(t, "to")}}
		w.lead(nil)
		w.settle()
		for name, h := range w.hosts {
			for unit, hash := range before[name] {
				if h.running[unit] != hash {
					t.Fatalf("%s on %s has stopped or changed", unit, name)
				}
			}
			if reportsMetadata && len(h.running) != len(before[name]) {
				t.Fatalf("%s ran %v, and now runs %v", name, before[name], h.running)
			}
		}

		foretold := map[record.CopyID]bool{}
		for _, e := range step.Effects(w.cluster) {
			foretold[e.CopyID] = true
		}
		w.cluster.Head.Recovering = false
		w.lead(nil)
		w.settle()
		for name, h := range w.hosts {
			for unit := range before[name] {
				if left := h.running[unit] == ""; left != foretold[record.CopyID{Unit: unit, Machine: name}] {
					t.Fatalf("%s has left %s: %v, and the effects were %v", unit, name, left, foretold)
				}
			}
		}
	})
}

func TestRecoveryKeepsOnlyOneCopyOfAUnitThatMustNotRunTwice(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "Failover=fenced")
	w.settle()
	w.hosts["b"].running["db.service"] = w.hosts["a"].running["db.service"]
	w.member("b").Report.Copies = w.member("a").Report.Copies
	w.loseStore(false)
	w.push("db.service", "Failover=fenced", "Role=none")
	w.lead(nil)
	w.settle()
	if hosts := w.where("db.service"); hosts == "" || strings.Contains(hosts, " ") {
		t.Fatalf("db.service runs on %q", hosts)
	}
}

// A restored report may be older than its machine's turn, so the machine counts against the budget until it is heard.
func TestRolloutWaitsForAMachineThatIsUnheardAfterARestore(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.edit("g.service", 1, "Global=true", "MaxUnavailable=1")
	w.settle()
	w.edit("g.service", 2, "Global=true", "MaxUnavailable=1")
	w.lead(nil)
	w.actAll(false)
	w.lead(nil)
	w.actAll(false)

	rollouts, restored := w.cluster.Rollouts, w.member("b").Report
	trial, _ := w.member("a").Assignment.Copy("g.service")
	w.loseStore(true)
	w.cluster.Head.Recovering = false
	w.cluster.Rollouts = rollouts
	w.member("a").Report.Copies[0].Trial = trial.Trial
	w.member("b").Report = restored

	hashOnC := func() string {
		granted, _ := w.member("c").Assignment.Copy("g.service")
		return granted.Hash
	}
	before := w.hosts["c"].running["g.service"]
	w.lead(nil)
	if hashOnC() != before {
		t.Fatal("c takes its turn while nothing is known of b")
	}
	w.member("b").Report.SeenEpoch = w.cluster.Head.Epoch
	w.lead(nil)
	if hashOnC() == before {
		t.Fatal("c does not take its turn once b has said that it is healthy")
	}
}

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/view"
)

// These tests show that one machine's trouble holds up no other.

func TestLargestAssignmentHoldsUpNoFailover(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml": "roles: big\n", "machines/b.yaml": "roles: web\n", "machines/c.yaml": "roles: web\n",
		"units/x.service": service("Role=web"),
	})
	hosts := w.external(w.Etcd(), "a", "b", "c")
	from := w.host(w.where("x.service"))
	heir := w.other(hosts[0], from)

	// The big machine's name sorts first, so its write comes before the others'. With its stewardd
	// stopped it keeps its place, and starts nothing.
	hosts[0].StopSteward()
	w.repo.Push(files{"units/one-of-very-many-workers@.service": service("Replicas=10000", "Role=big")})
	heir.MustSteward("sync")
	state := record.NewState()
	w.Await("a has been assigned every replica", func() bool {
		codec.Apply(state, codec.Entry{Key: record.AssignmentKind.Of("a"), Value: []byte(w.etcd.Values()["/steward/assignment/a"])})
		return len(state.Assignments["a"].Copies) == 10000
	})
	if codec.Oversized(state.Assignments["a"], nil).IsZero() {
		t.Fatal("the assignment would fit in etcd as it is, so this test shows nothing")
	}

	from.Shutdown()
	w.awaitOn("x.service", heir.Name)
}

// damage overwrites a record with half a JSON value.
func (w *world) damage(key record.Key) {
	w.t.Helper()
	w.put(key, `{"format":1,"record":{"cop`)
}

func (w *world) put(key record.Key, value string) {
	w.t.Helper()
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	w.etcd.Call("kv/put", fmt.Sprintf(`{"key":%q,"value":%q}`, encode("/steward/"+key.String()), encode(value)))
}

func TestDamagedRecordAffectsOnlyItsMachine(t *testing.T) {
	w := newWorld(t, files{
		"units/x-global.service":   service("Global=true"),
		"units/x-fenced.service":   service("MachineMetadata=db=yes"),
		"units/x-replica@.service": service("Replicas=2"),
	})
	hosts := w.external(w.Etcd(), "a", "b")
	leader := w.host(w.converged(hosts[0], 2).Leader)
	hurt := w.other(leader)

	isWhole := func(s view.Status) bool {
		return placedAreWell(s) && !slices.ContainsFunc(s.Machines, func(m view.Machine) bool { return len(m.Codes) > 0 })
	}
	// goesOn requires that a commit still reaches the other machine.
	goesOn := func(unit string) {
		t.Helper()
		w.repo.Push(files{"units/" + unit: service("MachineID=" + leader.Name)})
		hurt.MustSteward("sync")
		w.awaitOn(unit, leader.Name)
	}

	mendByRestart := func(key record.Key, unit string) {
		t.Helper()
		before := w.runs("x-*")
		w.damage(key)
		for _, h := range hosts {
			w.contains(h.MustSteward("status"), "the record "+key.String()+" in etcd is damaged", "restart stewardd on "+hurt.Name)
		}
		goesOn(unit)
		hurt.RestartSteward()
		w.awaitStatus(leader, "the restart has mended "+key.String(), isWhole)
		w.undisturbed("x-*", before)
	}

	// Any news makes a machine write its report again, so this comes while the machine has none.
	mendByRestart(record.ReportKind.Of(hurt.Name), "after-report.service")

	leader.MustSteward("meta", "set", hurt.Name, "db=yes")
	w.awaitOn("x-fenced.service", hurt.Name)
	w.converged(leader, 2)
	before := w.runs("x-*")
	mendByRestart(record.MachineKind.Of(hurt.Name), "after-machine.service")

	// The leader mends an assignment at once, unless the machine cannot say what it runs.
	hurt.StopSteward()
	w.damage(record.AssignmentKind.Of(hurt.Name))
	w.contains(leader.MustSteward("status"), "the record assignment/"+hurt.Name+" in etcd is damaged", "the leader replaces it")
	w.repo.Push(files{"units/after-assignment@.service": service("Replicas=1", "MachineID="+leader.Name)})
	leader.MustSteward("sync")
	w.awaitOn("after-assignment@1.service", leader.Name)
	hurt.StartSteward()
	w.awaitStatus(leader, "the leader has replaced the assignment", isWhole)
	w.undisturbed("x-*", before)

	w.damage(record.OverrideKind.Of(hurt.Name))
	w.contains(leader.MustSteward("status"), "the record override/"+hurt.Name+" in etcd is damaged", "stewardd meta reset "+hurt.Name)
	goesOn("after-override.service")
	// A script that sets one value must not discard the unknown others, on which x-fenced depends.
	w.contains(w.fails(hurt, "meta", "set", "self", "load=low"), "is damaged", "stewardd meta reset "+hurt.Name)
	w.undisturbed("x-*", before)
	// One patch can discard the record and give the values again, so that nothing has to stop.
	w.expect(leader, http.StatusOK, "PATCH", "/v1/machines", fmt.Sprintf(`[{"op":"reset","path":"/%s/metadata"},%s]`, hurt.Name, add(hurt.Name, "db", `"yes"`)))
	w.awaitStatus(leader, "the patch has replaced the override", isWhole)
	w.undisturbed("x-*", before)

	w.damage(record.OverrideKind.Of(leader.Name))
	leader.MustSteward("meta", "reset", leader.Name)
	w.awaitStatus(leader, "the reset has discarded the override", isWhole)
	w.undisturbed("x-*", before)
}

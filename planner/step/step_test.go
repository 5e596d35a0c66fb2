package step_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"steward/internal/record"
	"steward/internal/words"
	"steward/planner/step"
	"steward/planner/step/model"
)

func worldOf(t *testing.T, machines ...string) *world {
	w := &world{t: t}
	w.add(machines...)
	return w
}

func wantWait(t *testing.T, steps step.Result, reason string) {
	t.Helper()
	if len(steps.Waits) == 0 || !strings.Contains(words.Sentence(steps.Waits[0].Reason), reason) {
		t.Fatalf("the waits are %+v, want one for %q", steps.Waits, reason)
	}
}

func TestStepPreparesWithdrawsConfirmsAndGrants(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "MachineID=a")
	w.settle()
	before, _ := w.member("a").Assignment.Copy("db.service")

	w.push("db.service", "MachineID=b")
	wantWait(t, w.lead(nil), "until b holds its content")
	w.act("a", false)
	w.want("db.service", "a")

	w.act("b", false)
	w.lead(nil)
	w.act("a", true)
	wantWait(t, w.lead(nil), "to stop on a")
	w.act("b", false)
	w.want("db.service", "a")

	w.settle()
	w.want("db.service", "b")
	if after, _ := w.member("b").Assignment.Copy("db.service"); after.Token <= before.Token {
		t.Fatalf("the token went from %d to %d", before.Token, after.Token)
	}
}

func TestStepStartsAReplicaWithoutWaitingForItsStop(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("web@.service", "Replicas=1")
	w.settle()
	w.push("machines/a.yaml", "state: drained")
	for range 2 {
		w.lead(nil)
		w.act("a", true)
		w.act("b", true)
	}
	w.want("web@1.service", "a b")
}

func TestStepWritesOnlyWhatChanges(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.push("agent.service", "Global=true")
	w.settle()
	w.push("agent.service", "# a comment", "Global=true")
	if steps := w.lead(nil); len(steps.Writes) != 0 {
		t.Fatalf("a comment rewrote %+v", steps.Writes)
	}
	w.push("one.service")
	if steps := w.lead(nil); len(steps.Writes) != 1 {
		t.Fatalf("one unit rewrote %+v", steps.Writes)
	}
}

func TestStepFailsOverByPolicy(t *testing.T) {
	w := worldOf(t, "a")
	w.push("web@.service", "Replicas=1")
	w.push("fenced.service")
	w.push("manual.service", "Failover=manual")
	w.settle()
	w.add("b")
	w.settle()

	w.hosts["a"].cut = true
	w.pass(record.Lease)
	steps := w.settle()
	w.want("web@1.service", "a b")
	w.want("fenced.service", "a")
	if want := 17 * time.Second; steps.Wake != want {
		t.Fatalf("it wakes after %s, want %s", steps.Wake, want)
	}

	w.pass(steps.Wake)
	w.settle()
	w.want("fenced.service", "b")
	w.pass(time.Hour)
	w.settle()
	w.want("manual.service", "a")

	w.reconnect("a")
	w.settle()
	w.want("web@1.service", "b")
	w.want("fenced.service", "b")
}

func TestStepTrustsAFenceOnlyOnceItIsConfirmed(t *testing.T) {
	w := worldOf(t, "a")
	w.push("db.service", "Failover=manual")
	w.settle()
	w.add("b")
	w.hosts["a"].cut = true
	w.push("db.service", "Failover=fenced")
	w.settle()
	w.pass(time.Hour)
	w.settle()
	w.want("db.service", "a")
}

func TestStepHoldsThroughPlannedStopsAndMassLoss(t *testing.T) {
	for wait, mark := range map[time.Duration]func(*model.Member){
		record.PlannedStop: func(m *model.Member) { m.Departure = record.DaemonStopped },
		model.MassLossWait: func(m *model.Member) { m.Loss.Mass = true },
	} {
		w := worldOf(t, "a")
		w.push("web@.service", "Replicas=1")
		w.settle()
		w.add("b")
		w.hosts["a"].cut = true
		mark(w.member("a"))
		w.pass(record.Lease + wait - time.Second)
		w.settle()
		w.want("web@1.service", "a")
		w.pass(time.Second)
		w.settle()
		w.want("web@1.service", "a b")
	}
}

func TestStepAvoidsAMachineThatCannotGetTheContent(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.hosts["a"].noGit = true
	w.push("one.service")
	w.lead(nil)
	w.settle()
	w.want("one.service", "b")

	w.push("one.service", "MachineID=a")
	wantWait(t, w.settle(), "until a holds its content")
	w.want("one.service", "b")
}

func TestStepWaitsForWhatIsInTheWay(t *testing.T) {
	for reason, options := range map[string][2]string{
		"may not share a machine": {"", "Conflicts=old.service"},
		"free its gpu":            {"Resources=gpu=1", "Resources=gpu=1"},
	} {
		w := worldOf(t, "a")
		w.push("machines/a.yaml", "capacity: {gpu: 1}")
		w.push("old.service", options[0])
		w.settle()
		delete(w.files, "units/old.service")
		w.push("new.service", options[1])
		w.push("sidekick.service", "MachineOf=new.service")
		w.lead(nil)
		w.act("a", true)
		wantWait(t, w.lead(nil), reason)
		w.want("sidekick.service", "")
		w.settle()
		w.want("new.service", "a")
		w.want("sidekick.service", "a")
	}
}

func TestStepAdoptsAfterAWipeAndPausesOneCopyUnits(t *testing.T) {
	w := worldOf(t, "b")
	w.push("db.service")
	w.settle()
	w.add("a")
	w.member("b").Assignment = record.Assignment{}
	w.cluster.Head.Epoch, w.cluster.Head.Recovering = 2, true
	w.push("new.service")
	w.push("web@.service", "Replicas=1")

	wantWait(t, w.settle(), "stewardd resume")
	w.want("db.service", "b")
	w.want("new.service", "")
	if w.where("web@1.service") == "" {
		t.Fatal("a replica waits for resume")
	}
	w.cluster.Head.Recovering = false
	w.settle()
	if w.want("db.service", "b"); w.where("new.service") == "" {
		t.Fatal("the new unit has not started after resume")
	}
}

func TestStepMakesAndForgetsAMove(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "Failover=manual")
	w.settle()
	w.cluster.Intent.Moves = []record.Move{{Unit: "db.service", From: "a", To: "b"}}
	w.settle()
	if w.want("db.service", "b"); len(w.cluster.Intent.Moves) != 0 {
		t.Fatalf("the move is still there: %+v", w.cluster.Intent.Moves)
	}
}

// Under any schedule of pushes, partitions, slow hosts and partly written plans, a one-copy unit
// never runs twice, and once the faults end everything runs where it is placed.
func TestStepNeverRunsAUnitTwice(t *testing.T) {
	machines, units := []string{"a", "b", "c"}, []string{"x.service", "y.service"}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t}
		w.add(machines...)
		w.push("web@.service", "Replicas=2")
		machine := func() string { return rapid.SampledFrom(machines).Draw(t, "machine") }
		for range rapid.IntRange(50, 150).Draw(t, "events") {
			switch rapid.IntRange(0, 13).Draw(t, "event") {
			case 0, 1:
				w.push(rapid.SampledFrom(units).Draw(t, "unit"),
					rapid.SampledFrom([]string{"", "MachineID=a", "MachineID=b", "MachineID=c", "State=inactive", "Conflicts=web@*"}).Draw(t, "where"),
					rapid.SampledFrom([]string{"Failover=fenced", "Failover=manual"}).Draw(t, "failover"))
			case 2:
				w.push("machines/"+machine()+".yaml", "state: "+rapid.SampledFrom([]string{"active", "drained"}).Draw(t, "state"))
			case 3:
				w.hosts[machine()].cut = true
			case 4:
				w.reconnect(machine())
			case 5:
				w.pass(time.Duration(rapid.IntRange(1, 25).Draw(t, "seconds")) * time.Second)
			case 6, 7, 8, 9:
				w.lead(func(record.Write) bool { return rapid.IntRange(0, 4).Draw(t, "written") < 4 })
			default:
				w.act(machine(), rapid.Bool().Draw(t, "slow"))
			}
			for _, unit := range units {
				if hosts := w.where(unit); strings.Contains(hosts, " ") {
					t.Fatalf("%s runs on %s", unit, hosts)
				}
			}
		}
		for _, name := range machines {
			w.reconnect(name)
		}
		for _, placed := range w.settle().Plan.Placements {
			w.want(placed.Unit, placed.Machine)
		}
	})
}

func TestStepGrantsNothingOnTheWordOfARestoredReport(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "Failover=manual")
	w.settle()
	snapshot := slices.Clone(w.cluster.Members)
	w.cluster.Intent.Moves = []record.Move{{Unit: "db.service", From: "a", To: "b"}}
	w.settle()

	w.cluster.Members, w.cluster.Head.Epoch, w.cluster.Head.Recovering = snapshot, 2, true
	if steps := w.lead(nil); len(steps.Writes) != 0 {
		t.Fatalf("it wrote %+v", steps.Writes)
	}
	for _, late := range []string{"a", "b"} { // a machine ignores an assignment of an earlier epoch
		w.member(late).Assignment = record.Assignment{}
		w.act(late, false)
		w.lead(nil)
	}
	w.cluster.Head.Recovering = false
	w.settle()
	w.want("db.service", "b")
}

func TestStepDoesNotAdoptWhatIsStillStoppingElsewhere(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service")
	w.settle()
	w.push("machines/a.yaml", "state: drained")
	for range 2 {
		w.lead(nil)
		w.actAll(true)
	}
	w.add("z") // once forgotten, and back with a saved assignment
	w.member("z").Report = record.Report{Epoch: 1, SeenEpoch: 1, Serial: 1, Acted: true, Copies: []record.CopyReport{{Unit: "db.service", State: record.Pending}}}
	w.lead(nil)
	w.act("z", false)
	w.want("db.service", "a")
}

func TestStepWaitsForAnAdoptedCopyThatIsRestarting(t *testing.T) {
	// While the cluster recovers, the copy is stored as a preparation before it is asked to move.
	for _, recovering := range []bool{false, true} {
		w := worldOf(t, "a", "b")
		w.push("db.service")
		w.settle()
		w.want("db.service", "a")

		w.member("a").Assignment = record.Assignment{}
		w.member("a").Report.Copies[0].State = record.Pending
		if recovering {
			w.cluster.Head.Recovering = true
			w.lead(nil)
			w.cluster.Head.Recovering = false
		}
		w.cluster.Intent.Moves = []record.Move{{Unit: "db.service", From: "a", To: "b"}}
		w.lead(nil)
		w.act("b", false)
		w.want("db.service", "a")

		w.settle()
		w.want("db.service", "b")
	}
}

func TestStepWithdrawsALostGrantThatOnlyLacksItsContent(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service")
	w.settle()
	a := w.member("a")
	granted, _ := a.Assignment.Copy("db.service")
	a.Assignment = record.Assignment{}
	a.Report.Copies = []record.CopyReport{{Unit: "db.service", State: record.Missing, Version: &granted.Version}}

	// The content arrives on a just after this report, so the unit does run there.
	w.push("machines/a.yaml", "state: drained")
	w.lead(nil)
	w.act("b", false)
	w.want("db.service", "a")

	w.settle()
	w.want("db.service", "b")
}

func TestStepAnchorsAManualUnitOnlyWhereItHasRun(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "Failover=manual")
	w.lead(nil)
	w.member("a").Report.Foreign = []string{"db.service"}
	if placed := w.lead(nil).Plan.Placements; placed[0].Machine != "b" {
		t.Fatalf("it stays where it cannot be installed: %+v", placed)
	}
}

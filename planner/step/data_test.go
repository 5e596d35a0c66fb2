package step_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step"
)

// withData writes a unit with a StateDirectory= and a command line of its own, for the next commit.
func (w *world) withData(unit, directories string, options ...string) {
	w.service(unit, "ExecStart=/bin/"+unit+"\nStateDirectory="+directories, options...)
}

func (w *world) service(unit, settings string, options ...string) {
	w.write("units/"+unit, "[Service]\n"+settings+"\n[X-Steward]\n"+strings.Join(options, "\n")+"\n")
}

func (w *world) drop(unit string) { delete(w.files, "units/"+unit) }

// apply commits what has been written, and settles.
func (w *world) apply() step.Result {
	w.t.Helper()
	w.push("steward.yaml")
	return w.settle()
}

func (w *world) lose(machine string) {
	w.Do("lose", []string{machine})
	w.pass(time.Minute)
}

// crowd puts two more units on a machine, so that it is the last that a new unit would choose.
func (w *world) crowd(machine string) {
	w.service("crowd@.service", "ExecStart=/bin/crowd %i", "Replicas=2", "MachineID="+machine)
}

// dataWorld has db.service on a, which is then crowded.
func dataWorld(t *testing.T, directories string, options ...string) *world {
	w := &world{t: t}
	w.add("a", "b", "c")
	w.withData("db.service", directories, options...)
	w.apply()
	w.want("db.service", "a")
	w.crowd("a")
	w.apply()
	return w
}

func wantUnplaced(t *testing.T, result step.Result, unit, text string) {
	t.Helper()
	for _, u := range result.Plan.Unplaced {
		if u.Unit == unit && strings.Contains(words.Sentence(u.Reason), text) {
			return
		}
	}
	t.Fatalf("%s is not unplaced because %q: %+v", unit, text, result.Plan.Unplaced)
}

func TestAUnitComesBackToItsData(t *testing.T) {
	for _, failover := range []string{"manual", "fenced", "immediate"} {
		option := "Failover=" + failover
		for name, c := range map[string]struct{ was, unit, is string }{
			"reverted":              {"db", "db.service", "db"},
			"renamed":               {"db", "pg.service", "db"},
			"spelt otherwise":       {"db", "pg.service", `"db/":link`},
			"within the old":        {"db", "pg.service", "db/main"},
			"around the old":        {"db/main", "pg.service", "db"},
			"one of several":        {"logs db", "pg.service", "db other"},
			"named after the unit":  {"%N", "pg.service", "db"},
			"named after a prefix":  {"%p", "db@x.service", "%p"},
			"named after instances": {"db/x", "pg@x.service", "db/%I"},
		} {
			t.Run(failover+"/"+name, func(t *testing.T) {
				w := dataWorld(t, c.was, option)
				w.drop("db.service")
				w.apply()
				w.withData(strings.Replace(c.unit, "@x", "@", 1), c.is, option, map[bool]string{true: "Instances=x"}[strings.Contains(c.unit, "@")])
				w.apply()
				w.want(c.unit, "a")
			})
		}
		t.Run(failover+"/switched off, on a machine that is cordoned since", func(t *testing.T) {
			w := dataWorld(t, "db", option)
			w.withData("db.service", "db", option, "State=inactive")
			w.write("machines/a.yaml", "state: cordoned\n")
			w.apply()
			w.withData("db.service", "db", option)
			w.apply()
			w.want("db.service", "a")
		})
	}
}

func TestTheDataOfAGlobalIsFoundByItsSuccessor(t *testing.T) {
	for _, successor := range []string{"db.service", "pg.service"} {
		w := &world{t: t}
		w.add("a", "b", "c")
		w.withData("db.service", "db", "Global=true", "MachineID=c")
		w.crowd("c")
		w.apply()
		w.withData("twin.service", "db")
		w.apply()
		w.want("twin.service", "a")
		if units := w.cluster.Holdings["c"].LatestUnits(); len(units) > 0 {
			t.Errorf("c cannot be forgotten or reinstalled, for the sake of %v", units)
		}

		w.drop("db.service")
		w.apply()
		w.withData(successor, "db")
		w.apply()
		w.want(successor, "c")
	}
}

func TestAUnitThatWasAGlobalForAWhileKeepsItsData(t *testing.T) {
	for _, failover := range []string{"Failover=manual", "Failover=fenced"} {
		w := &world{t: t}
		w.add("a", "b", "c")
		for _, option := range []string{"MachineID=c", failover, "Global=true", failover} {
			w.withData("db.service", "db", option)
			w.apply()
		}
		w.want("db.service", "c")
	}
}

func TestOtherDataDrawsNoUnit(t *testing.T) {
	w := dataWorld(t, "db/one")
	w.withData("twin.service", "db/one")
	w.apply()
	w.want("twin.service", "b")

	w.drop("db.service")
	w.withData("neighbour.service", "db/two")
	w.apply()
	w.want("neighbour.service", "c")

	// Each of two units with one directory has its own machine, whichever ran last.
	w.drop("twin.service")
	w.apply()
	w.withData("db.service", "db/one")
	w.withData("twin.service", "db/one")
	w.apply()
	w.want("db.service", "a")
	w.want("twin.service", "b")
}

func TestRenamedInstancesKeepTheirOwnData(t *testing.T) {
	for _, directory := range []string{"kv", "kv/%i"} {
		w := &world{t: t}
		w.add("a", "b", "c")
		for _, instances := range []string{"z", "z y", "z y x"} {
			w.withData("kv@.service", directory, "Instances="+instances)
			w.apply()
		}
		w.drop("kv@.service")
		w.withData("store@.service", directory, "Instances=x y z")
		w.apply()
		w.want("store@z.service", "a")
		w.want("store@y.service", "b")
		w.want("store@x.service", "c")
	}
}

func TestAManualUnitWaitsForItsDataUntilItIsReleased(t *testing.T) {
	for name, release := range map[string]func(*world){
		"return": func(w *world) { w.reconnect("a") },
		"move":   func(w *world) { w.cluster.Intent.Moves = []record.Move{{Unit: "db.service", From: "a", To: "c"}} },
		"pin":    func(w *world) { w.withData("db.service", "db", "MachineID=c") },
	} {
		t.Run(name, func(t *testing.T) {
			w := dataWorld(t, "db")
			w.drop("db.service")
			w.apply()
			w.lose("a")
			w.withData("db.service", "db")
			w.service("aide.service", "ExecStart=/bin/aide", "MachineOf=db.service")
			wantUnplaced(t, w.apply(), "db.service", "its data is on a, which is away")
			w.want("db.service", "")

			release(w)
			w.apply()
			home := map[bool]string{true: "a", false: "c"}[name == "return"]
			w.want("db.service", home)
			w.want("aide.service", home)

			// What has been released stays so, under any name.
			w.reconnect("a")
			w.drop("db.service")
			w.drop("aide.service")
			w.apply()
			w.withData("pg.service", "db")
			w.apply()
			w.want("pg.service", home)
		})
	}
}

func TestDataOutlastsAMachineThatAnOlderLeaderForgot(t *testing.T) {
	w := dataWorld(t, "db")
	w.drop("db.service")
	w.apply()
	w.cluster.Members = w.cluster.Members[1:]
	delete(w.hosts, "a")
	w.withData("db.service", "db")
	wantUnplaced(t, w.apply(), "db.service", "its data is on a, which is away")

	delete(w.cluster.Holdings, "a")
	w.settle()
	w.want("db.service", "b")
}

func TestAnEarlierNameFindsTheDataWhereItHasGoneSince(t *testing.T) {
	w := dataWorld(t, "db")
	w.drop("db.service")
	w.withData("pg.service", "db")
	w.apply()
	w.cluster.Intent.Moves = []record.Move{{Unit: "pg.service", From: "a", To: "c"}}
	w.settle()
	w.want("pg.service", "c")
	w.drop("pg.service")
	w.withData("db.service", "db")
	w.apply()
	w.want("db.service", "c")
}

func TestAUnitThatFailsOverPrefersItsLatestData(t *testing.T) {
	w := dataWorld(t, "db", "Failover=fenced")
	w.drop("db.service")
	w.apply()
	w.lose("a")
	w.withData("db.service", "db", "Failover=fenced")
	w.push("steward.yaml")
	if cause := w.lead(nil).Plan.Causes["db.service"]; cause.Code != record.LeavesDataAway {
		t.Errorf("it starts elsewhere because %+v", cause)
	}
	w.settle()
	w.want("db.service", "b")

	w.reconnect("a")
	w.drop("db.service")
	w.apply()
	w.withData("db.service", "db", "Failover=fenced")
	w.apply()
	w.want("db.service", "b")

	w.lose("b")
	w.settle()
	w.want("db.service", "a")
}

func TestDataIsLearntFromWhatRunsAndFromTheMachines(t *testing.T) {
	forgetAll := func(w *world) {
		clear(w.cluster.Holdings)
		for i := range w.cluster.Members {
			w.cluster.Members[i].Assignment.Holdings = nil
		}
	}
	t.Run("an older leader granted it", func(t *testing.T) {
		w := dataWorld(t, "db")
		forgetAll(w)
		w.withData("db.service", "db", "State=inactive")
		w.apply()
		w.withData("db.service", "db")
		w.apply()
		w.want("db.service", "a")
	})
	t.Run("the store is wiped, and the machine is the last to tell", func(t *testing.T) {
		w := dataWorld(t, "db")
		w.drop("db.service")
		w.apply()
		held := w.member("a").Assignment.Holdings
		forgetAll(w)
		w.cluster.Head.Recovering = true
		w.withData("db.service", "db")
		w.apply()
		w.member("a").Report.Holdings = held
		w.lead(nil)
		w.cluster.Head.Recovering = false
		w.settle()
		w.want("db.service", "a")
	})
}

func TestAUnitThatWasWithdrawnAsUnstartedReturnsIfItHadStarted(t *testing.T) {
	for started, want := range map[string]string{"": "b", "db.service": "a"} {
		w := &world{t: t}
		w.add("a", "b")
		w.apply()
		w.Do("keyless", []string{"a", "*"})
		w.withData("db.service", "db")
		w.push("steward.yaml")
		w.lead(nil)
		w.act("a", false)
		w.lead(nil)
		w.act("b", false)
		w.lead(nil)
		if c, _ := w.member("a").Assignment.Copy("db.service"); c.Phase != record.Leave {
			t.Fatalf("the copy on a is %+v", c)
		}
		w.Do("keyed", []string{"a"})
		w.act("a", false)
		w.member("a").Report.Started = strings.Fields(started)
		w.lead(nil)
		w.settle()
		w.want("db.service", want)
	}
}

func TestRebalanceLeavesUnitsWithTheirData(t *testing.T) {
	w := dataWorld(t, "db", "Failover=fenced")
	if moves := place.Rebalance(w.settle().Input); len(moves) > 0 {
		t.Errorf("it would move %v", moves)
	}
}

func TestThePastOfAMachineIsBounded(t *testing.T) {
	w := dataWorld(t, "db")
	w.withData("db.service", "db", "State=inactive")
	for round := range 3 {
		w.withData("kv@.service", fmt.Sprint("kv", round, "/%i"), "Replicas=600", "MachineID=a", "MaxUnavailable=100%")
		w.apply()
	}
	if n := len(w.cluster.Holdings["a"]); n != 1+600+1000 {
		t.Errorf("a has %d holdings", n)
	}
	w.withData("db.service", "db")
	w.apply()
	w.want("db.service", "a")
}

func TestAUnitWithDataDoesNotStartWithoutItsPrincipal(t *testing.T) {
	w := dataWorld(t, "db")
	w.drop("db.service")
	w.service("app.service", "ExecStart=/bin/app")
	w.apply()
	w.withData("db.service", "db", "MachineOf=app.service")
	wantUnplaced(t, w.apply(), "db.service", "its data is on a, which does not take it (needs MachineOf=app.service, which is on b)")

	// A principal that is new as well comes to the data.
	w.drop("app.service")
	w.service("new.service", "ExecStart=/bin/new")
	w.withData("db.service", "db", "MachineOf=new.service")
	w.apply()
	w.want("db.service", "a")
	w.want("new.service", "a")
}

func TestOnlyThePinOfAUnitOrItsPrincipalTakesItFromItsData(t *testing.T) {
	w := dataWorld(t, "db")
	w.service("aide.service", "ExecStart=/bin/aide", "MachineOf=db.service")
	w.apply()
	w.service("aide.service", "ExecStart=/bin/aide", "MachineOf=db.service", "MachineID=b")
	wantUnplaced(t, w.apply(), "aide.service", "db.service")
	w.want("db.service", "a")
	w.withData("db.service", "db", "State=inactive")
	w.apply()
	w.withData("db.service", "db")
	w.apply()
	w.want("db.service", "a")

	w.drop("db.service")
	w.drop("aide.service")
	w.apply()
	w.service("app.service", "ExecStart=/bin/app", "MachineID=c")
	w.withData("db.service", "db", "MachineOf=app.service")
	w.apply()
	w.want("db.service", "c")
}

func TestAFollowerWithoutStateGoesToItsPrincipal(t *testing.T) {
	for _, principal := range []string{"db.service", "d*.service"} {
		w := dataWorld(t, "db")
		w.service("aide.service", "ExecStart=/bin/aide")
		w.service("aide2.service", "ExecStart=/bin/aide2", "MachineOf=aide.service")
		w.withData("own.service", "own")
		w.apply()
		w.want("aide.service", "b")
		w.service("aide.service", "ExecStart=/bin/aide", "MachineOf="+principal)
		w.apply()
		w.want("aide.service", "a")
		w.want("aide2.service", "a")

		// Beside its principal it is as manual as that is, and one with state of its own stays with that.
		w.withData("own.service", "own", "MachineOf="+principal)
		w.write("machines/a.yaml", "state: drained\n")
		w.apply()
		w.want("aide.service", "a")
		w.want("own.service", "c")
	}
}

func TestReplicasWithStateOutlastRebootsInTurn(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b", "c")
	w.withData("kv@.service", "kv", "Replicas=3", "Failover=immediate")
	w.service("side@.service", "ExecStart=/bin/side", "MachineOf=kv@%i.service")
	w.apply()
	starts := len(w.started)
	w.withData("kv@.service", "kv", "Replicas=3")
	w.apply()
	if len(w.started) != starts {
		t.Fatalf("the default restarts %v", w.started[starts:])
	}
	if u := w.cluster.Repo.Unit("side@1.service"); u.Failover != manifest.Manual {
		t.Errorf("the follower has Failover=%s", u.Failover)
	}
	for _, name := range []string{"a", "b", "c"} {
		w.Do("shut-down", []string{name})
		w.settle()
		w.Do("boot", []string{name})
		w.settle()
	}
	for i, name := range []string{"a", "b", "c"} {
		w.want(fmt.Sprintf("kv@%d.service", i+1), name)
		w.want(fmt.Sprintf("side@%d.service", i+1), name)
	}
}

package step_test

import (
	"fmt"
	"strings"
	"testing"

	"steward/internal/record"
)

func (w *world) dump() string {
	s := ""
	for _, m := range w.cluster.Members {
		for _, c := range m.Assignment.Copies {
			s += fmt.Sprintf("\n %s %s %s %s prev=%v %s", m.Host.Name, c.Unit, c.Phase, c.Commit, c.Previous != nil, m.Report.Copy(c.Unit).Health)
		}
	}
	return s + fmt.Sprintf("\n rollouts %+v", w.cluster.Rollouts)
}

func (w *world) grantedAt(commit string) (at []string) {
	for _, m := range w.cluster.Members {
		for _, c := range m.Assignment.Copies {
			if c.Commit == commit && c.Phase == record.Run {
				at = append(at, c.Unit+" on "+m.Host.Name)
			}
		}
	}
	return at
}

func (w *world) wipe() {
	w.cluster.Head.Epoch++
	w.cluster.Rollouts = nil
	for i := range w.cluster.Members {
		m := &w.cluster.Members[i]
		for j, reported := range m.Report.Copies {
			c, _ := m.Assignment.Copy(reported.Unit)
			m.Report.Copies[j].Version = &c.Version
			m.Report.Copies[j].Trial = c.Trial
			m.Report.Copies[j].Waived = c.Waived
		}
		m.Report.KnowsTies = m.Assignment.KnowsTies
		m.Assignment, m.Report.SeenEpoch = record.Assignment{}, w.cluster.Head.Epoch
	}
}

func TestVersionThatKillsItsMachineGoesNoFurther(t *testing.T) {
	w := worldOf(t, "a", "b", "c", "d")
	w.edit("g.service", 1, "Global=true")
	w.settle()
	w.edit("g.service", 2, "Global=true")
	for _, name := range []string{"a", "b", "c"} {
		w.lead(nil)
		w.actAll(true)
		w.hosts[name].cut = true
		w.pass(record.Lease)
	}
	w.lead(nil)
	if at := w.grantedAt("c2"); len(at) > 0 || strings.Count(strings.Join(w.started, ","), "at c2") != 2 {
		t.Fatalf("it is granted as %v, and the starts were %v", at, w.started)
	}
}

func TestRollbackOutlastsARestartOfStewardd(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.edit("web@.service", 1, "Replicas=1")
	w.settle()
	w.bad["c2"] = true
	w.edit("web@.service", 2, "Replicas=1")
	w.lead(nil)
	w.actAll(true)
	w.member("a").Alive, w.member("a").Departure = false, record.DaemonStopped
	w.lead(nil)
	w.member("a").Alive, w.member("a").Departure = true, record.Unannounced
	w.settle()
	if len(w.grantedAt("c2")) > 0 {
		t.Fatal(w.dump())
	}
}

func TestSecondPushHasACanaryToo(t *testing.T) {
	w := worldOf(t, "a", "b", "c", "d", "e", "f")
	o := []string{"Global=true", "MaxUnavailable=3"}
	w.edit("g.service", 1, o...)
	w.settle()
	w.edit("g.service", 2, o...)
	w.lead(nil)
	w.actAll(false)
	w.lead(nil)
	w.actAll(true)
	w.bad["c3"] = true
	w.edit("g.service", 3, o...)
	w.lead(nil)
	if at := w.grantedAt("c3"); len(at) > 1 {
		t.Fatal(at)
	}
}

func TestEditWithAMoveIsRolledBack(t *testing.T) {
	for _, c := range [][]string{{"web@.service", "Replicas=4", "MaxUnavailable=2"}, {"x.service", "Rollback=yes"}} {
		w := worldOf(t, "a", "b", "c", "d")
		for _, m := range "abcd" {
			w.push("machines/"+string(m)+".yaml", "roles: "+map[bool]string{true: "old", false: "new"}[m < 'c'])
		}
		w.edit(c[0], 1, append(c[1:], "Role=old")...)
		w.settle()
		w.bad["c6"] = true
		w.edit(c[0], 2, append(c[1:], "Role=new")...)
		steps := w.settle()
		if len(w.grantedAt("c6")) > 0 {
			t.Error(w.dump(), steps.Waits)
		}
	}
}

func TestCopyPlacedDuringARolloutIsRolledBack(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.edit("web@.service", 1, "Replicas=3")
	w.settle()
	w.edit("web@.service", 2, "Replicas=6")
	w.lead(nil)
	w.actAll(false)
	w.lead(nil)
	w.bad["c2"] = true
	w.settle()
	if len(w.grantedAt("c2")) > 0 {
		t.Fatal(w.dump())
	}
}

func TestWipeDuringAQuarantineKeepsTheGoodVersion(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.edit("web@.service", 1, "Replicas=2", "Port=8080")
	w.edit("lb.service", 1, "Global=true", "Discover=web@*.service")
	w.settle()
	w.bad["c3"] = true
	w.edit("lb.service", 2, "Global=true", "Discover=web@*.service")
	w.settle()
	good := w.hosts["b"].running["lb.service"]
	w.wipe()
	w.lead(nil)
	if got := w.member("b").Assignment.Addresses["web@*.service"]; len(got) != 2 {
		t.Errorf("b's balancer now has %v", got)
	}
	w.add("c")
	w.lead(nil)
	if c, _ := w.member("c").Assignment.Copy("lb.service"); c.Hash != good {
		t.Errorf("the new machine gets the bad version; Good=%s", w.cluster.Rollouts["lb.service"].Good)
	}
}

func TestRemovalStaysHeldThroughWipesAndAbsences(t *testing.T) {
	for _, how := range []string{"wipe", "workers off"} {
		w := worldOf(t, "a", "b")
		for _, u := range []string{"x", "y", "z"} {
			w.push(u+".service", "MachineID=b")
		}
		w.settle()
		before := w.cluster.Repo
		for _, u := range []string{"x", "y", "z"} {
			delete(w.files, "units/"+u+".service")
		}
		w.push("machines/a.yaml", "")
		if w.holds(before) == "" {
			t.Fatal("not held to begin with")
		}
		if how == "wipe" {
			w.wipe()
			before = nil
		} else {
			w.member("b").Alive = false
		}
		if w.holds(before) == "" {
			t.Error(how, ": no longer held")
		}
	}
}

func TestFailoverLiftsNoQuarantine(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("machines/a.yaml", "roles: big")
	w.push("machines/b.yaml", "roles: big")
	w.edit("web@.service", 1, "Replicas=2")
	w.settle()
	w.add("c")
	w.bad["c4"] = true
	w.push("roles/big.yaml", "units: {web@*.service: {Service: {MemoryMax: 1M}}}")
	w.settle()
	w.push("other.service", "MachineID=b")
	w.settle()
	w.hosts["a"].cut = true
	w.pass(record.Lease)
	if got := strings.Join(w.waves(), "; "); strings.Contains(got, "web@2") {
		t.Fatal(got)
	}
}

func TestReplicaDoesNotStopForAPort(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("machines/a.yaml", "roles: api")
	w.push("machines/b.yaml", "roles: web")
	w.push("api@.service", "Replicas=1", "Port=8080", "Role=api")
	w.push("web@.service", "Replicas=1", "Port=8080", "Role=web")
	w.settle()
	w.add("c")
	w.push("machines/a.yaml", "state: drained")
	w.push("machines/b.yaml", "roles: api")
	w.push("machines/c.yaml", "roles: web")
	w.hosts["c"].sick = true
	steps := w.settle()
	if w.where("api@1.service") == "" {
		t.Fatal(w.dump(), steps.Waits)
	}
}

func TestStalledDrainIsStuck(t *testing.T) {
	w := worldOf(t, "a")
	w.push("web@.service", "Replicas=2")
	w.settle()
	w.add("b")
	w.hosts["b"].sick = true
	w.push("machines/a.yaml", "state: drained")
	for _, wait := range w.settle().Waits {
		if !wait.Stuck {
			t.Error(wait)
		}
	}
}

func TestExcuseEndsWithRecovery(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.bad["c1"] = true
	w.edit("g.service", 1, "Global=true")
	w.settle()
	w.edit("g.service", 2, "Global=true")
	w.lead(nil)
	w.act("a", false)
	w.act("b", false)
	w.act("c", true)
	w.lead(nil)
	w.bad["c3"] = true
	w.edit("g.service", 3, "Global=true")
	w.settle()
	if len(w.grantedAt("c3")) > 0 {
		t.Fatal(w.dump())
	}
}

func TestARebootedCopyIsAdoptedWithItsHash(t *testing.T) {
	for _, namesItsVersion := range []bool{true, false} {
		w := worldOf(t, "a", "b")
		w.edit("g.service", 1, "Global=true")
		w.settle()
		want, _ := w.member("a").Assignment.Copy("g.service")
		w.wipe()
		clear(w.hosts["a"].running)
		reported := &w.member("a").Report.Copies[0]
		*reported = record.CopyReport{Unit: "g.service", State: record.Pending}
		if namesItsVersion {
			reported.Version = &want.Version
		}
		w.lead(nil)
		if got, _ := w.member("a").Assignment.Copy("g.service"); !got.Equal(want) {
			t.Fatalf("it is adopted as %+v, want %+v", got, want)
		}
		w.settle()
		w.edit("g.service", 2, "Global=true")
		w.wantWaves("g on a at c2", "g on b at c2")
		if len(w.cluster.Rollouts) > 0 {
			t.Fatal("the next rollout does not end:", w.dump())
		}
	}
}

func TestWipeLetsNoFurtherCopyPastAFailingCanary(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.edit("web@.service", 1, "Replicas=3")
	w.settle()
	w.bad["c2"] = true
	w.edit("web@.service", 2, "Replicas=3")
	w.lead(nil)
	w.actAll(true)
	w.member("a").Report.Copies[0].State = record.Failed // It is being retried, and has no verdict yet.
	w.wipe()
	for range 3 {
		w.lead(nil)
		if at := w.grantedAt("c2"); len(at) != 1 || at[0] != "web@1.service on a" {
			t.Fatal(w.dump())
		}
		w.act("b", false)
		w.act("c", false)
	}
	w.settle()
	if len(w.grantedAt("c2")) > 0 || w.cluster.Rollouts["web@.service"].Phase != record.RolledBack {
		t.Fatal("the canary is not rolled back:", w.dump())
	}
}

package step_test

import (
	"testing"

	"steward/internal/record"
	"steward/manifest"
)

// asFirstRelease makes the assignments what the first release would have left for some units, and has
// the machines run them.
func (w *world) asFirstRelease(units map[string][]string) {
	for machine, names := range units {
		m := w.member(machine)
		m.Assignment = record.Assignment{Epoch: w.cluster.Head.Epoch, Serial: 1}
		for _, name := range names {
			content := w.cluster.Repo.Render(w.cluster.Repo.Unit(name), manifest.Machine{Name: machine})
			version := record.Version{Commit: w.cluster.Head.Accepted, Hash: content.Hash, Fence: content.Fence}
			m.Assignment.Copies = append(m.Assignment.Copies, record.Copy{Unit: name, Version: version, Phase: record.Run, Fencing: record.Fencing{Token: 1}})
		}
	}
	w.cluster.Revision = 1
	w.actAll(false)
}

func (w *world) wantOn(unit, machines string) {
	w.t.Helper()
	if got := w.where(unit); got != machines {
		w.t.Fatalf("%s is on %q, want %q", unit, got, machines)
	}
}

func TestAWaiverLastsUntilItsCopyIsUnhealthy(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service")
	w.push("web.service", "[Unit]", "JoinsNamespaceOf=db.service")
	w.asFirstRelease(map[string][]string{"a": {"db.service"}, "b": {"web.service"}})
	w.settle()
	w.wantOn("web.service", "b")

	w.push("web.service", "[Unit]", "JoinsNamespaceOf=db.service", "Description=edited")
	w.settle()
	w.wantOn("web.service", "b")

	w.wipe()
	w.lead(nil)
	w.settle()
	w.wantOn("web.service", "b")

	w.hosts["b"].sick = true
	w.actAll(false)
	w.settle()
	w.wantOn("web.service", "a")
	w.wantOn("db.service", "a")
}

func TestAWipeBeginsNoWaiver(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("db.service", "MachineID=a")
	w.push("web.service", "MachineID=b")
	w.settle()
	w.push("web.service", "[Unit]", "JoinsNamespaceOf=db.service")
	w.wipe()
	w.lead(nil)
	w.settle()
	w.wantOn("web.service", "a")
}

func TestAWaiverCoversNoLaterTie(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("web.service", "[Unit]", "JoinsNamespaceOf=db.service")
	w.asFirstRelease(map[string][]string{"b": {"web.service"}})
	w.settle()
	w.push("db.service", "MachineID=a")
	w.settle()
	w.wantOn("web.service", "a")
}

func TestOfTwoRivalsTheOneThatRunsWellStays(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.push("one.service", "[Unit]", "Conflicts=two.service")
	w.push("two.service")
	w.asFirstRelease(map[string][]string{"a": {"one.service", "two.service"}})
	w.settle()
	w.wantOn("one.service", "a")

	w.member("a").Report.Copies[0].Health = record.Unhealthy
	w.lead(nil)
	w.settle()
	w.wantOn("one.service", "b")
	w.wantOn("two.service", "a")
}

func TestNoMachineGetsAHandlerWhileTheFirstReleaseMayLead(t *testing.T) {
	w := worldOf(t, "a", "b", "c")
	w.push("web.service", "MachineID=b", "[Unit]", "OnFailure=page.service")
	w.push("page.service", "[Service]", "Type=oneshot")
	w.asFirstRelease(map[string][]string{"a": {"page.service"}, "b": {"web.service"}})
	w.member("c").Features = nil
	w.settle()
	w.wantOn("page.service", "a")

	w.member("c").Features = w.member("a").Features
	w.settle()
	w.wantOn("page.service", "b")
	if c, _ := w.member("b").Assignment.Copy("page.service"); !c.Use.Handler || c.Exclusive() || c.Bound() {
		t.Errorf("the handler is granted as %+v", c)
	}

	// From now on an older machine holds up only itself.
	w.member("c").Features = nil
	w.push("web.service", "Global=true", "[Unit]", "OnFailure=page.service")
	w.settle()
	w.wantOn("page.service", "a b")
}

func TestAWaiverLetsNoVersionComeToRequireAUnitThatIsAbsent(t *testing.T) {
	w := worldOf(t, "a")
	w.push("web.service")
	w.settle()
	w.push("db.service", "MachineID=nowhere")
	w.push("web.service", "[Unit]", "Requires=db.service")
	w.wipe()
	w.settle()
	if web, _ := w.member("a").Assignment.Copy("web.service"); web.Phase != record.Run || len(web.RestartsWith) > 0 {
		t.Errorf("the machine is given %+v", web)
	}
}

func TestAManualUnitIsNotStartedAgainBesideItsNewRival(t *testing.T) {
	w := worldOf(t, "a")
	w.push("one.service", "MachineID=a")
	w.push("two.service", "MachineID=a")
	w.settle()
	w.push("two.service", "MachineID=a", "[Unit]", "Conflicts=one.service")
	w.member("a").Assignment.Copies[1].Phase = record.Prepare // So a recovery leaves a copy that its guard has stopped.
	w.settle()
	w.wantOn("one.service", "a")
	w.wantOn("two.service", "")
}

// worldWithManualDependent has a manual db.service on a, beside the cache.service that it requires. b has just joined.
func worldWithManualDependent(t *testing.T) *world {
	w := worldOf(t, "a")
	w.push("cache.service")
	w.push("db.service", "Failover=manual", "[Unit]", "Requires=cache.service")
	w.settle()
	w.add("b")
	return w
}

func TestAUnitStaysWithAManualOneThatNeedsItWhileTheirMachineLacksGit(t *testing.T) {
	w := worldWithManualDependent(t)
	w.Do("no-git", []string{"a"})
	delete(w.hosts["a"].running, "cache.service")
	w.settle()
	w.Do("git", []string{"a"})
	w.settle()
	w.wantOn("db.service", "a")
	w.wantOn("cache.service", "a")
}

func TestAUnitStaysWithAManualOneThatNeedsItWhenBothAreAdoptedAtRest(t *testing.T) {
	w := worldWithManualDependent(t)
	w.settle()
	w.loseStore(true)
	w.cluster.Head.Recovering = false
	w.cluster.Head.Needs = record.Features{"future"}
	w.member("b").Features = append(w.member("b").Features, "future")
	for i := range w.member("a").Report.Copies {
		w.member("a").Report.Copies[i].State = record.Pending
	}
	w.lead(nil)
	if moved, is := w.member("b").Assignment.Copy("cache.service"); is {
		t.Errorf("b is given %+v", moved)
	}
}

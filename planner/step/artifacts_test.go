package step_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/planner/step"
)

func artifactLine(release int) string {
	return fmt.Sprintf("Artifact=https://example.com/app-%d.tgz /opt/app sha256=%s", release, strings.Repeat("0", 64))
}

// reportArtifacts has a machine say how the accepted commit's artifacts of a unit stand.
func (w *world) reportArtifacts(machine, unit string, lack record.Code) {
	label := w.cluster.Repo.Unit(unit).Artifacts().Label()
	w.member(machine).Report.Artifacts = []record.ArtifactReport{{Label: label, Lack: record.Reason{Code: lack}}}
}

func TestACopyGetsNoTurnUntilItsMachineHasTheArtifacts(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b")
	w.push("app@.service", "Replicas=2", "Port=80", artifactLine(1))
	w.settle()
	w.push("app@.service", "Replicas=2", "Port=80", artifactLine(2))
	w.lead(nil) // Each machine is told that it stands by for the other's old version.
	for _, m := range w.cluster.Members {
		if c := m.Assignment.Copies[0]; c.Commit != "c1" || c.Draining {
			t.Fatalf("before any report, %s has %v", m.Host.Name, c)
		}
	}
	for _, lack := range []record.Code{record.AwaitsArtifacts, record.Downloading, record.CannotGetArtifact} {
		if lack != record.AwaitsArtifacts {
			w.reportArtifacts("a", "app@1.service", lack)
		}
		result := w.lead(nil)
		if behind := result.Behind[0]; len(result.Writes) > 0 || behind.Reason.Code != lack || behind.Stuck != (lack == record.CannotGetArtifact) {
			t.Fatalf("with %s, the step writes %v, and has behind %v", lack, result.Writes, result.Behind)
		}
	}
	w.reportArtifacts("b", "app@2.service", "")
	if writes := w.lead(nil).Writes; len(writes) != 1 || writes[0].Machine != "b" || writes[0].Assignment.Copies[0].Commit != "c2" {
		t.Fatalf("the machine that is ready is not the canary: %v", writes)
	}
}

func TestTheStandbyIsWhereAUnitFailsOverTo(t *testing.T) {
	w := &world{t: t}
	standbys := func() (list []string) {
		for _, name := range []string{"a", "b", "c", "d"} {
			for _, unit := range w.member(name).Assignment.Standby {
				list = append(list, name+" "+unit)
			}
		}
		return list
	}
	w.add("a", "b", "c", "d")
	w.push("app.service", "Failover=immediate", "Conflicts=rival.service", artifactLine(1))
	w.push("db.service", "MachineID=a", artifactLine(2))
	w.push("rival.service", "MachineID=b")
	w.settle()
	if got := fmt.Sprint(w.where("app.service"), standbys()); got != "c[d app.service]" {
		t.Fatalf("the unit's machine and the standbys are %s", got)
	}

	// d now has more to do than a, and has the artifact.
	w.push("x.service", "MachineID=d")
	w.push("y.service", "MachineID=d")
	w.reportArtifacts("d", "app.service", "")
	w.lead(nil)
	if got := fmt.Sprint(standbys()); got != "[d app.service]" {
		t.Fatalf("the standbys are %s", got)
	}
	w.Do("lose", []string{"c"})
	w.lead(nil)
	if c, _ := w.member("d").Assignment.Copy("app.service"); c.Phase != record.Run {
		t.Fatalf("d has %v", w.member("d").Assignment.Copies)
	}
}

// grantOf returns what a machine is to have of a unit.
func (w *world) grantOf(machine, unit string) record.Copy {
	c, _ := w.member(machine).Assignment.Copy(unit)
	return c
}

// settleLacking is settle for machines that go on saying the same of a unit's next artifacts.
func (w *world) settleLacking(unit string, lack record.Code) step.Result {
	w.t.Helper()
	for range 60 {
		for name := range w.hosts {
			w.act(name, false)
			w.reportArtifacts(name, unit, lack)
		}
		if result := w.lead(nil); len(result.Writes) == 0 {
			return result
		}
	}
	w.t.Fatalf("the cluster does not settle: %+v", w.cluster.Members)
	return step.Result{}
}

func TestALackingArtifactDelaysNoRestart(t *testing.T) {
	for _, lack := range []record.Code{record.Downloading, record.CannotGetArtifact} {
		w := &world{t: t}
		w.add("a", "b")
		w.push("app@.service", "Replicas=2", artifactLine(1))
		w.settle()
		w.push("app@.service", "Replicas=2", artifactLine(2))
		w.settleLacking("app@1.service", lack)
		w.started, w.cluster.Intent.Restarts = nil, []string{"app@.service"}
		w.settleLacking("app@1.service", lack)
		if got := fmt.Sprint(w.started); got != "[app@1.service on a at c1 app@2.service on b at c1]" {
			t.Errorf("with %s, a restart starts %s", lack, got)
		}
		w.started = nil
		w.settleLacking("app@1.service", "")
		if got := fmt.Sprint(w.started); got != "[app@1.service on a at c2 app@2.service on b at c2]" {
			t.Errorf("after %s, the update starts %s", lack, got)
		}
	}
}

func TestAFailedCopyGoesBackIfItsCureCannotBeFetched(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b")
	w.push("app@.service", "Replicas=2", artifactLine(1))
	w.settle()
	w.push("app@.service", "Replicas=2", artifactLine(2))
	w.bad["c2"] = true
	w.reportArtifacts("a", "app@1.service", "")
	w.lead(nil)
	w.act("a", false)
	if c := w.grantOf("a", "app@1.service"); c.Commit != "c2" {
		t.Fatalf("the canary has %v", c)
	}
	w.push("app@.service", "Replicas=2", artifactLine(3))
	w.settleLacking("app@1.service", record.CannotGetArtifact)
	if c := w.grantOf("a", "app@1.service"); c.Commit != "c1" {
		t.Fatalf("the failed copy has %v", c)
	}
}

func TestAJobWaitsForTheArtifactsOfWhatWaitsForIt(t *testing.T) {
	for name, isNew := range map[string]bool{"an edited job": false, "a new job": true} {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t}
			w.add("a", "b")
			w.push("api.service")
			if !isNew {
				w.push("migrate.service", "MachineID=a", "[Service]", "Type=oneshot")
			}
			w.push("web@.service", "Replicas=2", "WaitFor=api.service", artifactLine(1))
			w.settle()

			w.push("migrate.service", "MachineID=a", "[Service]", "Type=oneshot", "Nice=2")
			w.push("api.service", "WaitFor=migrate.service", "[Service]", "Nice=2")
			w.push("web@.service", "Replicas=2", "WaitFor=api.service", artifactLine(2))
			w.started = nil
			result := w.settleLacking("web@1.service", record.CannotGetArtifact)
			isGranted := func() bool {
				c := w.grantOf("a", "migrate.service")
				return c.Phase == record.Run && c.Commit == w.cluster.Head.Accepted
			}
			if isGranted() || len(w.started) > 0 {
				t.Fatalf("without the download, %v start, and the job has %v", w.started, w.grantOf("a", "migrate.service"))
			}
			for _, wait := range slices.Concat(result.Waits, result.Behind) {
				if !wait.Reason.LacksArtifact() && wait.Reason.Gate() != record.PrerequisiteFailed {
					t.Errorf("%s seems to wait for something that passes: %v", wait.Unit, wait.Reason)
				}
			}
			saysWhy := func(b step.Wait) bool { return b.Unit == "web@1.service" && b.Reason.LacksArtifact() && b.Stuck }
			if !slices.ContainsFunc(result.Behind, saysWhy) {
				t.Fatalf("the missing download is not among %v", result.Behind)
			}

			w.reportArtifacts("b", "web@1.service", "")
			w.lead(nil)
			if !isGranted() {
				t.Fatalf("once one machine has the download, the job has %v", w.grantOf("a", "migrate.service"))
			}
		})
	}
}

// loseFor has a machine lost, and lets the others act until its copies may have failed over.
func (w *world) loseFor(machine, unit string, lack record.Code) {
	w.t.Helper()
	w.Do("lose", []string{machine})
	w.settleLacking(unit, lack)
	w.pass(5 * time.Minute)
	w.settleLacking(unit, lack)
}

func TestAFailoverKeepsItsVersionWhileTheNextArtifactsAreLacking(t *testing.T) {
	for _, failover := range []string{"Failover=fenced", "Failover=immediate"} {
		for _, lack := range []record.Code{record.Downloading, record.CannotGetArtifact} {
			w := &world{t: t}
			w.add("a", "b")
			w.push("app.service", failover, artifactLine(1))
			w.push("side.service", failover, "MachineOf=app.service")
			w.settle()
			w.push("app.service", failover, artifactLine(2))
			w.push("side.service", failover, "MachineOf=app.service", "[Service]", "Nice=2")
			wantOnB := func(commit string) {
				t.Helper()
				for _, unit := range []string{"app.service", "side.service"} {
					if c := w.grantOf("b", unit); c.Phase != record.Run || c.Commit != commit {
						t.Errorf("with %s and %s, b has %s in phase %q at %s, want %s", failover, lack, unit, c.Phase, c.Commit, commit)
					}
				}
			}
			w.loseFor("a", "app.service", lack)
			wantOnB("c2")
			w.settleLacking("app.service", "")
			wantOnB("c4")
		}
	}
}

func TestAnAbsentMachineIsGivenNoVersionWhoseArtifactsItLacks(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b")
	w.push("agent.service", "Global=true", artifactLine(1))
	w.settle()
	w.Do("lose", []string{"b"})
	w.push("agent.service", "Global=true", artifactLine(2))
	for range 4 {
		w.act("a", false)
		w.reportArtifacts("a", "agent.service", "")
		w.lead(nil)
	}
	if got := w.grantOf("a", "agent.service").Commit + " " + w.grantOf("b", "agent.service").Commit; got != "c2 c1" {
		t.Fatalf("the machines have %s", got)
	}
	w.reconnect("b")
	w.settleLacking("agent.service", "")
	if c := w.grantOf("b", "agent.service"); c.Commit != "c2" {
		t.Fatalf("once it has them, b has %v", c)
	}
}

func TestAJobWaitsForTheArtifactsOfAWaiterWhoseMachineIsLost(t *testing.T) {
	for _, failover := range []string{"Failover=fenced", "Failover=manual"} {
		w := &world{t: t}
		w.add("a", "b")
		w.push("migrate.service", "MachineID=a", "[Service]", "Type=oneshot")
		w.push("web.service", failover, "WaitFor=migrate.service", artifactLine(1))
		w.settle()
		w.want("web.service", "b")
		w.push("migrate.service", "MachineID=a", "[Service]", "Type=oneshot", "Nice=2")
		w.push("web.service", failover, "WaitFor=migrate.service", artifactLine(2))
		w.settleLacking("web.service", record.CannotGetArtifact)
		w.loseFor("b", "web.service", record.CannotGetArtifact)
		if c := w.grantOf("a", "migrate.service"); c.Commit != "c2" {
			t.Errorf("with %s, the job has %v", failover, c)
		}
	}
}

func TestTheStandbyHasTheRunningVersionUntilAReleaseIsOver(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b", "c")
	release := func(n int, lack record.Code, want string) {
		t.Helper()
		w.push("app@.service", "Replicas=2", artifactLine(n))
		w.settleLacking("app@1.service", lack)
		if got := fmt.Sprint(w.member("c").Assignment.StandbyCommits); got != want {
			t.Fatalf("after release %d, the standby has %s, want %s", n, got, want)
		}
	}
	const first = "map[app@1.service:c1 app@2.service:c1]"
	w.bad["c3"] = true
	release(1, "", "map[]")
	release(2, record.CannotGetArtifact, first)
	release(3, "", first)
	release(4, "", "map[]")
}

func TestLosingAnArtifactRestartsAUnitThatWouldReloadAndSoItsDependents(t *testing.T) {
	w := &world{t: t}
	w.add("a")
	w.push("base.service", "Global=true", "OnChange=reload", artifactLine(1), "[Service]", "ExecReload=/bin/true")
	w.push("web@.service", "Replicas=1", "[Unit]", "Requires=base.service")
	w.settle()
	w.push("base.service", "Global=true", "OnChange=reload", "[Service]", "ExecReload=/bin/true")
	w.lead(nil)
	if web, _ := w.member("a").Assignment.Copy("web@1.service"); !web.Draining {
		t.Errorf("the dependent is not taken out of service: %v", w.member("a").Assignment.Copies)
	}
}

func TestAFailoverKeepsItsVersionWhileANewlyRequiredUnitLacksItsArtifacts(t *testing.T) {
	w := &world{t: t}
	w.add("a", "b")
	w.push("app.service")
	w.settle()
	w.push("proxy.service", artifactLine(1))
	w.push("app.service", "[Unit]", "Requires=proxy.service")
	w.hosts["b"].keyless = "proxy.service" // The host then reports it as blocked, with nothing installed.
	w.loseFor("a", "proxy.service", record.Downloading)
	if c := w.grantOf("b", "app.service"); c.Phase != record.Run || c.Commit != "c1" {
		t.Fatalf("b has %v", c)
	}
}

package step_test

import (
	"fmt"
	"strings"
	"testing"

	"steward/internal/record"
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

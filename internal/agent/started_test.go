package agent

import (
	"slices"
	"testing"

	"steward/executor"
	"steward/internal/record"
)

func TestAStartIsReportedUntilTheLeaderHasDroppedTheCopy(t *testing.T) {
	var m Memory
	db := record.Copy{Unit: "db.service", Fencing: record.Fencing{Token: 1}}
	present := executor.Status{Copies: []executor.CopyStatus{{Name: db.Unit, Hash: "1"}}}
	for _, step := range []struct {
		name    string
		phase   record.Phase
		systemd executor.Status
		want    bool
	}{
		{name: "granted", phase: record.Run},
		{name: "installed", phase: record.Run, systemd: present, want: true},
		{name: "withdrawn and stopped", phase: record.Leave, want: true},
		{name: "dropped", phase: record.Absent},
	} {
		db.Phase = step.phase
		m.held.Assignment.Copies = slices.DeleteFunc([]record.Copy{db}, func(c record.Copy) bool { return c.Phase == record.Absent })
		m = m.noteStarted(step.systemd)
		if got := slices.Contains(m.situation(Snapshot{}).report(true).Started, db.Unit); got != step.want {
			t.Errorf("%s: it is reported as started: %v, want %v", step.name, got, step.want)
		}
	}
}

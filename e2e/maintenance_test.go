package e2e

import (
	"testing"

	"steward/internal/view"
)

func TestDrainAndStopOutlastAReboot(t *testing.T) {
	w := newWorld(t, files{
		"units/db.service":     recorded("Failover=fenced", "MachineID=b"),
		"units/api.service":    "[Unit]\nRequires=db.service\n" + with(service(), "Restart=always"),
		"units/backup.service": "[Unit]\nRequires=db.service\n[Service]\nType=oneshot\nExecStart=/bin/true\n",
		"units/backup.timer":   "[Timer]\nOnCalendar=yearly\n",
		"units/web@.service":   service("Replicas=2"),
	})
	hosts := w.external(w.Etcd(), "a", "b")
	a, b := hosts[0], hosts[1]
	if len(b.ActiveUnits("web@*")) == 0 {
		t.Fatal("b has no replica to give up")
	}

	w.contains(a.MustSteward("stop", "db", "--for", "1h"), "db.service is stopped", "api.service", "backup.timer")
	stopped := func() {
		t.Helper()
		for _, unit := range []string{"db.service", "api.service", "backup.timer"} {
			w.runsOn(unit, "")
		}
	}
	stopped()
	if _, err := b.Run("systemctl", "start", "api.service"); err == nil {
		t.Fatal("systemctl has started a stopped unit")
	}
	w.contains(w.fails(a, "wait"), "is not live", "db.service on b is stopped")

	w.contains(a.MustSteward("drain", "b"), "safe to reboot", "db.service")
	if left, moved := b.ActiveUnits("web@*"), a.ActiveUnits("web@*"); len(left) != 0 || len(moved) != 2 {
		t.Fatalf("after the drain, b runs %v and a runs %v", left, moved)
	}
	replicas := w.runs("web@*")

	b.Reboot()
	w.awaitStatus(b, "b is back, and its units are stopped", func(s view.Status) bool { return s.Verdict == view.SomeStopped })
	w.contains(a.MustSteward("status"), "differs from Git", "b is drained by root@a", "db.service is stopped by root@a")
	stopped()

	a.MustSteward("start", "db")
	a.MustSteward("wait")
	w.runsOn("api.service", "b")
	w.runsOn("backup.timer", "b")
	if got, want := w.history(a, "db.service"), "start b, stop b, start b"; got != want {
		t.Fatalf("db.service has had %q, want %q", got, want)
	}
	w.undisturbed("web@*", replicas)
	w.awaitEvents(a, []string{"--unit", "db"}, "stopped db.service on b: root@a has stopped it", "started db.service on b: the stop of db.service has ended")

	a.MustSteward("undrain", "b")
	if s := w.status(a); len(s.Drains)+len(s.Stops) > 0 {
		t.Fatalf("%+v and %+v are still in force", s.Drains, s.Stops)
	}
}

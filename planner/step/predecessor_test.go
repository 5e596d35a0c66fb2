package step_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"steward/planner/step"
)

func TestAnAddedUnitWaitsForARemovedOneThatItResembles(t *testing.T) {
	for name, c := range map[string]struct {
		was, is string
		waits   bool
	}{
		"command line":    {"ExecStart=/bin/x --name %n", "ExecStart=/bin/x   --name %n", true},
		"state directory": {"ExecStart=/bin/x\nStateDirectory=x", "ExecStart=/bin/y\nStateDirectory=x/y", true},
		"port":            {"ExecStart=/bin/x\n[X-Steward]\nPort=80", "ExecStart=/bin/y\n[X-Steward]\nPort=80", true},
		"nothing":         {"ExecStart=/bin/x", "ExecStart=/bin/y", false},
		"many copies":     {"ExecStart=/bin/x", "ExecStart=/bin/x\n[X-Steward]\nFailover=immediate", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t}
			w.add("a", "b")
			w.service("old.service", c.was)
			w.apply()
			w.drop("old.service")
			w.service("new.service", c.is, "MachineID=b")
			w.push("steward.yaml")
			for range 3 {
				w.lead(nil)
				w.act("a", true)
				w.act("b", false)
			}
			w.want("old.service", "a")
			w.want("new.service", map[bool]string{false: "b"}[c.waits])
			w.settle()
			w.want("old.service", "")
			w.want("new.service", "b")
		})
	}
}

func TestARenamedUnitWaitsOutTheFenceAndAFailoverDoesNot(t *testing.T) {
	w := &world{t: t}
	w.add("a")
	w.service("old.service", "ExecStart=/bin/x")
	w.service("stuck.service", "ExecStart=/bin/y", "Failover=manual")
	w.service("alike.service", "ExecStart=/bin/y")
	w.apply()
	w.add("b")
	w.Do("lose", []string{"a"})
	w.drop("old.service")
	w.drop("stuck.service")
	w.service("new.service", "ExecStart=/bin/x")
	w.service("unstuck.service", "ExecStart=/bin/y")
	w.apply()
	w.want("new.service", "")

	w.pass(time.Minute)
	waits := w.settle().Waits
	w.want("new.service", "b")
	if !strings.Contains(w.where("alike.service"), "b") {
		t.Error("alike.service has not failed over")
	}
	if !slices.ContainsFunc(waits, func(wait step.Wait) bool { return wait.Unit == "unstuck.service" && wait.Stuck }) {
		t.Errorf("unstuck.service does not wait for an operator: %+v", waits)
	}
}

func TestARenameDoesNotWaitForTheUnitsThatRequireTheOldName(t *testing.T) {
	w := dataWorld(t, "db")
	app := func(db string) {
		w.service("app.service", "ExecStart=/bin/app\n[Unit]\nRequires="+db, "MachineOf="+db)
	}
	app("db.service")
	w.apply()
	w.drop("db.service")
	w.withData("pg.service", "db")
	app("pg.service")
	w.apply()
	w.want("db.service", "")
	w.want("pg.service", "a")
	w.want("app.service", "a")
}

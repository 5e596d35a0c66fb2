package page

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/metadata"
)

const gibibyte = 1000 << 30

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func add(s *view.Status, name, role string, cpus int64, units ...string) {
	n := int64(len(units))
	s.Machines = append(s.Machines, view.Machine{
		Name: name, Alive: true, Presence: view.Alive, State: manifest.Active, Server: len(s.Machines) < 3,
		Metadata: metadata.Metadata{"role": role, "zone": string(rune('a' + len(s.Machines)%2)), "arch": "amd64"},
		Used:     metadata.Resources{"cpu": n * 750, "memory": n * 2 * gibibyte},
		Capacity: metadata.Resources{"cpu": cpus * 1000, "memory": cpus * 4 * gibibyte},
	})
	for _, unit := range units {
		s.Units = append(s.Units, view.Copy{
			Unit: unit, Machine: name, State: record.Running, Health: record.Healthy, Active: "active", Sub: "running", Commit: s.Commit, Settled: true,
		})
	}
}

// saying is a reason whose whole sentence is some text that is safe to show.
func saying(text string) record.Reason { return record.Reason{Code: record.StoreAlarm, Value: text} }

var exited = saying("exited with status 1")

func pause(s *view.Status, note string) {
	s.Notices = append(s.Notices, view.Notice{Verdict: view.Paused, Worded: words.Of((&record.Pause{By: "root", Note: note}).Reason())})
	s.Verdict = view.Paused
}

func copyOn(s *view.Status, machine, unit string) *view.Copy {
	return &s.Units[slices.IndexFunc(s.Units, func(c view.Copy) bool { return c.Machine == machine && c.Unit == unit })]
}

func unsettle(s *view.Status, machine, unit string, state record.CopyState, reason record.Reason) {
	c := copyOn(s, machine, unit)
	c.State, c.Worded, c.Health, c.Settled = state, words.Of(reason), record.Undecided, false
}

func healthy() view.Status {
	s := view.Status{Commit: "77a03d2c9e41", Subject: "Upgrade the app to 2.4", Verdict: view.Live, Leader: "db-1"}
	add(&s, "db-1", "db", 8, "agent.service", "backup.timer", "postgres.service")
	add(&s, "web-1", "web", 4, "agent.service", "app@1.service", "frontend.service", "scheduler.service")
	add(&s, "web-2", "web", 4, "agent.service", "app@2.service", "frontend.service")
	add(&s, "web-3", "web", 8, "agent.service", "app@3.service", "app@4.service", "frontend.service")
	add(&s, "work-1", "worker", 4, "agent.service", "mail.service", "queue@1.service", "queue@2.service", "search.service")
	add(&s, "work-2", "worker", 8, "agent.service", "queue@3.service")
	return s
}

func rolling() view.Status {
	s := healthy()
	s.Verdict = view.RollingOut
	progress := record.Reason{Code: record.RollingOut, Names: []string{"app@.service"}, Count: 3, Total: 4}
	s.Rollouts = []view.Rollout{{Phase: record.Rolling, Worded: words.Of(progress), Updated: 3, Total: 4}}
	s.Unplaced = []view.UnitNote{view.NoteOn("train.service", saying("6 machines have no gpu"))}
	unsettle(&s, "web-2", "app@2.service", record.Updating, record.Reason{})
	return s
}

func troubled() view.Status {
	s := rolling()
	head := record.Head{Accepted: s.Commit, Announced: "4be91c0d7f22", Refusal: &record.Refusal{Reasons: []record.Reason{
		{Code: record.InvalidFile, At: diag.Position{Path: "units/db.service", Line: 9}, Quote: `unknown key "Conflict"`},
		{Code: record.InvalidFile, At: diag.Position{Path: "roles/web.yaml", Line: 3}, Quote: "expected a list"},
	}}}
	halted := record.Reason{Code: record.UpdateHalted, Unit: "mail.service", Machine: "work-1", Commit: s.Commit}.Because(exited)
	s.Verdict = view.Rejected
	s.Notices = []view.Notice{view.RefusalOf(head, view.NoClone).Notice(), {Verdict: view.Halted, Worded: words.Of(halted)}}
	unsettle(&s, "work-1", "mail.service", record.Failed, exited)
	unsettle(&s, "work-2", "agent.service", record.Unknown, saying("work-2 is lost"))
	unsettle(&s, "work-2", "queue@3.service", record.Unknown, saying("work-2 is lost"))
	s.Machines[5].Alive, s.Machines[5].Presence = false, view.Lost
	s.Machines[3].State = manifest.Cordoned
	return s
}

// bruised has 70 machines. One is lost, an update is rolled back under a later commit, and replicas are unplaced.
func bruised() view.Status {
	s := view.Status{Commit: "5d20e8a11111", Subject: "Mend a typo", Verdict: view.RolledBack, Leader: "m-1"}
	for m := 1; m <= 70; m++ {
		add(&s, fmt.Sprint("m-", m), "web", 4, "agent.service")
		s.Machines[m-1].Metadata["scheduler"] = "yes"
	}
	slices.SortFunc(s.Machines, func(a, b view.Machine) int { return strings.Compare(a.Name, b.Name) })
	add(&s, "web-1", "web", 8, "app@1.service", "app@10.service", "app@2.service", "scheduler.service")
	for _, unit := range []string{"app@1.service", "app@10.service", "app@2.service"} {
		unsettle(&s, "web-1", unit, record.Running, record.Reason{Code: record.Quarantined})
		c := copyOn(&s, "web-1", unit)
		c.Commit, c.Started, c.Age = "1b9392022222", noon, new(int64(5400))
	}
	copyOn(&s, "web-1", "app@2.service").Restarts = 4
	failure := &view.Failure{Unit: "app@1.service", Machine: "web-1", Commit: "389ce3833333", RolledBack: true}
	s.Rollouts = []view.Rollout{{Units: []string{"app@.service"}, Phase: record.RolledBack, Failure: failure}}
	undone := record.Reason{Code: record.UpdateRolledBack, Unit: failure.Unit, Machine: failure.Machine, Commit: failure.Commit}.Because(exited)
	s.Notices = []view.Notice{{Verdict: view.RolledBack, Worded: words.Of(undone)}}

	add(&s, "work-9", "worker", 4)
	lost := &s.Machines[len(s.Machines)-1]
	lost.Alive, lost.Presence = false, view.Lost
	lost.Had = []view.Departure{{Unit: "scheduler.service", To: "web-1"}, {Unit: "train@1.service"}, {Unit: "db.service", To: "m-2", Moving: true}}
	for i := 1; i <= 25; i++ {
		s.Unplaced = append(s.Unplaced, view.NoteOn(fmt.Sprintf("train@%d.service", i), saying("no machine has a gpu")))
	}
	return s
}

// maintained has a drained machine and a stopped unit.
func maintained() view.Status {
	s := healthy()
	s.Verdict = view.SomeStopped
	drain := record.Reason{Code: record.MachineDrained, Machine: "work-2", Value: "ann@db-1"}
	stop := record.Reason{Code: record.UnitStopped, Unit: "postgres.service", Value: "ann@db-1", Until: noon}
	s.Notices = []view.Notice{{Worded: words.Of(record.Reason{Code: record.UnderMaintenance}), Problems: view.ProblemsOf([]record.Reason{drain, stop})}}
	s.Machines[5].State = manifest.Drained
	unsettle(&s, "db-1", "postgres.service", record.Stopped, record.Reason{Code: record.StoppedByOperator, Value: "ann@db-1", Until: noon})
	return s
}

// large has 1,000 machines and 10,000 copies.
func large() view.Status {
	s := view.Status{Commit: "77a03d2c9e41", Subject: "Grow", Verdict: view.Live, Leader: "m-000"}
	for m := range 1000 {
		var units []string
		for u := range 10 {
			units = append(units, fmt.Sprintf("app@%d.service", m*10+u))
		}
		add(&s, fmt.Sprintf("m-%03d", m), "web", 16, units...)
	}
	return s
}

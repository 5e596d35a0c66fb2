package page

import (
	"fmt"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/metadata"
)

const gibibyte = 1000 << 30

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

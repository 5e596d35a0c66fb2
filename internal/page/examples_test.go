package page

import (
	"fmt"
	"slices"

	"steward/internal/cluster"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner"
)

const gibibyte = 1000 << 30

func add(s *view.Status, name, role string, cpus int64, units ...string) {
	n := int64(len(units))
	s.Machines = append(s.Machines, view.Machine{
		Name: name, Alive: true, Presence: view.Alive, State: manifest.Active, Server: len(s.Machines) < 3,
		Metadata: manifest.Metadata{"role": role, "zone": string(rune('a' + len(s.Machines)%2)), "arch": "amd64"},
		Used:     manifest.Resources{"cpu": n * 750, "memory": n * 2 * gibibyte},
		Capacity: manifest.Resources{"cpu": cpus * 1000, "memory": cpus * 4 * gibibyte},
	})
	for _, unit := range units {
		s.Units = append(s.Units, view.Copy{
			Unit: unit, Machine: name, State: planner.Running, Health: planner.Healthy, Active: "active", Sub: "running", Commit: s.Commit, Settled: true,
		})
	}
}

func copyOn(s *view.Status, machine, unit string) *view.Copy {
	return &s.Units[slices.IndexFunc(s.Units, func(c view.Copy) bool { return c.Machine == machine && c.Unit == unit })]
}

func unsettle(s *view.Status, machine, unit string, state planner.CopyState, reason string) {
	c := copyOn(s, machine, unit)
	c.State, c.Reason, c.Health, c.Settled, s.Converged = state, reason, "", false, false
}

func healthy() view.Status {
	s := view.Status{Commit: "77a03d2c9e41", Subject: "Upgrade the app to 2.4", Converged: true, Leader: "db-1"}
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
	s.Rollouts = []view.Rollout{{Units: []string{"app@.service"}, Updated: 3, Total: 4}}
	s.Unplaced = []planner.Reason{{Unit: "train.service", Reason: "6 machines have no gpu"}}
	unsettle(&s, "web-2", "app@2.service", view.Updating, "")
	return s
}

func troubled() view.Status {
	s := rolling()
	s.Announced = "4be91c0d7f22"
	s.Refusal = &cluster.Refusal{Problems: []string{`units/db.service:9: unknown key "Conflict"`, "roles/web.yaml:3: expected a list"}}
	s.Rollouts = append(s.Rollouts, view.Rollout{Units: []string{"mail.service"}, Failure: &planner.Failure{
		Unit: "mail.service", Machine: "work-1", Commit: s.Commit, Reason: "exited with status 1",
	}})
	unsettle(&s, "work-1", "mail.service", planner.Failed, "exited with status 1")
	unsettle(&s, "work-2", "agent.service", view.Unknown, "work-2 is lost")
	unsettle(&s, "work-2", "queue@3.service", view.Unknown, "work-2 is lost")
	s.Machines[5].Alive, s.Machines[5].Presence = false, view.Lost
	s.Machines[3].State = manifest.Cordoned
	return s
}

// large has 1,000 machines and 10,000 copies.
func large() view.Status {
	s := view.Status{Commit: "77a03d2c9e41", Subject: "Grow", Converged: true, Leader: "m-000"}
	for m := range 1000 {
		var units []string
		for u := range 10 {
			units = append(units, fmt.Sprintf("app@%d.service", m*10+u))
		}
		add(&s, fmt.Sprintf("m-%03d", m), "web", 16, units...)
	}
	return s
}

package view

import (
	"slices"

	"steward/internal/record"
)

// Departure is a unit that has been taken from an absent machine.
type Departure struct {
	Unit string `json:"unit"`
	// To is the machine that has it now. It is empty if none has.
	To string `json:"to,omitempty"`
	// Moving says that To may not start it yet.
	Moving bool `json:"moving,omitempty"`
}

// noteDepartures gives each absent machine its Had. Its assignment lists what it has lost until it is back.
func (v *View) noteDepartures(machines []Machine) {
	if !slices.ContainsFunc(machines, func(m Machine) bool { return !m.Alive }) {
		return
	}
	places, lost := map[string]assignedCopy{}, map[string][]string{}
	for _, c := range v.assigned() {
		u := v.Repo.Unit(c.Unit)
		_, hasPlace := places[c.Unit]
		switch {
		case u != nil && (u.Global || u.Use.OnDemand):
			// Another machine's copy of such a unit is no successor.
		case !c.on.Alive && (c.Phase.Withdrawn() || c.Lingering):
			lost[c.on.Host.Name] = append(lost[c.on.Host.Name], c.Unit)
		case c.Phase == record.Run, c.Phase == record.Prepare && !hasPlace:
			places[c.Unit] = c
		}
	}
	for i, m := range machines {
		for _, unit := range lost[m.Name] {
			d := Departure{Unit: unit}
			if successor, hasPlace := places[unit]; hasPlace {
				d.To, d.Moving = successor.on.Host.Name, successor.Phase == record.Prepare
			}
			machines[i].Had = append(machines[i].Had, d)
		}
	}
}

package place

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
)

// Plan says where everything belongs.
type Plan struct {
	// Placements are sorted by unit, then by machine.
	Placements []Placement
	// Causes says, for each unit that is placed on another machine than it was on, why it leaves that one.
	// For one that is granted nowhere, it says what its data has to do with its place.
	Causes map[string]record.Reason
	// Unplaced lists by name the units that have no copy, and the globals that some machine has no room for.
	Unplaced []Outcome
	// Stays lists the units that remain on a machine which no longer suits them, for Failover=manual, a waiver, a stop
	// or the lack of another.
	Stays []Outcome
	// Returns lists by name the replicas that go back to an origin once that has settled.
	Returns []record.Move
	// Crowded has the replicas that stay beside another of their family, and would return if an origin took them.
	Crowded map[string]bool
	// Homes has the machine with the data that each unit goes to or waits for, if the unit is granted nowhere.
	Homes map[string]string
	// Released has the units with state that an operator, or a MachineID=, has sent to where they are placed.
	Released map[string]bool
	// Standbys has, by machine, the sorted names of the units with artifacts that would fail over to it.
	Standbys map[string][]string
}

// Placement is a copy where it belongs.
type Placement struct {
	// Unit is the copy's name, which for a global template includes the machine.
	Unit    string         `json:"unit"`
	Machine string         `json:"machine"`
	Spec    *manifest.Unit `json:"-"`
}

// Outcome says why one unit is not where it should be.
type Outcome struct {
	Unit   string
	Reason record.Reason
}

func (s *state) plan() Plan {
	hosts := map[*unit][]*machine{}
	for _, m := range s.machines {
		for _, global := range m.globals {
			hosts[global] = append(hosts[global], m)
		}
	}
	return Plan{
		Placements: s.placements(hosts), Unplaced: s.unplaced(hosts), Causes: s.causes(), Stays: s.stays(),
		Returns: s.laterReturns(), Crowded: s.crowded(), Homes: s.homes(), Released: s.released(), Standbys: s.standbys(),
	}
}

// placements lists every copy, given the machines that each global is on.
func (s *state) placements(hosts map[*unit][]*machine) []Placement {
	type namedCopy struct {
		name    string
		unit    *unit
		machine *machine
	}
	total := 0
	for _, m := range s.machines {
		total += m.copyCount()
	}
	copies := make([]namedCopy, 0, total)
	for _, u := range s.units {
		if u.planned != nil {
			copies = append(copies, namedCopy{u.Name, u, u.planned})
		} else if u.global {
			for _, m := range hosts[u] {
				copies = append(copies, namedCopy{u.NameOn(m.Name), u, m})
			}
		}
	}
	for _, m := range s.machines {
		for _, u := range m.onDemand {
			copies = append(copies, namedCopy{u.NameOn(m.Name), u, m})
		}
	}
	// Only these, and the copies of a global template, can be out of order.
	slices.SortFunc(copies, func(x, y namedCopy) int {
		return cmp.Or(strings.Compare(x.name, y.name), x.machine.index-y.machine.index)
	})

	placements := make([]Placement, len(copies))
	for i, c := range copies {
		placements[i] = Placement{Unit: c.name, Machine: c.machine.Name, Spec: c.unit.Unit}
	}
	return placements
}

func (s *state) causes() map[string]record.Reason {
	causes := map[string]record.Reason{}
	for _, u := range s.units {
		if reason := u.whyStartsHere(); !reason.IsZero() {
			causes[u.Name] = reason
		} else if u.isMoving() {
			causes[u.Name] = u.moveCause()
		}
	}
	return causes
}

// stays lists the sticky and the spared units, and those with waivers, that would otherwise have left their machines.
func (s *state) stays() []Outcome {
	var stays []Outcome
	for _, u := range s.units {
		if waived := u.whyWaived(); !waived.IsZero() {
			stays = append(stays, Outcome{u.Name, waived})
			continue
		}
		if reason := s.whyItStays(u); !reason.IsZero() {
			stays = append(stays, Outcome{u.Name, reason})
		}
	}
	return stays
}

// whyItStays says why a sticky or spared unit remains on a machine that no longer suits it. It is zero for any other.
func (s *state) whyItStays(u *unit) record.Reason {
	if u.planned != u.current {
		return record.Reason{}
	}
	if !u.sticky {
		return u.spared
	}
	cause := s.whyItWouldLeave(u)
	switch {
	case cause.IsZero():
		return cause
	case u.staysForStop:
		return record.Reason{Code: record.StaysWhileStopped, Machine: u.current.Name}.Because(cause)
	}
	return record.Reason{Code: record.StaysForManualFailover, Machine: u.current.Name}.Because(cause)
}

// whyItWouldLeave says why a placed unit could not be put back where it is. It is zero if it could.
func (s *state) whyItWouldLeave(u *unit) record.Reason {
	defer s.undo(s.checkpoint())
	m := u.planned
	orphaned := m.checkAffinity(u)
	s.remove(u, m)
	o := cmp.Or(m.checkKeep(&u.constraints), orphaned)
	if o.none() {
		return record.Reason{}
	}
	return rejection{u, o}.whyNotOn(m)
}

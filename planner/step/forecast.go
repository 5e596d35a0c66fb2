package step

import (
	"iter"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step/model"
)

// Fate is what becomes of a copy once everything is where it belongs.
type Fate int

// The fates.
const (
	// Stays is the fate of a copy that belongs where it is.
	Stays Fate = iota
	// Moves means that its unit belongs on another machine.
	Moves
	// Unwanted means that the repository no longer has its unit, or has switched that off.
	Unwanted
	// Dropped means that it is a global's, which goes on elsewhere.
	Dropped
	// Stranded means that the repository wants its unit, and no machine takes that, or the one that does
	// loses what it requires.
	Stranded
)

// Stops reports whether no other copy takes the copy's place.
func (f Fate) Stops() bool { return f != Stays && f != Moves }

// forecast sets the copies that machines have against where everything belongs.
type forecast struct {
	repo     *manifest.Repo
	machines []*model.Machine
	input    place.Input
	plan     place.Plan
	// places has the machine of each placement, by its identity.
	places map[record.CopyID]string
	// served has the units that are placed. A global counts only on a machine that is present.
	served map[*manifest.Unit]bool
	// cutOff says why each copy that loses a unit which it requires would stop.
	cutOff map[record.CopyID]record.Reason
	// unplaced has, by name, the reason for each unit that has no place.
	unplaced map[string]record.Reason
	// switchedOff remembers the answers of matchesOnlySwitchedOff.
	switchedOff map[string]bool
}

// forecast places the cluster's units. A recovery or a stop only puts off what happens, so it counts as ended.
func (c Cluster) forecast() *forecast {
	c.Members = c.membersWithPossibleReports()
	c.Head.Recovering = false
	c.Stops, c.StopsDamage = nil, record.Reason{}
	f := &forecast{repo: c.Repo, machines: c.observe(), served: map[*manifest.Unit]bool{}, switchedOff: map[string]bool{}}
	f.input, f.plan = c.place(f.machines, copiesByUnit(f.machines))
	present := make(map[string]bool, len(f.machines))
	for _, m := range f.machines {
		present[m.Name()] = m.Present()
	}
	f.places = make(map[record.CopyID]string, len(f.plan.Placements))
	for _, p := range f.plan.Placements {
		f.places[identity(p.Spec, p.Unit, p.Machine)] = p.Machine
		if !p.Spec.Global || present[p.Machine] {
			f.served[p.Spec] = true
		}
	}
	f.unplaced, f.cutOff = f.findUnplaced(), f.findCutOff()
	return f
}

// identity is what must be placed for a copy to count as kept. Only a global's includes the machine,
// since a move is no stop.
func identity(spec *manifest.Unit, unit, machine string) record.CopyID {
	if spec.Global {
		return record.CopyID{Unit: unit, Machine: machine}
	}
	return record.CopyID{Unit: unit}
}

// copies yields every copy that a machine has or may have, with its fate.
func (f *forecast) copies() iter.Seq2[model.Held, Fate] {
	return func(yield func(model.Held, Fate) bool) {
		for _, m := range f.machines {
			for i := range m.Copies {
				c := model.Held{Copy: &m.Copies[i], On: m}
				if !yield(c, f.fate(c)) {
					return
				}
			}
		}
	}
}

func (f *forecast) fate(c model.Held) Fate {
	if _, is := f.cutOff[c.ID()]; is {
		return Stranded
	}
	return f.placedFate(c)
}

// whyStranded explains the fate of a stranded copy.
func (f *forecast) whyStranded(c model.Held) record.Reason {
	return f.cutOff[c.ID()].Or(f.unplaced[f.repo.Unit(c.Unit).Name]).Or(record.Reason{Code: record.OnlyOnLostMachines})
}

// placedFate is a copy's fate as far as placement decides it.
func (f *forecast) placedFate(c model.Held) Fate {
	spec := f.repo.Unit(c.Unit)
	if spec == nil {
		return Unwanted
	}
	switch machine, placed := f.places[identity(spec, c.Unit, c.On.Name())]; {
	case placed && machine == c.On.Name():
		return Stays
	case placed:
		return Moves
	case f.served[spec], spec.Use.OnDemand:
		return Dropped
	case f.isSwitchedOff(spec):
		return Unwanted
	}
	return Stranded
}

// isSwitchedOff reports whether State=inactive keeps a unit from being placed: its own, or that of a unit
// which it follows.
func (f *forecast) isSwitchedOff(spec *manifest.Unit) bool {
	return spec.State == manifest.Inactive || slices.ContainsFunc(slices.Concat(spec.MachineOf, spec.MachineOfAll), f.matchesOnlySwitchedOff)
}

// matchesOnlySwitchedOff reports whether a name or glob matches some units, and all of them are switched off.
func (f *forecast) matchesOnlySwitchedOff(pattern string) bool {
	if off, known := f.switchedOff[pattern]; known {
		return off
	}
	f.switchedOff[pattern] = false // This ends a cycle of followers.
	var matches []*manifest.Unit
	if unitfile.IsGlob(pattern) {
		matches = slices.DeleteFunc(slices.Clone(f.repo.Units), func(u *manifest.Unit) bool { return !unitfile.Match(pattern, u.Name) })
	} else if u := f.repo.Unit(pattern); u != nil {
		matches = append(matches, u)
	}
	off := len(matches) > 0 && !slices.ContainsFunc(matches, func(u *manifest.Unit) bool { return !f.isSwitchedOff(u) })
	f.switchedOff[pattern] = off
	return off
}

func (f *forecast) findUnplaced() map[string]record.Reason {
	reasons := map[string]record.Reason{}
	for _, u := range f.plan.Unplaced {
		if !f.served[f.repo.Unit(u.Unit)] {
			reasons[u.Unit] = u.Reason
		}
	}
	return reasons
}

// countsAsRunning reports whether a copy is granted, or is running with no assignment to say so. Absent
// machines count too, or a commit could slip through while they are away.
func countsAsRunning(c model.Held) bool {
	return c.Phase == record.Run || !c.On.Assignment.Exists() && c.On.Report.Copy(c.Unit).State != record.Stopping
}

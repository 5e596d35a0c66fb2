package model

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// Granted is a copy that may run on its machine, with its unit in the accepted commit.
type Granted struct {
	Held
	Spec *manifest.Unit
}

// ID names the copy.
func (h Held) ID() record.CopyID { return record.CopyID{Unit: h.Unit, Machine: h.On.Name()} }

// Dependents finds the copies that systemd restarts with another. It looks at a machine only when asked
// about it, which a settled cluster never comes to.
type Dependents struct {
	repo      *manifest.Repo
	byMachine map[*Machine]*dependentIndex
}

// dependentIndex has one machine's copies by each name, and by each glob, that they restart with.
type dependentIndex struct {
	byName, byGlob map[string][]Granted
}

// NewDependents prepares for a repository.
func NewDependents(repo *manifest.Repo) *Dependents {
	return &Dependents{repo: repo, byMachine: map[*Machine]*dependentIndex{}}
}

// Of lists the granted copies that restart or stop with a unit on a machine, directly or through others, by
// name. It leaves out those that the repository no longer has.
func (d *Dependents) Of(unit string, on *Machine) []Granted {
	return slices.DeleteFunc(d.all(unit, on), func(g Granted) bool { return g.Spec == nil })
}

// Removed lists those that [Dependents.Of] leaves out.
func (d *Dependents) Removed(unit string, on *Machine) []Granted {
	return slices.DeleteFunc(d.all(unit, on), func(g Granted) bool { return g.Spec != nil })
}

func (d *Dependents) all(unit string, on *Machine) []Granted {
	index := d.indexOf(on)
	if len(index.byName)+len(index.byGlob) == 0 {
		return nil
	}
	var found []Granted
	seen := map[string]bool{unit: true}
	for queue := []string{unit}; len(queue) > 0; queue = queue[1:] {
		for _, dependent := range index.direct(queue[0], on) {
			if !seen[dependent.Unit] {
				seen[dependent.Unit] = true
				found = append(found, dependent)
				queue = append(queue, dependent.Unit)
			}
		}
	}
	slices.SortFunc(found, func(a, b Granted) int { return cmp.Compare(a.Unit, b.Unit) })
	return found
}

// Serving is [Dependents.Of], less the copies that lose nothing by a restart.
func (d *Dependents) Serving(unit string, on *Machine) []Granted {
	return slices.DeleteFunc(d.Of(unit, on), func(g Granted) bool {
		return !g.Spec.LongRunning() || on.Broken(g.Unit) || on.KeepsStopped(g.Unit) || on.Report.Copy(g.Unit).Skipped()
	})
}

// RestartsWithAnother reports whether a unit restarts with a copy that is draining, or whose update waits for it.
func (d *Dependents) RestartsWithAnother(unit string, on *Machine) bool {
	isUnit := func(g Granted) bool { return g.Unit == unit }
	return slices.ContainsFunc(on.Copies, func(c record.Copy) bool {
		return slices.Contains(c.Dependents, unit) || c.Draining && slices.ContainsFunc(d.Of(c.Unit, on), isUnit)
	})
}

func (d *Dependents) indexOf(m *Machine) *dependentIndex {
	if index := d.byMachine[m]; index != nil {
		return index
	}
	index := &dependentIndex{byName: map[string][]Granted{}, byGlob: map[string][]Granted{}}
	for i, c := range m.Copies {
		if c.Phase != record.Run {
			continue
		}
		patterns := c.RestartsWith
		if c.OnTrial() { // It may still be running its last version, and may go back to that.
			patterns = slices.Concat(patterns, c.RestartedWith, c.Previous.RestartsWith)
		}
		for _, pattern := range patterns {
			lists := index.byName
			if unitfile.IsGlob(pattern) {
				lists = index.byGlob
			}
			lists[pattern] = append(lists[pattern], Granted{Held{&m.Copies[i], m}, d.repo.Unit(c.Unit)})
		}
	}
	d.byMachine[m] = index
	return index
}

// direct lists the copies that name a unit themselves. A global template is named without its instance.
func (x *dependentIndex) direct(unit string, on *Machine) []Granted {
	direct := slices.Clone(x.byName[unit])
	if name := unitfile.ParseName(unit); name.Instance == on.Name() {
		direct = append(direct, x.byName[name.Template()]...)
	}
	for glob, copies := range x.byGlob {
		if unitfile.Match(glob, unit) {
			direct = append(direct, copies...)
		}
	}
	return direct
}

// Names reports whether one of some names or globs stands for a copy on the machine. A global template is named
// without its instance.
func (m *Machine) Names(patterns []string, unit string) bool {
	name := unitfile.ParseName(unit)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return unitfile.Match(pattern, unit) || name.Instance == m.Name() && pattern == name.Template()
	})
}

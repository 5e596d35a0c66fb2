package place

import (
	"iter"
	"math"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
)

// state is the input in indexed form, with the copies that are placed so far.
type state struct {
	// These lists are sorted by name. Units has every active unit, the globals included.
	units    []*unit
	globals  []*unit
	machines []*machine

	// onDemand has the units that are installed wherever they are needed, by name. No other field has them.
	onDemand map[string]*unit

	unitNamed    map[string]*unit
	machineNamed map[string]*machine
	patterns     map[string]*pattern
	// resourceIndex numbers the resources that some unit asks for.
	resourceIndex map[string]int

	// These change with every put and remove.
	journal []edit
	loads   loadIndex
	spread  spreadCounts

	// eligibleSets caches eligible by the key of a unit's selectors.
	eligibleSets map[string]*machineSet
}

// machine is a machine and what the plan has on it.
type machine struct {
	*Machine
	// index is its place in state.machines.
	index int
	// These are worked out once from the Machine, because the checks read them for every attempt.
	roles           []string
	closed, inDoubt bool
	// currentGlobals are the globals that it has now, before the plan.
	currentGlobals []*unit
	// currentOnDemand are the on-demand units that it has now, and onDemand those that the plan has on it.
	currentOnDemand, onDemand []*unit

	// The plan has these globals and these other units on it. Their order depends on what was tried,
	// so no result may depend on it.
	globals []*unit
	units   []*unit
	// free is what is left of each resource, by its index. It is negative if the machine is overfull.
	free   []int64
	counts map[*pattern]patternCount
}

// unit is a unit to place, and where it is.
type unit struct {
	*manifest.Unit
	constraints

	// A global has no ties, gang, group or family.
	ties   []*unit
	gang   *gang
	group  *group
	family *family
	// eligible is set by the first call of state.eligible.
	eligible *machineSet

	// current is where it is now, and next is where it is already on its way to. Both are nil for a global.
	current, next *machine
	// origins are the machines that failovers and drains took it from, the latest first.
	origins []*machine
	// exclusions says why each of some machines is its last resort.
	exclusions map[*machine]record.Reason
	// ungranted is set if current is only where it is about to start or to stop.
	ungranted bool
	// home names the machine with the data that it goes to, if it is granted nowhere. current is then that
	// machine, or nil while the unit must wait for it. latest names the one that has its own latest data.
	home, latest string
	// astray is set if it has inherited Failover=manual, and is not beside the unit that it has that from.
	astray bool
	// held is set if it stays on its machine although that is lost.
	held bool
	// sticky is set if it stays on its machine whatever its constraints say, because its data, or the
	// data of another unit of its group, is there.
	sticky bool
	// stopped is set if an operator keeps it stopped, and staysForStop if only a stop in its group makes it sticky.
	stopped, staysForStop bool
	// spared says why it stays on a machine that is drained. It is zero if it is not to.
	spared record.Reason
	// movedByOperator is set once the plan has made a move of its group that an operator asked for.
	movedByOperator bool

	// planned is where the plan has it, and slot is its place in that machine's units. A global has neither.
	planned *machine
	slot    int
	// cause says why the plan took it off its machine.
	cause *record.Reason
}

func newState(in Input) *state {
	s := &state{
		unitNamed:     make(map[string]*unit, len(in.Units)),
		machineNamed:  make(map[string]*machine, len(in.Machines)),
		onDemand:      map[string]*unit{},
		patterns:      map[string]*pattern{},
		resourceIndex: map[string]int{},
		eligibleSets:  map[string]*machineSet{},
	}
	s.addUnits(in.Units)
	s.addMachines(in.Machines)
	s.ruleOutForeign()
	s.noteExclusions(in.Exclusions)
	s.journal = make([]edit, 0, max(len(in.Units), len(in.Current)))
	s.loads = newLoadIndex(s.machines)
	s.spread = newSpreadCounts(s.machines)
	return s
}

func (s *state) addUnits(specs []*manifest.Unit) {
	active := slices.DeleteFunc(slices.Clone(specs), func(spec *manifest.Unit) bool { return spec.State == manifest.Inactive })
	slices.SortFunc(active, func(x, y *manifest.Unit) int { return strings.Compare(x.Name, y.Name) })
	storage := make([]unit, len(active))
	s.units = make([]*unit, 0, len(active))
	for i, spec := range active {
		u := &storage[i]
		u.Unit = spec
		u.global = spec.Global
		if spec.Use.OnDemand {
			s.onDemand[spec.Name] = u
			continue
		}
		s.units = append(s.units, u)
		s.unitNamed[spec.Name] = u
	}

	// Patterns can be matched only now that every unit is known, and which are global.
	for _, u := range s.units {
		s.readConstraints(u)
		if u.global {
			s.globals = append(s.globals, u)
		}
	}
	formFamilies(s.units)
}

// addMachines must follow addUnits, which numbers the resources.
func (s *state) addMachines(machines []Machine) {
	for i := range machines {
		m := &machine{Machine: &machines[i], counts: map[*pattern]patternCount{}}
		m.roles = m.Metadata.Roles()
		m.closed = !m.Closed.IsZero()
		m.inDoubt = !m.InDoubt.IsZero()
		m.free = make([]int64, len(s.resourceIndex))
		for resource, index := range s.resourceIndex {
			m.free[index] = m.capacityFor(resource)
		}
		s.machines = append(s.machines, m)
		s.machineNamed[m.Name] = m
	}
	slices.SortFunc(s.machines, func(x, y *machine) int { return strings.Compare(x.Name, y.Name) })
	for i, m := range s.machines {
		m.index = i
	}
}

// capacityFor is how much of a resource a machine has. Memory and CPU are unlimited offline, where no
// host has said what it has.
func (m *machine) capacityFor(resource string) int64 {
	amount, known := m.Capacity[resource]
	if !known && (resource == "memory" || resource == "cpu") {
		return math.MaxInt64
	}
	return amount
}

// ruleOutForeign keeps each unit off the hosts that have a unit of their own by its name.
func (s *state) ruleOutForeign() {
	for _, m := range s.machines {
		for _, name := range m.Foreign {
			u := s.unitOfCopy(name, m)
			if u != nil && !u.TakeOver {
				u.ruleOut(m, ruleForeign)
			}
		}
	}
}

// findUnit finds an active unit by its own name or, for a global template, by the name of any instance.
func (s *state) findUnit(name string) *unit {
	if u := s.named(name); u != nil {
		return u
	}
	for _, template := range manifest.MachineTemplates(name) {
		if u := s.named(template); u != nil {
			return u
		}
	}
	return nil
}

func (s *state) named(name string) *unit {
	if u := s.unitNamed[name]; u != nil {
		return u
	}
	return s.onDemand[name]
}

// unitOfCopy finds the active unit whose copy on a machine has a name.
func (s *state) unitOfCopy(name string, m *machine) *unit {
	u := s.findUnit(name)
	if u == nil || u.NameOn(m.Name) != name {
		return nil
	}
	return u
}

// has reports whether the plan has a unit on the machine.
func (m *machine) has(u *unit) bool {
	if u.global {
		return slices.Contains(m.globals, u)
	}
	return u.planned == m
}

// copies yields all that the plan has on the machine. The loop must not put or remove anything there.
func (m *machine) copies() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, units := range [...][]*unit{m.globals, m.units} {
			for _, u := range units {
				if !yield(u) {
					return
				}
			}
		}
	}
}

// load is how many units the plan has on the machine, not counting globals.
func (m *machine) load() int { return len(m.units) }

// copyCount is how many copies the plan has on the machine, globals included.
func (m *machine) copyCount() int { return len(m.globals) + len(m.units) }

// isFull reports whether the machine has as many copies as any machine may.
func (m *machine) isFull() bool { return m.copyCount() >= MaxCopies }

func (u *unit) isGlobal() bool { return u.global }

// isPlaced reports whether the plan has a machine for a unit that is not global.
func (u *unit) isPlaced() bool { return u.planned != nil }

// isMoving reports whether the plan has the unit on another machine than it is on now.
func (u *unit) isMoving() bool { return u.current != nil && u.planned != nil && u.planned != u.current }

// mustStay reports whether the unit is sticky, and no operator has released it.
func (u *unit) mustStay() bool { return u.sticky && !u.movedByOperator }

func (u *unit) setCause(cause record.Reason) { u.cause = &cause }

// moveCause says why the plan took the unit off its machine. It is zero if the plan never had it there.
func (u *unit) moveCause() record.Reason {
	if u.cause == nil {
		return record.Reason{}
	}
	return *u.cause
}

func byName(x, y *unit) int { return strings.Compare(x.Name, y.Name) }

package place

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
)

// board is the input in indexed form, with the copies placed so far.
type board struct {
	units   []*unit // by name
	globals []*unit // by name
	nodes   []*node // by name
	named   map[string]*unit
	nodeOf  map[string]*node

	patterns  map[string]*pattern
	resources map[string]int
	classes   map[string]*nodeSet
	foreign   map[string]bool // the names that some host has of its own
	families  map[string]*family

	byLoad  []*nodeSet
	journal []edit
	census  census
	// attempts counts the work of searches, which are bounded.
	attempts int
}

// node is a machine and what is on it.
type node struct {
	*Machine
	index   int
	roles   []string
	free    []int64 // by resource
	units   []*unit
	running []*unit // the globals that it has now
	load    int     // its units that are not global
	marks   map[*pattern]mark
}

// mark counts a node's units by how they relate to one pattern.
type mark struct{ matches, opposers, followers int32 }

// unit is a unit to place, and where it is.
type unit struct {
	*manifest.Unit
	demand    []demand
	opposes   []*pattern // Conflicts= and Replaces=
	follows   []*pattern // each needs a match on its machine
	matchedBy []*pattern
	ties      []*unit // the very units that it must be beside
	part      *part
	group     *group
	family    *family
	eligible  *nodeSet // once it is asked for

	home, next *node // where it is now, and where it is on its way to
	held       bool
	anchored   bool  // it stays whatever its constraints say, because its data, or a group member's, is there
	sent       bool  // by an operator
	on         *node // where the plan has it; nil for a global
	cause      record.Reason
}

func byName(x, y *unit) int { return strings.Compare(x.Name, y.Name) }

type demand struct {
	resource string
	index    int
	amount   int64
}

// pattern is a unit name or a glob that some option holds.
type pattern struct {
	text    string
	matches []*unit
	// awaited is set once its matches have had their turn ahead of their followers.
	awaited bool
}

// family is the units that are spread apart: a template's instances, or plain units with one Spread=.
type family struct{ members []*unit }

func newBoard(in Input) *board {
	b := &board{
		named: make(map[string]*unit, len(in.Units)), nodeOf: make(map[string]*node, len(in.Machines)), patterns: map[string]*pattern{},
		resources: map[string]int{}, classes: map[string]*nodeSet{}, foreign: map[string]bool{}, families: map[string]*family{},
	}
	units := make([]unit, len(in.Units))
	for i, spec := range in.Units {
		if spec.State != manifest.Inactive {
			units[i].Unit = spec
			b.units, b.named[spec.Name] = append(b.units, &units[i]), &units[i]
		}
	}
	slices.SortFunc(b.units, byName)
	for _, u := range b.units {
		b.index(u)
	}
	for i := range in.Machines {
		b.addNode(&in.Machines[i])
	}
	slices.SortFunc(b.nodes, func(x, y *node) int { return strings.Compare(x.Name, y.Name) })
	b.byLoad = []*nodeSet{b.newSet()}
	for i, n := range b.nodes {
		n.index = i
		b.byLoad[0].add(n)
	}
	return b
}

func (b *board) addNode(m *Machine) {
	n := &node{Machine: m, roles: m.Metadata.Roles(), free: make([]int64, len(b.resources)), marks: map[*pattern]mark{}}
	for resource, i := range b.resources {
		amount, known := m.Capacity[resource]
		if !known && (resource == "memory" || resource == "cpu") {
			amount = math.MaxInt64 // offline, where no host has said what it has
		}
		n.free[i] = amount
	}
	for _, name := range m.Foreign {
		b.foreign[name] = true
	}
	b.nodes, b.nodeOf[m.Name] = append(b.nodes, n), n
}

func (b *board) index(u *unit) {
	u.demand = make([]demand, 0, len(u.Resources))
	for resource, amount := range u.Resources {
		if _, known := b.resources[resource]; !known {
			b.resources[resource] = len(b.resources)
		}
		u.demand = append(u.demand, demand{resource, b.resources[resource], amount})
	}
	slices.SortFunc(u.demand, func(x, y demand) int { return strings.Compare(x.resource, y.resource) })
	for _, texts := range [][]string{u.Conflicts, u.Replaces} {
		for _, text := range texts {
			u.opposes = append(u.opposes, b.pattern(text))
		}
	}
	for _, text := range u.MachineOf {
		b.follow(u, b.pattern(text))
	}
	for _, text := range u.MachineOfAll {
		all := b.pattern(text)
		if len(all.matches) == 0 {
			b.follow(u, all)
		}
		for _, match := range all.matches {
			b.follow(u, b.pattern(match.Name))
		}
	}
	if u.Global {
		b.globals = append(b.globals, u)
	} else if u.Template != "" || u.Spread != "" {
		key := u.Template
		if key == "" {
			key = "Spread=" + u.Spread
		}
		if b.families[key] == nil {
			b.families[key] = &family{}
		}
		u.family = b.families[key]
		u.family.members = append(u.family.members, u)
	}
}

func (b *board) follow(u *unit, p *pattern) {
	if len(p.matches) == 1 && p.matches[0] == u {
		return
	}
	u.follows = append(u.follows, p)
	if principal := p.only(); principal != nil && !u.Global {
		u.ties = append(u.ties, principal)
	}
}

// only returns the one unit that a pattern can mean, unless that is on many machines.
func (p *pattern) only() *unit {
	if len(p.matches) != 1 || p.matches[0].Global {
		return nil
	}
	return p.matches[0]
}

// pattern finds a pattern's matches, once. A glob is tried only on the names that share its beginning.
func (b *board) pattern(text string) *pattern {
	if p := b.patterns[text]; p != nil {
		return p
	}
	p := &pattern{text: text}
	if wild := strings.IndexAny(text, "*?["); wild >= 0 {
		start := text[:wild]
		i, _ := slices.BinarySearchFunc(b.units, start, func(u *unit, start string) int { return strings.Compare(u.Name, start) })
		for ; i < len(b.units) && strings.HasPrefix(b.units[i].Name, start); i++ {
			if manifest.Match(text, b.units[i].Name) {
				p.matches = append(p.matches, b.units[i])
			}
		}
	} else if u := b.named[text]; u != nil {
		p.matches = []*unit{u}
	}
	for _, u := range p.matches {
		u.matchedBy = append(u.matchedBy, p)
	}
	b.patterns[text] = p
	return p
}

// unitOf finds the unit of a copy, which for a global template is named after its machine.
func (b *board) unitOf(copyName string) *unit {
	if u := b.named[copyName]; u != nil {
		return u
	}
	at, dot := strings.IndexByte(copyName, '@'), strings.LastIndexByte(copyName, '.')
	if at < 0 || dot < at {
		return nil
	}
	return b.named[copyName[:at+1]+copyName[dot:]]
}

// likeness is the same for two units only if the same machines have room for both. It is empty
// for a unit that is like no other.
func (b *board) likeness(u *unit) string {
	if len(u.ties) > 0 || u.home != nil || b.foreign[u.Name] {
		return ""
	}
	key := []byte(u.class())
	for _, resource := range slices.Sorted(maps.Keys(u.Resources)) {
		key = fmt.Appendf(key, "\n%s=%d", resource, u.Resources[resource])
	}
	for _, patterns := range [][]*pattern{u.opposes, u.follows, u.matchedBy} {
		key = append(key, '\n')
		for _, p := range patterns {
			key = append(append(key, p.text...), ' ')
		}
	}
	return string(key)
}

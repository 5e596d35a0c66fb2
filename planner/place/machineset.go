package place

import (
	"iter"
	"math/bits"
	"slices"
)

// machineSet is a set of machines, with a bit for each.
type machineSet struct {
	words []uint64
	size  int
}

// newMachineSet returns an empty set for a cluster of so many machines.
func newMachineSet(machines int) *machineSet {
	return &machineSet{words: make([]uint64, machines/64+1)}
}

func (set *machineSet) has(m *machine) bool { return set.words[m.index/64]&(1<<(m.index%64)) != 0 }

// add adds a machine that is not in the set.
func (set *machineSet) add(m *machine) {
	set.words[m.index/64] |= 1 << (m.index % 64)
	set.size++
}

// remove removes a machine that is in the set.
func (set *machineSet) remove(m *machine) {
	set.words[m.index/64] &^= 1 << (m.index % 64)
	set.size--
}

// with returns a set that has one machine besides these, and leaves this set as it is.
func (set *machineSet) with(m *machine) *machineSet {
	if set.has(m) {
		return set
	}
	larger := &machineSet{slices.Clone(set.words), set.size}
	larger.add(m)
	return larger
}

// loadIndex files the machines by load, so that a search can start with the lightest and stop early.
type loadIndex struct {
	machines []*machine
	// atLoad has the machines that have each load.
	atLoad []*machineSet
	// occupied has a bit for each load that some machine has, so that a search skips the others quickly.
	occupied []uint64
}

func newLoadIndex(machines []*machine) loadIndex {
	empty := newMachineSet(len(machines))
	for _, m := range machines {
		empty.add(m)
	}
	return loadIndex{machines: machines, atLoad: []*machineSet{empty}, occupied: []uint64{1}}
}

// refile moves a machine whose load has changed by one.
func (x *loadIndex) refile(m *machine, oldLoad int) {
	load := m.load()
	if load == len(x.atLoad) {
		x.atLoad = append(x.atLoad, newMachineSet(len(x.machines)))
	}
	if load/64 == len(x.occupied) {
		x.occupied = append(x.occupied, 0)
	}
	x.atLoad[oldLoad].remove(m)
	if x.atLoad[oldLoad].size == 0 {
		x.occupied[oldLoad/64] &^= 1 << (oldLoad % 64)
	}
	x.atLoad[load].add(m)
	x.occupied[load/64] |= 1 << (load % 64)
}

// lightestFirst yields a set's machines by load, then by name. A loop over it must undo its edits or end.
func (x *loadIndex) lightestFirst(set *machineSet) iter.Seq[*machine] {
	return func(yield func(*machine) bool) {
		left := set.size
		for load := 0; left > 0; load++ {
			load = x.nextLoad(load)
			for i, word := range x.atLoad[load].words {
				for both := word & set.words[i]; both != 0; both &= both - 1 {
					left--
					if !yield(x.machines[64*i+bits.TrailingZeros64(both)]) {
						return
					}
				}
			}
		}
	}
}

// nextLoad returns the least load that some machine has and that is not below from. There must be one.
func (x *loadIndex) nextLoad(from int) int {
	for {
		if rest := x.occupied[from/64] >> (from % 64); rest != 0 {
			return from + bits.TrailingZeros64(rest)
		}
		from += 64 - from%64
	}
}

package place

import "slices"

// family is the units that are spread apart: a template's instances, or plain units with one Spread=.
type family struct{ members []*unit }

// formFamilies gives a family to each unit that has one.
func formFamilies(units []*unit) {
	type name struct{ template, spread string }
	families := map[name]*family{}
	for _, u := range units {
		n := name{template: u.Template}
		if u.Template == "" {
			n.spread = u.Spread
		}
		if u.global || n == (name{}) {
			continue
		}
		u.family = families[n]
		if u.family == nil {
			u.family = &family{}
			families[n] = u.family
		}
		u.family.members = append(u.family.members, u)
	}
}

// spreadCounts counts one family's copies, by machine and by the machine's value of one metadata key.
// Families mostly take their turns one after another, so one set of counts serves them all.
type spreadCounts struct {
	machines []*machine
	// family is nil for a unit that has none, and key is empty for one without Spread=.
	family *family
	key    string

	// onMachine has the count for each machine's index.
	onMachine []int32
	// values has the counts for key, and valuesByKey keeps them for every key that was ever used.
	values      *valueCounts
	valuesByKey map[string]*valueCounts
}

// valueCounts counts copies by their machine's value of one key.
type valueCounts struct {
	// numberOf numbers the value of each machine, from 1. A machine without the key has noValue.
	numberOf []int32
	// copies has the count for each number.
	copies []int32
}

const noValue = 0

func newSpreadCounts(machines []*machine) spreadCounts {
	return spreadCounts{machines: machines, onMachine: make([]int32, len(machines)), valuesByKey: map[string]*valueCounts{}}
}

func newValueCounts(key string, machines []*machine) *valueCounts {
	numbers := map[string]int32{}
	numberOf := make([]int32, len(machines))
	for i, m := range machines {
		value, set := m.Metadata[key]
		if !set {
			continue
		}
		if numbers[value] == noValue {
			numbers[value] = int32(len(numbers) + 1)
		}
		numberOf[i] = numbers[value]
	}
	return &valueCounts{numberOf: numberOf, copies: make([]int32, len(numbers)+1)}
}

// count notes that a copy has come or gone, if it is of the family that is being counted.
func (c *spreadCounts) count(u *unit, m *machine, delta int32) {
	if c.family != nil && c.family == u.family {
		c.onMachine[m.index] += delta
		c.values.copies[c.values.numberOf[m.index]] += delta
	}
}

// resetFor makes the counts those of another family and key.
func (c *spreadCounts) resetFor(f *family, key string) {
	if c.values != nil && c.family == f && c.key == key {
		return
	}
	c.countFamily(-1)
	if c.valuesByKey[key] == nil {
		c.valuesByKey[key] = newValueCounts(key, c.machines)
	}
	c.family = f
	c.key = key
	c.values = c.valuesByKey[key]
	c.countFamily(1)
}

// countFamily adds all of the family's copies to the counts, or takes them all away.
func (c *spreadCounts) countFamily(delta int32) {
	if c.family == nil {
		return
	}
	for _, u := range c.family.members {
		if u.isPlaced() {
			c.count(u, u.planned, delta)
		}
	}
}

// atValueOf counts the copies at a machine's value of the key. A machine that lacks the key comes last.
func (c *spreadCounts) atValueOf(m *machine) int32 {
	if c.key == "" {
		return 0
	}
	number := c.values.numberOf[m.index]
	if number == noValue {
		return worst
	}
	return c.values.copies[number]
}

// fewestAtAnyValue is the least count at any value of the key. If no machine has a value, then none can
// do better than another, and it is worst.
func (c *spreadCounts) fewestAtAnyValue() int32 {
	atValues := c.values.copies[noValue+1:]
	if len(atValues) == 0 {
		return worst
	}
	return slices.Min(atValues)
}

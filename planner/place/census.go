package place

// census counts one family's copies, by machine and by value of its Spread= key. Families mostly
// take their turns one after another, so one census serves them all.
type census struct {
	family *family
	key    string
	onNode []int32
	*tally
	byKey map[string]*tally
}

// tally counts copies by their machine's value of one key.
type tally struct {
	// valueOf numbers each machine's value of key from 1; 0 is a machine without one.
	valueOf []int32
	atValue []int32
}

func newTally(key string, nodes []*node) *tally {
	numbers, valueOf := map[string]int32{}, make([]int32, len(nodes))
	for i, n := range nodes {
		if value, set := n.Metadata[key]; set {
			if numbers[value] == 0 {
				numbers[value] = int32(len(numbers) + 1)
			}
			valueOf[i] = numbers[value]
		}
	}
	return &tally{valueOf, make([]int32, len(numbers)+1)}
}

func (c *census) count(u *unit, n *node, step int32) {
	if c.family != nil && c.family == u.family {
		c.onNode[n.index] += step
		c.atValue[c.valueOf[n.index]] += step
	}
}

func (c *census) turnTo(f *family, key string, nodes []*node) {
	if c.onNode != nil && c.family == f && c.key == key {
		return
	}
	if c.onNode == nil {
		c.onNode, c.byKey = make([]int32, len(nodes)), map[string]*tally{}
	}
	if c.byKey[key] == nil {
		c.byKey[key] = newTally(key, nodes)
	}
	c.tally = c.byKey[key]
	if c.family != nil {
		for _, u := range c.family.members {
			if u.on != nil {
				c.onNode[u.on.index] = 0
			}
		}
	}
	c.family, c.key = f, key
	clear(c.atValue)
	if f != nil {
		for _, u := range f.members {
			if u.on != nil {
				c.count(u, u.on, 1)
			}
		}
	}
}

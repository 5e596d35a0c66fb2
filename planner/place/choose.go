package place

import "slices"

// hopelessSet remembers the units that one pass found no place for, so that it skips others that are
// just like them. It must not outlast the pass: whatever is placed meanwhile may give them a place.
type hopelessSet map[string]bool

func (h hopelessSet) has(u *unit) bool { return len(h) > 0 && h[u.fitKey()] }

func (h hopelessSet) add(u *unit) {
	if key := u.fitKey(); key != noKey {
		h[key] = true
	}
}

// placePending places what it can of one group's pending units, as many as possible on each machine.
func (s *state) placePending(units []*unit, hopeless hopelessSet) {
	for len(units) > 0 {
		gang := firstGang(units)
		if s.candidates(gang).size == 0 || hopeless.has(gang[0]) {
			units = units[len(gang):]
			continue
		}
		m := s.choose(units, s.scorerFor(units))
		if m == nil {
			hopeless.add(gang[0])
			units = units[len(gang):]
			continue
		}
		s.admitGroup(units, m)
		units = slices.DeleteFunc(units, (*unit).isPlaced)
	}
}

// choose returns the machine that takes the most of a group's units, then the one with the best score,
// then the first by name. It returns nil if no machine takes their first gang.
func (s *state) choose(units []*unit, scorer scorer) *machine {
	c := choice{state: s, scorer: scorer, units: units}
	for _, m := range [...]*machine{scorer.current, scorer.next} {
		if m != nil && !c.final {
			c.consider(m)
		}
	}
	if c.final {
		return c.best
	}
	for m := range s.loads.lightestFirst(s.candidates(firstGang(units))) {
		c.consider(m)
		if c.final {
			break
		}
	}
	return c.best
}

// choice is a search for the best machine for some units.
type choice struct {
	state  *state
	scorer scorer
	units  []*unit

	// best is the best machine so far. It has bestScore, and takes bestCount of the units.
	best      *machine
	bestScore score
	bestCount int
	// final is set once no machine that comes later can be better.
	final bool
}

// consider makes a machine the best if it is better. Trying the units there is costly, so that comes last.
func (c *choice) consider(m *machine) {
	mayFreeRoom := len(c.scorer.evictors) > 0
	if !mayFreeRoom && m.checkCapacity(&c.units[0].constraints).found() {
		return
	}
	score := c.scorer.score(m)
	scoresBetter := score.compare(c.bestScore) < 0
	if c.bestCount == len(c.units) && !scoresBetter {
		return
	}
	count := c.state.countFitting(c.units, m)
	if count == 0 || count < c.bestCount || count == c.bestCount && !scoresBetter {
		return
	}
	c.best = m
	c.bestScore = score
	c.bestCount = count
	c.final = count == len(c.units) && c.scorer.isUnbeatable(score)
}

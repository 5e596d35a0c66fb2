package history

import (
	"fmt"
	"slices"
	"time"

	"steward/internal/record"
)

// Delivery is the moment at which a copy of a unit with WaitFor= or Promote= is installed, or gets other content.
type Delivery struct {
	record.CopyID
	// Gets describes that content, and Survey is how things stand just before.
	Gets   string
	Survey Survey
	// JobWasDone says that it waits for a job that runs once, and whose present version has succeeded on some host.
	JobWasDone bool
}

// Promotion is an operator's `stewardd promote`.
type Promotion struct {
	Families []string
	At       time.Duration
}

// isUpdate reports whether a delivery takes a copy that was up to date before a release to what Git now asks for.
func (r *Release) isUpdate(d Delivery) bool {
	before, _ := r.Before.find(d.CopyID)
	now, isThere := d.Survey.find(d.CopyID)
	return isThere && d.Gets == now.Wants && before.Has == before.Wants && now.Has == before.Has
}

// waitsForPrerequisites checks that a unit is first started, or updated, only when the one that it waits for is
// done or serving at the version that Git has.
func waitsForPrerequisites(h *History, r *Release) error {
	for _, d := range h.Deliveries {
		s := d.Survey
		awaited := s.Families[s.family(d.Unit).WaitFor]
		isFirst := len(r.Before.copiesOf(familyOf(d.Unit))) == 0 && len(s.copiesOf(familyOf(d.Unit))) == 0
		isUpdate := r.isUpdate(d) && r.Before.sound(familyOf(d.Unit)) // Nothing holds up the revert of a failed rollout.
		if !r.spans(s.At) || !isFirst && !isUpdate || !awaited.Launched || d.JobWasDone {
			continue
		}
		for _, unit := range awaited.Units {
			if !slices.ContainsFunc(s.copiesOf(unit), func(c Copy) bool { return r.isReady(c, s) }) {
				return fmt.Errorf("%s on %s gets its version at %.3f, and %s, which it waits for, is %v", d.Unit, d.Machine, s.At.Seconds(), unit, s.copiesOf(unit))
			}
		}
	}
	return nil
}

// isReady lets a copy pass that has been well at its version, and is only being restarted with or for another.
func (r *Release) isReady(c Copy, s Survey) bool {
	before, _ := r.Before.find(c.CopyID)
	restarts := c.Condition == Changing && (before.Has == c.Has || s.family(c.Unit).Discovers || len(s.family(c.Unit).Needs) > 0)
	return c.Has == c.Wants && (c.well() || c.Condition == Shaky || restarts)
}

// waitsForPromotion checks that a unit with Promote=manual has no second serving copy updated until an operator
// has said so, and that `wait` stops for a promotion only while such a unit lacks something.
func waitsForPromotion(h *History, r *Release) error {
	for _, d := range h.Deliveries {
		s, family := d.Survey, familyOf(d.Unit)
		own, _ := s.find(d.CopyID)
		if !r.spans(s.At) || !s.Families[family].Promote || !r.Before.sound(family) || !r.isUpdate(d) || own.Condition != Serving {
			continue
		}
		isPromoted := slices.ContainsFunc(h.Promotions, func(p Promotion) bool {
			return r.spans(p.At) && p.At <= s.At && slices.Contains(p.Families, family)
		})
		for _, c := range s.copiesOf(family) {
			before, wasThere := r.Before.find(c.CopyID)
			if !isPromoted && wasThere && before.Has != c.Has && c.Has == c.Wants && c.Condition == Serving {
				return fmt.Errorf("%s on %s is updated at %.3f, after %s on %s and with no promotion", d.Unit, d.Machine, s.At.Seconds(), c.Unit, c.Machine)
			}
		}
	}
	for _, s := range r.Stops {
		if !s.lacksPromotable() {
			return fmt.Errorf("at %.3f wait asked for a promotion, and no unit with Promote=manual lacks anything", s.At.Seconds())
		}
	}
	return nil
}

// lacksPromotable reports whether a unit with Promote=manual may lack its version or a copy.
func (s Survey) lacksPromotable() bool {
	for name, f := range s.Families {
		lacksCopy := f.Global || slices.ContainsFunc(f.Units, func(unit string) bool { return len(s.copiesOf(unit)) == 0 })
		if f.Promote && (lacksCopy || slices.ContainsFunc(s.copiesOf(name), func(c Copy) bool { return c.Has != c.Wants })) {
			return true
		}
	}
	return false
}

// mayBeKeptBack reports whether a family has WaitFor=, or starts only beside one that has. A host
// cannot tell such a unit from one that has no place.
func (s Survey) mayBeKeptBack(name string) bool {
	f := s.Families[name]
	return f.WaitFor != "" || slices.ContainsFunc(append(slices.Clip(f.Needs), f.Principal), func(other string) bool { return s.Families[other].WaitFor != "" })
}

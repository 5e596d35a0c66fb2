package history

import (
	"fmt"
	"slices"

	"steward/internal/record"
)

// keepsToTies checks, once a change has ended well, that each unit has on its machine what its lines for systemd
// ask for, and no rival. A handler or a slice is where it is needed and nowhere else, and a handler is not launched.
func keepsToTies(_ *History, r *Release) error {
	s := r.After
	if !s.allSound() {
		return nil
	}
	needed := map[record.CopyID]bool{}
	for _, c := range s.Copies {
		for _, unit := range s.family(c.Unit).Brings[c.Unit] {
			id := record.CopyID{Unit: unit, Machine: c.Machine}
			needed[id] = true
			if _, has := s.find(id); !has && s.family(unit).OnDemand {
				return fmt.Errorf("%s is on %s, and %s is not", c.Unit, c.Machine, unit)
			}
		}
		if err := s.checkNeighbours(c); err != nil {
			return err
		}
	}
	for _, c := range s.Waiting {
		for _, unit := range s.family(c.Unit).Brings[c.Unit] {
			needed[record.CopyID{Unit: unit, Machine: c.Machine}] = true
		}
	}
	for _, c := range s.Copies {
		family := s.family(c.Unit)
		switch {
		case family.OnDemand && !needed[c.CopyID] && !r.Outage: // After a boot, it is there before a fenced caller.
			return fmt.Errorf("%s is on %s, where nothing needs it", c.Unit, c.Machine)
		case family.OnDemand && c.Launched != family.Launched:
			return fmt.Errorf("steward starts the handler %s on %s", c.Unit, c.Machine)
		}
	}
	return nil
}

// checkNeighbours passes over a machine with a manual unit, which may keep itself and its group there.
func (s Survey) checkNeighbours(c Copy) error {
	if slices.ContainsFunc(s.Copies, func(other Copy) bool { return other.Machine == c.Machine && s.family(other.Unit).Manual }) {
		return nil
	}
	family := s.family(c.Unit)
	for _, unit := range family.Needs {
		if _, has := s.find(record.CopyID{Unit: unit, Machine: c.Machine}); !has && s.wants(unit) {
			return fmt.Errorf("%s is on %s without %s", c.Unit, c.Machine, unit)
		}
	}
	if rival, has := s.find(record.CopyID{Unit: family.Rival, Machine: c.Machine}); has && rival.Launched && c.Launched {
		return fmt.Errorf("%s is on %s beside its rival %s", c.Unit, c.Machine, rival.Unit)
	}
	return nil
}

// movesWithPrincipal reports whether some instances are down because the one-copy unit that they all need leaves
// their machine, which none of them can outlast.
func (r *Release) movesWithPrincipal(out []Run) bool {
	return !slices.ContainsFunc(out, func(run Run) bool {
		leaves := func(unit string) bool {
			_, stays := r.After.find(record.CopyID{Unit: unit, Machine: run.Machine})
			return !r.After.family(unit).Global && (!stays || r.Outage)
		}
		return !slices.ContainsFunc(slices.Concat(r.Before.family(run.Unit).Needs, r.After.family(run.Unit).Needs), leaves)
	})
}

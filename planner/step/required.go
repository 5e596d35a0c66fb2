package step

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/planner/step/model"
)

// stillRequiredBy names a serving copy that systemd would stop together with one that its machine is to lose,
// and that is on its way to another version or machine. It is empty if there is none. A unit that moves
// waits for no such copy, since its followers wait for it.
func (w *work) stillRequiredBy(s *site, c record.Copy) string {
	if w.byUnit[c.Unit] != nil {
		return ""
	}
	for _, d := range w.dependents.Serving(c.Unit, s.Machine) {
		if w.onItsWay(s, d) {
			return d.Unit
		}
	}
	return ""
}

// onItsWay reports whether a granted copy has an update, a move or a drain ahead of it, or is on trial.
func (w *work) onItsWay(s *site, d model.Granted) bool {
	i, wanted := slices.BinarySearchFunc(s.wanted, d.Unit, func(t *task, unit string) int { return strings.Compare(t.Unit, unit) })
	if !wanted {
		return w.byUnit[d.Unit] != nil || w.listings.Has(d.Unit, s.Machine)
	}
	order := s.wanted[i].order
	return order.Trial.OnTrial() || !order.Version.Same(s.wanted[i].Head)
}

// requiredWaits lists the copies that stay for the sake of another.
func (w *work) requiredWaits() []Wait {
	var waits []Wait
	for _, s := range w.sites {
		for _, c := range s.unwanted {
			if c.Phase != record.Run || !s.Alive {
				continue
			}
			if dependent := w.stillRequiredBy(s, c); dependent != "" {
				reason := record.Reason{Code: record.StillRequired, Unit: dependent}
				waits = append(waits, Wait{CopyID: record.CopyID{Unit: c.Unit, Machine: s.Name()}, Reason: reason, Stuck: true})
			}
		}
	}
	return waits
}

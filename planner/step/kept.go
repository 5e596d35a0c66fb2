package step

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// whyKept says why a granted copy with no successor stays on a machine where it does not belong: its move has
// lost its destination, or systemd would stop another copy with it that is still on its way. It is zero if it may stop.
// A unit that has a successor waits for no such copy, since its followers wait for it.
func (w *work) whyKept(s *site, c record.Copy) record.Reason {
	if w.byUnit[c.Unit] != nil {
		return record.Reason{}
	}
	if w.lostItsDestination(c) {
		return record.Reason{Code: record.SuccessorLost}
	}
	if user := w.lastUser(s, c); user != "" {
		return record.Reason{Code: record.StillRequired, Unit: user}
	}
	if w.isAwaited(model.Held{Copy: &c, On: s.Machine}) {
		return record.Reason{} // Its dependents cannot go on until the unit that succeeds it runs.
	}
	for _, d := range w.dependents.Serving(c.Unit, s.Machine) {
		if w.onItsWay(s, d) {
			return record.Reason{Code: record.StillRequired, Unit: d.Unit}
		}
	}
	// The repository may have lost the dependent too, whose address must still leave the lists first.
	for _, other := range s.unwanted {
		if other.Phase == record.Run && s.names(other.RestartsWith, c.Unit) && w.listings.Has(other.Unit, s.Machine) {
			return record.Reason{Code: record.StillRequired, Unit: other.Unit}
		}
	}
	// A copy that fails its trial does not serve, and may go back to the version that needs the unit.
	for _, d := range w.dependents.Of(c.Unit, s.Machine) {
		if d.OnTrial() && d.Spec.LongRunning() && w.onItsWay(s, d) {
			return record.Reason{Code: record.StillRequired, Unit: d.Unit}
		}
	}
	return record.Reason{}
}

// lastUser names a copy that has yet to leave a machine, and for whose sake an on-demand unit is there. It is
// empty if there is none.
func (w *work) lastUser(s *site, c record.Copy) string {
	spec := w.Repo.Unit(c.Unit)
	if spec == nil || !spec.Use.OnDemand {
		return ""
	}
	for _, other := range s.unwanted {
		user := w.Repo.Unit(other.Unit)
		if other.Phase == record.Run && user != nil && !user.Use.OnDemand && w.brings(user, spec.Name) {
			return other.Unit
		}
	}
	return ""
}

// brings reports whether an on-demand unit is installed for a unit, directly or for its handlers.
func (w *work) brings(user *manifest.Unit, name string) bool {
	brought := slices.Clone(user.Brings)
	for i := 0; i < len(brought); i++ {
		if brought[i] == name {
			return true
		}
		for _, more := range w.Repo.Unit(brought[i]).Brings {
			if !slices.Contains(brought, more) {
				brought = append(brought, more)
			}
		}
	}
	return false
}

// lostItsDestination reports whether a copy that Git still wants was to move to a machine that is gone. If that
// machine is there and the unit has no place, somebody has decided so.
func (w *work) lostItsDestination(c record.Copy) bool {
	spec := w.Repo.Unit(c.Unit)
	if c.MovingTo == "" || spec == nil || spec.Global || spec.State == manifest.Inactive {
		return false
	}
	destination := w.siteNamed[c.MovingTo]
	return destination == nil || !destination.Alive || destination.ShuttingDown()
}

// onItsWay reports whether a granted copy has an update, a move or a drain ahead of it, or is on trial.
func (w *work) onItsWay(s *site, d model.Granted) bool {
	t := s.task(d.Unit)
	if t == nil {
		return w.byUnit[d.Unit] != nil || w.lostItsDestination(*d.Copy) || w.listings.Has(d.Unit, s.Machine)
	}
	return t.order.Trial.OnTrial() || !t.order.Version.Same(t.Head)
}

// task finds a unit among those that belong on the machine. It is nil if the unit does not.
func (s *site) task(unit string) *task {
	i, wanted := slices.BinarySearchFunc(s.wanted, unit, func(t *task, unit string) int { return strings.Compare(t.Unit, unit) })
	if !wanted {
		return nil
	}
	return s.wanted[i]
}

// keptWaits lists the copies that stay although they have no successor.
func (w *work) keptWaits() []Wait {
	var waits []Wait
	for _, s := range w.sites {
		for _, c := range s.unwanted {
			if c.Phase != record.Run || !s.Alive {
				continue
			}
			if reason := w.whyKept(s, c); !reason.IsZero() {
				waits = append(waits, Wait{CopyID: record.CopyID{Unit: c.Unit, Machine: s.Name()}, Reason: reason, Stuck: true})
			}
		}
	}
	return waits
}

// dropStaleWatches ends the watch of each of a machine's next copies whose last version required a unit that
// is leaving, and whose present one does not. A rollback would take it to a version that cannot start.
func (s *site) dropStaleWatches(next []record.Copy) {
	for i := range next {
		c := &next[i]
		if c.Watch == nil || len(c.Watch.Previous.RestartsWith) == 0 {
			continue
		}
		isLost := func(leaving record.Copy) bool {
			return s.names(c.Watch.Previous.RestartsWith, leaving.Unit) && !s.names(c.RestartsWith, leaving.Unit)
		}
		if slices.ContainsFunc(s.unwanted, isLost) {
			c.Watch = nil
		}
	}
}

// names reports whether some dependencies have a unit by its name. A global template is named without its instance.
func (s *site) names(dependencies []string, unit string) bool {
	name := unitfile.ParseName(unit)
	return slices.Contains(dependencies, unit) || name.Instance == s.Name() && slices.Contains(dependencies, name.Template())
}

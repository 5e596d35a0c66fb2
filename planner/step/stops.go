package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/planner/step/model"
)

// knowsStops reports whether the store can be trusted to have the operators' stops, and no others.
func (c *Cluster) knowsStops() bool { return !c.Head.Recovering && c.StopsDamage.IsZero() }

// stopsAmong says which of some copies of one machine are to be stopped, and why. Those that systemd would stop with
// one, or that would start it again, are stopped too.
func (c *Cluster) stopsAmong(m *model.Machine, copies []record.Copy) map[string]record.Reason {
	var stops map[string]record.Reason
	var spreading []string
	add := func(unit string, reason record.Reason) {
		if stops == nil {
			stops = map[string]record.Reason{}
		}
		stops[unit] = reason
		spreading = append(spreading, unit)
	}
	for i := range copies {
		if reason := c.ownStop(m, &copies[i]); !reason.IsZero() {
			add(copies[i].Unit, reason)
		}
	}
	if stops == nil {
		return nil
	}
	followers := slices.DeleteFunc(slices.Clone(copies), func(f record.Copy) bool { return len(f.RestartsWith) == 0 && c.triggeredBy(f.Unit, m) == "" })
	for ; len(spreading) > 0; spreading = spreading[1:] {
		stopped := spreading[0]
		for _, f := range followers {
			if stops[f.Unit].IsZero() && (m.Names(f.RestartsWith, stopped) || c.triggeredBy(f.Unit, m) == stopped) {
				add(f.Unit, record.Reason{Code: record.StoppedWithUnit, Unit: stopped})
			}
		}
	}
	return stops
}

// ownStop says which stop names a copy: the one that lasts longest. While the stops are in doubt, every copy stays as it is.
func (c *Cluster) ownStop(m *model.Machine, held *record.Copy) record.Reason {
	if !c.knowsStops() && !held.Stopped {
		return record.Reason{}
	}
	var reason record.Reason
	for _, stop := range c.Stops {
		if stop.Has(record.CopyID{Unit: held.Unit, Machine: m.Name()}) && stop.Until.After(reason.Until) {
			reason = record.Reason{Code: record.StoppedByOperator, Value: stop.By, Until: stop.Until}
		}
	}
	if !c.knowsStops() {
		return reason.Or(record.Reason{Code: record.StopIsLost})
	}
	return reason
}

// triggeredBy names the copy that a trigger starts on a machine. It is empty for any other unit.
func (c *Cluster) triggeredBy(unit string, m *model.Machine) string {
	if spec := c.Repo.Unit(unit); spec != nil && spec.Starts != "" {
		return c.Repo.Unit(spec.Starts).NameOn(m.Name())
	}
	return ""
}

// noteArrivingStops adds to each machine's stops those of the copies that are to come there.
func (w *work) noteArrivingStops() {
	if len(w.Stops) == 0 {
		return
	}
	for _, s := range w.sites {
		copies := slices.Clone(s.unwanted)
		for _, t := range s.wanted {
			c := t.Current
			if !t.InPlace() {
				c = record.Copy{Unit: t.Unit, Version: t.Head}
			}
			copies = append(copies, c)
		}
		s.Stops = w.stopsAmong(s.Machine, copies)
	}
}

// markStops takes a machine's next copies one stage further towards their stops. None stops while any is still
// listed, since systemd may stop the others with it.
func (w *work) markStops(s *site, next []record.Copy) {
	mayServe := func(unit string) bool {
		c, _ := record.FindCopy(s.Copies, unit)
		return c.Phase == record.Run && !c.Stopped
	}
	isListed := false
	for unit := range s.Stops {
		isListed = isListed || mayServe(unit) && w.listings.Has(unit, s.Machine)
	}
	for i := range next {
		c := &next[i]
		switch {
		case c.Phase != record.Run:
		case !s.KeepsStopped(c.Unit):
			c.Stopped = false
		case isListed && mayServe(c.Unit):
			c.Draining = true
		default:
			c.Stopped = true
			c.Draining = false
		}
	}
}

// stoppedTie finds a stopped unit that the next version of a running copy requires, so that the update would stop it.
func (s *site) stoppedTie(t *task) record.Reason {
	for _, unit := range slices.Sorted(maps.Keys(s.Stops)) {
		if s.Names(t.Head.RestartsWith, unit) {
			return record.Reason{Code: record.RequiresStopped, Unit: unit}
		}
	}
	return record.Reason{}
}

// waitForStart keeps a copy that runs from moving to a machine where it would be stopped.
func waitForStart(t *task) *wait {
	if !t.Stopped() || t.Source == nil {
		return nil
	}
	return &wait{reason: record.Reason{Code: record.StoppedAtDestination, Machine: t.Source.On.Name(), Value: t.On.Name()}, stuck: true}
}

// stopReasons says why each copy that is stopped, or is about to be, is.
func (w *work) stopReasons() map[record.CopyID]record.Reason {
	reasons := map[record.CopyID]record.Reason{}
	for _, s := range w.sites {
		for unit, reason := range s.Stops {
			reasons[record.CopyID{Unit: unit, Machine: s.Name()}] = reason
		}
	}
	return reasons
}

package sim

import (
	"time"

	"steward/executor/decide"
	"steward/internal/sim/history"
	"steward/manifest/unitfile"
)

// noteDeed adds a unit's work to the history, and returns its place there.
func (s *systemd) noteDeed(u *unit, work string, request int64) int {
	w := s.w
	w.history.Deeds = append(w.history.Deeds, history.Deed{
		Unit: u.Name, Machine: s.host.name, Work: work, At: w.elapsed, Request: request, Stores: w.store.generation, Disks: w.disksLost,
	})
	return len(w.history.Deeds) - 1
}

func (w *world) completeDeed(i int) {
	w.history.Deeds[i].Done = true
	w.history.Deeds[i].DoneAt = w.elapsed
}

// beginJob notes the beginning of a run, and returns what is to be called if it succeeds.
func (s *systemd) beginJob(u *unit) (succeeded func()) {
	u.isAsked = false
	if !u.RunOnce {
		return func() {}
	}
	deed, version := s.noteDeed(u, u.Content.Version, u.Restart), u.Name+u.Content.Traits.OnceAs
	return func() {
		s.w.completeDeed(deed)
		s.w.succeeded[version] = true
	}
}

// isSpent reports whether the agent says that a job has had its one run.
func (u *unit) isSpent() bool { return u.RunOnce && u.Past == decide.HasFinished }

// keepTraces has the executor note what jobs and timers have done.
func (s *systemd) keepTraces() {
	for name, u := range s.units {
		if u.Content.Start && u.activity == finished {
			s.traces[name] = decide.Trace{Hash: u.Content.Hash, Restart: u.Restart, Succeeded: true}
		} else if stamp := s.host.stamps[name]; !stamp.IsZero() {
			s.traces[name] = decide.Trace{Triggered: stamp}
		}
	}
}

// startTimer does what systemd does when a persistent timer starts. It fires if a due time has passed since
// its stamp, and with no stamp it makes one.
func (s *systemd) startTimer(u *unit) {
	if u.program.kind != unitfile.Timer {
		return
	}
	stamps := s.host.stamps
	if u.Triggered.After(stamps[u.Name]) {
		stamps[u.Name] = u.Triggered
	}
	if stamps[u.Name].IsZero() {
		stamps[u.Name] = s.w.now()
	}
	if s.w.dueAt.After(stamps[u.Name]) {
		s.fire(u)
	}
}

// stampTimer notes that a timer fires for the latest due time.
func (s *systemd) stampTimer(u *unit) {
	if u.program.kind != unitfile.Timer || u.activity != active || !s.w.dueAt.After(s.host.stamps[u.Name]) {
		return
	}
	s.host.stamps[u.Name] = s.w.now()
	if spec := s.w.accepted().Repo.Unit(u.Name); spec != nil && !spec.Global {
		s.w.completeDeed(s.noteDeed(u, s.w.dueAt.Format(time.RFC3339Nano), 0))
	}
	s.wake()
}

// moveTimers sends every timer to some host. Left to chance, one would hardly ever return to a host that it has left.
func moveTimers(w *world) {
	for _, u := range w.accepted().Repo.Units {
		if unitfile.KindOf(u.Name) == unitfile.Timer {
			w.move(u.Name)
		}
	}
}

// retryTriggered lets the trigger of each service that has failed start it again, as it would sooner or later.
func (w *world) retryTriggered() {
	w.eachUnit(func(h *host, trigger *unit) {
		if service := h.systemd.units[trigger.triggers()]; service != nil && service.activity == failed {
			h.systemd.fire(trigger)
		}
	})
}

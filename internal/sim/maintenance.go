package sim

import (
	"fmt"
	"slices"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/view"
	"steward/manifest/unitfile"
)

// maintain changes the drains and stops, if the store answers.
func (w *world) maintain(change func(record.Maintenance) record.Maintenance) {
	if !w.store.up {
		return
	}
	state := w.store.read()
	_, _ = w.store.write(txn.SetMaintenance(state, change(state.Maintenance))) // Nothing can come between the read and the write.
}

// request is for a drain or a stop that lasts about as long as a fault.
func (w *world) request() record.Request {
	return record.Request{By: "sim", Since: w.now(), Until: w.now().Add(time.Second + w.lasting())}
}

func (w *world) drain(h *host, request record.Request) {
	w.command("drains %s", h.name)
	w.maintain(func(m record.Maintenance) record.Maintenance {
		return m.WithDrain(record.Drain{Machine: h.name, Request: request})
	})
}

func drainHost(w *world) { w.drain(w.victim(), w.request()) }

// stopUnit stops a copy of the last victim's, most often, there or wherever it goes.
func stopUnit(w *world) {
	h := w.victim()
	copies := w.store.state.Assignments[h.name].Copies
	if len(copies) == 0 {
		return
	}
	stop := record.Stop{Selection: record.Selection{Unit: pick(w, copies...).Unit, Machine: pick(w, "", h.name)}, Request: w.request()}
	if unitfile.KindOf(stop.Unit) == unitfile.Slice {
		return
	}
	w.command("stops %s", stop.Selection)
	w.maintain(func(m record.Maintenance) record.Maintenance { return m.WithStop(stop) })
}

// endMaintenance ends every drain and stop.
func endMaintenance(w *world) {
	if state := w.store.state; !state.Maintenance.IsZero() || !state.Damage(record.MaintenanceKey).IsZero() {
		w.command("undrains and starts everything")
		w.maintain(func(record.Maintenance) record.Maintenance { return record.Maintenance{} })
	}
}

// drainAndReboot cuts a host's power at the moment when `stewardd drain` allows that.
func (w *world) drainAndReboot(h *host) {
	var served []string
	w.eachUnit(func(on *host, u *unit) {
		if on == h && u.servesReliably() && w.failsOver(u.Name) {
			served = append(served, u.Name)
		}
	})
	w.drain(h, record.Request{By: "sim", Since: w.now()})
	effect := w.view().Drain(h.name)
	for end := w.elapsed + waitTimeout; effect.Outcome == "" && w.elapsed < end; effect = w.view().Drain(h.name) {
		w.runFor(w.between(0, pick(w, 100*time.Millisecond, lookEvery)))
	}
	w.logf("drain", "%s: %q %q", h.name, effect.Outcome, effect.Details)
	round := w.history.Round()
	switch effect.Outcome {
	case "":
		// By the manual, it waits for replicas that are out of service, also if they fit nowhere.
		awaitsUnplaced := len(w.view().Next.Plan.Unplaced) > 0 && slices.Equal(slices.Compact(effect.Codes), []record.Code{record.TooFewWouldServe})
		if !awaitsUnplaced {
			round.Unsafe = append(round.Unsafe, fmt.Sprintf("the drain of %s did not end: %q", h.name, effect.Details))
		}
	case view.Complete:
		round.Unsafe = append(round.Unsafe, w.harmOfReboot(h, served, effect)...)
		w.fault("%s loses power", h.name)
		h.powerOff()
		w.runFor(w.lasting())
		h.powerOn()
	}
	endMaintenance(w)
}

// harmOfReboot lists what a host's loss would do that its drain has not told of. served are the units that served
// on it before, and that can run anywhere.
func (w *world) harmOfReboot(drained *host, served []string, effect view.Effect) (harm []string) {
	w.eachUnit(func(h *host, u *unit) {
		id := record.CopyID{Unit: u.Name, Machine: h.name}
		stays := slices.ContainsFunc(effect.Copies, func(c view.CopyNote) bool { return c.CopyID == id })
		if u.serves() && (h != drained || stays) {
			served = slices.DeleteFunc(served, func(unit string) bool { return unit == u.Name })
		}
		if h == drained && u.serves() && !slices.Contains(effect.Interrupted, u.Name) && w.lists(id, history.PowerOff) {
			harm = append(harm, fmt.Sprintf("a balancer had the address of %s on %s at %.3f", u.Name, h.name, w.elapsed.Seconds()))
		}
	})
	for _, unit := range served {
		harm = append(harm, fmt.Sprintf("%s served nowhere at %.3f", unit, w.elapsed.Seconds()))
	}
	return harm
}

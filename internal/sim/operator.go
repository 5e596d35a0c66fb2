package sim

import (
	"maps"
	"slices"
	"time"

	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/sim/worktree"
)

// command counts an operator's push or command, and notes it.
func (w *world) command(format string, args ...any) {
	w.commands++
	w.logf("OPERATOR", format, args...)
}

// ask changes the operators' requests, if the store answers.
func (w *world) ask(change func(*record.Intent)) {
	if !w.store.up {
		return
	}
	state := w.store.read()
	intent := state.Intent
	change(&intent)
	_, _ = w.store.write(txn.SetIntent(state, intent)) // Nothing can come between the read and the write.
}

// override changes one of a machine's runtime values, if the store answers. A nil text resets the key.
func (w *world) override(h *host, key string, text *string, ttl time.Duration) {
	if !w.store.up {
		return
	}
	values := map[string]record.OverrideValue{}
	maps.Copy(values, w.store.state.Overrides[h.name].Values)
	if text == nil {
		w.command("resets %s on %s", key, h.name)
		delete(values, key)
	} else {
		w.command("sets %s=%s on %s for %s", key, *text, h.name, ttl)
		values[key] = record.OverrideValue{Value: text, Set: w.now(), TTL: ttl}
	}
	w.faultsEnd = max(w.faultsEnd, w.elapsed+ttl)
	_, _ = w.store.write(txn.SetOverrides(w.store.read(), map[string]record.Override{h.name: {Values: values, Touched: w.now()}}))
}

// setLoad sets metadata that places units.
func setLoad(w *world) {
	w.override(w.victim(), "load", new(pick(w, "high", "low")), pick(w, 0, w.lasting()))
}

// setPool sets or resets metadata that templates read.
func setPool(w *world) {
	w.editAll()
	w.override(w.victim(), "pool", pick(w, nil, new("20"), new("30"), new(worktree.BadPool)), 0)
}

// setTier edits a host's own metadata file, which templates read too.
func setTier(w *world) {
	h := w.victim()
	h.tier = pick(w, "gold", "silver", "bronze")
	w.command("sets tier=%s in a file on %s", h.tier, h.name)
	w.editAll()
	if h.daemon != nil {
		h.daemon.wake()
	}
}

// editAll notes that any family may restart in this round.
func (w *world) editAll() { w.history.Round().EditedAll = true }

// moveUnit moves a copy, most often one of the last victim's.
func moveUnit(w *world) {
	if copies := w.store.state.Assignments[w.victim().name].Copies; len(copies) > 0 {
		w.move(pick(w, copies...).Unit)
	}
}

// move sends a unit to any host, if it fits there.
func (w *world) move(unit string) {
	v := w.view()
	if v.Repo == nil {
		return
	}
	move, err := v.Move(unit, pick(w, w.hosts...).name)
	if err != nil {
		return
	}
	w.command("moves %s from %s to %s", move.Unit, move.From, move.To)
	w.releaseData(move.From)
	w.ask(func(intent *record.Intent) {
		others := slices.DeleteFunc(slices.Clone(intent.Moves), func(old record.Move) bool { return old.Unit == move.Unit })
		intent.Moves = append(others, move)
	})
}

func restartUnit(w *world) { w.restart(pick(w, w.author.Families()...).Name) }

func (w *world) restart(family string) {
	w.command("restarts %s", family)
	w.history.Round().Edited = append(w.history.Round().Edited, family)
	w.ask(func(intent *record.Intent) { intent.Restarts = append(slices.Clip(intent.Restarts), family) })
}

func pause(w *world) {
	paused := &record.Pause{By: "sim", Note: "a freeze", Since: w.now()}
	if w.chance(50) {
		paused.Until = w.now().Add(time.Second + w.lasting())
	}
	w.command("pauses")
	w.ask(func(intent *record.Intent) { intent.Pause = paused })
}

// resume ends a pause. It ends a recovery only as the manual allows: once every machine is back.
func resume(w *world) {
	state := w.store.read()
	allBack := !slices.ContainsFunc(w.hosts, func(h *host) bool {
		return !state.Alive(h.name) || state.Reports[h.name].SeenEpoch != state.Head.Epoch
	})
	w.command("resumes")
	w.ask(func(intent *record.Intent) {
		intent.Pause = nil
		if state.Head.Recovering && allBack {
			intent.Resumed = state.Head.Epoch
		}
	})
}

func approve(w *world) {
	if head := w.store.state.Head; head.Refusal != nil && head.Refusal.Held {
		w.command("approves %.7s", head.Announced)
		w.ask(func(intent *record.Intent) { intent.Approved = head.Announced })
	}
}

// forgetEarlierHost forgets a machine if the store knows an earlier host by its name, which is off for good.
func forgetEarlierHost(w *world, h *host) {
	state := w.store.read()
	stored, known := state.Machines[h.name]
	refused := h.daemon != nil && h.daemon.standing == agent.NameTaken && h.daemon.refusal.Code != record.EarlierBootMayRun
	if w.store.up && w.twins == 0 && known && !state.Alive(h.name) && (stored.ID != "" && stored.ID != h.id() || refused) {
		w.command("forgets %s", h.name)
		w.releaseData(h.name)
		_, _ = w.store.write(txn.Forget(state, h.name))
	}
}

// mendRecords does what the manual says for a record that cannot be read.
func mendRecords(w *world) {
	for _, h := range w.hosts {
		damaged := func(kind record.Kind) bool { return !w.store.state.Damage(kind.Of(h.name)).IsZero() }
		if damaged(record.OverrideKind) {
			w.command("resets the metadata of %s", h.name)
			w.editAll()
			_, _ = w.store.write(txn.SetOverrides(w.store.read(), map[string]record.Override{h.name: {}}))
		}
		if h.daemon != nil && h.daemon.session != nil && (damaged(record.MachineKind) || damaged(record.ReportKind)) {
			w.command("restarts stewardd on %s", h.name)
			h.daemon.stop(false, h.startDaemon)
		}
	}
}

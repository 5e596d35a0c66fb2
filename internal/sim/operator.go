package sim

import (
	"slices"
	"strings"
	"time"

	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/view"
	"steward/manifest"
)

// command counts an operator's push or command, and notes it.
func (w *world) command(format string, args ...any) {
	w.commands++
	w.logf("OPERATOR", format, args...)
}

// view is the cluster as `stewardd status` shows it on a host that has every commit.
func (w *world) view() *view.View { return view.New(w.store.read(), w.git.find, w.now()) }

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

func (w *world) push(what string) { w.pushCommit(w.repo.commit(what)) }

func (w *world) pushCommit(commit *commits.Commit) {
	w.command("pushes %.7s: %s", commit.ID, commit.Message)
	w.git.commits = append(w.git.commits, commit)
	if w.chance(70) {
		w.ask(func(intent *record.Intent) { intent.Sync = max(intent.Sync, w.store.state.Head.Synced) + 1 })
	}
}

// Each change edits the work tree, and returns the commit's message.

func editUnit(w *world) string {
	u := pick(w, w.repo.units...)
	w.repo.edit(u, works)
	u.stopsIn = pick(w, u.stopsIn, u.stopsIn, 2, 20)
	return "edit " + u.name
}

func breakUnit(w *world) string {
	u := pick(w, w.repo.units...)
	switch u.kind {
	case replicas:
		w.repo.edit(u, pick(w, crashes, deaf))
	case balancer:
		w.repo.edit(u, pick(w, crashes, misrenders))
	default:
		w.repo.edit(u, crashes)
	}
	return "break " + u.name
}

func placeUnit(w *world) string {
	u := pick(w, w.repo.units...)
	u.placement = w.repo.drawPlacement(u)
	u.copies = 1 + w.random.IntN(4)
	return "place " + u.name + " by " + u.placement
}

func addUnit(w *world) string {
	if len(w.repo.units) > 8 {
		return removeUnits(w)
	}
	u := w.repo.add(unitKind(w.random.IntN(int(unitKinds))))
	if h := pick(w, w.hosts...); (u.kind == global || u.kind == job) && w.chance(50) {
		h.foreign = append(h.foreign, u.name)
	}
	return "add " + u.name
}

// approval ends the message of a commit that may remove any number of units.
const approval = "\n\nSteward-Approve: removal"

// removeUnits now and then removes so many that the commit is held. It leaves the first unit.
func removeUnits(w *world) string {
	for range pick(w, 1, 3, 5) {
		// Sparing the units with many copies stops most units and few copies, which is held too.
		candidates := slices.Clone(w.repo.units[1:])
		if w.chance(70) {
			candidates = slices.DeleteFunc(candidates, func(u *unitSource) bool { return strings.Contains(u.name, "@") })
		}
		if len(candidates) > 0 {
			w.repo.remove(pick(w, candidates...))
		}
	}
	return "remove units" + pick(w, "", "", approval)
}

func drainHost(w *world) string {
	h := w.victim()
	w.repo.states[h.index] = pick(w, manifest.Drained, manifest.Cordoned, manifest.Active, manifest.Active)
	return h.name + " is " + string(w.repo.states[h.index])
}

func pushEdit(w *world)      { w.push(editUnit(w)) }
func pushBadEdit(w *world)   { w.push(breakUnit(w)) }
func pushPlacement(w *world) { w.push(placeUnit(w)) }
func pushAddition(w *world)  { w.push(addUnit(w)) }
func pushRemoval(w *world)   { w.push(removeUnits(w)) }
func pushDrain(w *world)     { w.push(drainHost(w)) }

func pushComment(w *world) {
	w.repo.comments++
	w.push("a comment")
}

// pushInvalid pushes one invalid commit. The next commit mends it.
func pushInvalid(w *world) {
	w.repo.invalid = true
	w.push("a slip")
	w.repo.invalid = false
}

func pushFuture(w *world) {
	w.repo.futuristic = !w.repo.futuristic
	w.push("use a new option, or stop using it")
}

func setMetadata(w *world) {
	if !w.store.up {
		return
	}
	h, value := w.victim(), record.OverrideValue{Value: new(pick(w, "high", "low")), Set: w.now(), TTL: pick(w, 0, w.lasting())}
	w.command("sets load=%s on %s for %s", *value.Value, h.name, value.TTL)
	w.faultsEnd = max(w.faultsEnd, w.elapsed+value.TTL)
	override := record.Override{Values: map[string]record.OverrideValue{"load": value}, Touched: w.now()}
	_, _ = w.store.write(txn.SetOverrides(w.store.read(), map[string]record.Override{h.name: override}))
}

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
	w.ask(func(intent *record.Intent) {
		others := slices.DeleteFunc(slices.Clone(intent.Moves), func(old record.Move) bool { return old.Unit == move.Unit })
		intent.Moves = append(others, move)
	})
}

func restartUnit(w *world) { w.restart(pick(w, w.repo.units...).name) }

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
		return !state.Alive(h.name) || state.Assignments[h.name].Epoch != state.Head.Epoch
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
	refused := h.daemon != nil && h.daemon.standing == agent.NameTaken
	if w.store.up && known && !state.Alive(h.name) && (stored.ID != "" && stored.ID != h.id() || refused) {
		w.command("forgets %s", h.name)
		_, _ = w.store.write(txn.Forget(state, h.name))
	}
}

// mendRecords does what the manual says for a record that cannot be read.
func mendRecords(w *world) {
	for _, h := range w.hosts {
		damaged := func(kind record.Kind) bool { return !w.store.state.Damage(kind.Of(h.name)).IsZero() }
		if damaged(record.OverrideKind) {
			w.command("resets the metadata of %s", h.name)
			_, _ = w.store.write(txn.SetOverrides(w.store.read(), map[string]record.Override{h.name: {}}))
		}
		if h.daemon != nil && h.daemon.session != nil && (damaged(record.MachineKind) || damaged(record.ReportKind)) {
			w.command("restarts stewardd on %s", h.name)
			h.daemon.stop(false, h.startDaemon)
		}
	}
}

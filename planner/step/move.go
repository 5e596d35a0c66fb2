package step

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// moveStage is how far a move between live machines has got. The package's doc describes each.
type moveStage int

const (
	notMoving moveStage = iota
	queued
	begun
	stalled
)

// move is a target's move between live machines.
type move struct {
	stage moveStage
	// from is the machine that the copy is moving from.
	from string
	// unready is a unit that moves with the copy, and whose content the new machine does not hold yet.
	unready string
	// lead is the task whose move decides for this one. It is nil if the copy moves alone.
	lead *task
	// run is set while a job that moves with the copy, or the copy itself, is in the middle of a run.
	run *wait
}

// admitted reports whether the move may go ahead.
func (m move) admitted() bool { return m.stage == begun || m.stage == stalled }

// findMoves notes each task's move, and charges those that have begun to their budgets.
func (w *work) findMoves() {
	for i := range w.tasks {
		t := &w.tasks[i]
		t.move = moveOf(&t.Target)
		switch {
		case !t.On.Alive, t.Stopped():
		case t.move.stage == begun:
			w.budgets.Of(t.Spec).Changing++
			t.Charged = true
		case t.move.stage == stalled, t.leavesFailedMove():
			w.budgets.Of(t.Spec).Stalled++
		}
	}
}

// leavesFailedMove reports whether a copy is to move on from where its last move left it broken, with no
// earlier copy to serve meanwhile.
func (t *task) leavesFailedMove() bool {
	return t.move.stage == queued && !overlaps(t.Spec) && t.Source != nil && t.Source.MovingFrom != "" && t.Source.On.Broken(t.Unit)
}

func moveOf(t *model.Target) move {
	var m move
	for _, c := range t.Copies {
		if c.On == t.On || !c.On.Alive || !c.Phase.MayRun() {
			continue
		}
		m.from = c.On.Name()
		m.stage = max(m.stage, queued)
		if c.Phase == record.Leave || c.Draining || t.InPlace() {
			m.stage = begun
		}
	}
	// Once the old copy is gone, the move lasts until the new one is healthy.
	if m.stage == notMoving && t.Current.MovingFrom != "" {
		oldIsLost := slices.ContainsFunc(t.Copies, func(c model.Held) bool { return c.On != t.On && c.On.Name() == t.Current.MovingFrom })
		switch {
		case !t.InPlace() && oldIsLost:
			m = move{stage: queued, from: t.Current.MovingFrom}
		case !t.InPlace() && t.On.Broken(t.Unit):
			m = move{stage: stalled, from: t.Current.MovingFrom}
		case !t.InPlace(), t.Health() != record.Healthy, isSkippedSuccessor(t):
			m = move{stage: begun, from: t.Current.MovingFrom}
		}
	}
	if m.stage == begun && (t.Health() == record.Unhealthy || isSkippedSuccessor(t)) {
		m.stage = stalled
	}
	return m
}

// isSkippedSuccessor reports whether systemd skips a copy that is to take over from one that ran.
func isSkippedSuccessor(t *model.Target) bool {
	// ReplacesRunning ends with an update, and the old copy may outlast that.
	succeedsRunning := t.Current.ReplacesRunning || t.Source != nil && t.Source.On.Report.Copy(t.Unit).State == record.Running
	return t.InPlace() && succeedsRunning && t.On.Report.Copy(t.Unit).Skipped()
}

// beginMoves lets queued moves begin, as far as the budgets allow. A follower goes with its principal,
// and neither begins until the new machine holds the content of both.
func (w *work) beginMoves() {
	w.findLeads()
	var leads, followers []*task
	for i := range w.tasks {
		t := &w.tasks[i]
		switch {
		case t.move.stage != queued || t.Source == nil:
		case w.movingLead(t) != t:
			followers = append(followers, t)
		default:
			leads = append(leads, t)
		}
	}
	for _, t := range followers {
		if !t.holdsContent() && !t.Source.On.Broken(t.Unit) || t.Stopped() {
			w.movingLead(t).move.unready = t.Unit
		}
	}
	w.holdForRuns(leads, followers)
	for _, t := range leads {
		switch {
		case !t.holdsContent(), t.Stopped(), t.move.unready != "", t.move.run != nil:
		case t.Source.On.Broken(t.Unit), t.Source.On.ShuttingDown():
			t.move.stage = begun
		default:
			budget := w.budgets.Of(t.Spec)
			if budget.Changing-budget.Serving+budget.Stalled < budget.Limit(t.Spec) {
				budget.Changing++
				t.move.stage = begun
			}
		}
	}
	for _, t := range followers {
		switch lead := w.movingLead(t); {
		case lead.move.admitted() || lead.Source == nil:
			t.move.stage = begun
		case !lead.holdsContent():
			t.move.unready = lead.Unit
		default:
			t.move.unready = lead.move.unready
		}
	}
}

// movingLead gives the task whose move decides for a moving unit.
func (w *work) movingLead(t *task) *task { return cmp.Or(t.move.lead, t) }

// findLeads gives all the moving units that MachineOf= and ties connect one lead, so that none of them stops
// before the new machine is ready for the rest. It is one that follows no other, or else the first by name.
func (w *work) findLeads() {
	var followers []*task
	linked, follows := map[*task][]*task{}, map[*task]bool{}
	for i := range w.tasks {
		t := &w.tasks[i]
		for _, principal := range w.movingPrincipals(t) {
			linked[t], linked[principal] = append(linked[t], principal), append(linked[principal], t)
			followers, follows[t] = append(followers, t), true
		}
	}
	for _, first := range followers {
		if first.move.lead != nil {
			continue
		}
		group := []*task{first}
		first.move.lead = first
		for i := 0; i < len(group); i++ {
			for _, t := range linked[group[i]] {
				if t.move.lead == nil {
					t.move.lead = first
					group = append(group, t)
				}
			}
		}
		slices.SortFunc(group, func(a, b *task) int { return cmp.Compare(a.Unit, b.Unit) })
		lead := group[max(0, slices.IndexFunc(group, func(t *task) bool { return !follows[t] }))]
		for _, t := range group {
			t.move.lead = lead
		}
	}
}

// movingPrincipals lists the moving units that a moving unit follows by name.
func (w *work) movingPrincipals(t *task) []*task {
	if t.move.stage == notMoving {
		return nil
	}
	names := slices.Clip(t.Spec.MachineOf)
	for _, link := range t.Spec.Ties {
		names = append(names, link.Target)
	}
	var principals []*task
	for _, name := range names {
		if principal := w.byUnit[name]; principal != nil && principal.move.stage != notMoving {
			principals = append(principals, principal)
		}
	}
	return principals
}

// overlaps reports whether a unit starts in its new place before it stops in the old.
func overlaps(u *manifest.Unit) bool { return u.Replica && !exclusive(u) }

// holdsContent reports whether the task's machine could start the copy without Git.
func (t *task) holdsContent() bool {
	reported := t.On.Report.Copy(t.Unit)
	prepared := reported.State == record.Ready && reported.Hash == t.order.Version.Hash
	return t.On.Alive && (prepared || t.InPlace() && reported.State.Installed())
}

// relieves reports whether the task is far enough along for the unit's copy on another machine to stop.
func (t *task) relieves(old *model.Machine) bool {
	switch {
	case t.InPlace() && !overlaps(t.Spec):
		return true // It runs in its new place already, so the old copy is one too many.
	case !t.move.admitted() || !t.holdsContent():
		return false
	case !overlaps(t.Spec), old.Broken(t.Unit):
		return true
	case t.wait != nil && t.wait.needsRoom:
		return true // Two replicas that swap machines would otherwise wait for each other.
	case t.isSkippedBeside(old):
		return false
	}
	return t.InPlace() && t.Health() == record.Healthy
}

// skippedSuccessors lists the copies that run on because systemd skips their successors.
func (w *work) skippedSuccessors() []Wait {
	var waits []Wait
	for _, s := range w.sites {
		for _, c := range s.unwanted {
			if t := w.byUnit[c.Unit]; t != nil && c.Phase == record.Run && s.Alive && t.isSkippedBeside(s.Machine) {
				reason := record.Reason{Code: record.SuccessorSkipped, Machine: t.On.Name()}
				waits = append(waits, Wait{CopyID: record.CopyID{Unit: c.Unit, Machine: s.Name()}, Reason: reason, Stuck: true})
			}
		}
	}
	return waits
}

// isSkippedBeside reports whether systemd skips the task's copy, while the one on another machine runs.
func (t *task) isSkippedBeside(old *model.Machine) bool {
	return t.InPlace() && t.On.Report.Copy(t.Unit).Skipped() && old.Report.Copy(t.Unit).State == record.Running
}

// underWay reports whether an operator's move still needs its request, to keep placement from undoing it.
func (w *work) underWay(m record.Move) bool {
	t := w.byUnit[m.Unit]
	if t == nil || t.On.Name() != m.To || t.InPlace() {
		return false
	}
	return slices.ContainsFunc(t.Copies, func(c model.Held) bool { return c.On != t.On && c.Phase == record.Run })
}

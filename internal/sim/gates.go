package sim

import (
	"slices"
	"time"

	"steward/executor"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/internal/view"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// noteDelivery notes, in a round of releases, how things stand when a unit with WaitFor= or Promote= gets
// content. u is nil if the copy is new.
func (s *systemd) noteDelivery(u *unit, c executor.Copy) {
	w, gets := s.w, describe(c.Content, c.Shipped)
	if w.history.Round().Kind != history.Releases || u != nil && describe(u.Content, u.Shipped) == gets {
		return
	}
	accepted := w.accepted()
	i := slices.IndexFunc(accepted.families, func(f worktree.Family) bool { return slices.Contains(f.Units, c.Name) })
	if i < 0 || accepted.families[i].Option("WaitFor") == "" && accepted.families[i].Option("Promote") == "" {
		return
	}
	d := history.Delivery{CopyID: record.CopyID{Unit: c.Name, Machine: s.host.name}, Gets: gets, Survey: w.survey()}
	if job := accepted.Repo.Unit(accepted.families[i].Option("WaitFor")); job != nil && job.RunOnce {
		d.JobWasDone = w.succeeded[job.Name+accepted.Repo.Render(job, manifest.Machine{}).Traits.OnceAs]
	}
	w.history.Deliveries = append(w.history.Deliveries, d)
}

// promote promotes every rollout that awaits it, and reports whether there is any.
func (w *world) promote() bool {
	found := false
	for _, r := range w.view().Status().Rollouts {
		if r.Phase == record.AwaitingPromotion {
			found = true
			w.command("promotes %s", r.Units[0])
			w.history.Promotions = append(w.history.Promotions, history.Promotion{Families: r.Units, At: w.elapsed})
			w.ask(func(intent *record.Intent) { intent.Promotions = append(slices.Clip(intent.Promotions), r.Units[0]) })
		}
	}
	return found
}

func promote(w *world) { w.promote() }

// awaitsPromotion is a quick look at the stored rollouts.
func (w *world) awaitsPromotion() bool {
	for _, r := range w.store.state.Rollouts {
		if r.Phase == record.AwaitingPromotion {
			return true
		}
	}
	return false
}

// lookAndPromote is what an operator does whose wait has ended at a promotion.
func (w *world) lookAndPromote(r *history.Release) {
	r.Stops = append(r.Stops, w.survey())
	w.runFor(w.between(0, 20*time.Second))
	w.promote()
	w.runFor(time.Second)
}

// dropHopelessWaits takes WaitFor= out of the units that wait for one which fits nowhere.
func (w *world) dropHopelessWaits(status view.Status) {
	if status.Commit != w.git.tip().ID {
		return
	}
	if len(status.Unplaced) == 0 {
		return
	}
	dropped := false
	next := w.view().Next
	for _, wait := range slices.Concat(next.Waits, next.Behind) {
		if wait.Reason.Code == record.PrerequisiteFailed && wait.Reason.Value == "unplaced" {
			dropped = w.author.DropWait(unitfile.TemplateOf(wait.Unit)) || dropped
		}
	}
	if dropped {
		w.commit(draft{mustRead(w.author.Tree), "stop waiting"})
		w.sync()
	}
}

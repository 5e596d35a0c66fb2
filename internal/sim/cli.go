package sim

import (
	"steward/internal/preview"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
)

// view is the cluster as `stewardd status` shows it on a host that has every commit.
func (w *world) view() *view.View { return view.New(w.store.read(), w.git.find, w.now()) }

// progress is what `stewardd wait` is told of a commit.
func (w *world) progress(c *commit) view.Progress {
	return w.view().Progress(c.ID, func(later string) bool { return later != "" && w.git.at(later).includes(c.ID) })
}

// plan is `stewardd plan --live`, in a checkout of the branch's tip.
func (w *world) plan() *history.Plan {
	state, clone := w.store.read(), view.Clone(w.git.find)
	cluster := view.Cluster(state, w.git.tip().Repo, w.now())
	shown, _ := preview.Scenario{
		Cluster: cluster, Baseline: step.BaselineOf(clone.Repo(state.Head.Accepted), cluster), Now: w.now(),
		ApprovesRemoval: w.git.approves(state.Head.Accepted),
		Contents:        func(ids []record.CopyID) ([]*manifest.Content, error) { return view.Contents(state, clone, ids), nil },
	}.Preview() // Only Contents could fail.

	plan := &history.Plan{Held: shown.Hold != ""}
	for _, c := range shown.Changes {
		w.logf("plan", "%s %s on %s: %s", c.Action, c.Unit, c.Machine, c.Reason)
		if c.Action != preview.Update {
			change := history.Change{Action: history.Action(c.Action), CopyID: record.CopyID{Unit: c.Unit, Machine: c.Machine}}
			plan.Changes = append(plan.Changes, history.PlannedChange{
				Change: change, IfRunning: c.Code == record.ChangedIfRunning, ForAddresses: c.Code == record.AddressesChange,
			})
		}
	}
	return plan
}

package sim

import (
	"slices"
	"strings"
	"time"

	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/preview"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/view"
	"steward/manifest"
	"steward/planner/step"
)

// release previews one commit, pushes it, and notes what then happens.
func (w *world) release() {
	change := pick(w, editUnit, editUnit, breakUnit, placeUnit, addUnit, removeUnits, removeUnits, drainHost)
	foreign := w.countForeign()
	commit := w.repo.commit(change(w))
	p := &history.Preview{Said: w.preview(commit), From: w.elapsed, Before: len(w.placed()), HealthyAfter: healthyAfter}
	p.Approved = strings.HasSuffix(commit.Message, approval)
	edited := w.repo.named(w.history.Round().Edited)
	if edited != nil {
		p.Allowance = edited.allowance()
	}
	w.pushCommit(commit)

	for end := w.elapsed + convergeWithin; w.elapsed < end; {
		w.runFor(lookEvery)
		outcome := w.view().Progress(commit.ID, func(later string) bool { return position(later) >= position(commit.ID) }).Outcome
		if outcome == view.Held {
			p.Happened.Held = true
			approve(w)
		} else if outcome != "" {
			break
		}
	}
	p.To = w.elapsed
	p.Happened.Placed, p.Happened.Restarted = w.placed(), w.restartedSince(p.From)
	w.eachUnit(func(h *host, u *unit) {
		if behaviourOf(u.Content) != works && edited.rollsBack() {
			p.NotRolledBack = append(p.NotRolledBack, u.Name+" on "+h.name)
		}
	})
	// A preview cannot know that a version will fail, or that a new name is one of a host's own.
	if w.repo.faulty() || w.countForeign() != foreign {
		p.Said.Placed, p.Said.Restarted = p.Happened.Placed, p.Happened.Restarted
	}
	w.history.Round().Preview = p
}

func (w *world) countForeign() int {
	count := 0
	for _, h := range w.hosts {
		count += len(h.foreign)
	}
	return count
}

// preview is `stewardd plan --live`.
func (w *world) preview(commit *commits.Commit) history.Outcome {
	state, clone := w.store.read(), view.Clone(w.git.find)
	cluster := view.Cluster(state, commit.Repo, w.now())
	plan, _ := preview.Scenario{
		Cluster: cluster, Baseline: step.BaselineOf(clone.Repo(state.Head.Accepted), cluster), Now: w.now(),
		ApprovesRemoval: commits.ApprovesRemoval(commit.Message),
		Contents:        func(ids []record.CopyID) ([]*manifest.Content, error) { return view.Contents(state, clone, ids), nil },
	}.Preview() // Only Contents could fail.

	said := history.Outcome{Held: plan.Hold != ""}
	for _, p := range plan.Placements {
		said.Placed = append(said.Placed, p.Unit+" on "+p.Machine)
	}
	for _, c := range plan.Changes {
		if c.Action == preview.Restart {
			said.Restarted = append(said.Restarted, c.Unit+" on "+c.Machine)
		}
	}
	slices.Sort(said.Placed)
	slices.Sort(said.Restarted)
	return said
}

// eachUnit visits every unit that is installed on a host, except the guard.
func (w *world) eachUnit(visit func(*host, *unit)) {
	for _, h := range w.hosts {
		if h.systemd == nil {
			continue
		}
		for _, name := range h.systemd.names() {
			if name != fence.Unit {
				visit(h, h.systemd.units[name])
			}
		}
	}
}

func (w *world) placed() []string {
	var placed []string
	w.eachUnit(func(h *host, u *unit) { placed = append(placed, u.Name+" on "+h.name) })
	slices.Sort(placed)
	return placed
}

// restartedSince lists the copies that have run both before and since a time.
func (w *world) restartedSince(since time.Duration) []string {
	var restarted []string
	w.eachUnit(func(h *host, u *unit) {
		if u.runs > 0 && u.installed < since && w.history.Runs[u.run].From > since {
			restarted = append(restarted, u.Name+" on "+h.name)
		}
	})
	slices.Sort(restarted)
	return restarted
}

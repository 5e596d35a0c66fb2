package cli

import (
	"context"
	"slices"
	"time"

	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/events"
	"steward/internal/history"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/view"
)

func init() { time.Local = time.UTC } // Transcripts show times.

// chronicle is the events of a story.
type chronicle struct {
	witness events.Witness
	queue   events.Queue
	stored  []record.Event
}

// record does for one decision what the leader's recorder does.
func (s *story) record(state *record.State, d leader.Decision) {
	c, clone := &s.chronicle, leadersClone{leadersSources{s}}
	writes := history.Advance(history.Stored(state), view.New(state, clone.Find, s.now), clone, s.now).WritesOver(state)
	for _, changed := range writes.Changed {
		codec.Apply(s.state, codec.Entry{Key: changed.Key(), Value: codec.Deployment(changed), Revision: s.state.Revision})
	}
	c.queue.Add(s.now, slices.Concat(c.witness.See(state), writes.Events, events.News(state, d.Noticed), events.News(state, d.Events))...)
	c.witness.Expect(events.Orders{State: state, Writes: d.Changes.Assignments, Plan: d.Plan, Repo: d.Repo})
	batch := c.queue.Take()
	c.add(batch.Added, batch.Dropped)
}

func (c *chronicle) add(added []record.Event, dropped []record.Key) {
	c.stored = slices.DeleteFunc(c.stored, func(e record.Event) bool { return slices.Contains(dropped, e.Key()) })
	for _, e := range added {
		stored, _ := codec.DecodeEvent(codec.Event(e))
		c.stored = append(c.stored, stored)
	}
}

type leadersClone struct{ leadersSources }

func (l leadersClone) Descends(commit, ancestor string) (bool, error) {
	return l.leadersSources.Descends(commit, ancestor), nil
}

func (h *storyHost) Between(base, tip string) commits.Log {
	if h.Find(tip) == nil {
		return nil
	}
	return leadersSources{h.story}.Between(base, tip)
}

func (h *storyHost) AddEvents(_ context.Context, added []record.Event, dropped []record.Key) error {
	h.story.chronicle.add(added, dropped)
	return nil
}

func (h *storyHost) ReadEvents(_ context.Context, r cluster.EventRange) (cluster.Events, error) {
	recent := slices.DeleteFunc(slices.Clone(h.story.chronicle.stored), func(e record.Event) bool { return e.At.Before(r.Since) })
	return cluster.Events{List: recent, Revision: h.story.state.Revision}, nil
}

// countedRuns is what a machine has counted of a copy, with the orders that its run was for.
type countedRuns struct {
	record.Runs
	hash    string
	restart int64
}

// withRuns begins a run for each version and each restart.
func (s *story) withRuns(machine string, r record.CopyReport) record.CopyReport {
	if s.runs == nil || !r.State.Installed() {
		return r
	}
	id := record.CopyID{Unit: r.Unit, Machine: machine}
	counted := s.runs[id]
	switch {
	case counted.hash != r.Hash:
		counted = countedRuns{record.Runs{Started: s.runTime()}, r.Hash, r.Restart}
	case counted.restart != r.Restart:
		counted = countedRuns{record.Runs{Started: s.runTime(), Restarts: counted.Restarts + 1}, r.Hash, r.Restart}
	}
	s.runs[id] = counted
	r.Runs, r.Crashes = counted.Runs, min(counted.Failures, record.RepeatedCrashes)
	return r
}

// runTime differs from run to run, although a story's clock stands still.
func (s *story) runTime() time.Time {
	return s.now.Add(time.Duration(s.state.Revision) - time.Millisecond)
}

func (s *story) crash(id record.CopyID) {
	counted := s.runs[id]
	counted.Started = s.runTime()
	counted.Restarts++
	counted.Failures++
	counted.LastFailure = record.Reason{Code: record.RunFailed, Value: "signal"}
	s.runs[id] = counted
	s.act([]string{id.Machine})
}

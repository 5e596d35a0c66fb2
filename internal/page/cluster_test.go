package page

import (
	"context"
	"sync/atomic"
	"time"

	"steward/internal/api"
	"steward/internal/events"
	"steward/internal/history"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
)

// cluster stands in for the API. Its past is the one that leads to [bruised].
type cluster struct {
	status  atomic.Pointer[view.Status]
	history []history.Entry
	events  []events.Event
	why     view.Why
	// err fails all but Recent, and reads counts those calls.
	err   error
	reads atomic.Int64
}

func (c *cluster) set(status view.Status) { c.status.Store(&status) }

func (c *cluster) Recent(context.Context) view.Status { return *c.status.Load() }

func (c *cluster) History(context.Context) (api.History, error) {
	c.reads.Add(1)
	return api.History{Commits: c.history}, c.err
}

func (c *cluster) Events(_ context.Context, q api.EventQuery) (api.Events, error) {
	c.reads.Add(1)
	var found api.Events
	for _, e := range c.events {
		if q.Matches(record.Event{Unit: e.Unit}) {
			found.Events = append(found.Events, e)
		}
	}
	return found, c.err
}

func (c *cluster) Why(context.Context, string) (view.Why, error) {
	c.reads.Add(1)
	return c.why, c.err
}

func newCluster(status view.Status) *cluster {
	c := &cluster{history: pastDeployments(), events: pastEvents()}
	c.set(status)
	for _, unit := range []string{"app@1.service", "app@10.service", "app@2.service"} {
		c.why.Units = append(c.why.Units, view.Explained{
			Unit: unit, Machines: []string{"web-1"}, Worded: words.Of(saying("it is there already")), Possible: []string{"m-10", "m-9"},
			RuledOut: []view.RuledOut{{Worded: words.Of(saying("needs Role=web, has worker")), Machines: []string{"work-9"}}},
		})
	}
	return c
}

func pastDeployments() []history.Entry {
	note := func(commit, subject string) record.CommitNote {
		return record.CommitNote{Commit: commit, Subject: subject, Author: "Ada"}
	}
	at := func(minutes, seconds time.Duration) time.Time {
		return noon.Add(minutes*time.Minute + seconds*time.Second)
	}
	undone := record.Reason{Code: record.UpdateRolledBack, Unit: "app@1.service", Machine: "web-1", Commit: "389ce3833333"}.Because(exited)
	return []history.Entry{
		history.Show(record.Deployment{
			CommitNote: note("5d20e8a11111", "Mend a typo"), At: at(20, 0), Ended: at(20, 0), Outcome: record.OutcomeLive,
			Edits: []record.Edit{{Kind: record.MachineChanged, Name: "m-1"}},
		}),
		history.Show(record.Deployment{
			CommitNote: note("389ce3833333", "Release version 2"), At: at(10, 0), Ended: at(10, 2), Outcome: record.OutcomeRolledBack,
			Edits: []record.Edit{{Kind: record.UnitChanged, Name: "app@.service"}}, Reasons: []record.Reason{undone},
		}),
		history.Show(record.Deployment{
			CommitNote: note("1b9392022222", "Add the app"), Earlier: []record.CommitNote{note("0c4e7d144444", "Add the agent")},
			At: at(0, 0), Ended: at(0, 4), Outcome: record.OutcomeLive,
			Edits: []record.Edit{{Kind: record.UnitAdded, Name: "agent.service"}, {Kind: record.UnitAdded, Name: "app@.service"}},
		}),
	}
}

func pastEvents() []events.Event {
	var shown []events.Event
	for i, e := range []record.Event{
		{Kind: record.CommandGiven, Command: "drain m-3", By: "token ci", Machine: "m-3"},
		{Kind: record.CopyCrashed, Unit: "app@2.service", Machine: "web-1", Reason: exited, Times: 4},
		{Kind: record.MachineLost, Machine: "work-9"},
		{Kind: record.UnitMoving, Unit: "scheduler.service", From: "work-9", To: "web-1", Reason: saying("work-9 is lost")},
	} {
		e.At = noon.Add(time.Duration(30+i) * time.Minute)
		shown = append(shown, events.Show(e))
	}
	return shown
}

package step

import (
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// runPatience is how long a move or a drain waits for a job's run before it counts as failed. The run goes on.
const runPatience = time.Hour

// mayFinish reports whether a copy that its machine is to lose may first finish a run. It may not once Git
// no longer wants the job to run at all.
func (w *work) mayFinish(m *model.Machine, unit string) bool {
	spec := w.Repo.Unit(unit)
	return spec != nil && spec.IsJob() && spec.State != manifest.Inactive && m.Alive && !m.ShuttingDown()
}

// awaitedRun says which run keeps a copy on a machine that is to lose it. It is nil if none does.
func (w *work) awaitedRun(m *model.Machine, c record.Copy) *wait {
	isLeftToRun := c.Phase == record.Run || c.Phase == record.Leave && !c.Job.FinishingSince.IsZero()
	if !isLeftToRun || !w.mayFinish(m, c.Unit) || !m.Report.Copy(c.Unit).RunUnderWay() {
		return nil
	}
	if since := c.Job.FinishingSince; !since.IsZero() && w.Now.Sub(since) >= runPatience {
		return &wait{reason: record.Reason{Code: record.RunOverdue, Unit: c.Unit, Machine: m.Name(), Wait: runPatience}, stuck: true}
	}
	return &wait{reason: record.Reason{Code: record.AwaitsRun, Unit: c.Unit, Machine: m.Name()}}
}

// holdForRuns notes the queued moves that wait for a run. A job may need the units that it moves with,
// so its run keeps them all where they are.
func (w *work) holdForRuns(leads, followers []*task) {
	for _, group := range [][]*task{leads, followers} {
		for _, t := range group {
			if run := w.awaitedRun(t.Source.On, *t.Source.Copy); run != nil {
				w.movingLead(t).move.run = run
			}
		}
	}
	for _, t := range followers {
		t.move.run = w.movingLead(t).move.run
	}
}

// withFinishing completes the next state of a copy that its machine is to lose. A run can begin between a
// report and the withdrawal, so every job that is withdrawn may finish one.
func (w *work) withFinishing(s *site, before, next record.Copy) record.Copy {
	run := w.awaitedRun(s.Machine, before)
	waits := next.Phase == record.Run && run != nil && w.byUnit[next.Unit] != nil
	finishes := next.Phase == record.Leave && w.mayFinish(s.Machine, next.Unit) && (before.Phase == record.Run || !before.Job.FinishingSince.IsZero())
	switch {
	case !waits && !finishes:
		next.Job.FinishingSince = time.Time{}
	case before.Job.FinishingSince.IsZero():
		next.Job.FinishingSince = w.Now.UTC()
	}
	next.Job.Overdue = run != nil && run.stuck
	return next
}

// runWaits lists the copies that stay for their runs, and says how long it takes until the first is overdue.
func (w *work) runWaits() (waits []Wait, soonest time.Duration) {
	for _, s := range w.sites {
		for _, c := range s.unwanted {
			run := w.awaitedRun(s.Machine, c)
			if run == nil {
				continue
			}
			waits = append(waits, Wait{CopyID: record.CopyID{Unit: c.Unit, Machine: s.Name()}, Reason: run.reason, Stuck: run.stuck})
			soonest = sooner(soonest, c.Job.FinishingSince.Add(runPatience).Sub(w.Now))
		}
	}
	return waits, soonest
}

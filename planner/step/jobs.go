package step

import (
	"maps"

	"steward/internal/record"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// recallJobs adds to the stored records of jobs and timers all that the machines know. It returns the
// result, and the records that differ from the stored ones.
func (c *Cluster) recallJobs(stored record.Jobs, machines []*model.Machine) (all, changed record.Jobs) {
	changed = record.Jobs{}
	learn := func(unit string, news record.Job) {
		if spec := c.Repo.Unit(unit); spec != nil && spec.Global {
			return // Each machine's copy has a past of its own.
		}
		known, isChanged := changed[unit]
		if !isChanged {
			known = stored[unit]
		}
		if merged := known.With(news); !merged.Equal(known) {
			changed[unit] = merged
		}
	}
	for _, m := range machines {
		for unit, job := range m.Report.Jobs {
			learn(unit, job)
		}
		for i := range m.Assignment.Copies {
			// The orders outlast a record that is damaged.
			if held := &m.Assignment.Copies[i]; held.Job.LastRun.Version != "" {
				learn(held.Unit, held.Job.Known())
			}
		}
	}
	for _, m := range machines {
		for i := range m.Report.Copies {
			if reported := &m.Report.Copies[i]; reported.State == record.Done {
				learn(reported.Unit, c.successOf(m, *reported))
			}
		}
	}
	if len(changed) == 0 {
		return stored, nil
	}

	all = stored.Clone()
	maps.Copy(all, changed)
	all.Trim(func(unit string) bool { return c.Repo.Unit(unit) != nil })
	maps.DeleteFunc(changed, func(unit string, job record.Job) bool { return all[unit].IsZero() || job.Equal(stored[unit]) })
	for unit := range stored {
		if all[unit].IsZero() {
			changed[unit] = record.Job{}
		}
	}
	return all, changed
}

// successOf is the run behind a copy that is reported as done, if it is to run once. That is all there is to
// go by for a run that a release without RunOnce= has made.
func (c *Cluster) successOf(m *model.Machine, reported record.CopyReport) record.Job {
	held, _ := record.FindCopy(m.Copies, reported.Unit)
	version := held.Version
	if spec := c.Repo.Unit(reported.Unit); spec != nil && spec.RunOnce && !version.RunOnce.Applies() {
		version = model.VersionOf(c.Repo.Render(spec, m.Merged), "")
	}
	if version.Hash != reported.Hash {
		return record.Job{}
	}
	run := record.JobRun{Version: version.RunOnce.Version, Restart: reported.Restart, Succeeded: true, At: c.Now.UTC()}
	return record.Job{Runs: []record.JobRun{run}}
}

// jobOrders tell a copy that is granted what the cluster remembers of it. A timer that runs keeps its
// own last trigger, so its assignment is not rewritten each time that it fires.
func (w *work) jobOrders(t *task) record.JobOrders {
	once := t.order.Version.RunOnce
	switch {
	case once.Applies():
		return record.JobOrders{LastRun: w.jobs[t.Unit].Run(once.Version)}
	case t.InPlace():
		return record.JobOrders{Triggered: t.Current.Job.Triggered}
	case unitfile.KindOf(t.Unit) == unitfile.Timer && !t.Spec.Global:
		return record.JobOrders{Triggered: w.jobs[t.Unit].Triggered}
	}
	return record.JobOrders{}
}

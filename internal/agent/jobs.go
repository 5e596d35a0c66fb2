package agent

import (
	"strings"
	"time"

	"steward/executor"
	"steward/executor/decide"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// neverAgain makes systemd skip a job that has had its run, whichever unit or person starts it.
var neverAgain = unitfile.Setting{Section: "Unit", Key: "ConditionPathExists", Value: "!/"}

// noteJobs adds to the machine's memory of jobs and timers what the leader and the executor say. That goes
// to disk, so that it outlasts a reboot that comes before the leader has heard of it, or together with a loss of the store.
func (m Memory) noteJobs(status executor.Status, now time.Time) Memory {
	var jobs record.Jobs // It stays nil while there is no news, since the held map may be shared.
	for _, c := range m.held.Assignment.Copies {
		trace, hasTrace := status.Traces[c.Unit]
		if !hasTrace && c.Job.LastRun.Version == "" {
			continue
		}
		known := m.held.Jobs[c.Unit]
		next := known.With(c.Job.Known()).With(record.Job{Runs: []record.JobRun{runOf(c, trace, now)}, Triggered: trace.Triggered})
		next = next.With(record.Job{Runs: []record.JobRun{m.resolved.comparisons[c.Unit].inheritedRun(next, status)}})
		if next.Equal(known) {
			continue
		}
		if jobs == nil {
			jobs = m.held.Jobs.Clone()
		}
		jobs[c.Unit] = next
		m.disk = max(m.disk, Incomplete)
	}
	if jobs != nil {
		jobs.Trim(func(unit string) bool {
			_, assigned := m.held.Assignment.Copy(unit)
			return assigned
		})
		m.held.Jobs = jobs
	}
	return m
}

// runOf is the run that a trace tells of, if it is one that must not be repeated.
func runOf(c record.Copy, trace decide.Trace, now time.Time) record.JobRun {
	hash, _, _ := strings.Cut(trace.Hash, fillingMark)
	for _, version := range []*record.Version{&c.Version, c.Fallback()} {
		if version != nil && version.Hash == hash && (trace.Succeeded || version.RunOnce.NoRetry) {
			return record.JobRun{Version: version.RunOnce.Version, Restart: trace.Restart, Succeeded: trace.Succeeded, At: now.UTC()}
		}
	}
	return record.JobRun{}
}

// spent says whether a job that runs once has had the run of its version. It is NoPast if a run is due.
func (s *situation) spent(c record.Copy) decide.Past {
	job := s.memory.held.Jobs[c.Unit]
	switch run := job.Run(c.RunOnce.Version); {
	case run.Version == "" || !job.Answers(c.Restart):
		return decide.NoPast
	case run.Succeeded:
		return decide.HasFinished
	}
	return decide.HasBegun
}

// finishing names the withdrawn jobs whose runs are left to end by themselves.
func (s *situation) finishing() []string {
	if s.ShuttingDown || s.memory.sync == Displaced {
		return nil
	}
	var units []string
	for _, c := range s.assignment().Copies {
		if c.Phase == record.Leave && !c.Job.FinishingSince.IsZero() {
			units = append(units, c.Unit)
		}
	}
	return units
}

// jobNews is what the machine knows of the jobs and timers in its assignment, and that does not say. So a
// report that confirms a stop also tells of the last run.
func (s *situation) jobNews() record.Jobs {
	news := record.Jobs{}
	for unit, job := range s.memory.held.Jobs {
		c, assigned := s.assignment().Copy(unit)
		if !assigned {
			continue
		}
		if job.Triggered.After(c.Job.Triggered) {
			news.Add(unit, record.Job{Triggered: job.Triggered})
		}
		for _, version := range []*record.Version{&c.Version, c.Fallback()} {
			if version != nil && job.Run(version.RunOnce.Version).Supersedes(c.Job.LastRun) {
				news.Add(unit, record.Job{Runs: []record.JobRun{job.Run(version.RunOnce.Version)}})
			}
		}
		// The job may be given its other ciphertexts on another machine.
		if q := s.memory.resolved.comparisons[unit]; q.commit != "" {
			news.Add(unit, record.Job{Runs: []record.JobRun{job.Run(q.nextJob)}})
		}
	}
	if len(news) == 0 {
		return nil
	}
	return news
}

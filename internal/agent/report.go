package agent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"steward/executor"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/internal/record"
	"steward/manifest"
)

// report tells the leader of everything that is installed, and of each assigned copy that is not.
func (s *situation) report(acted bool) record.Report {
	m, assignment := &s.memory, s.assignment()
	report := record.Report{
		Epoch: assignment.Epoch, Serial: assignment.Serial, SeenEpoch: m.seenEpoch, SeenUnreadable: m.seenUnreadable,
		Acted: acted, Fencing: s.fences(), Foreign: m.foreign.names, Problem: m.resolved.problem, Jobs: s.jobNews(),
		Started: m.held.Started, Artifacts: s.artifactReports(), KnowsTies: assignment.KnowsTies,
	}
	report.Copies = slices.Grow(report.Copies, len(assignment.Copies))
	for _, status := range s.Systemd.Copies {
		if c, _ := assignment.Copy(status.Name); c.Phase != record.Run && status.Name != fence.Unit {
			report.Copies = append(report.Copies, copyReport(status))
		}
	}
	for _, c := range assignment.Copies {
		if reported, has := s.assigned(c); has {
			report.Copies = append(report.Copies, reported)
		}
	}
	slices.SortFunc(report.Copies, func(a, b record.CopyReport) int { return strings.Compare(a.Unit, b.Unit) })

	// A lone machine forgets its epoch when it starts, so it must take the store for a new one.
	forgotEpoch := m.held.Exists() && !assignment.Exists()
	if m.seenEpoch != assignment.Epoch || m.seenUnreadable != 0 || forgotEpoch {
		// The store has lost the assignment, and the leader needs these to adopt what runs.
		report.Commit, report.Metadata, report.Jobs = m.held.Commit, assignment.Metadata, m.held.Jobs
		report.Holdings = assignment.Holdings
		for i, reported := range report.Copies {
			if c, has := assignment.Copy(reported.Unit); has {
				report.Copies[i].Version = &c.Version
				report.Copies[i].Trial = c.Trial
			}
		}
	}
	return report
}

func copyReport(c executor.CopyStatus) record.CopyReport {
	hash, filling, _ := strings.Cut(c.Hash, fillingMark)
	filling, _, _ = strings.Cut(filling, useMark)
	return record.CopyReport{
		Unit: c.Name, Hash: hash, Filling: filling, State: c.State, Load: c.Load, Active: c.Active, Sub: c.Sub, Reason: c.Cause, Restart: c.Restart,
		Execution: c.Execution, Crashes: c.Crashes, Answer: c.Answer, Runs: c.Runs,
	}
}

// assigned reports on a copy that is granted, or that is being prepared and is not installed.
func (s *situation) assigned(c record.Copy) (reported record.CopyReport, has bool) {
	isInstalled, why := s.isInstalled(c.Unit), s.memory.resolved.missing[c.Unit]
	switch {
	case s.ShuttingDown && !isInstalled:
	case c.Phase == record.Run:
		return s.granted(c), true
	case c.Phase != record.Prepare || isInstalled:
	case s.memory.held.Contents[c.Hash] != nil:
		return s.prepared(c)
	case !why.IsZero():
		return record.CopyReport{Unit: c.Unit, State: record.Missing, Reason: why}, true
	}
	return record.CopyReport{}, false
}

// granted reports on a copy that should be running. It starts from what systemd says, and each later
// clause overrules the ones before it.
func (s *situation) granted(c record.Copy) record.CopyReport {
	status := s.installed(c.Unit)
	r := copyReport(status)
	r.Unit = c.Unit
	r.Port = c.Port
	r.Waived = c.Waived
	r.Comparison = s.comparisonOf(c.Unit)
	// A wipe can lower the assigned number. If a second wipe adopted the higher one, it would be a new request.
	r.Restart = min(r.Restart, c.Restart)
	r.State = cmp.Or(r.State, record.Pending)

	if c.Stopped && r.State == record.Stopped {
		return r // Whatever would keep it from running does not matter yet.
	}

	if s.Systemd.Serial != 0 {
		verdict := s.memory.health.Verdict(c.Unit)
		r.Health = verdict.Health
		if verdict.Health != record.Healthy {
			r.Reason = verdict.Reason.Or(r.Reason)
		}
	}

	if expanded := s.memory.expansions[c.Unit]; expanded.failure.IsZero() {
		r.Stale = expanded.addresses != addressesInUse
	} else {
		r.State, r.Reason = record.Blocked, expanded.failure
	}

	if why := s.memory.resolved.missing[c.Unit]; !why.IsZero() {
		r.Reason = why
		if status.Hash == "" && status.Load != "loaded" {
			r.State = record.Missing
		}
	}

	if s.fenced(c) && s.guardFor(c) != GuardRunning {
		r.Unbound = true
		if r.State != record.Running && r.State != record.Done && r.State != record.Stopping {
			r.State, r.Reason = s.withoutGuard()
		}
	}
	return r
}

// withoutGuard is the state of a fenced copy that is down while the guard does not run.
func (s *situation) withoutGuard() (record.CopyState, record.Reason) {
	sync := s.memory.sync
	aboutToBeFed := sync == Confirmed && s.Standing == InTouch
	if s.guard != GuardExpired || aboutToBeFed || !sync.trusted() {
		return record.Pending, awaitsGuard
	}
	return record.Blocked, noLease
}

// subjects lists the copies whose health matters, each with the rules of the content that it runs.
func (m Memory) subjects(systemd executor.Status) []health.Subject {
	subjects := make([]health.Subject, 0, len(m.held.Assignment.Copies))
	for _, c := range m.held.Assignment.Copies {
		status := installed(systemd, c.Unit)
		if c.Phase != record.Run || c.Stopped || status.Name == "" {
			continue
		}
		reported := copyReport(status)
		content := cmp.Or(m.held.Contents[reported.Hash], m.held.Contents[c.Hash], &manifest.Content{})
		subject := health.Subject{
			CopyReport: reported, Run: status.Run, Failures: status.Failures, Pardons: status.Pardons, Unloadable: status.Unloadable,
			Rules: content.Health, Triggered: content.Triggered, OnDemand: !content.In(c.Use).Start, Interrupted: status.Interrupted,
		}
		subject.Port, subject.Mounts = c.Port, mountsFor(status)
		if q := m.resolved.comparisons[c.Unit]; q.changesNothing(systemd) && q.pair.Next.Hash == reported.Hash {
			subject.Continues = q.pair.Old.Hash
		}
		subjects = append(subjects, subject)
	}
	return subjects
}

// Departing returns the machine's record as it must stand before the machine gives up its lease, and
// for how long its fenced units may then run on.
func Departing(machine record.Machine, how record.Departure) (departed record.Machine, keep time.Duration) {
	keep = max(machine.FenceDelay, record.PlannedStop)
	machine.Departure = how
	machine.FenceDelay = keep + record.Lease // The lease ends early, and the leader counts on a whole one.
	return machine, keep
}

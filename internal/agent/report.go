package agent

import (
	"cmp"
	"slices"
	"strings"

	"steward/executor"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/manifest"
	"steward/planner"
)

// report tells the leader of everything that is installed, and of each assigned copy that is not.
func (s situation) report() planner.Report {
	report := planner.Report{
		Epoch: s.assignment.Epoch, Serial: s.assignment.Serial, Seen: s.seen, Acted: s.acted,
		Fencing: s.fencing, Foreign: s.foreign, Problem: s.problem,
	}
	for _, installed := range s.status.Copies {
		if c, _ := s.assignment.Copy(installed.Name); c.Phase != planner.Run && installed.Name != fence.Unit {
			report.Copies = append(report.Copies, copyReport(installed))
		}
	}
	for _, c := range s.assignment.Copies {
		switch installed := s.installed(c.Unit); {
		case c.Phase == planner.Run && (!s.leaving || installed.Name != ""):
			report.Copies = append(report.Copies, s.granted(c, installed))
		case c.Phase != planner.Prepare || installed.Name != "" || s.leaving:
		case s.contents[c.Hash] != nil:
			report.Copies = append(report.Copies, planner.CopyReport{Unit: c.Unit, Hash: c.Hash, State: planner.Ready})
		case s.missing[c.Unit] != "":
			report.Copies = append(report.Copies, planner.CopyReport{Unit: c.Unit, State: planner.Missing, Reason: s.missing[c.Unit]})
		}
	}
	if s.seen != s.assignment.Epoch {
		report.Commit = s.commit
		for i, reported := range report.Copies {
			if c, assigned := s.assignment.Copy(reported.Unit); assigned {
				report.Copies[i].Version = &c.Version
			}
		}
	}
	slices.SortFunc(report.Copies, func(a, b planner.CopyReport) int { return strings.Compare(a.Unit, b.Unit) })
	return report
}

func copyReport(c executor.CopyStatus) planner.CopyReport {
	return planner.CopyReport{Unit: c.Name, Hash: c.Hash, State: planner.CopyState(c.State), Load: c.Load, Active: c.Active, Sub: c.Sub, Reason: c.Reason, Restart: c.Restart}
}

// granted reports on a copy that should be running.
func (s situation) granted(c planner.Copy, installed executor.CopyStatus) planner.CopyReport {
	r := copyReport(installed)
	r.Unit, r.State, r.Port = c.Unit, cmp.Or(r.State, planner.Pending), c.Port
	if verdict := s.verdicts[c.Unit]; verdict.Health == planner.Healthy {
		r.Health = verdict.Health
	} else {
		r.Health, r.Reason = verdict.Health, cmp.Or(verdict.Reason, r.Reason)
	}
	if e := s.expansions[c.Unit]; e != nil && e.err != nil {
		r.State, r.Reason = planner.Blocked, e.err.Error()
	} else if e != nil {
		r.Stale = e.stale
	}
	if why := s.missing[c.Unit]; why != "" {
		if r.Reason = why; installed.Hash == "" && installed.Load != "loaded" {
			r.State = planner.Missing
		}
	}
	if s.fenced(c) && !s.guardRuns() {
		r.Hash = "" // the leader takes a matching hash as proof that the copy is bound
		switch {
		case r.State == planner.Running, r.State == planner.Done:
		case s.guardValid || s.confirmed || !s.trusted:
			r.State, r.Reason = planner.Pending, "waiting for "+fence.Unit
		default:
			r.State, r.Reason = planner.Blocked, noLease
		}
	}
	return r
}

// subjects lists the copies whose health matters, each with the rules of the content that it runs.
func (s situation) subjects() []health.Subject {
	var subjects []health.Subject
	for _, c := range s.assignment.Copies {
		if installed := s.installed(c.Unit); c.Phase == planner.Run && installed.Name != "" {
			content := cmp.Or(s.contents[installed.Hash], s.contents[c.Hash], &manifest.Content{})
			subject := health.Subject{CopyReport: copyReport(installed), Run: installed.Run, Failures: installed.Failures, Rules: content.Health, Triggered: content.Triggered}
			subject.Port = c.Port
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

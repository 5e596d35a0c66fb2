package agent

import (
	"slices"

	"steward/executor"
	"steward/executor/decide"
	"steward/internal/record"
)

// candidates lists the copies to prepare whose content is at hand and filled in, for the executor to check.
func (s *situation) candidates() []executor.Copy {
	if s.ShuttingDown {
		return nil
	}
	var candidates []executor.Copy
	for _, c := range s.assignment().Copies {
		content, expanded := s.memory.held.Contents[c.Hash], s.memory.expansions[c.Unit]
		if c.Phase == record.Prepare && content != nil && expanded.failure.IsZero() {
			candidates = append(candidates, executor.Copy{Name: c.Unit, Content: content, Shipped: expanded.shipped, Tolerates: c.Tolerates})
		}
	}
	return candidates
}

// prepared reports on a copy to prepare whose content is at hand. There is nothing to say until it has been checked.
func (s *situation) prepared(c record.Copy) (reported record.CopyReport, has bool) {
	reported = record.CopyReport{Unit: c.Unit, Hash: c.Hash, Filling: c.Filling, State: record.Missing}
	reported.Reason = s.memory.expansions[c.Unit].failure
	if !reported.Reason.IsZero() {
		return reported, true
	}
	if s.memory.goal.Serial == 0 || s.Systemd.Serial != s.memory.goal.Serial {
		return record.CopyReport{}, false
	}
	reported.Reason = s.Systemd.Unfit[c.Unit]
	switch {
	case reported.Reason.IsZero():
		reported.State = record.Ready
	case reported.Reason.IsPreparing():
		return record.CopyReport{}, false
	}
	return reported, true
}

// resumedVersions gives the versions that the machine was granted when stewardd last ran, by unit. If the host has
// rebooted since, they may have run although the executor has no record of them. Those that it has refused in this boot have not.
func resumedVersions(saved record.Assignment, lastReport record.Report) map[string]record.Version {
	refusals := []record.Code{record.CannotStart, record.NoPodman, record.PodmanRefuses, record.CannotGenerate}
	versions := map[string]record.Version{}
	for _, c := range saved.Copies {
		reason := lastReport.Copy(c.Unit).Reason
		if c.Phase == record.Run && !slices.Contains(refusals, reason.Code) && !reason.IsPreparing() && !reason.LacksArtifact() {
			versions[c.Unit] = record.Version{Hash: c.Hash, Filling: c.Filling}
		}
	}
	return versions
}

// pastOf says what the machine has done with a granted copy's version before.
func (s *situation) pastOf(c record.Copy) decide.Past {
	switch {
	case s.memory.held.Contents[c.Hash] == nil:
		return decide.Resumed // The last content that the machine had stands in for it.
	case s.spent(c) != decide.NoPast:
		return s.spent(c)
	case c.ReturnsFinished() && !c.RunOnce.Applies():
		return decide.HasFinished
	case c.OnTrial() && c.Same(*c.Previous):
		return decide.Returning
	case !c.Same(s.memory.resumed[c.Unit]):
		return decide.NoPast
	case c.OnTrial():
		return decide.ResumedOnTrial
	}
	return decide.Resumed
}

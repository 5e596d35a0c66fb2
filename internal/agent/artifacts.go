package agent

import (
	"maps"
	"slices"

	"steward/executor"
	"steward/internal/health"
	"steward/internal/record"
	"steward/manifest"
)

// artifactGoal has the machine fetch what the accepted commit gives its units, ahead of their turn, and those
// that it stands by for. It keeps what any content that it holds needs, such as the versions which a rollback returns to.
func (s *situation) artifactGoal() executor.ArtifactGoal {
	m := &s.memory
	goal := executor.ArtifactGoal{Standby: m.resolved.standby}
	units := slices.Clone(s.assignment().Standby)
	for _, c := range s.assignment().Copies {
		if c.Phase.NeedsContent() {
			units = append(units, c.Unit)
		}
	}
	for _, name := range units {
		u := m.resolved.repo.Unit(name)
		if u == nil || len(u.Artifacts()) == 0 {
			continue
		}
		if goal.Ahead == nil {
			goal.Ahead = map[string]manifest.Artifacts{}
		}
		goal.Ahead[u.Artifacts().Label()] = u.Artifacts()
	}
	for _, hash := range slices.Sorted(maps.Keys(m.held.Contents)) {
		goal.Keep = append(goal.Keep, m.held.Contents[hash].Artifacts...)
	}
	lacksContent := slices.ContainsFunc(s.assignment().Copies, func(c record.Copy) bool {
		return c.Phase == record.Run && m.held.Contents[c.Hash] == nil
	})
	// Until the accepted commit has been read, it is not known what an earlier run has fetched ahead.
	mayHaveFetchedAhead := m.resolved.repo == nil && len(goal.Keep)+len(s.assignment().Standby) > 0
	goal.Complete = !lacksContent && !mayHaveFetchedAhead
	return goal
}

// artifactReports says how the artifacts stand that the machine fetches ahead, once the executor has looked.
func (s *situation) artifactReports() []record.ArtifactReport {
	goal := &s.memory.goal
	if goal.Serial == 0 || s.Systemd.Serial != goal.Serial {
		return nil
	}
	var reports []record.ArtifactReport
	for _, label := range slices.Sorted(maps.Keys(goal.Artifacts.Ahead)) {
		reports = append(reports, record.ArtifactReport{Label: label, Lack: s.Systemd.LacksAhead[label]})
	}
	return reports
}

// mountsFor gives a copy's health check the artifacts that the copy has.
func mountsFor(status executor.CopyStatus) health.Mounts {
	var mounts health.Mounts
	for _, m := range status.Mounts {
		mounts = mounts.With(m.Source, m.Path)
	}
	return mounts
}

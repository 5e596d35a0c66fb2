package metrics

import (
	"context"
	"strings"

	"steward/executor/systemd"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
)

func (c *collector) collectMachine(ctx context.Context, s series) {
	local := c.Agent.Local()
	assignment := local.Assignments[c.Machine]
	report := local.Reports[c.Machine]
	s = s.with("machine", c.Machine)
	s.flag(leaseHealthy, c.Agent.JoinError() == nil)
	s.flag(commitMissing, !report.Problem.IsZero())
	repo := c.collectCommit(s, local.Head.Accepted)

	usage, err := c.readUsage(ctx, report)
	s.flag(systemdUp, err == nil)
	succeeded := c.successes.update(assignment, usage)

	s = s.with("role", strings.Join(assignment.Metadata.Roles(), ","))
	names := labelNames(repo)
	for _, reported := range report.Copies {
		unit := s.with("unit", reported.Unit)
		if u := repo.Unit(reported.Unit); u != nil {
			for key, value := range u.Labels {
				unit.labels[names[key]] = value
			}
		}
		assigned, _ := assignment.Copy(reported.Unit)
		unit.state(reported)
		unit.usage(usage[reported.Unit])
		unit.reserved(assigned.Resources)
		if at, ok := succeeded[reported.Unit]; ok {
			unit.set(unitSucceeded, at)
		}
	}
}

// collectCommit returns the commit's repository, or nil if this machine lacks it.
func (c *collector) collectCommit(s series, id string) *manifest.Repo {
	if id == "" {
		return nil
	}
	s.with("commit", id).set(commitInfo, 1)
	commit, err := c.Commit(id)
	if err != nil || commit.Repo == nil {
		return nil
	}
	s.set(commitTime, float64(commit.Time.Unix()))
	return commit.Repo
}

func (c *collector) readUsage(ctx context.Context, report record.Report) (map[string]systemd.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, systemdTimeout)
	defer cancel()
	var units []string
	for _, reported := range report.Copies {
		if reported.Load == "loaded" {
			units = append(units, reported.Unit)
		}
	}
	read, err := c.Usage(ctx, units)
	usage := map[string]systemd.Usage{}
	for i, u := range read {
		usage[units[i]] = u
	}
	return usage, err
}

func (s series) state(c record.CopyReport) {
	s.with("state", string(c.State)).set(unitState, 1)
	if c.Health != "" {
		s.flag(unitHealthy, c.Health == record.Healthy)
	}
}

func (s series) usage(u systemd.Usage) {
	s.reading(unitRestarts, u.Restarts)
	s.reading(unitStarted, u.Started)
	s.reading(unitCPU, u.CPUSeconds)
	s.reading(unitCPULimit, u.CPULimitCores)
	s.reading(unitMemory, u.MemoryBytes)
	s.reading(unitMemoryLimit, u.MemoryLimitBytes)
}

func (s series) reserved(resources metadata.Resources) {
	for name, thousandths := range resources {
		switch amount := float64(thousandths) / 1000; name {
		case "cpu":
			s.set(unitCPUReserved, amount)
		case "memory":
			s.set(unitMemoryReserved, amount)
		default:
			s.with("resource", name).set(unitReserved, amount)
		}
	}
}

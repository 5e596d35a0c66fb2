package agent

import (
	"time"

	"steward/executor"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/manifest/metadata"
)

// Host carries out the requests of a [Decision]. Each method is named after the field that asks for it.
type Host interface {
	Log([]record.Event)
	Rejoin()
	// Read returns nil for a commit that the clone cannot give.
	Read(commit string) *commits.Commit
	Fetch(FetchNeed)
	Keep(commits []string)
	Arm(fence.Timeouts) error
	Export(metadata.Metadata) error
	SetGoal(executor.Goal)
	Save(record.Saved) error
	// Discard removes the saved assignment.
	Discard() error
	Search(names []string) (foreign []string)
}

// Pass calls [Decide] and carries out its requests, until it comes to a conclusion.
func Pass(host Host, s Snapshot, m Memory, now time.Time) (Conclusion, Memory) {
	s.Done = Done{Commits: map[string]*commits.Commit{}, Tried: map[Write]bool{}}
	for {
		var d Decision
		d, m = Decide(s, m, now)
		host.Log(d.Events)
		if d.Rejoin {
			host.Rejoin()
		}
		for _, id := range d.Read {
			s.Done.Commits[id] = host.Read(id)
		}
		if d.Fetch != nil {
			host.Fetch(*d.Fetch)
		}
		if len(d.Keep) > 0 {
			host.Keep(d.Keep)
		}
		if d.Arm != nil {
			s.Done.Tried[TimeoutsFile] = true
			if host.Arm(d.Arm) == nil {
				m.timeouts = d.Arm
				m.hasFenced = true
			}
		}
		if d.Export != nil {
			s.Done.Tried[MetadataFile] = true
			if host.Export(*d.Export) == nil {
				m.exported = d.Export
			}
		}
		if d.Goal != nil {
			host.SetGoal(*d.Goal)
		}
		if d.Save != nil {
			s.Done.Tried[AssignmentFile] = true
			m.disk = save(host, *d.Save, m.disk)
		}
		if d.Search != nil {
			s.Done.Foreign = new(host.Search(d.Search))
		}
		if d.Conclusion != nil {
			return *d.Conclusion, m
		}
	}
}

// save writes the assignment, and says how the disk then stands. An earlier assignment that cannot be
// replaced is removed, which works even on a full disk.
func save(host Host, held record.Saved, before Disk) Disk {
	if host.Save(held) == nil {
		return Current
	}
	if before == Outdated && host.Discard() != nil {
		return Outdated
	}
	return Incomplete
}

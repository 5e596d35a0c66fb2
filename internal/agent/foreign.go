package agent

import (
	"slices"
	"time"

	"steward/executor"
	"steward/internal/record"
	"steward/internal/wake"
)

// foreignUnits are the repository's names for which the host has units of its own.
type foreignUnits struct {
	// names is sorted.
	names []string
	// searched is when the host was last searched. It is zero if it has not been for the present commit.
	searched time.Time
}

// searchForeign returns what is known of the host's own units, and the names to look for if it is time
// to: after each commit, when systemd turns a copy away, and now and then while there are any, in case
// they have been removed.
func (m Memory) searchForeign(s Snapshot, now time.Time, again *wake.Deadline) (known foreignUnits, search []string) {
	known = m.foreign
	if s.Done.Foreign != nil {
		known = foreignUnits{slices.Compact(slices.Sorted(slices.Values(*s.Done.Foreign))), now}
	}
	outdated := known.searched.IsZero() || len(known.names) > 0 && again.Reached(known.searched.Add(retryEvery), now)
	turnedAway := slices.ContainsFunc(s.Systemd.Copies, func(c executor.CopyStatus) bool {
		return c.State == record.Blocked && !slices.Contains(known.names, c.Name)
	})
	if s.Done.Foreign != nil || !outdated && !turnedAway {
		return known, nil
	}
	search = []string{}
	for _, c := range m.held.Assignment.Copies {
		search = append(search, c.Unit)
	}
	if repo := m.resolved.repo; repo != nil {
		for _, u := range repo.Units {
			search = append(search, u.NameOn(s.Name))
		}
	}
	return known, search
}

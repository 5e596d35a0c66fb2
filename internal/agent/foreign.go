package agent

import (
	"slices"
	"time"

	"steward/executor"
)

// findForeign looks for the repository's names among the host's own units: after each commit, when
// systemd turns a copy away, and now and then while there are any, in case they have been removed.
func (l *loop) findForeign(status executor.Status) {
	blocked := slices.ContainsFunc(status.Copies, func(c executor.CopyStatus) bool {
		return c.State == executor.Blocked && !slices.Contains(l.resolved.foreign, c.Name)
	})
	if !l.scanned.IsZero() && !blocked && (len(l.resolved.foreign) == 0 || time.Since(l.scanned) < retryEvery) {
		return
	}
	found := l.Systemd.Foreign(func(yield func(string) bool) {
		for _, c := range l.held.Assignment.Copies {
			if !yield(c.Unit) {
				return
			}
		}
		for i := 0; l.repo != nil && i < len(l.repo.Units) && yield(l.repo.Units[i].NameOn(l.Name)); i++ {
		}
	})
	slices.Sort(found)
	if l.resolved.foreign, l.scanned = slices.Compact(found), time.Now(); len(found) > 0 {
		l.retry = time.After(retryEvery)
	}
}

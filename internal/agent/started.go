package agent

import (
	"slices"

	"steward/executor"
)

// noteStarted remembers the copies that have been installed here while the leader does not know that they may
// have data. It may withdraw one on the strength of an earlier report, and must then learn that the copy has run.
func (m Memory) noteStarted(systemd executor.Status) Memory {
	var started []string
	for _, c := range m.held.Assignment.Copies {
		if c.MayLackData() && (installed(systemd, c.Unit).Hash != "" || slices.Contains(m.held.Started, c.Unit)) {
			started = append(started, c.Unit)
		}
	}
	if !slices.Equal(started, m.held.Started) {
		m.held.Started = started
		m.disk = max(m.disk, Incomplete)
	}
	return m
}

package planner

import (
	"time"

	"steward/manifest"
)

const (
	// Lease is how long a machine counts as alive after a renewal.
	Lease = 6 * time.Second
	// PlannedStop is how long a machine keeps its units after stewardd was stopped cleanly.
	PlannedStop = 5 * time.Minute
	// MassLossWait is how long nothing is replaced after most machines vanished together.
	MassLossWait = time.Minute
	// fenceMargin covers two etcd election timeouts, during which a deposed etcd leader still
	// acknowledges renewals, and a second for the kill.
	fenceMargin = 3 * time.Second
)

// Member is all that the store says of one machine.
type Member struct {
	Host  manifest.Host
	Alive bool
	// LostFor is how long it has certainly been without a lease.
	LostFor time.Duration
	Loss    Loss
	// Stopped marks a planned stop of stewardd; Left, a shutdown that confirmed its stops.
	Stopped, Left bool
	// FenceDelay bounds how long its guard lasts after its last renewal.
	FenceDelay time.Duration
	Assignment Assignment
	Report     Report
}

// Grace is how much longer a machine without a lease keeps all its units.
func (m *Member) Grace() time.Duration {
	switch {
	case m.Alive || m.Left:
		return 0
	case m.Stopped:
		return max(0, PlannedStop-m.LostFor)
	case m.Loss.Mass:
		return max(0, MassLossWait-m.LostFor)
	}
	return 0
}

// present reports whether the machine is alive or counts as such.
func (m *Member) present() bool { return m.Alive || m.Grace() > 0 }

// FenceWait is how much longer a copy on a machine without a lease may be running.
// It reports false if no wait makes that certain.
func (m *Member) FenceWait(c Copy) (time.Duration, bool) {
	if m.Alive || c.Guard == 0 {
		return 0, false
	}
	if m.Left && !m.Report.Copy(c.Unit).State.Installed() {
		return 0, true
	}
	// The lease lapsed a whole Lease after the last renewal, so that much has passed already.
	return max(0, m.FenceDelay+c.Guard-Lease+fenceMargin-m.LostFor), true
}

// fencedOut reports whether a copy on a lost machine is certainly dead.
func (m *Member) fencedOut(c Copy) bool {
	wait, certain := m.FenceWait(c)
	return certain && wait == 0
}

// actedOn reports whether the machine's report is complete for the given serial or a later one.
func (m *Member) actedOn(serial int64) bool {
	return m.Report.Acted && m.Report.Epoch == m.Assignment.Epoch && m.Report.Serial >= serial
}

// unheard reports whether a machine that has run units has yet to say, in this epoch, what it runs
// now. It gets no assignment until it has: one made from an older report could start or stop anything.
func (m *Member) unheard() bool {
	return m.Assignment.Serial == 0 && m.Report.Serial != 0 && (!m.Report.Acted || m.Report.Seen != m.Assignment.Epoch)
}

// confirmedStop reports whether the machine has said that a withdrawn copy is stopped.
func (m *Member) confirmedStop(c Copy) bool {
	return c.Withdrawn != 0 && m.actedOn(c.Withdrawn) && !m.Report.Copy(c.Unit).State.Installed()
}

// holds reports whether a copy stays where it is although its machine has no lease.
func (m *Member) holds(c Copy, u *manifest.Unit) bool {
	switch {
	case m.Alive:
		return false
	case m.present(), u.Failover == manifest.Manual:
		return true
	}
	return u.Failover == manifest.Fenced && c.Phase != Prepare && !m.fencedOut(c)
}

// health is the machine's verdict on a copy as it is assigned, not on an earlier version or run.
func (m *Member) health(c Copy) Health {
	if reported := m.Report.Copy(c.Unit); reported.Hash == c.Hash && reported.Restart >= c.Restart {
		return reported.Health
	}
	return ""
}

// broken reports whether a copy is of no use as it is.
func (m *Member) broken(c Copy) bool {
	reported := m.Report.Copy(c.Unit)
	return reported.Health == Unhealthy || reported.State == Failed || reported.State == Blocked && reported.Health != Healthy
}

// MassLoss reports whether so many machines vanished together that the network is the likelier cause.
func MassLoss(vanished, remaining int) bool { return vanished > remaining }

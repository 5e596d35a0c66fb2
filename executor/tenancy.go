package executor

import (
	"cmp"
	"time"

	"steward/executor/decide"
)

// A Tenancy says whose a unit's name is on this host, for a copy that is wanted or has a record.
type Tenancy struct {
	Unit string
	// IsStewards says that the next run would come from steward's files.
	IsStewards bool
	// InstalledAt is when those got their version. It is zero if an earlier executor gave it.
	InstalledAt time.Time
	// Run is systemd's ID for the latest run seen.
	Run string
	// HostsRun is that of a run of the host's own unit which has met steward's files: one that steward has taken over,
	// or one that has displaced the copy.
	HostsRun string
}

// noteTakeOver is called before a copy is installed. A run that is under way before its first files is the host's.
// Its ID is read only once there is a record.
func (e *entry) noteTakeOver() {
	if e.facts.Record == nil && !e.facts.Unit.Idle() {
		e.isTakingOver = true
	}
}

// noteDisplacement is called before a copy's files go. They stay for as long as steward's own run does.
func (e *entry) noteDisplacement() {
	if e.step.Phase == decide.Displaced && !e.facts.Unit.Idle() {
		e.hostsRun = e.facts.Unit.Invocation
	}
}

// hasName reports whether a copy has files that no unit of the host's outranks.
func (l *loop) hasName(e *entry) bool {
	r := l.record(e)
	return r.HasFiles() && (r.Content.TakeOver || l.hostUnits.Find(e.name) == "")
}

// tellTenancies comes before a pass queues jobs, so a run that is being taken over is still the unit's.
func (l *loop) tellTenancies() {
	if l.options.Tenancies == nil {
		return
	}
	tenancies := make([]Tenancy, len(l.sorted))
	for i, e := range l.sorted {
		if e.isTakingOver {
			e.hostsRun = e.facts.Unit.Invocation
			e.isTakingOver = false
		}
		tenancies[i] = Tenancy{
			Unit: e.name, IsStewards: l.hasName(e), InstalledAt: e.installedAt,
			Run: cmp.Or(e.facts.Unit.Invocation, e.step.Progress.Invocation), HostsRun: e.hostsRun,
		}
	}
	l.options.Tenancies(tenancies)
}

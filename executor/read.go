package executor

import (
	"context"
	"slices"

	"steward/executor/install"
	"steward/executor/preflight"
	"steward/executor/systemd"
	"steward/internal/record"
	"steward/manifest/unitfile"
)

// readStale reads again the facts that are marked as stale, and no others.
func (l *loop) readStale(ctx context.Context) error {
	var stale []*entry
	var names []string
	for _, e := range l.sorted {
		if e.filesStale {
			l.files.watch(l.record(e))
			e.facts.Intact = l.store.Intact(e.name)
			e.filesStale = false
		}
		if e.unitStale && unitfile.CheckInstallable(e.name) == nil {
			stale = append(stale, e)
			names = append(names, e.name)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	units, err := l.conn.List(ctx, names)
	if err != nil {
		return err
	}
	inspector := l.newInspector()
	return systemd.InParallel(len(stale), func(i int) error {
		if err := l.readUnit(ctx, stale[i], units[i]); err != nil {
			return err
		}
		l.diagnose(stale[i], inspector)
		return nil
	})
}

// diagnose looks for what keeps a copy's commands from being executed, if its decision depends on that.
func (l *loop) diagnose(e *entry, inspector *preflight.Inspector) {
	e.facts.Record = l.record(e)
	e.facts.Diagnosis = preflight.Diagnosis{}
	if e.facts.Record != nil && e.facts.NeedsDiagnosis() {
		e.facts.Diagnosis = inspector.Diagnose(e.facts.Record.Content)
	}
}

// readUnit completes a listed unit with what the decision on it needs, and makes it the entry's.
func (l *loop) readUnit(ctx context.Context, e *entry, u systemd.Unit) (err error) {
	u.History = l.monitor.History(e.name)
	if r := l.record(e); r == nil {
		e.definitionStale = true
	} else {
		u, err = l.readInstalled(ctx, e, r, u)
		if err != nil {
			return err
		}
	}
	e.facts.Unit = u
	e.unitStale = false
	return nil
}

func (l *loop) readInstalled(ctx context.Context, e *entry, r *install.Record, u systemd.Unit) (_ systemd.Unit, err error) {
	want := e.facts.Want
	u.Run, err = l.conn.ReadRun(ctx, e.name, u)
	if err != nil {
		return u, err
	}
	if u.Invocation != "" && (u.Invocation != r.Progress.Invocation || r.Progress.RunBegan == 0) {
		u.Began, err = l.conn.ReadBeginning(ctx, e.name)
		if err != nil {
			return u, err
		}
	}
	e.facts.UnusedTicket = r.TakesTickets() && l.store.HasUnusedTicket(e.name)
	if unitfile.KindOf(e.name) == unitfile.Timer {
		e.triggered = l.store.LastTrigger(e.name)
	}
	// A trigger may have had a run while stewardd was away. That must neither be missed nor be put down to later content.
	isChanging := want.Installable() && want.Content.Hash != r.Content.Hash
	if r.Content.Triggered && u.Active == "inactive" && (r.Progress.Execution != record.Executed || isChanging) {
		u.EndedRun, err = l.conn.ReadEndedRun(ctx, e.name)
		if err != nil {
			return u, err
		}
	}
	if r.Progress.Refresh.IsUnderWay() && u.Steady() {
		u.ReloadResult, err = l.conn.ReadReloadResult(ctx, e.name)
		if err != nil {
			return u, err
		}
	}
	// Each read of an inactive unit makes systemd load it afresh, and a first start needs no definition.
	firstStart := u.Idle() && r.Content.Start && r.Progress.Duty == install.DutyNone && want != nil && !want.IsDisplaced()
	u.Definition = e.facts.Unit.Definition
	if e.definitionStale && !firstStart {
		u.Definition, err = l.conn.ReadDefinition(ctx, e.name, r.Content.Triggered)
		if err != nil {
			return u, err
		}
		e.definitionStale = false
		// systemd forgets a timer that is stopped, as one is for its update. The run that it began is still a timer's.
		if before := e.facts.Unit; before.RunsEnd() && !u.RunsEnd() && r.Content.Triggered && u.IsRunOf(before) {
			u.TriggeredBy = before.TriggeredBy
			e.definitionStale = true
		}
	}
	switch {
	case !want.Installable() && r.Content.IsSlice():
		u.Members, err = l.readMembers(ctx, e)
	case want != nil && want.Stopped:
		u.Connections, err = l.readConnections(ctx, e)
	case want == nil:
		u.Connections, err = l.readConnections(ctx, e)
		if err == nil && r.IsOneCopy() && u.HasGivenUp() {
			u.Leftovers, err = l.conn.ReadLeftovers(ctx, e.name, l.store.Templates(e.name))
		}
	}
	return u, err
}

// readMembers lists the units that would stop with a slice, but for those that are leaving the machine anyway.
// A slice within it always counts, as it may have members of its own.
func (l *loop) readMembers(ctx context.Context, e *entry) ([]string, error) {
	members, err := l.conn.ReadMembers(ctx, e.name)
	return slices.DeleteFunc(members, func(name string) bool {
		member := l.entries[name]
		return member != nil && member.facts.Want == nil && unitfile.KindOf(name) != unitfile.Slice
	}), err
}

// readConnections lists the active instances of the service template that goes with a socket.
func (l *loop) readConnections(ctx context.Context, e *entry) ([]string, error) {
	var connections []string
	for _, template := range l.store.Templates(e.name) {
		instances, err := l.conn.ActiveInstances(ctx, template)
		if err != nil {
			return nil, err
		}
		connections = append(connections, instances...)
	}
	// An instance that is a copy in its own right is no connection.
	return slices.DeleteFunc(connections, func(name string) bool { return l.entries[name] != nil }), nil
}

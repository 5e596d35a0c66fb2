package systemd

import (
	"bytes"
	"encoding/hex"
	"sync"

	"github.com/godbus/dbus/v5"
)

// Monitor follows systemd's signals for the units that it is told to watch. It outlasts a connection,
// and serves one at a time. Its methods are safe for concurrent use, and none of them blocks.
type Monitor struct {
	notify func()

	mu      sync.Mutex
	watched map[dbus.ObjectPath]*watchedUnit
	changes Changes
}

// Changes says what is worth reading again.
type Changes struct {
	// Units has the watched units whose state or job has changed.
	Units map[string]bool
	// DaemonReloads counts the reloads of systemd, whoever asked for them. Any definition may have changed.
	DaemonReloads int
}

// watchedUnit is a unit as signals last showed it.
type watchedUnit struct {
	name        string
	active, sub string
	// job is the number of its pending job, or 0. startJob is that of the job which began its latest start.
	job, startJob uint32
	history       History
}

// NewMonitor returns a monitor that calls notify, which must not block, when there is something for [Monitor.TakeChanges].
func NewMonitor(notify func()) *Monitor {
	return &Monitor{notify: notify, watched: map[dbus.ObjectPath]*watchedUnit{}, changes: Changes{Units: map[string]bool{}}}
}

// TakeChanges returns the changes since it was last called.
func (m *Monitor) TakeChanges() Changes {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := m.changes
	m.changes = Changes{Units: map[string]bool{}}
	return changes
}

// TakeUnits returns the units that have changed, and leaves the other changes to [Monitor.TakeChanges].
func (m *Monitor) TakeUnits() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	units := m.changes.Units
	m.changes.Units = map[string]bool{}
	return units
}

// Watch begins to follow a unit, with an empty history.
func (m *Monitor) Watch(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched[unitPath(name)] = &watchedUnit{name: name}
}

// Unwatch stops following a unit.
func (m *Monitor) Unwatch(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.watched, unitPath(name))
}

// Watches reports whether a unit is being followed.
func (m *Monitor) Watches(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watched[unitPath(name)] != nil
}

// History returns that of a watched unit.
func (m *Monitor) History(name string) History {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.watched[unitPath(name)].history
}

// BeginRun clears what a watched unit's history says of its last run. Call it ahead of a start.
func (m *Monitor) BeginRun(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched[unitPath(name)].beginRun()
}

// forgetStates drops the states that signals showed, since some may have been missed between two connections.
func (m *Monitor) forgetStates() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.watched {
		w.active, w.sub = "", ""
		w.history.EndedRun = ""
	}
}

// isHandled says whether [Monitor.handleSignal] may have a use for a signal. No other signal gets past the filter.
//
// UnitNew and UnitRemoved must stay unhandled. Reading an inactive unit causes both,
// so a caller that read units again on those would never rest.
func isHandled(path, member []byte) bool {
	switch string(member) {
	case "Reloading", "JobRemoved":
		return true
	case "PropertiesChanged":
		return bytes.HasPrefix(path, []byte(unitsPath))
	}
	return false
}

// handleSignal takes in a message from systemd.
func (m *Monitor) handleSignal(message *dbus.Message) {
	if message.Type != dbus.TypeSignal {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch valueOf[string](message.Headers[dbus.FieldMember]) {
	case "Reloading":
		// The signal comes before a reload and after it. The first is enough, since systemd answers nothing in between.
		if beginning := argument[bool](message, 0); beginning {
			m.changes.DaemonReloads++
			m.notify()
		}
	case "JobRemoved":
		if w := m.watched[unitPath(argument[string](message, 2))]; w != nil {
			w.jobEnded(argument[uint32](message, 0), argument[string](message, 3))
			m.unitChanged(w.name)
		}
	case "PropertiesChanged":
		if w := m.watched[valueOf[dbus.ObjectPath](message.Headers[dbus.FieldPath])]; w != nil {
			stateChanged := w.update(argument[map[string]dbus.Variant](message, 1))
			if stateChanged {
				m.unitChanged(w.name)
			}
		}
	}
}

func (m *Monitor) unitChanged(name string) {
	m.changes.Units[name] = true
	m.notify()
}

func (w *watchedUnit) beginRun() {
	w.history = History{Crashes: w.history.Crashes, CrashResult: w.history.CrashResult, CrashExit: w.history.CrashExit}
}

// jobEnded takes in a job's result. A start job, too, is done with the unit down, if the program has exited by then.
func (w *watchedUnit) jobEnded(job uint32, result string) {
	switch {
	case w.history.wasSkipped() && (result == "skipped" || result == "failed"):
		// An old systemd ends the job so for an unmet ExecCondition=, or for the start limit after several.
	case result == "done":
		w.history.StoppedByJob = isDown(w.active) && job != w.startJob
	case w.active != "active" && w.active != "reloading":
		w.history.JobFailure = result
	}
}

// update takes in new properties, and reports whether the unit's state or job has changed.
// A service's own properties arrive in a signal of their own, just ahead of those that all units have.
func (w *watchedUnit) update(properties map[string]dbus.Variant) bool {
	if result, ok := properties["Result"]; ok {
		w.history.LastResult = valueOf[string](result)
		w.history.LastExit = Exit{valueOf[int32](properties["ExecMainCode"]), valueOf[int32](properties["ExecMainStatus"])}
	}
	active, sub := valueOf[string](properties["ActiveState"]), valueOf[string](properties["SubState"])
	if active == "" {
		return false
	}
	changed := active != w.active || sub != w.sub
	if changed && sub == "auto-restart" && !w.history.wasSkipped() {
		w.history.Crashes++
		w.history.CrashResult, w.history.CrashExit = w.history.LastResult, w.history.LastExit
	}
	if isDown(w.active) && !isDown(active) {
		w.beginRun()
	}
	if changed && active == "inactive" && !isDown(w.active) && w.history.endedWell() {
		w.history.EndedRun = hex.EncodeToString(valueOf[[]byte](properties["InvocationID"]))
	}
	if valueOf[uint64](properties["ConditionTimestampMonotonic"]) != 0 {
		w.history.ConditionFailed = !valueOf[bool](properties["ConditionResult"])
	}
	job := jobNumber(properties["Job"])
	if active == "activating" && w.active != "activating" {
		w.startJob = job
	}
	hasNewJob := job != 0 && job != w.job
	w.active, w.sub, w.job = active, sub, job
	return changed || hasNewJob
}

func (h History) endedWell() bool {
	return h.LastResult == "success" || h.wasSkipped()
}

func (h History) wasSkipped() bool { return h.LastResult == "exec-condition" }

// jobNumber takes the number out of a unit's Job property, which pairs it with a path.
func jobNumber(job dbus.Variant) (number uint32) {
	if pair, _ := job.Value().([]any); len(pair) > 0 {
		number, _ = pair[0].(uint32)
	}
	return number
}

// valueOf returns what a variant holds, or the zero value if it holds another type.
func valueOf[T string | bool | int32 | uint64 | []byte | dbus.ObjectPath](v dbus.Variant) T {
	value, _ := v.Value().(T)
	return value
}

// argument returns one of a signal's arguments, or the zero value if it has no such argument.
func argument[T bool | string | uint32 | map[string]dbus.Variant](message *dbus.Message, i int) (value T) {
	if i < len(message.Body) {
		value, _ = message.Body[i].(T)
	}
	return value
}

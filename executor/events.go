package executor

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
	"github.com/godbus/dbus/v5"

	"steward/internal/wake"
)

// events gathers what systemd and the file system report, and wakes the loop. It never blocks them.
type events struct {
	wake wake.Signal

	mu      sync.Mutex
	watched map[dbus.ObjectPath]*watched
	shipped map[string][]string // the copies that hold each path
	news    news
}

// news says what is worth looking at again.
type news struct {
	units, files map[string]bool
	allFiles     bool
	reloaded     bool
}

// watched is a unit as signals last showed it.
type watched struct {
	name        string
	active, sub string
	history
}

func newEvents() *events {
	e := &events{wake: wake.NewSignal(), watched: map[dbus.ObjectPath]*watched{}}
	e.take()
	return e
}

func (e *events) take() news {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := e.news
	e.news = news{units: map[string]bool{}, files: map[string]bool{}}
	return n
}

func (e *events) watch(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.watched[unitPath(name)] = &watched{name: name}
}

func (e *events) unwatch(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.watched, unitPath(name))
}

func (e *events) watchShipped(holders map[string][]string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shipped = holders
}

func (e *events) history(name string) history {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.watched[unitPath(name)].history
}

// beginRun clears a unit's history ahead of a start.
func (e *events) beginRun(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.watched[unitPath(name)].beginRun()
}

func (w *watched) beginRun() { w.history = history{crashes: w.crashes, crash: w.crash} }

// reconnected drops the states that signals showed, since some may have been missed.
func (e *events) reconnected() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, w := range e.watched {
		w.active, w.sub = "", ""
	}
	e.news.reloaded, e.news.allFiles = true, true
}

// hear takes in a message from systemd. It passes over UnitNew and UnitRemoved, which
// reading an inactive unit causes: waking on those would keep the loop busy for ever.
func (e *events) hear(m *dbus.Message) {
	if m.Type != dbus.TypeSignal {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var w *watched
	switch as[string](m.Headers[dbus.FieldMember]) {
	case "Reloading":
		e.news.reloaded = true
		e.wake.Notify()
		return
	case "JobRemoved":
		if w = e.watched[unitPath(argument[string](m, 2))]; w == nil {
			return
		}
		w.jobEnded(argument[string](m, 3))
	case "PropertiesChanged":
		w = e.watched[as[dbus.ObjectPath](m.Headers[dbus.FieldPath])]
		if w == nil || !w.changed(argument[map[string]dbus.Variant](m, 1)) {
			return
		}
	default:
		return
	}
	e.news.units[w.name] = true
	e.wake.Notify()
}

func (w *watched) jobEnded(result string) {
	if result == "done" {
		w.stopped = isDown(w.active)
	} else if w.active != "active" && w.active != "reloading" {
		w.jobFailure = result
	}
}

// changed takes in new properties, and reports whether the unit's state is another.
// A service's own properties arrive just ahead of those that all units have.
func (w *watched) changed(properties map[string]dbus.Variant) bool {
	if result, ok := properties["Result"]; ok {
		w.outcome = as[string](result)
	}
	active, sub := as[string](properties["ActiveState"]), as[string](properties["SubState"])
	if active == "" {
		return false
	}
	moved := active != w.active || sub != w.sub
	if moved && sub == "auto-restart" && w.outcome != "success" {
		w.crashes++
		w.crash = w.outcome
	}
	if isDown(w.active) && !isDown(active) {
		w.beginRun()
	}
	if as[uint64](properties["ConditionTimestampMonotonic"]) != 0 {
		w.unmet = !as[bool](properties["ConditionResult"])
	}
	w.active, w.sub = active, sub
	return moved
}

func as[T string | bool | uint64 | dbus.ObjectPath](v dbus.Variant) T {
	value, _ := v.Value().(T)
	return value
}

func argument[T string | map[string]dbus.Variant](m *dbus.Message, i int) (value T) {
	if i < len(m.Body) {
		value, _ = m.Body[i].(T)
	}
	return value
}

// followFiles takes in changes to the unit directories until the watcher is closed.
func (e *events) followFiles(watcher *fsnotify.Watcher) {
	for {
		select {
		case event, ok := <-watcher.Events:
			if !ok {
				return
			}
			e.fileChanged(event.Name)
		case _, ok := <-watcher.Errors:
			if !ok {
				return
			}
			e.fileChanged("")
		}
	}
}

// fileChanged notes a change to a shipped file, a unit file, a drop-in or its directory; "" stands for any of them.
func (e *events) fileChanged(path string) {
	name := filepath.Base(path)
	if dir := filepath.Dir(path); strings.HasSuffix(dir, ".d") {
		name = filepath.Base(dir)
	}
	name = strings.TrimSuffix(name, ".d")
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case len(e.shipped[path]) > 0:
		for _, holder := range e.shipped[path] {
			e.news.files[holder] = true
		}
	case path == "" || strings.HasSuffix(name, "@.service"):
		e.news.allFiles = true
	case e.watched[unitPath(name)] != nil:
		e.news.files[name] = true
	default:
		return
	}
	e.wake.Notify()
}

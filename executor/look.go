package executor

import (
	"context"
	"maps"
	"slices"

	"steward/internal/install"
)

// look brings the entries up to date, reading only what may have changed.
func (l *loop) look(ctx context.Context) error {
	if !l.resolved {
		l.resolveEntries()
	}
	var stale []*entry
	var names []string
	for _, e := range l.sorted {
		if e.filesStale {
			l.watchFiles(e)
			e.intact, e.filesStale = l.records.Intact(e.name), false
		}
		if e.unitStale = e.unitStale && install.CheckName(e.name) == nil; e.unitStale {
			stale, names = append(stale, e), append(names, e.name)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	states, err := l.systemd.list(ctx, names)
	if err != nil {
		return err
	}
	return l.systemd.inParallel(len(stale), func(i int) error {
		s := states[i]
		return l.readUnit(ctx, stale[i], unit{load: s.LoadState, active: s.ActiveState, sub: s.SubState, job: s.JobType})
	})
}

// readUnit completes u, and makes it the entry's.
func (l *loop) readUnit(ctx context.Context, e *entry, u unit) error {
	u.history = l.events.history(e.name)
	if r := l.record(e); r != nil {
		p := &properties{systemd: l.systemd, name: e.name}
		p.readRun(ctx, &u)
		if r.Refreshing && u.steady() {
			u.reloadResult = get[string](ctx, p, "Service", "ReloadResult")
		}
		// Each read of an inactive unit makes systemd load it afresh, and a first start needs none.
		firstStart := u.idle() && r.Content.Start && !r.Launched && e.want != nil && e.want.displaced == ""
		if u.definition = e.unit.definition; !u.known && !firstStart {
			u.definition = p.readDefinition(ctx, r.Content.Triggered)
		}
		if e.want == nil {
			for _, template := range l.records.Templates(e.name) {
				u.connections = slices.DeleteFunc(p.instances(ctx, template), func(name string) bool { return l.entries[name] != nil })
			}
		}
		if p.err != nil {
			return p.err
		}
	}
	e.unit, e.unitStale = u, false
	return nil
}

// resolveEntries makes the entries those of the goal and the records.
// Before the first goal, whatever is installed stands in for it.
func (l *loop) resolveEntries() {
	records := l.records.Records()
	var copies []Copy
	if l.taken != nil {
		copies = l.taken.Copies
	} else {
		for name := range records {
			copies = append(copies, Copy{Name: name})
		}
	}
	wants := resolve(copies, l.survey(copies))

	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(wants)), maps.Keys(records)) {
		if l.entries[name] == nil {
			l.entries[name] = &entry{name: name, unitStale: true, filesStale: true}
			l.events.watch(name)
		}
	}
	l.sorted = l.sorted[:0]
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		if wants[name] == nil && records[name] == nil {
			delete(l.entries, name)
			l.events.unwatch(name)
			continue
		}
		l.entries[name].setWant(wants[name])
		l.sorted = append(l.sorted, l.entries[name])
	}
	l.resolved, l.tidied = true, false
}

// setWant gives a copy a fresh chance if what is wanted of it has changed.
func (e *entry) setWant(w *want) {
	if e.want.gist() != w.gist() {
		e.redefine()
		e.step.retries.forgive()
		e.trouble = ""
	}
	e.want = w
}

func (w *want) gist() [4]string {
	if w == nil || w.Content == nil {
		return [4]string{}
	}
	return [4]string{w.Content.Hash, w.generated.DropIn, w.Hold, w.original}
}

// watchFiles asks to hear of changes to a copy's files. Where that fails, the sweep finds them.
func (l *loop) watchFiles(e *entry) {
	if r := l.record(e); r != nil && l.watcher != nil {
		for _, dir := range r.Dirs() {
			_ = l.watcher.Add(dir)
		}
	}
}

package executor

import (
	"maps"
	"slices"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/internal/record"
)

// resolve makes the entries those of the goal and the records, and works out what is wanted of each.
// Before the first goal, whatever is installed stands in for it.
func (l *loop) resolve() {
	host := decide.Host{Records: l.store.Records(), Units: l.hostUnits, Holders: l.store.Holders(), Placed: l.store.Placed()}
	l.files.setHolders(host.Holders)
	var copies []Copy
	if l.current != nil {
		copies = l.current.Copies
		host.Obstacles = l.prepareAll(copies)
	} else {
		for name := range host.Records {
			copies = append(copies, Copy{Name: name})
		}
	}
	wants := decide.Resolve(copies, host)

	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(wants)), maps.Keys(host.Records)) {
		if l.entries[name] == nil {
			l.entries[name] = &entry{name: name, filesStale: true, unitStale: true, definitionStale: true}
			l.monitor.Watch(name)
		}
	}
	l.sorted = l.sorted[:0]
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		if wants[name] == nil && host.Records[name] == nil {
			delete(l.entries, name)
			l.monitor.Unwatch(name)
			continue
		}
		l.entries[name].setWant(wants[name])
		l.sorted = append(l.sorted, l.entries[name])
	}
	l.needsResolve = false
	l.needsCleanup = true
}

func (e *entry) setWant(w *decide.Want) {
	if decide.DeservesFreshTry(e.facts.Want, w) {
		e.invalidateUnit()
		e.step.Retries.Reset()
		e.facts.Trouble = record.Reason{}
	}
	e.facts.Want = w
}

// prepareAll prepares each copy, and returns the reasons of those that are not ready.
func (l *loop) prepareAll(copies []Copy) map[string]record.Reason {
	obstacles := map[string]record.Reason{}
	for _, c := range copies {
		if err := l.prepare(c); err != nil {
			obstacles[c.Name] = install.ReasonOf(err)
			l.resolveAt = time.Now().Add(troubleDelay)
		}
	}
	return obstacles
}

// prepare checks a copy's shipped paths and decrypts its secrets, so that one which
// cannot have them is refused before anything of it changes.
func (l *loop) prepare(c Copy) error {
	// The installed version needs its own secrets for as long as it may stay.
	var installedErr error
	if r := l.store.Records()[c.Name]; r.HasFiles() {
		installedErr = l.store.Decrypt(r.Content.Secrets, l.options.AgeIdentity)
	}
	if c.Content == nil {
		return installedErr
	}
	if err := l.store.CheckShipped(c.Shipped); err != nil {
		return err
	}
	return l.store.Decrypt(c.Content.Secrets, l.options.AgeIdentity)
}

package executor

import (
	"maps"
	"slices"
	"time"

	"steward/executor/decide"
	"steward/internal/record"
)

// resolve makes the entries those of the goal and the records, and works out what is wanted of each.
// Before the first goal, whatever is installed stands in for it.
func (l *loop) resolve() {
	host := decide.Host{Records: l.store.Records(), Units: l.hostUnits, Holders: l.store.Holders(), Placed: l.store.Placed(), ArtifactDir: l.artifactDir}
	l.files.setHolders(host.Holders)
	var wants map[string]*decide.Want
	if l.current != nil {
		wants = l.resolveGoal(host)
	} else {
		var copies []Copy
		for name := range host.Records {
			copies = append(copies, Copy{Name: name})
		}
		wants = decide.Resolve(copies, host)
	}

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

// resolveGoal works out what is wanted of the goal's copies, and which of its candidates are unfit.
// Whatever the host cannot take is tried again shortly.
func (l *loop) resolveGoal(host decide.Host) map[string]*decide.Want {
	l.wantArtifacts()
	l.lacksAhead = l.lackingAhead()
	l.samePlaintext = l.comparePairs()
	p := l.newPreparation()
	host.Obstacles, host.Services = p.obstacles(), p.services
	p.awaitProviders(host.Obstacles, host.Obstacles)
	wants := decide.Resolve(p.current.Copies, host)
	l.unfit = p.unfit(wants)
	l.generations = p.nextGenerations
	p.awaitProviders(l.unfit, host.Obstacles)
	if len(host.Obstacles)+len(l.unfit)+len(l.lacksAhead) > 0 {
		l.resolveAt = time.Now().Add(troubleDelay)
	}
	return wants
}

func (e *entry) setWant(w *decide.Want) {
	if decide.DeservesFreshTry(e.facts.Want, w) {
		e.invalidateUnit()
		e.step.Retries.Reset()
		e.facts.Trouble = record.Reason{}
	}
	e.facts.Want = w
}

package executor

import (
	"slices"
	"sync"
	"time"

	"steward/executor/decide"
	"steward/executor/install"
	"steward/executor/preflight"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// providerGrace is how long a service that was just installed may take to make what a neighbour needs,
// although systemd shows it as active.
const providerGrace = 5 * time.Second

// preparation is one round of finding out which copies of a goal the host can take.
type preparation struct {
	*loop
	// current stands in for the loop's goal. See [loop.withVersionsKept].
	current    *Goal
	inspector  *preflight.Inspector
	neighbours func() *preflight.Neighbours
	// services is for [decide.Host.Services]. nextGenerations takes the place of the loop's once the round is over.
	services        map[string]string
	nextGenerations map[generation]generated
}

func (l *loop) newPreparation() preparation {
	p := preparation{loop: l, current: l.withVersionsKept(), inspector: l.newInspector()}
	p.services, p.nextGenerations = map[string]string{}, map[generation]generated{}
	p.neighbours = sync.OnceValue(func() *preflight.Neighbours {
		var contents []*manifest.Content
		for _, c := range slices.Concat(l.current.Copies, l.current.Candidates) {
			if c.Content != nil {
				contents = append(contents, c.Content)
			}
		}
		return preflight.NewNeighbours(contents)
	})
	return p
}

func (l *loop) newInspector() *preflight.Inspector {
	return &preflight.Inspector{HostDropIns: l.store.HostDropIns, ArtifactDir: l.artifactDir}
}

// obstacles prepares the goal's copies, and returns the reasons of those that must be refused before anything of them changes.
func (p preparation) obstacles() map[string]record.Reason {
	obstacles := map[string]record.Reason{}
	for _, c := range p.current.Copies {
		made := p.generate(c.Content)
		if made.service != "" {
			p.services[c.Name] = made.service
		}
		obstacle := p.checkAge(c).Or(install.ReasonOf(p.prepareFiles(c))).Or(made.refusal)
		if obstacle.IsZero() {
			obstacle = p.prepareArtifacts(c)
		}
		if obstacle.IsZero() {
			obstacle = p.checkUntried(c)
		}
		if !obstacle.IsZero() {
			obstacles[c.Name] = obstacle
		}
	}
	return obstacles
}

// prepareFiles checks a copy's shipped paths and decrypts its secrets.
func (p preparation) prepareFiles(c Copy) error {
	// The installed version needs its own secrets for as long as it may stay.
	var installedErr error
	if r := p.store.Records()[c.Name]; r.HasFiles() {
		installedErr = p.store.Decrypt(r.Content.Secrets, p.options.AgeIdentity)
	}
	if c.Content == nil {
		return installedErr
	}
	if err := p.store.CheckShipped(c.Shipped, p.options.AgeIdentity); err != nil {
		return err
	}
	if err := p.store.CheckOwners(c.Shipped); err != nil {
		return err
	}
	if err := p.store.Decrypt(c.Content.Secrets, p.options.AgeIdentity); err != nil || !c.Content.IsContainer() {
		return err
	}
	return p.store.OpenToContainer(c.Content.Secrets)
}

// checkUntried says why a version that no start would try at once cannot start.
func (p preparation) checkUntried(c Copy) record.Reason {
	r := p.store.Records()[c.Name]
	if !decide.NeedsPreflight(c, r) {
		return record.Reason{}
	}
	fault := p.inspector.Check(c.Content, c.Shipped, p.neighbours())
	if !fault.IsZero() && r.HasFiles() && fault.Equal(p.inspector.Check(r.Content, r.Shipped, p.neighbours())) {
		return record.Reason{} // The change makes nothing worse.
	}
	return fault
}

// unfit returns the reasons of the goal's candidates that the host could not take. It leaves nothing on the host.
func (p preparation) unfit(wants map[string]*decide.Want) map[string]record.Reason {
	unfit := map[string]record.Reason{}
	conflicts := decide.PathConflicts(p.current.Candidates, wants)
	// A oneshot that comes along may be what installs the others' programs, and it cannot run before they are all ready.
	oneshots := slices.DeleteFunc(slices.Clone(p.current.Candidates), func(c Copy) bool { return !c.Content.Start || !c.Content.IsOneshot() })
	for _, c := range p.current.Candidates {
		reason := p.checkCandidateAge(c).
			Or(install.ReasonOf(p.store.CheckShipped(c.Shipped, p.options.AgeIdentity))).
			Or(install.ReasonOf(p.store.CheckWritable(c.Shipped))).
			Or(conflicts[c.Name]).
			Or(install.ReasonOf(p.store.CheckSecrets(c.Content.Secrets, p.options.AgeIdentity))).
			Or(p.generate(c.Content).refusal).
			Or(p.checkArtifacts(c.Content.Artifacts))
		if reason.IsZero() && !slices.ContainsFunc(oneshots, func(other Copy) bool { return other.Name != c.Name }) {
			reason = install.ReasonOf(p.store.CheckOwners(c.Shipped)).Or(p.inspector.Check(c.Content, c.Shipped, p.neighbours()))
		}
		if !reason.IsZero() {
			unfit[c.Name] = reason
		}
	}
	return unfit
}

// awaitProviders turns the failed checks among some reasons into waits, while a service or mount of the goal that
// could yet make what is missing is starting.
func (p preparation) awaitProviders(reasons, refused map[string]record.Reason) {
	if len(reasons) == 0 {
		return
	}
	i := slices.IndexFunc(p.current.Copies, func(c Copy) bool { return refused[c.Name].IsZero() && p.isComingUp(c) })
	if i < 0 {
		return
	}
	for name, reason := range reasons {
		switch reason.Code {
		case record.CannotStart:
			reasons[name] = record.Reason{Code: record.AwaitsUnitStart, Unit: p.current.Copies[i].Name, Causes: reason.Causes}
		case record.OwnerMissing:
			reasons[name] = record.Reason{Code: record.AwaitsUnitStart, Unit: p.current.Copies[i].Name}.Because(reason)
		}
	}
}

// isComingUp reports whether a service or mount is on its way to a first run of the goal's version.
func (p preparation) isComingUp(c Copy) bool {
	kind := unitfile.KindOf(c.Name)
	if c.Content == nil || !c.Content.Start || kind != unitfile.Service && kind != unitfile.Mount {
		return false
	}
	e, r := p.entries[c.Name], p.store.Records()[c.Name]
	switch {
	case e != nil && e.step.State == record.Blocked:
		return false
	case e == nil || r == nil || r.Content.Version != c.Content.Version:
		return true
	}
	return e.step.State == record.Pending && !e.facts.Unit.Idle() || time.Since(e.installedAt) < providerGrace
}

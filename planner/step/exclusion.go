package step

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/planner/place"
	"steward/planner/step/model"
)

const (
	// retryPreparation is how long a machine is first excluded if it cannot prepare a copy. Another try stops nothing.
	retryPreparation = 15 * time.Second
	// retryStart is how long it is first excluded if the copy was started there, and failed or was skipped.
	retryStart = 15 * time.Minute
	// timePerTry lengthens an exclusion for each of the unit's others, so that a search through many
	// machines ends before it begins again.
	timePerTry = 2 * time.Second
	// betweenMoves is the first wait between two moves of a replica that keeps failing.
	betweenMoves = 30 * time.Second
	// maxDoublings bounds every backoff.
	maxDoublings = 4
)

// backoff doubles a first wait some number of times.
func backoff(first time.Duration, doublings int) time.Duration {
	return first << min(max(doublings, 0), maxDoublings)
}

// noteExclusions gives each machine the exclusions that still stand, and those that its report calls for.
func (c *Cluster) noteExclusions(machines []*model.Machine) {
	troubles := &troubles{Cluster: c, machines: machines}
	tries := map[string]pastTries{}
	for _, m := range machines {
		for _, stored := range m.Assignment.Exclusions {
			if !c.stands(stored, m) {
				continue
			}
			// Being ready ends it but keeps its count, since the machine may yet fail to install the copy.
			if stored.Reason.Code == record.CannotPrepare && m.Report.Copy(stored.Unit).State == record.Ready && c.Now.Before(stored.Until) {
				stored.Until = c.Now
			}
			m.Exclusions = append(m.Exclusions, model.Exclusion{Exclusion: stored})
			tries[stored.Unit] = tries[stored.Unit].with(stored)
		}
	}
	for _, m := range machines {
		if !m.Reachable() {
			continue
		}
		for i := range m.Report.Copies {
			reported := &m.Report.Copies[i]
			if reason := troubles.of(m, reported); !reason.IsZero() {
				c.exclude(m, reported.Unit, reason, tries[reported.Unit])
			}
		}
	}
}

// stands reports whether a stored exclusion is of the present version, and the machine has not disproved it.
func (c *Cluster) stands(e record.Exclusion, m *model.Machine) bool {
	spec := c.Repo.Unit(e.Unit)
	if spec == nil || spec.Global || !m.Matches(record.Version{Hash: e.Hash, Reads: e.Reads}, c.Repo.Render(spec, m.Merged)) {
		return false
	}
	held, has := record.FindCopy(m.Copies, e.Unit)
	if !has || !m.Alive || held.Phase.Withdrawn() {
		return true
	}
	reported := m.Report.Copy(e.Unit)
	installed := reported.IsOf(held.Version) && reported.State.Well()
	disproved := works(m, held) || installed && e.Reason.Code == record.CannotPrepare
	return !disproved && !held.HasLocalData
}

// exclude notes that a machine reports a reason not to have a unit.
func (c *Cluster) exclude(m *model.Machine, unit string, reason record.Reason, tries pastTries) {
	i, known := m.FindExclusion(unit)
	if known && m.Exclusions[i].Reason.Code == reason.Code {
		m.Exclusions[i].Reported = reason
		return
	}
	if !m.ActedOn(m.Assignment.Serial) {
		return // The report may be of an earlier version.
	}
	head := m.VersionOf(c.Repo.Render(c.Repo.Unit(unit), m.Merged), c.Head.Accepted)
	e := record.Exclusion{Unit: unit, Hash: head.Hash, Reads: head.Reads, Reason: reason, Since: c.Now, Count: 1}
	if reason.Code == record.FailsOnlyHere && tries.nextMove().After(c.Now) {
		e.Since = tries.nextMove()
	}
	e.Until = e.Since.Add(lengthOf(e, tries.machines))
	if known {
		m.Exclusions = slices.Delete(m.Exclusions, i, i+1)
	}
	m.Exclusions = slices.Insert(m.Exclusions, i, model.Exclusion{Exclusion: e, Reported: reason})
}

// lengthOf is how long an exclusion lasts, if its unit has some number of others.
func lengthOf(e record.Exclusion, others int) time.Duration {
	first := retryStart
	if e.Reason.Code == record.CannotPrepare {
		first = retryPreparation
	}
	return backoff(first+time.Duration(others)*timePerTry, e.Count-1)
}

// pastTries sums up one unit's exclusions.
type pastTries struct {
	machines int
	// failures counts those for which the unit had kept failing, and lastFailure is when the latest began.
	failures    int
	lastFailure time.Time
}

func (p pastTries) with(e record.Exclusion) pastTries {
	p.machines++
	if e.Reason.Code == record.FailsOnlyHere {
		p.failures += e.Count
		if e.Since.After(p.lastFailure) {
			p.lastFailure = e.Since
		}
	}
	return p
}

// nextMove is the earliest time at which the unit may move again because it keeps failing.
func (p pastTries) nextMove() time.Time {
	if p.failures == 0 {
		return time.Time{}
	}
	return p.lastFailure.Add(backoff(betweenMoves, p.failures-1))
}

// exclusionsInForce lists the exclusions that placement is to heed now.
func exclusionsInForce(machines []*model.Machine, now time.Time) []place.Exclusion {
	var inForce []place.Exclusion
	for _, m := range machines {
		for _, e := range m.Exclusions {
			if e.InForce(now) {
				inForce = append(inForce, place.Exclusion{Unit: e.Unit, Machine: m.Name(), Reason: e.Reported.Or(e.Reason)})
			}
		}
	}
	return inForce
}

// nextExclusions are the exclusions to store for a machine. One that has run out begins again, for longer,
// when it makes the unit leave. An operator's move to the machine lifts it.
func (w *work) nextExclusions(s *site) []record.Exclusion {
	var next []record.Exclusion
	for _, e := range s.Exclusions {
		t := w.byUnit[e.Unit]
		placedHere := t != nil && t.On == s.Machine
		leaves := t != nil && !placedHere && !e.Reported.IsZero()
		switch {
		case placedHere && w.movedByOperator(t) && e.Reported.IsZero():
			continue
		case leaves && !w.Now.Before(e.Until):
			e.Count++
			e.Reason = e.Reported
			e.Since = w.Now
			e.Until = w.Now.Add(lengthOf(e.Exclusion, w.countExclusions(e.Unit)-1))
		}
		next = append(next, e.Exclusion)
	}
	return next
}

func (w *work) countExclusions(unit string) int {
	count := 0
	for _, s := range w.sites {
		if _, found := s.FindExclusion(unit); found {
			count++
		}
	}
	return count
}

func (w *work) movedByOperator(t *task) bool {
	return w.plan.Causes[t.Unit].Code == record.MovedByOperator
}

// works reports whether a granted copy is healthy, and not merely skipped.
func works(m *model.Machine, c record.Copy) bool {
	return c.Phase == record.Run && m.Health(c) == record.Healthy && !m.Report.Copy(c.Unit).Skipped()
}

// replacesRunning reports whether a copy takes over from a service that was running, and has yet to work itself.
func (t *task) replacesRunning() bool {
	if t.InPlace() {
		return t.Current.ReplacesRunning && t.Current.Same(t.order.Version) && !works(t.On, t.Current)
	}
	return t.Spec.LongRunning() && slices.ContainsFunc(t.Copies, func(c model.Held) bool {
		return c.ReplacesRunning || c.Phase.MayRun() && c.On.Report.Copy(c.Unit).State == record.Running
	})
}

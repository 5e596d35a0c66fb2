package rollout

import (
	"cmp"
	"slices"

	"steward/internal/record"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// change is a difference between two versions that other units can have too: a shared part that is new
// or has gone, or a value of metadata.
type change struct {
	kind changeKind
	// name is the part's digest or the metadata's key.
	name, value string
}

type changeKind int

const (
	partAdded changeKind = iota
	partRemoved
	valueSet
	valueUnset
)

func changesBetween(old, next record.Version) []change {
	if old.Hash == "" || old.Same(next) {
		return nil
	}
	var changes []change
	for _, part := range next.Shared {
		if !slices.Contains(old.Shared, part) {
			changes = append(changes, change{kind: partAdded, name: part})
		}
	}
	for _, part := range old.Shared {
		if !slices.Contains(next.Shared, part) {
			changes = append(changes, change{kind: partRemoved, name: part})
		}
	}
	for key, value := range model.Unlike(next.Reads, old.Reads) {
		if _, wasRead := old.Reads[key]; wasRead || old.Hash == next.Hash {
			changes = append(changes, change{valueSet, key, value})
		}
	}
	for key := range model.Unlike(old.Reads, next.Reads) {
		if _, isSet := next.Reads[key]; !isSet && old.Hash == next.Hash {
			changes = append(changes, change{kind: valueUnset, name: key})
		}
	}
	return changes
}

// changes lists what the accepted version changes for the copy, since its last good one.
func (p participant) changes() []change {
	known := p.lastKnownCopy()
	if known.On != p.On && known.Hash == p.Head.Hash {
		return nil // Only its machine is another.
	}
	return changesBetween(*cmp.Or(known.Previous, &known.Version), p.Head)
}

// hold keeps a rollout back while its pilot, another rollout, tries a change that they share.
type hold struct {
	pilot string
	// failed is set once the pilot has failed with that change.
	failed bool
}

// keeps reports whether there is a hold, and a copy must stay as it is. A broken one has nothing to lose
// by a change that has not failed.
func (h *hold) keeps(p participant) bool { return h != nil && (h.failed || !p.On.Broken(p.Unit)) }

func (h *hold) reason() record.Reason {
	if h.failed {
		return record.Reason{Code: record.PilotFailed, Unit: h.pilot}
	}
	return record.Reason{Code: record.AwaitsPilot, Unit: h.pilot}
}

// withPilots holds back the rollouts that share an unproven change with a better one to try it. It returns
// all of them, the best pilots first. It stores nothing, so a pilot that drops out is simply replaced.
func withPilots(in Input, rollouts []rollout) []rollout {
	if len(rollouts) < 2 {
		return rollouts
	}
	candidates := make([]candidate, len(rollouts))
	for i, r := range rollouts {
		candidates[i] = candidateOf(r)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return slices.Compare(a.rank, b.rank) })

	var proven map[change]bool // It is made on first use, which unrelated rollouts never come to.
	holds := map[change]*hold{}
	for i, c := range candidates {
		for _, shared := range c.changes {
			if holds[shared] == nil || c.Phase.Failed() {
				continue
			}
			if proven == nil {
				proven = provenChanges(in.Targets)
			}
			if !proven[shared] && (c.heldBack == nil || holds[shared].failed && !c.heldBack.failed) {
				c.heldBack = holds[shared]
			}
		}
		if c.heldBack == nil {
			own := &hold{pilot: c.name, failed: c.Phase.Failed()}
			for _, tried := range c.tries {
				holds[tried] = cmp.Or(holds[tried], own)
			}
		}
		rollouts[i] = c.rollout
	}
	return rollouts
}

// candidate is a rollout as a possible pilot.
type candidate struct {
	rollout
	// changes are those that its copies have yet to take. tries are those that it is trying, could try, or has failed with.
	changes, tries []change
	// rank is lower for a better pilot.
	rank []int
}

// The stages of a candidate, the best pilot first. One that has begun stays the pilot.
const (
	hasFailed = iota
	isTrying
	couldTry
	// couldTryAgain has failed before, and may do so again for reasons of its own.
	couldTryAgain
	cannotTry
)

func candidateOf(r rollout) candidate {
	c := candidate{rollout: r, rank: []int{cannotTry}}
	stalled := slices.ContainsFunc(r.copies, participant.obstructed)
	for _, p := range r.copies {
		changes := p.changes()
		if !p.updated() {
			c.changes = appendNew(c.changes, changes)
		}
		stage := cannotTry
		switch {
		case r.Phase.Failed():
			// A global's other machines may have changes that it has never tried.
			_, quarantined := r.Failure.Hashes[p.Unit]
			if quarantined && !r.FailedAlone && (!p.Spec.Global || p.On.Name() == r.Failure.Machine) {
				stage = hasFailed
			}
		case p.Gate != nil, r.unpromoted[p.Target]: // What it waits for may be held back for its sake.
		case len(changes) == 0 || stalled || !p.InPlace() || !p.Reachable() || !p.Spec.LongRunning():
		case p.updated() && p.trial.Counts() && p.health == record.Undecided, !p.updated() && p.draining:
			stage = isTrying
		case p.trial.Counts() && p.On.Broken(p.Unit) && !r.FailedAlone:
			stage = isTrying // The last attempt has left it down, so it makes the next one too.
		case !p.updated() && p.serving() && r.FailedAlone:
			stage = couldTryAgain
		case !p.updated() && p.serving():
			stage = couldTry
		}
		if stage == cannotTry {
			continue
		}
		c.tries = appendNew(c.tries, changes)
		if rank := p.rank(stage); slices.Compare(rank, c.rank) < 0 {
			c.rank = rank
		}
	}
	return c
}

// rank prefers a service, which has the most to go wrong, and then the copy whose loss matters least.
func (p participant) rank(stage int) []int {
	worseUnless := func(better bool) int {
		if better {
			return 0
		}
		return 1
	}
	return []int{stage, worseUnless(unitfile.KindOf(p.Unit) == unitfile.Service), worseUnless(p.Spec.Replica), worseUnless(p.Spec.Global)}
}

func appendNew(list, more []change) []change {
	for _, c := range more {
		if !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// provenChanges lists what some copy has been started with, and is healthy with.
func provenChanges(targets []*model.Target) map[change]bool {
	proven := map[change]bool{}
	for _, t := range targets {
		reported := confirmedReport(t)
		works := reported.Health == record.Healthy && reported.State == record.Running && hasRun(reported) && !keepsCrashing(reported)
		if !works || !t.On.Alive || len(t.Current.Dependents) > 0 || !t.Spec.LongRunning() {
			continue
		}
		// Only a change that is on trial counts. A part that the copy has had for long may only now have become shared.
		if t.Current.OnTrial() {
			for _, c := range changesBetween(*t.Current.Previous, t.Current.Version) {
				proven[c] = true
			}
		}
	}
	return proven
}

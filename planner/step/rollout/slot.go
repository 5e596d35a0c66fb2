package rollout

import (
	"slices"

	"steward/internal/record"
	"steward/planner/step/model"
)

// slot is the copies on one machine that change in step: a principal, and then its followers.
type slot []participant

func (s slot) lead() participant { return s[0] }

func (s slot) has(match func(participant) bool) bool { return slices.ContainsFunc(s, match) }

// slotsOf groups the running copies that can take part, in the order of their leads.
func slotsOf(copies []participant) []slot {
	type place struct {
		unit string
		on   *model.Machine
	}
	able := map[place]participant{}
	for _, p := range copies {
		if p.InPlace() && p.On.Reachable() {
			able[place{p.Spec.Name, p.On}] = p
		}
	}
	var slots []slot
	index := map[*model.Target]int{}
	for _, p := range copies {
		if able[place{p.Spec.Name, p.On}].Target == nil {
			continue
		}
		lead := model.Lead(p.Target, func(unit string) *model.Target { return able[place{unit, p.On}].Target })
		if _, known := index[lead]; !known {
			index[lead] = len(slots)
			slots = append(slots, slot{able[place{lead.Spec.Name, p.On}]})
		}
		if p.Target != lead {
			slots[index[lead]] = append(slots[index[lead]], p)
		}
	}
	return slots
}

// pending reports whether some copy of a slot has yet to be given its goal.
func (r rollout) pending(s slot) bool { return s.has(r.lags) }

// awaitsVerdict reports whether a slot has been changed and is not healthy yet. A copy that was broken
// before, or that belongs to a failed rollout, is waited for only until it is seen to be broken.
func (r rollout) awaitsVerdict(s slot) bool {
	return s.has(func(p participant) bool {
		health := p.Health()
		mayFail := p.trial.WasUnhealthy || r.Phase.Failed()
		hasFailed := health == record.Unhealthy || p.On.Report.Copy(p.Unit).State == record.Blocked
		givenUp := mayFail && hasFailed
		return p.trial.OnTrial() && health != record.Healthy && !givenUp
	})
}

// proves reports whether a slot shows that the new version works.
func (r rollout) proves(s slot) bool {
	changed := s.has(func(p participant) bool { return p.trial.OnTrial() })
	unproven := s.has(func(p participant) bool { return p.trial.OnTrial() && p.Health() != record.Healthy })
	return changed && !unproven && !r.pending(s)
}

package rollout

import (
	"slices"
	"strings"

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
		if p.InPlace() && p.Reachable() {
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
		health := p.health
		mayFail := p.trial.WasUnhealthy || r.Phase.Failed()
		hasFailed := health == record.Unhealthy || p.On.Report.Copy(p.Unit).State == record.Blocked
		givenUp := mayFail && hasFailed
		return p.trial.OnTrial() && health != record.Healthy && !givenUp
	})
}

// triable reports whether a slot has yet to change, and would show whether the change works.
func (r rollout) triable(s slot) bool {
	return s.has(func(p participant) bool { return r.lags(p) && p.serving() })
}

// takesDown lists the copies outside a slot that would stop serving if it were given its goal now.
func (r rollout) takesDown(in Input, s slot) []model.Granted {
	var down []model.Granted
	for _, p := range s {
		down = append(down, r.restartedWith(in, s, p)...)
	}
	return distinct(down)
}

// distinct sorts some copies of one machine, and drops the repeats.
func distinct(copies []model.Granted) []model.Granted {
	slices.SortFunc(copies, func(a, b model.Granted) int { return strings.Compare(a.Unit, b.Unit) })
	return slices.CompactFunc(copies, func(a, b model.Granted) bool { return a.Unit == b.Unit })
}

// restartedWith lists the serving copies that systemd would restart with one of a slot, and that do not change themselves.
func (r rollout) restartedWith(in Input, s slot, p participant) []model.Granted {
	dependents := in.Dependents.Serving(p.Unit, p.On)
	// systemd restarts nothing with a unit that is down already. One that is being retried may be up again by then.
	reported := p.On.Report.Copy(p.Unit)
	isRetried := reported.State == record.Failed && p.Spec.LongRunning()
	staysDown := (reported.Active == "inactive" || reported.Active == "failed") && !isRetried
	if len(dependents) == 0 || staysDown || !p.interrupts(r.goal(p)) {
		return nil
	}
	return slices.DeleteFunc(dependents, func(d model.Granted) bool {
		return s.has(func(other participant) bool { return other.Unit == d.Unit && r.lags(other) })
	})
}

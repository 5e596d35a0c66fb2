package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
	"steward/planner/step/rollout"
)

// prerequisites judges, for one step, the units that WaitFor= names.
type prerequisites struct {
	*work
	// tasksOf has the tasks of each unit of the repository, and families those of each family.
	tasksOf, families map[string][]*task
	met               map[string]bool
	// obstacles has what [prerequisites.obstacle] has found so far.
	obstacles map[string]record.Reason
}

// closeGates gives a gate to each target that may not have the accepted version yet. It returns nil if no
// unit has WaitFor=.
func (w *work) closeGates() *prerequisites {
	if w.SkipPrerequisites || !slices.ContainsFunc(w.targets, func(t *model.Target) bool { return len(t.Spec.WaitFor) > 0 }) {
		return nil
	}
	p := &prerequisites{work: w, tasksOf: map[string][]*task{}, families: map[string][]*task{}, met: map[string]bool{}, obstacles: map[string]record.Reason{}}
	for i := range w.tasks {
		t := &w.tasks[i]
		p.tasksOf[t.Spec.Name] = append(p.tasksOf[t.Spec.Name], t)
		p.families[t.Spec.Family()] = append(p.families[t.Spec.Family()], t)
	}
	unfetched := p.findUnfetchedWaiters()
	for i := range w.tasks {
		t := &w.tasks[i]
		if !p.needsNewVersion(t) {
			continue
		}
		// A follower that changes in step with its principal waits with it.
		lead := model.Lead(&t.Target, func(unit string) *model.Target {
			if principal := p.taskOn(unit, t.On); principal != nil && p.needsNewVersion(principal) {
				return &principal.Target
			}
			return nil
		})
		gate := &model.Gate{Unmet: slices.DeleteFunc(slices.Clone(lead.Spec.WaitFor), p.isMet), Unfetched: unfetched[lead.Spec.Name]}
		if len(gate.Unmet) > 0 || gate.Unfetched != "" {
			t.Gate = p.gateOf(t, gate)
		}
	}
	return p
}

func (p *prerequisites) taskOn(unit string, m *model.Machine) *task {
	spec := p.Repo.Unit(unit)
	if spec == nil {
		return nil
	}
	return p.siteNamed[m.Name()].task(spec.NameOn(m.Name()))
}

// needsNewVersion reports whether the accepted version would be a first start or an update for a copy. A
// failover, a move, or a return to the last good version is neither.
func (p *prerequisites) needsNewVersion(t *task) bool {
	if t.InPlace() {
		return !t.Current.Same(t.Head) && !t.Reverts()
	}
	old := t.predecessor()
	return old == nil || !p.isAccepted(t.Spec, *old)
}

func (p *prerequisites) isAccepted(spec *manifest.Unit, c model.Held) bool {
	return c.On.Matches(c.Version, p.Repo.Render(spec, c.On.Merged))
}

// predecessor is the copy that best shows which version a unit runs, for a task that is not granted. It is nil
// if the unit has not started yet.
func (t *task) predecessor() *model.Held {
	copies := t.Copies
	if t.Spec.Global && t.Current.Phase != record.Absent {
		copies = []model.Held{{Copy: &t.Current, On: t.On}}
	}
	if t.Source != nil {
		return t.Source
	}
	for _, phase := range []record.Phase{record.Run, record.Prepare, record.Leave, record.Gone} {
		if i := slices.IndexFunc(copies, func(c model.Held) bool { return c.Phase == phase && !c.Unstarted }); i >= 0 {
			return &copies[i]
		}
	}
	return nil
}

// isUnstarted reports whether a copy that is being prepared must be marked as having no version to carry on with.
func (t *task) isUnstarted() bool {
	return (len(t.Spec.WaitFor) > 0 || t.Gate != nil) && t.predecessor() == nil
}

// gateOf completes the gate of a copy that has something to wait for. It is nil for one more replica, or one more copy of a
// global, at a version that the others run already.
func (p *prerequisites) gateOf(t *task, gate *model.Gate) *model.Gate {
	if t.InPlace() {
		return gate
	}
	gate.Predecessor = t.predecessor()
	if gate.Predecessor != nil {
		return gate
	}
	gate.First = true
	if !t.Spec.Replica && !t.Spec.Global {
		return gate
	}
	for _, twin := range p.families[t.Spec.Family()] {
		if !twin.InPlace() || !slices.Equal(twin.Spec.WaitFor, t.Spec.WaitFor) {
			continue
		}
		if twin.Current.Same(twin.Head) && !twin.Current.OnTrial() {
			return nil
		}
		gate.First = false
	}
	return gate
}

// outrunsGate reports whether a follower that moves or fails over goes on without a principal that waits for its first start.
func outrunsGate(follower, principal *task) bool {
	return principal.Gate != nil && principal.order.Blocked != nil && follower.predecessor() != nil
}

// gatedOrder is for a copy with a gate that has yet to start: it is prepared, and waits.
func gatedOrder(t *task) rollout.Order {
	return rollout.Order{Version: t.Head, Restart: t.Current.Restart, Blocked: new(t.Gate.Reason())}
}

// isMet reports whether a unit is done, or healthy wherever it belongs, at the accepted commit's version.
func (p *prerequisites) isMet(unit string) bool {
	met, known := p.met[unit]
	if !known {
		met = p.hasSucceeded(unit) || p.isHealthy(unit)
		p.met[unit] = met
	}
	return met
}

// hasSucceeded goes by the cluster's record of a job, which holds whatever has become of its machine.
func (p *prerequisites) hasSucceeded(unit string) bool {
	spec := p.Repo.Unit(unit)
	if !spec.RunOnce {
		return false
	}
	return p.jobs[unit].Run(p.Repo.Render(spec, manifest.Machine{}).Traits.OnceAs).Succeeded
}

// isHealthy passes over a global's copies on absent machines, and those that are stopped or that systemd skips, if another works.
func (p *prerequisites) isHealthy(unit string) bool {
	works := false
	for _, t := range p.tasksOf[unit] {
		c := model.Held{Copy: &t.Current, On: t.On}
		isAccepted := t.InPlace() && t.Current.Same(t.Head)
		if !t.InPlace() && t.Source != nil {
			c, isAccepted = *t.Source, p.isAccepted(t.Spec, *t.Source)
		}
		switch {
		case t.Spec.Global && !t.On.Alive, t.InPlace() && t.Stopped():
		case !isAccepted || !isWell(c):
			return false
		case !isSkipped(t.Spec, c):
			works = true
		}
	}
	return works
}

// isWell reports whether a granted copy has passed its test, together with the units that restart with it. A
// turn for addresses does not count against it, since the update that waits for it may be the cause of that.
func isWell(c model.Held) bool {
	health := c.On.Health(*c.Copy)
	onlyTakesTurn := c.Turn != record.NoTurn && !c.OnTrial() && health == record.Undecided
	passed := health == record.Healthy && c.On.Report.Copy(c.Unit).State.Well()
	return c.On.Alive && len(c.Dependents) == 0 && (passed || onlyTakesTurn)
}

func isSkipped(spec *manifest.Unit, c model.Held) bool {
	return spec.LongRunning() && c.On.Report.Copy(c.Unit).Skipped()
}

// explainGates has each gate's reason name a prerequisite that has failed, if one has. That is known only once
// the rollouts have taken their step.
func (p *prerequisites) explainGates(rollouts map[string]record.Rollout) {
	if p == nil {
		return
	}
	for _, r := range rollouts {
		for _, family := range r.Families {
			for _, t := range p.families[family] {
				if r.Phase.Failed() {
					p.obstacles[t.Spec.Name] = failed(t.Spec.Name, stateOfFailed(r))
				}
			}
		}
	}
	for i := range p.tasks {
		t := &p.tasks[i]
		if t.Gate == nil {
			continue
		}
		obstacle := p.firstObstacle(t.Gate)
		reason := obstacle.Or(t.Gate.Reason())
		if t.order.Blocked != nil && t.order.Blocked.Gate() == record.AwaitsPrerequisite {
			t.order.Blocked = &reason
		}
		if t.order.Behind != nil && t.order.Behind.Gate() == record.AwaitsPrerequisite {
			t.order.Behind = &reason
			if lack := t.nextArtifactsLack(); lack.LacksArtifact() || !lack.IsZero() && obstacle.IsZero() {
				// The prerequisite may be waiting for this very download.
				t.order.Behind, t.order.Stuck = &lack, lack.LacksArtifact()
			}
		}
	}
}

func stateOfFailed(r record.Rollout) string {
	if r.Phase == record.RolledBack {
		return "rolled back"
	}
	return "failed"
}

func failed(unit, state string) record.Reason {
	return record.Reason{Code: record.PrerequisiteFailed, Unit: unit, Value: state}
}

func (p *prerequisites) firstObstacle(gate *model.Gate) record.Reason {
	for _, unit := range gate.Unmet {
		if obstacle := p.obstacle(unit); !obstacle.IsZero() {
			return obstacle
		}
	}
	if slices.ContainsFunc(p.tasksOf[gate.Unfetched], func(t *task) bool { return t.nextArtifactsLack().LacksArtifact() }) {
		return record.Reason{Code: record.WaiterLacksArtifacts, Unit: gate.Unfetched}
	}
	return record.Reason{}
}

// obstacle says why a unit that is not met will stay so until an operator steps in. It is zero if it may not.
func (p *prerequisites) obstacle(unit string) record.Reason {
	obstacle, known := p.obstacles[unit]
	if !known {
		p.obstacles[unit] = record.Reason{} // Followers of each other lead back to themselves.
		obstacle = p.findObstacle(unit)
		p.obstacles[unit] = obstacle
	}
	return obstacle
}

func (p *prerequisites) findObstacle(unit string) record.Reason {
	tasks := p.tasksOf[unit]
	if len(tasks) == 0 {
		return failed(unit, "unplaced")
	}
	if !slices.ContainsFunc(tasks, func(t *task) bool { return !t.Stopped() }) {
		return failed(unit, "stopped")
	}
	runs := func(t *task) bool {
		return !t.InPlace() || !t.Current.Same(t.Head) || !isSkipped(t.Spec, model.Held{Copy: &t.Current, On: t.On})
	}
	if !slices.ContainsFunc(tasks, runs) {
		return failed(unit, "skipped")
	}
	for _, t := range tasks {
		if state := t.failure(); state != "" {
			return failed(unit, state)
		}
		if cause := p.upstreamObstacle(t); !cause.IsZero() {
			return record.Reason{Code: record.PrerequisiteKeptBack, Unit: unit}.Because(cause)
		}
	}
	return record.Reason{}
}

// failure says in a word how a copy has failed at the accepted version. It is empty if it has not.
func (t *task) failure() string {
	reported := t.On.Report.Copy(t.Unit)
	switch {
	case t.order.Behind != nil && t.order.Stuck:
		return "kept back"
	case !t.On.Alive || !t.Current.Same(t.Head):
	case t.InPlace() && t.Health() == record.Unhealthy:
		return "failed"
	case reported.State == record.Blocked, reported.State == record.Missing && reported.Reason.Unfit():
		return "blocked"
	}
	return ""
}

// upstreamObstacle is the obstacle of what a copy itself waits for, or of what a unit that it is tied to does.
func (p *prerequisites) upstreamObstacle(t *task) record.Reason {
	if t.Gate != nil {
		return p.firstObstacle(t.Gate)
	}
	if t.InPlace() && t.Awaits.IsZero() {
		return record.Reason{}
	}
	for _, link := range t.Spec.Ties {
		if other := p.taskOn(link.Target, t.On); other != nil && other.Gate != nil && !other.InPlace() {
			return p.firstObstacle(other.Gate)
		}
	}
	return record.Reason{}
}

// neighbourly has the reasons by which a copy waits for a change of the unit that they name, on its own machine.
var neighbourly = []record.Code{record.AwaitsPrincipal, record.AwaitsRivalsUpdate, record.StillRequired}

// withGate adds, to a wait for a neighbour, the gate that keeps that neighbour back. The wait lasts for as long.
func (s *site) withGate(reason record.Reason) record.Reason {
	next := reason
	for range s.wanted {
		other := s.task(next.Unit)
		if other == nil || !slices.Contains(neighbourly, next.Code) {
			break
		}
		switch {
		case other.wait != nil:
			next = other.wait.reason
		case other.order.Behind != nil:
			next = *other.order.Behind
		default:
			return reason
		}
		if next.Gate() != "" {
			return reason.Because(next)
		}
	}
	return reason
}

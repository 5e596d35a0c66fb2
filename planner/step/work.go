package step

import (
	"slices"

	"steward/internal/record"
	"steward/planner/place"
	"steward/planner/step/model"
	"steward/planner/step/rollout"
)

// work is one step while it is being worked out.
type work struct {
	*Cluster
	plan place.Plan
	// sites is sorted by name.
	sites     []*site
	siteNamed map[string]*site
	// tasks is sorted by unit and then by machine, and targets has their targets in the same order.
	tasks   []task
	targets []*model.Target
	// byUnit has the tasks of the units that are not global.
	byUnit map[string]*task
	// unknown lists the machines that may have been granted copies which the store cannot tell of.
	unknown []*model.Machine
	// hasOlderMachine is set if some machine does not know the default for replicas with state.
	hasOlderMachine bool
	// awaitsHandlers is what the function of that name says.
	awaitsHandlers bool
	// removed lists the one-copy units' copies that are no longer wanted and may be running.
	removed []model.Held
	// holdings are the known ones until the next assignments are worked out, and then the next.
	holdings   holdings
	dependents *model.Dependents
	listings   model.Listings
	budgets    *model.Budgets
	turns      turns
	// jobs is all that is known of the past of jobs and timers.
	jobs record.Jobs
	// drainingDependents has the copies that are to restart with one that a rollout updates.
	drainingDependents map[record.CopyID]bool
}

// site is a machine with what it is to gain and to lose.
type site struct {
	*model.Machine
	// wanted are the copies that belong on it, by unit.
	wanted []*task
	// unwanted are the copies that it may be running and must lose, by unit.
	unwanted []record.Copy
}

// task is a target with what each stage has decided for it.
type task struct {
	model.Target
	move  move          // findMoves and beginMoves, in move.go
	order rollout.Order // takeOrders
	port  int           // givePorts, in ports.go
	wait  *wait         // findWaits, in wait.go; nil if the copy may run
}

// aim makes a task of each placement.
func (c *Cluster) aim(plan place.Plan, machines []*model.Machine, copies map[string][]model.Held) *work {
	size := len(plan.Placements)
	w := &work{
		Cluster: c, plan: plan, tasks: make([]task, size), targets: make([]*model.Target, size),
		byUnit: make(map[string]*task, size), dependents: model.NewDependents(c.Repo),
	}
	w.listings = model.ListingsOf(machines, w.dependents, w.Rollouts)
	w.hasOlderMachine = slices.ContainsFunc(machines, runsFirstRelease)
	w.awaitsHandlers = awaitsHandlers(machines)
	w.siteNamed = make(map[string]*site, len(machines))
	for _, m := range machines {
		s := &site{Machine: m}
		w.sites = append(w.sites, s)
		w.siteNamed[m.Name()] = s
		if m.MayHaveUnknownGrants() {
			w.unknown = append(w.unknown, m)
		}
	}
	heads := model.NewHeads(c.Repo, c.Head.Accepted)
	for i, p := range plan.Placements {
		s, t := w.siteNamed[p.Machine], &w.tasks[i]
		t.Target = targetOf(p, s.Machine, copies)
		heads.Aim(&t.Target)
		w.targets[i] = &t.Target
		s.wanted = append(s.wanted, t)
		if !p.Spec.Global {
			w.byUnit[p.Unit] = t
		}
	}
	for _, s := range w.sites {
		s.unwanted = s.findUnwanted()
	}
	w.budgets = model.NewBudgets(w.targets)
	return w
}

// targetOf leaves the target's Head to the caller.
func targetOf(p place.Placement, on *model.Machine, copies map[string][]model.Held) model.Target {
	t := model.Target{Unit: p.Unit, Spec: p.Spec, On: on}
	t.Current, _ = record.FindCopy(on.Copies, p.Unit)
	if p.Spec.Global {
		return t
	}
	t.Copies = copies[p.Unit]
	for i, held := range t.Copies {
		if held.On != on && held.On.Alive && held.Phase == record.Run {
			t.Source = &t.Copies[i]
		}
	}
	return t
}

// findUnwanted walks the machine's copies and its tasks together, since both are sorted by unit. A copy
// that was only being prepared is simply dropped.
func (s *site) findUnwanted() []record.Copy {
	var unwanted []record.Copy
	wanted := s.wanted
	for _, c := range s.Copies {
		for len(wanted) > 0 && wanted[0].Unit < c.Unit {
			wanted = wanted[1:]
		}
		isWanted := len(wanted) > 0 && wanted[0].Unit == c.Unit
		if !isWanted && (c.Phase == record.Gone || s.MayRun(c)) {
			unwanted = append(unwanted, c)
		}
	}
	return unwanted
}

func (w *work) takeOrders(rolled rollout.Output) {
	w.drainingDependents = rolled.Draining
	for i := range w.tasks {
		t := &w.tasks[i]
		order, given := rolled.Orders[&t.Target]
		switch {
		case t.Gate != nil && t.Gate.First:
			order = gatedOrder(t)
		case !given:
			order = rollout.Unconstrained(&t.Target)
		}
		t.order = order
	}
}

// explain lists the copies that wait to start, and those that wait for their version or their addresses.
func (w *work) explain() (waits, behind []Wait) {
	behind = w.turns.waits
	for i := range w.tasks {
		t := &w.tasks[i]
		id := record.CopyID{Unit: t.Unit, Machine: t.On.Name()}
		s := w.siteNamed[id.Machine]
		if t.wait != nil {
			waits = append(waits, Wait{CopyID: id, Reason: s.withGate(t.wait.reason), Stuck: t.wait.stuck})
		}
		if t.order.Behind != nil {
			behind = append(behind, Wait{CopyID: id, Reason: s.withGate(*t.order.Behind), Stuck: t.order.Stuck})
		}
	}
	return waits, behind
}

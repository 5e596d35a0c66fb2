package view

import (
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/planner/step"
	"steward/planner/step/model"
)

// finding is one way in which the cluster is not simply running the latest commit.
type finding struct {
	verdict Verdict
	bearing bearing
	// reason is zero if there is nothing to say but the verdict.
	reason record.Reason
	// details are further reasons, such as each error of a rejected commit.
	details []record.Reason
	// copy is the one that it is about, if there is one. commit is the one that last changed that.
	copy   record.CopyID
	commit string
	// hasBrokenRun says that the copy's journal may tell more.
	hasBrokenRun bool
	// trouble identifies it in the record of outcomes. It is zero for what is not dated there.
	trouble record.TroubleID
	// gate is the [record.Reason.Gate] that keeps its copy back, if it is about one.
	gate record.Code
	// awaitsNeighbour says that a tie or a rivalry keeps its copy back.
	awaitsNeighbour bool
}

// bearing is what a finding means for the accepted commit.
type bearing int

const (
	// circumstance is about the cluster or a later commit, and says nothing of the accepted one.
	circumstance bearing = iota
	// underWay passes by itself.
	underWay
	// stuck may last until an operator steps in.
	stuck
	// promotion lasts until an operator lets a rollout go on.
	promotion
	// failure does not pass by itself.
	failure
	// consequence follows from another finding, and ends with it.
	consequence
	// aside is worth a mention, and no commit's fault.
	aside
)

// findings lists all that is amiss. The status's verdict and every wait's outcome come from these.
func (v *View) findings(copies []Copy, rollouts []Rollout) []finding {
	found := v.circumstances()
	for _, r := range rollouts {
		found = append(found, v.rolloutFinding(r))
	}
	found = append(found, v.unfinishedWrites()...)
	found = append(found, v.unsettledCopies(copies, rollouts)...)
	for _, u := range v.Next.Plan.Unplaced {
		reason := record.Reason{Code: record.UnitIsUnplaced, Unit: u.Unit}.Because(u.Reason)
		trouble := record.TroubleID{Kind: record.TroubleUnplaced, Unit: u.Unit}
		found = append(found, finding{verdict: NotAllPlaced, bearing: failure, reason: reason, trouble: trouble})
	}
	return append(found, v.skippedUnits(copies)...)
}

// circumstances lists what concerns the whole cluster.
func (v *View) circumstances() []finding {
	var found []finding
	add := func(verdict Verdict, reason record.Reason) {
		if !reason.IsZero() {
			found = append(found, finding{verdict: verdict, reason: reason})
		}
	}
	head := v.State.Head
	add(Stale, v.Stale)
	for _, problem := range v.storeProblems() {
		add(StoreProblem, problem)
	}
	if head.Recovering {
		found = append(found, finding{verdict: Recovering, reason: record.Reason{Code: record.StoreRecovering}, details: v.atResume()})
	}
	add(CannotFetch, FetchProblem(head))
	if refusal := RefusalOf(head, v.clone); refusal != nil {
		found = append(found, finding{verdict: refusal.Verdict(), reason: refusal.Cause, details: refusal.Causes})
	}
	if pause := v.State.Intent.Pause; pause.InForce(v.now) {
		add(Paused, pause.Reason())
	}
	if v.Stale.IsZero() && v.State.Leader() == "" {
		add(NoLeader, record.Reason{Code: record.NoLeader})
	}
	if head.Accepted == "" {
		found = append(found, finding{verdict: NoCommit})
	}
	return found
}

// FetchProblem says that the leader's last fetch has failed, and why. It is zero if it has not.
func FetchProblem(head record.Head) record.Reason {
	if head.FetchError.IsZero() {
		return record.Reason{}
	}
	return record.Reason{Code: record.LeaderCannotFetch}.Because(head.FetchError)
}

// storeProblems lists etcd's alarm, and the unreadable records that are no known machine's.
func (v *View) storeProblems() []record.Reason {
	var problems []record.Reason
	for key, unreadable := range v.State.Unreadable {
		if _, isMachine := v.State.Machines[key.Name]; !isMachine || key.Kind == record.RolloutKind {
			problems = append(problems, unreadable.Reason)
		}
	}
	slices.SortFunc(problems, func(a, b record.Reason) int { return strings.Compare(a.Value, b.Value) })
	if v.Alarm.IsZero() {
		return problems
	}
	return slices.Insert(problems, 0, v.Alarm)
}

// unfinishedWrites says whether the leader has something left to write, or a live machine has yet to
// act on what it wrote. A finding has a reason if something is known to stand in the way.
func (v *View) unfinishedWrites() []finding {
	var found []finding
	add := func(reason record.Reason) {
		found = append(found, finding{verdict: NotConverged, bearing: underWay, reason: reason})
	}
	switch accepted := v.State.Head.Accepted; {
	case v.Repo == nil && accepted != "":
		lack := finding{verdict: CannotTell, bearing: underWay, reason: record.Reason{Code: record.HostLacksCommit, Commit: accepted}}
		if !v.Stale.IsZero() {
			lack.verdict = NotConverged // A stale view reads no commit, and has a notice of its own.
		}
		found = append(found, lack)
	case v.Repo == nil, len(v.State.Intent.Restarts)+len(v.State.Intent.Promotions) > 0:
		add(record.Reason{})
	}
	for _, w := range v.Next.Writes {
		if v.leaderRunsFirstRelease() && v.State.Assignments[w.Machine].SameWork(w.Assignment) {
			continue // That leader would never write the rest.
		}
		add(onMachine(w.Machine, codec.Oversized(w.Assignment, v.State.Head.Enabled)))
	}
	// The copy's present trouble, if it has any, says nothing of the version that it is about to get.
	if slices.ContainsFunc(v.Next.Behind, func(w step.Wait) bool { return w.Reason.Code == record.AwaitsComparison }) {
		add(record.Reason{})
	}
	for i := range v.Cluster.Members {
		m := &v.Cluster.Members[i]
		if !lags(m) {
			continue
		}
		problem := m.Damage(record.AssignmentKind).Or(v.reportedProblem(m))
		switch {
		case m.Trust == model.HoldsKey:
			add(onMachine(m.Host.Name, problem))
		case len(m.Assignment.Copies) > 0 || !m.Damage(record.AssignmentKind).IsZero():
			// A joined host may lag on purpose. So it is named, and holds nothing up if it has no copy.
			add(onMachine(m.Host.Name, problem.Or(record.Reason{Code: record.HasNotActed})))
		}
	}
	return found
}

// lags reports whether a live machine is known not to have acted on its assignment yet.
func lags(m *model.Member) bool {
	caughtUp := m.Report.Acted && m.Report.Serial == m.Assignment.Serial
	return m.Alive && !caughtUp && m.Damage(record.ReportKind).IsZero()
}

// onMachine puts a problem down to a machine. It is zero if the problem is.
func onMachine(name string, problem record.Reason) record.Reason {
	if problem.IsZero() {
		return problem
	}
	return record.Reason{Code: record.OnMachine, Machine: name}.Because(problem)
}

// familyTrouble is what is wrong in a family, as far as that holds up its other copies.
type familyTrouble struct {
	// quarantined is set if its rollout has failed.
	quarantined bool
	// blocked is set if a copy cannot take its version, which stalls those behind it until its machine is mended.
	blocked bool
	// unhealthy is set if a copy is unhealthy, which stalls the family's moves.
	unhealthy bool
}

func (v *View) familyTroubles(copies []Copy, rollouts []Rollout) map[string]familyTrouble {
	troubles := map[string]familyTrouble{}
	for _, r := range rollouts {
		for _, family := range r.Units {
			troubles[family] = familyTrouble{quarantined: r.Phase.Failed()}
		}
	}
	for _, c := range copies {
		if !c.condition().Final() {
			continue
		}
		family := v.family(c.Unit)
		t := troubles[family]
		t.blocked = t.blocked || c.State == record.Blocked && !c.Behind
		t.unhealthy = t.unhealthy || c.Health == record.Unhealthy
		troubles[family] = t
	}
	return troubles
}

func (v *View) unsettledCopies(copies []Copy, rollouts []Rollout) []finding {
	troubles := v.familyTroubles(copies, rollouts)
	heldBack := v.heldBack(troubles)
	var found []finding
	for _, c := range copies {
		if c.Settled || c.runsNowhere {
			continue
		}
		found = append(found, c.withDownload(v.copyFindings(c, troubles, heldBack))...)
	}
	return found
}

// copyFindings says what keeps one copy from being settled.
func (v *View) copyFindings(c Copy, troubles map[string]familyTrouble, heldBack map[string]bearing) []finding {
	if c.State == record.Stopped {
		return v.stopFindings(c)
	}
	var found []finding
	if !c.gate.IsZero() {
		found = append(found, v.gateFinding(c))
		if c.lacksOnlyGate() {
			return found
		}
	}
	f := finding{verdict: NotConverged, bearing: bearingOf(c, troubles[v.family(c.Unit)]), reason: c.summary(), copy: c.id(), commit: c.Commit}
	if bearing, is := heldBack[v.family(c.Unit)]; is && c.keptBack() && !c.lacksNextArtifact() && c.condition() == model.Fine {
		f.bearing = bearing
	}
	if c.Cause.Code == record.RunOverdue {
		f.commit = v.State.Head.Accepted // Whatever began the move, what this commit asks for does not run.
	}
	f.trouble = v.copyTrouble(c, f.bearing)
	f.awaitsNeighbour = c.Cause.AwaitsNeighbour() || c.Cause.Code == record.AwaitsFollower
	f.hasBrokenRun = c.State == record.Failed || c.Health == record.Unhealthy && c.State != record.Blocked
	switch {
	case f.bearing == failure:
		f.verdict = Failed
	case c.stranded:
		f.verdict = Stranded
	case c.condition() == model.Failing:
		f.verdict = Failing
	}
	return append(found, f)
}

// heldBack has the bearing of each family whose turn may never come. While some family is in trouble, that
// is the consequence of a change which they share.
func (v *View) heldBack(troubles map[string]familyTrouble) map[string]bearing {
	cause := stuck
	for _, t := range troubles {
		if t != (familyTrouble{}) {
			cause = consequence
		}
	}
	held := map[string]bearing{}
	for _, w := range v.Next.Behind {
		if w.Stuck && !w.Reason.LacksArtifact() {
			held[v.family(w.Unit)] = cause
		}
	}
	return held
}

// keptBack reports whether all that a copy lacks is its turn.
func (c Copy) keptBack() bool {
	return c.State == record.Waiting || c.Behind && c.Health == record.Healthy
}

func bearingOf(c Copy, family familyTrouble) bearing {
	// A copy stays on a machine that is unfit for it only if no other machine will do.
	failed := c.condition().Final() || c.State == record.Missing && c.Cause.Unfit()
	switch {
	case c.Cause.Code == record.RunOverdue:
		return failure
	case c.lacksNextArtifact():
		return failure
	case c.State == record.Stopping && !c.stuck:
		return underWay // What it has failed with no longer matters.
	case family.quarantined && (failed || c.keptBack()), family.blocked && c.Behind:
		return consequence
	case family.unhealthy && c.State == record.Waiting && c.stuck:
		return aside
	case c.stuck && c.Cause.Code == record.AwaitsFollower:
		return consequence // The follower's own finding says what is wrong.
	case failed:
		return failure
	case c.stuck:
		return stuck
	}
	return underWay
}

func (v *View) leaderRunsFirstRelease() bool {
	leader, leads := v.State.Machines[v.State.Leader()]
	return leads && len(leader.Features) == 0
}

package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/internal/words"
	"steward/planner/step"
	"steward/planner/step/model"
)

// Copy is one unit on one machine.
type Copy struct {
	Unit    string           `json:"unit"`
	Machine string           `json:"machine"`
	State   record.CopyState `json:"state"`
	// Load, Active and Sub are systemd's states.
	Load   string `json:"load,omitempty"`
	Active string `json:"active"`
	Sub    string `json:"sub"`
	// Commit is the one that last changed the copy.
	Commit string        `json:"commit,omitempty"`
	Hash   string        `json:"hash,omitempty"`
	Health record.Health `json:"health,omitempty"`
	Port   int           `json:"port,omitempty"`
	// Started is when its latest run began. Age is the seconds since then, while that run lasts.
	Started time.Time `json:"started,omitzero"`
	Age     *int64    `json:"age,omitempty"`
	// Restarts counts the runs after the first, as [record.Runs] does.
	Restarts int `json:"restarts,omitempty"`
	// Untried says that it is well, but that nothing has started its version on this machine yet.
	Untried bool `json:"untried,omitempty"`
	// Behind says that a rollout keeps it from the accepted commit's version.
	Behind bool `json:"behind,omitempty"`
	words.Worded
	Labels map[string]string `json:"labels,omitempty"`
	// Settled says that nothing about it is waiting, changing or wrong.
	Settled bool `json:"settled"`
	// filling is that of the version which has Hash.
	filling string
	// stuck says that it may stay as it is for good.
	stuck bool
	// gate says which prerequisite or promotion it waits for. It is zero if there is none.
	gate record.Reason
	// fetching says how far its machine has got with the artifacts of its next version. It is zero unless they are on their way.
	fetching record.Reason
	// stranded says that its machine has gone, and that it is down until that is back or an operator steps in.
	stranded bool
	// updatesAtStart says that only its stop keeps it from the accepted commit's version.
	updatesAtStart bool
	// runsNowhere says that all that keeps it from being settled is that systemd skips its unit everywhere.
	runsNowhere bool
}

// CopyStates lists every state that a view gives a copy.
func CopyStates() []record.CopyState {
	return []record.CopyState{
		record.Waiting, record.Missing, record.Pending, record.Running, record.Loaded, record.Done,
		record.Updating, record.Failed, record.Blocked, record.Stopping, record.Stopped, record.Unknown,
	}
}

// Label is the copy's state in one word, which tells a running copy that is unhealthy, and one that is untried.
func (c Copy) Label() string {
	if c.State == record.Running && c.Health == record.Unhealthy {
		return string(c.Health)
	}
	if c.Untried {
		return string(record.Untried)
	}
	return string(c.State)
}

func (c Copy) condition() model.Condition {
	return model.ConditionOf(record.CopyReport{State: c.State, Health: c.Health})
}

// Tone says whether a copy is well, on its way, or in trouble.
func (c Copy) Tone() Tone {
	switch {
	case c.Settled && c.State.Well():
		return Good
	case c.condition() != model.Fine, c.runsNowhere, c.stranded:
		return Bad
	}
	return Warning
}

// summary says in one reason how the copy is.
func (c Copy) summary() record.Reason {
	return record.Reason{Code: record.CopyIs, Unit: c.Unit, Machine: c.Machine, Value: c.Label()}.Because(c.Cause)
}

// Copies lists what runs, may run or is about to, by unit and machine.
func (v *View) Copies() []Copy {
	waits := byCopy(v.Next.Waits)
	behind := byCopy(v.Next.Behind)
	leaving := byCopy(v.Next.Leaving)
	stays := map[string]record.Reason{}
	for _, stay := range v.Next.Plan.Stays {
		stays[stay.Unit] = stay.Reason
	}
	held := v.assigned()
	copies := make([]Copy, 0, len(held))
	for _, c := range held {
		m := c.on
		id := record.CopyID{Unit: c.Unit, Machine: m.Host.Name}
		if waits[id] == nil && !matters(m, *c.Copy) {
			continue
		}
		row := v.describe(m, *c.Copy)
		// Only its machine can say that a pending copy is held up. The leader's waits say for themselves whether they end.
		heldUp := row.State == record.Pending && !row.Cause.IsZero() && !row.Cause.IsFetching()
		if wait := waits[id]; wait != nil {
			row.Cause = row.Cause.Or(v.downloadFor(m, c.Unit)).Or(wait.Reason)
			row.stuck = wait.Stuck
		}
		if wait := behind[id]; wait != nil {
			row.Cause = causeOfLag(row.Cause, wait.Reason)
			row.Behind = true
			row.updatesAtStart = wait.Reason.Code == record.UpdatesAtStart
			row.fetching = v.fetchingFor(m, c.Unit)
			row.Settled = row.Settled && !m.Alive
		}
		if wait := leaving[id]; wait != nil {
			row.Cause = row.Cause.Or(wait.Reason)
			row.Settled = false
			row.stuck = wait.Stuck
		}
		row.gate = gateOf(waits[id], behind[id])
		if row.State == record.Stopped {
			row.Cause, row.gate = v.Next.Stopped[id], record.Reason{}
		}
		row.Worded = words.Of(row.Cause.Or(stays[c.Unit]))
		row.stuck = row.stuck || heldUp || row.State == record.Unknown || row.State == record.Missing
		copies = append(copies, row)
	}
	v.markSkipped(copies)
	return copies
}

// assignedCopy is a copy and its machine.
type assignedCopy struct {
	*record.Copy
	on *model.Member
}

// assigned lists the copies of every machine's next assignment, by unit and machine.
func (v *View) assigned() []assignedCopy {
	next := map[string]record.Assignment{}
	for _, w := range slices.Concat(v.Next.Writes, v.Next.Withheld) {
		next[w.Machine] = w.Assignment
	}
	var copies []assignedCopy
	for i := range v.Cluster.Members {
		m := &v.Cluster.Members[i]
		assignment, changing := next[m.Host.Name]
		if !changing {
			assignment = m.Assignment
		}
		for j := range assignment.Copies {
			copies = append(copies, assignedCopy{&assignment.Copies[j], m})
		}
	}
	slices.SortFunc(copies, func(a, b assignedCopy) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.on.Host.Name, b.on.Host.Name))
	})
	return copies
}

func byCopy(waits []step.Wait) map[record.CopyID]*step.Wait {
	index := make(map[record.CopyID]*step.Wait, len(waits))
	for i := range waits {
		index[waits[i].CopyID] = &waits[i]
	}
	return index
}

// matters reports whether a copy is worth showing. One that a lost machine is to lose is not, unless
// something waits for its stop.
func matters(m *model.Member, c record.Copy) bool {
	writtenOff := !m.Alive && (c.Phase == record.Leave || c.Lingering) && !c.Exclusive()
	return c.Phase != record.Gone && !writtenOff
}

// describe decides a copy's state, from its assignment and its machine's report. It sets Cause, and
// leaves the wording to the caller.
func (v *View) describe(m *model.Member, c record.Copy) Copy {
	reported := m.Report.Copy(c.Unit)
	row := Copy{
		Unit: c.Unit, Machine: m.Host.Name, State: cmp.Or(reported.State, record.Pending), Commit: c.Commit, Hash: c.Hash,
		Load: reported.Load, Active: cmp.Or(reported.Active, "inactive"), Sub: cmp.Or(reported.Sub, "dead"),
		Health: reported.Health, Port: c.Port, filling: c.Filling,
	}
	row.Cause = v.reasonWithQuotes(m, c.Unit, reported.Reason)
	global := false
	if u := v.Repo.Unit(c.Unit); u != nil {
		row.Labels = u.Labels
		global = u.Global
	}
	outdated := reported.Hash != "" && (!reported.IsOf(c.Version) || reported.Restart < c.Restart)
	// The verdict on a run stands until it has stopped, and says nothing of the version that replaces it.
	isStoppingUnhealthy := reported.State == record.Pending && reported.Health == record.Unhealthy
	switch {
	case !m.Alive:
		row.becomeUnknown(absence(m, c, global))
		row.Settled = global
		row.stranded = v.Repo != nil && !global && isStranded(m, c, row.Cause)
	case !m.Damage(record.ReportKind).IsZero():
		row.becomeUnknown(m.Damage(record.ReportKind))
	case m.Report.Problem.Code == record.ReportTooLarge:
		row.becomeUnknown(m.Report.Problem)
	case c.Phase == record.Leave:
		row.State = record.Stopping
	case c.Stopped && reported.State == record.Stopped:
	case c.Stopped:
		row.State, row.Health = record.Stopping, record.Undecided
	case reported.State == record.Stopped:
		row.State = record.Pending
	case c.Phase == record.Prepare && reported.State != record.Missing:
		row.State = record.Waiting
		if v.Repo == nil {
			row.Cause = row.Cause.Or(record.Reason{Code: record.HostLacksCommit, Commit: v.State.Head.Accepted})
		}
	case outdated && (reported.State.Well() || reported.State == record.Failed || isStoppingUnhealthy):
		row.State = record.Updating
		row.Health = record.Undecided
	case c.Draining:
		row.Cause = record.Reason{Code: record.AddressWithdrawn}
	case reported.State == record.Running && reported.Health == record.Undecided:
		row.Cause = row.Cause.Or(record.Reason{Code: record.NotHealthyYet})
	case reported.Stale && reported.State.Well():
		row.Cause = row.Cause.Or(record.Reason{Code: record.LoadingAddresses})
	default:
		row.Settled = reported.State.Well() && m.Health(c) == record.Healthy
	}
	row.Started, row.Restarts = reported.Runs.Started, reported.Runs.Restarts
	if reported.HasRun() && row.State != record.Unknown && !row.Started.IsZero() && !v.now.IsZero() {
		row.Age = new(max(0, int64(v.now.Sub(row.Started).Seconds())))
	}
	row.Untried = row.State.Well() && reported.Execution == record.Untried
	return row
}

// isStranded reports whether a copy that should run is on an absent machine, and no timer will end that.
func isStranded(m *model.Member, c record.Copy, absence record.Reason) bool {
	isOpenEnded := absence.Code == record.MayStillRun || absence.Code == record.MachineIsAbsent
	return isOpenEnded && !m.Present() && c.Phase.MayRun() && !c.Stopped
}

func (c *Copy) becomeUnknown(why record.Reason) {
	c.State = record.Unknown
	c.Health = record.Undecided
	c.Load, c.Active, c.Sub = "", "unknown", "unknown"
	c.Cause = why
}

// absence says what becomes of a copy whose machine has no lease.
func absence(m *model.Member, c record.Copy, global bool) record.Reason {
	name := m.Host.Name
	grace := m.Grace().Round(time.Second)
	switch {
	case grace > 0 && m.MayHaveStopped():
		return record.Reason{Code: record.WentInGrace, Machine: m.Host.Name, Wait: grace}
	case presence(m) == Stopped:
		return record.Reason{Code: record.DaemonIsStopped, Machine: name, Wait: grace}
	case global, c.Phase == record.Prepare, c.Phase == record.Run && (c.Stopped || m.Drained):
		return record.Reason{Code: record.MachineIsAbsent, Machine: name, Value: string(presence(m))}
	case grace > 0:
		return record.Reason{Code: record.VanishedTogether, Machine: name, Wait: grace}
	}
	return m.AwaitedStop(c)
}

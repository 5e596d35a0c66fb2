package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"steward/executor"
	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/manifest/metadata"
)

var (
	source         = record.Source{Repo: "repo", Env: worktree.Env}
	guardUnit      = fence.Content("stewardd")
	errNotOnBranch = errors.New("the branch no longer has it")
	errDisk        = errors.New("the disk takes no writes")
)

// daemon is one stewardd process. It is the agent's [agent.Host].
type daemon struct {
	w    *world
	host *host
	// A dead daemon's events are dropped. A frozen one's wait in deferred.
	dead, frozen bool
	deferred     []func()

	machine    record.Machine
	identity   agent.Identity
	memory     agent.Memory
	feeder     fence.Feeder
	allowance  fence.Allowance
	standing   agent.Standing
	cleared    []string
	succession txn.Succession
	// refusal is why the last attempt to join was turned away.
	refusal record.Reason
	// session is nil while the machine has no lease.
	session *session
	queued  bool
	alarm   alarm
	checks  map[health.Check]health.Result

	need        agent.FetchNeed
	fetching    bool
	fetchErrors map[string]record.Reason

	handOver      agent.HandOver
	handOverAlarm alarm
	// shuttingDown is set once the host may stop its units. leaving is set once stewardd has begun to end, and then is
	// what happens when it has.
	shuttingDown, leaving bool
	then                  func()
}

func newDaemon(h *host) *daemon {
	features := commits.Supported()
	if h.upgraded {
		features = features.With(futureOption)
	}
	d := &daemon{w: h.w, host: h}
	d.machine = record.Machine{
		ID: h.id(), Boot: h.boot, Source: source, Server: h.isServer(),
		Features: features, Facts: metadata.Metadata{"ip": fmt.Sprint("192.0.2.", h.index)},
	}
	d.identity = agent.Identity{Name: h.name, ID: d.machine.ID, Source: source, Features: features, GuardUnit: guardUnit}
	d.memory = agent.NewMemory(d.identity, h.readSaved(), h.lastReport, h.systemd.timeouts, h.w.now())
	d.feeder = fence.NewFeeder(h.fenceDelay(), max(0, time.Duration(h.systemd.deadline-h.instant())), h.instant())
	d.allowance = fence.NewAllowance(h.systemd.stopPost)
	d.succession.HoldsStore = h.isServer() && h.w.servers == 1
	d.alarm = alarm{after: d.after, ring: d.wake}
	d.handOverAlarm = d.alarm
	return d
}

func (d *daemon) start() {
	d.wake()
	d.join()
}

// after runs something later, once the process is not frozen, and not at all if it is dead by then.
func (d *daemon) after(delay time.Duration, do func()) {
	d.w.after(delay, func() {
		switch {
		case d.dead:
		case d.frozen:
			d.deferred = append(d.deferred, do)
		default:
			do()
		}
	})
}

func (d *daemon) freeze(frozen bool) {
	d.frozen = frozen
	d.w.store.checkQuorum()
	if frozen {
		return
	}
	// What has waited must still come before what follows it.
	deferred := d.deferred
	d.deferred = nil
	for _, do := range deferred {
		if !d.dead {
			do()
		}
	}
}

// wake has the agent make a pass soon.
func (d *daemon) wake() {
	if !d.queued {
		d.queued = true
		d.after(d.w.between(0, 2*time.Millisecond), d.pass)
	}
}

func (d *daemon) pass() {
	d.queued = false
	if d.leaving {
		return
	}
	now, systemd := d.w.now(), d.host.systemd
	snapshot := agent.Snapshot{
		Identity: d.identity, Standing: d.standing, Cleared: d.cleared, Systemd: systemd.status, Checks: d.checks,
		GuardHasTime: d.host.instant() < d.feeder.Deadline(), FetchErrors: d.fetchErrors, ShuttingDown: d.shuttingDown,
	}
	if d.session != nil {
		snapshot.Claim, snapshot.State = d.session.Claim, d.session.mirror.state
	}
	var c agent.Conclusion
	c, d.memory = agent.Pass(d, snapshot, d.memory, now)

	d.runChecks(c.Checks)
	d.continueHandOver()
	d.allowance.Want(d.memory.StopPostNeeds())
	d.writeStopPost()
	if c.AllowGuard {
		d.feeder.Allow(snapshot.Claim.Lease)
		d.feed()
	}
	if snapshot.State != nil {
		d.feeder.Heed(snapshot.State.Grace)
		d.feed()
	}
	if d.session != nil {
		d.session.publish()
	}
	if c.Stopped {
		d.depart(record.ShutDown)
	}
	d.alarm.set(c.WakeAt, now)
}

// feed writes the guard's deadline if the feeder has a new one.
func (d *daemon) feed() {
	deadline, due := d.feeder.Due()
	if !due {
		return
	}
	if d.host.instant() >= d.feeder.Deadline() {
		d.wake()
	}
	d.host.systemd.deadline = deadline
	d.feeder.Fed(deadline)
	d.after(time.Duration(deadline-d.host.instant()), func() {
		if d.feeder.Deadline() == deadline {
			d.wake()
		}
	})
}

// runChecks gives each new check its result after a moment. A run's result never changes.
func (d *daemon) runChecks(checks []health.Check) {
	results := map[health.Check]health.Result{}
	for _, check := range checks {
		result, running := d.checks[check]
		results[check] = result
		if running {
			continue
		}
		d.after(d.w.moment(), func() {
			if _, stillRunning := d.checks[check]; stillRunning {
				d.checks[check] = d.probe(check)
				d.wake()
			}
		})
	}
	d.checks = results
}

func (d *daemon) probe(check health.Check) health.Result {
	if u := d.host.systemd.units[check.Unit]; u != nil && u.passesCheck(check.Rules.Check) {
		return health.Result{Passed: true}
	}
	return health.Result{Failures: 3, Reason: record.Reason{Code: record.CheckFails}}
}

// following names the assignment that the host's agent holds, if it is running.
func (h *host) following() history.AssignmentID {
	if h.daemon == nil {
		return history.AssignmentID{}
	}
	held := h.daemon.memory.Held().Assignment
	return history.AssignmentID{Machine: h.name, Epoch: held.Epoch, Serial: held.Serial}
}

func (d *daemon) Log(events []record.Event)      { d.w.logEvents(d.host.name, events) }
func (d *daemon) Read(id string) *commits.Commit { return d.host.find(id) }
func (d *daemon) SetGoal(goal executor.Goal)     { d.host.systemd.setGoal(goal) }
func (d *daemon) Keep([]string)                  {} // The model's clone loses nothing.
func (d *daemon) Export(metadata.Metadata) error { return nil }

func (d *daemon) Rejoin() {
	if d.session != nil {
		d.session.expire()
	}
}

func (d *daemon) Arm(timeouts fence.Timeouts) error {
	if d.host.fullRuns > 0 {
		return errDisk
	}
	d.host.systemd.timeouts = timeouts
	return nil
}

func (d *daemon) Save(held record.Saved) error {
	if d.host.disk != diskSound {
		return errDisk
	}
	d.host.saved = held
	return nil
}

func (d *daemon) Discard() error {
	if d.host.disk == diskReadOnly {
		return errDisk
	}
	d.host.saved = record.Saved{}
	return nil
}

func (d *daemon) Search(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(d.host.foreign, name) })
}

func (d *daemon) Fetch(need agent.FetchNeed) {
	d.need = need
	d.fetchAfter(d.w.moment() + d.w.between(0, need.Within))
}

func (d *daemon) fetchAfter(delay time.Duration) {
	if d.fetching || len(d.need.Commits) == 0 {
		return
	}
	d.fetching = true
	d.after(delay, func() {
		d.fetching = false
		d.fetchErrors = map[string]record.Reason{}
		err := cmp.Or(d.host.fetch(), errNotOnBranch)
		for _, id := range d.need.Commits {
			if d.host.find(id) == nil {
				d.fetchErrors[id] = record.Reason{Code: record.CannotGetCommit, Commit: id, Detail: err.Error()}
			}
		}
		if len(d.fetchErrors) > 0 {
			d.fetchAfter(d.w.between(time.Second, 15*time.Second))
		}
		d.wake()
	})
}

package sim

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"steward/executor"
	"steward/executor/decide"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/manifest"
)

// settleTime is how long a unit must stay up for its failures in a row to be forgotten.
const settleTime = 10 * time.Second

// refresh is how far a run has got with loading new files.
type refresh int

const (
	refreshNone refresh = iota
	refreshOwed
	refreshUnderWay
	// refreshOwedAgain means that the files have changed during a reload.
	refreshOwedAgain
	// refreshFailed is owed again after a backoff.
	refreshFailed
)

// progress is what the executor remembers of a unit.
type progress struct {
	// inForce and restarted are what it reports as Hash and Restart.
	inForce   string
	restarted int64
	// owes is the stop that the present run is due for, if any.
	owes    history.Ending
	refresh refresh
	leaving bool
	// isAsked says that an operator has asked a job for a run, which has yet to begin.
	isAsked bool

	// failures and crashes count those of the present content, and streak the failures in a row.
	failures, crashes, streak int
	lastFailure               record.Code
	retryAt                   time.Duration
	execution                 record.Execution
}

// attempted notes that systemd has tried to start the installed content, and how far that got.
func (u *unit) attempted(got record.Execution) {
	u.owes, u.refresh = "", refreshNone
	u.inForce, u.restarted = u.Content.Hash, u.Restart
	if u.execution != record.Executed {
		u.execution = got
	}
}

// awaitFirstRun begins the evidence on the installed content, unless the machine has had that before.
func (u *unit) awaitFirstRun() {
	u.execution = record.Untried
	if u.Past != decide.NoPast || u.Content.IsSlice() {
		u.execution = record.Executed
	}
}

func (s *systemd) setGoal(goal executor.Goal) {
	s.goal = &goal
	s.wake()
}

func (s *systemd) disconnect() {
	s.goal = nil
	s.status = executor.Status{}
	clear(s.traces)
	s.queued = false
}

// wake has the executor make a pass soon.
func (s *systemd) wake() {
	if d := s.host.daemon; d != nil && s.goal != nil && !s.queued {
		s.queued = true
		d.after(s.w.moment(), s.reconcile)
	}
}

// reconcile is one pass of the executor. Like the real one, it writes all files before it queues any job.
func (s *systemd) reconcile() {
	s.queued = false
	s.keepTraces()
	wanted := map[string]executor.Copy{}
	for _, c := range s.goal.Copies {
		wanted[c.Name] = c
		s.install(c)
	}
	s.keepTraces()
	names := s.names()
	for _, name := range names {
		_, stays := wanted[name]
		s.units[name].leaving = !stays
	}
	// A unit that leaves stops for that reason, and not because a unit that it requires leaves with it.
	for _, requiresOthers := range []bool{true, false} {
		for _, name := range names {
			switch u := s.units[name]; {
			case u == nil || (len(u.program.stopsWith) > 0) != requiresOthers:
			case u.leaving:
				s.remove(u)
			default:
				s.supervise(u, wanted[name].HoldFor)
			}
		}
	}

	next := executor.Status{Serial: s.goal.Serial, Unfit: map[string]record.Reason{}, Traces: maps.Clone(s.traces)}
	for _, c := range s.goal.Copies {
		next.Copies = append(next.Copies, s.statusOf(c))
	}
	for _, c := range s.goal.Candidates {
		if reason := s.host.unfit(c.Content); !reason.IsZero() {
			next.Unfit[c.Name] = reason
		}
	}
	for _, name := range names {
		if u := s.units[name]; u != nil && u.leaving {
			next.Copies = append(next.Copies, executor.CopyStatus{Name: name, Hash: u.inForce, State: record.Stopping, Load: "loaded", Active: "deactivating"})
		}
	}
	slices.SortFunc(next.Copies, func(a, b executor.CopyStatus) int { return strings.Compare(a.Name, b.Name) })
	if !reflect.DeepEqual(next, s.status) {
		s.status = next
		s.host.daemon.wake()
	}
}

// install writes a copy's files, and notes what its run then owes.
func (s *systemd) install(c executor.Copy) {
	u := s.units[c.Name]
	switch {
	case c.Content == nil:
		return
	case !s.obstacle(c).IsZero():
		if u != nil {
			u.Extra = c.Extra
		}
	case u == nil:
		s.noteDelivery(nil, c)
		added := &unit{Copy: c, program: s.w.programOf(c.Content), progress: progress{inForce: c.Content.Hash, restarted: c.Restart}}
		added.awaitFirstRun()
		s.units[c.Name] = added
	default:
		s.noteDelivery(u, c)
		s.change(u, c)
	}
	if u != nil && u.alive() && u.bound() && !s.guardRuns() {
		s.stop(u, history.Fenced, s.w.moment()) // systemd stops what is bound to a unit that does not run.
	}
}

// change gives an installed unit the goal's copy.
func (s *systemd) change(u *unit, c executor.Copy) {
	old, wasServing := u.Copy, u.servesReliably() && u.owes == "" && u.streak == 0
	u.Copy = c
	edited, asked := c.Content.Hash != old.Content.Hash, c.Restart > old.Restart
	refilled := !reflect.DeepEqual(old.Shipped, c.Shipped)
	if !edited && !asked && !refilled {
		return
	}
	u.program = s.w.programOf(c.Content)
	u.streak, u.retryAt = 0, 0
	if edited || asked {
		u.forgetFailures()
	}

	u.isAsked = u.isAsked || asked && u.program.oneshot
	newVersion, effect := c.Content.Version != old.Content.Version, effectOf(old, c)
	reloadTriesIt := effect == manifest.EffectReload && u.activity == active && manifest.StartsAlike(old.Content, c.Content)
	if edited && (newVersion || refilled) && !reloadTriesIt {
		u.awaitFirstRun()
	}
	forAddresses := !asked && !newVersion && sameButForAddresses(old.Shipped, c.Shipped)
	if edited && c.Past == decide.HasFinished && c.Content.Start {
		s.callOff(u)
	} else {
		s.owe(u, effect, newVersion, forAddresses)
	}

	if u.serves() && s.w.history.Runs[u.run].Up == 0 {
		s.w.history.Runs[u.run].Up = s.w.elapsed // Another health check has found the same run well.
	}

	if disturbs := effect == manifest.EffectRestart || effect == manifest.EffectReload; edited || disturbs && !forAddresses {
		s.w.history.Updates = append(s.w.history.Updates, history.Update{
			CopyID: s.idOf(u), At: s.w.elapsed, Disturbs: wasServing && disturbs && !forAddresses, InPlace: effect != manifest.EffectRestart,
			Fails: effect == manifest.EffectReload && s.reloadFails(u), Skipped: u.program.isSkippedOn(s.host),
		})
	}
}

// effectOf says what the executor does to a copy that goes from old to next.
func effectOf(old, next executor.Copy) manifest.Effect {
	effect := manifest.DiffRun(*old.Content, *next.Content)
	switch {
	case effect == manifest.EffectStop:
	case next.Restart > old.Restart && !next.Content.IsTriggeredJob() && !next.Content.IsSlice():
		return manifest.EffectRestart
	case old.Content.Version != next.Content.Version, reflect.DeepEqual(old.Shipped, next.Shipped):
	case next.RunOnce:
		return manifest.EffectNextRun
	case old.Content.Hash != next.Content.Hash:
		return manifest.DiffInputs(*next.Content)
	default:
		return manifest.DiffTemplates(*next.Content)
	}
	return effect
}

// forgetFailures gives a unit a fresh try.
func (u *unit) forgetFailures() {
	u.failures, u.crashes = 0, 0
	if u.activity == failed {
		u.activity = inactive
	}
	if u.execution == record.NotExecuted && u.activity != skipped {
		u.execution = record.Untried
	}
}

// callOff takes a job back to a version that has finished, and does not run that again.
func (s *systemd) callOff(u *unit) {
	if u.alive() {
		s.end(u, history.Restarted)
	}
	u.activity = finished
}

// owe notes what a change of some effect means for the unit's run.
func (s *systemd) owe(u *unit, effect manifest.Effect, isNewVersion, forAddresses bool) {
	switch {
	case effect == manifest.EffectStop:
		u.owes = history.Released
	case effect == manifest.EffectNextRun && u.activity == skipped && u.Content.Start && isNewVersion:
		u.activity = inactive
	case effect != manifest.EffectRestart && effect != manifest.EffectReload:
	case !u.alive():
		u.activity = inactive
	case effect == manifest.EffectReload:
		if u.refresh == refreshUnderWay || u.refresh == refreshOwedAgain {
			u.refresh = refreshOwedAgain
		} else {
			u.refresh = refreshOwed
		}
	case !forAddresses:
		u.owes = history.Restarted
	case u.owes == "":
		u.owes = history.Readdressed
	}
}

func hasAddresses(f manifest.Shipped) bool { return strings.HasSuffix(f.Path, "/addresses") }

func sameButForAddresses(a, b []manifest.Shipped) bool {
	return slices.EqualFunc(a, b, func(a, b manifest.Shipped) bool {
		return a.Path == b.Path && (hasAddresses(a) || bytes.Equal(a.Data, b.Data))
	})
}

// supervise starts, stops or reloads a unit of the goal, if that is due.
func (s *systemd) supervise(u *unit, hold record.Reason) {
	if u.Stopped {
		s.keepStopped(u)
		return
	}
	if u.owes == history.Restarted && u.activity == inactive && !u.Content.Start {
		s.start(u) // A restart has two halves, whoever started the unit.
	}
	if u.followsRestart && u.activity == inactive {
		s.start(u)
	}
	u.followsRestart = u.followsRestart && (u.activity == inactive || u.activity == deactivating)
	if !u.alive() {
		u.owes = ""
	}
	if u.owes == "" && u.refresh == refreshNone {
		u.inForce, u.restarted = u.Content.Hash, u.Restart
	}
	due := s.w.elapsed >= u.retryAt
	switch {
	case u.activity == deactivating, !hold.IsZero() && u.owes != history.Released:
	case u.owes != "":
		s.stop(u, u.owes, s.stopTime(u))
	case u.activity == active && due && (u.refresh == refreshOwed || u.refresh == refreshFailed):
		u.refresh = refreshUnderWay
		s.reload(u)
	case !u.alive() && u.isSpent():
		u.activity = finished
	case !u.alive() && u.isAsked && !u.Content.Start:
		u.isAsked = false
		s.start(u)
	case u.alive(), u.activity == finished, u.activity == skipped, !u.Content.Start, s.awaited(u) != "":
	case due:
		s.start(u)
	}
}

// keepStopped ends the run of a unit that an operator has stopped, and leaves no failure to count against its next.
func (s *systemd) keepStopped(u *unit) {
	switch {
	case u.activity == deactivating:
	case u.alive() && !u.Content.IsSlice():
		s.stop(u, history.Suspended, s.stopTime(u))
	default:
		u.owes, u.refresh = "", refreshNone
		u.inForce, u.restarted = u.Content.Hash, u.Restart
		u.streak, u.retryAt = 0, 0
		u.forgetFailures()
	}
}

// awaited names a unit that keeps another from starting: a trigger's service that is not installed, or a
// principal that a follower is bound to and that is not active.
func (s *systemd) awaited(u *unit) string {
	if service := u.triggers(); service != "" && s.units[service] == nil {
		return service
	}
	for _, name := range u.Content.BoundTo {
		if principal := s.units[name]; principal == nil || principal.activity != active {
			return name
		}
	}
	return ""
}

// reloaded notes the end of a reload.
func (s *systemd) reloaded(u *unit, hasFailed bool) {
	switch {
	case u.refresh == refreshOwedAgain:
		u.refresh = refreshOwed
	case hasFailed:
		u.refresh = refreshFailed
		s.backOff(u, record.ReloadFailed)
	default:
		u.refresh, u.streak = refreshNone, 0
	}
	s.wake()
}

func (s *systemd) fail(u *unit, why record.Code) {
	u.activity = failed
	s.backOff(u, why)
}

func (s *systemd) backOff(u *unit, why record.Code) {
	backoff := min(time.Minute, time.Second<<min(u.streak, 6))
	if u.owes == "" {
		u.failures++
		u.streak++
		u.retryAt = s.w.elapsed + backoff
	}
	u.lastFailure = why
	s.after(backoff, s.wake)
	s.wake()
}

// remove takes a unit off the host, once it has stopped.
func (s *systemd) remove(u *unit) {
	switch {
	case !u.alive():
		delete(s.units, u.Name)
	case u.activity == activating && slices.Contains(s.goal.Finishing, u.Name):
	case u.Content.IsSlice():
		s.end(u, history.Unloaded) // Only its files go, so its members run on.
	case u.Name == fence.Unit:
		s.endGuard(history.ShutDown)
	case u.activity != deactivating && s.host.daemon.shuttingDown:
		s.stop(u, history.ShutDown, s.stopTime(u))
	case u.activity != deactivating:
		s.stop(u, history.Withdrawn, s.stopTime(u))
	}
}

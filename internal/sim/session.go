package sim

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"steward/internal/agent"
	"steward/internal/cluster/txn"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/manifest/metadata"
)

// session is one lease of one daemon: its renewals, its reports and its bids to lead.
type session struct {
	txn.Claim
	d      *daemon
	began  time.Time
	mirror *watch
	// written has the revisions of the machine's records, and stored what they are known to hold.
	written    map[record.Key]int64
	stored     txn.Publication
	publishing bool
	// leading is nil unless the machine leads. campaigning is set while it tries to, or stands back.
	leading     *term
	campaigning bool
}

func (s *session) ended() bool { return s.d.session != s || s.d.leaving }

func (d *daemon) record() record.Machine {
	machine := d.machine
	machine.FenceDelay, machine.InGrace = d.feeder.Bound(), d.feeder.InGrace()
	machine.StopPost = d.allowance.Bound()
	machine.Shutdown = d.handOver.Stage
	if d.host.tier != "" {
		machine.Settings = metadata.Layer{"tier": new(d.host.tier)}
	}
	return machine
}

func (d *daemon) setStanding(standing agent.Standing) {
	if d.standing != standing {
		d.standing = standing
		d.wake()
	}
}

// join reads the machine's records, and takes a lease if it may.
func (d *daemon) join() {
	store, name := d.w.store, d.host.name
	machine, report, sent := d.record(), d.memory.Report(), d.host.instant()
	var state *record.State
	var fading bool
	d.call(renewTimeout, func() error {
		state = store.read()
		fading = store.fading(txn.Rival(state, name, machine))
		return nil
	}, func(err error) {
		d.refusal = record.Reason{}
		if err == nil {
			d.succession.Ended = d.host.endedBoots
			d.refusal = d.succession.Refusal(state, name, machine, report, fading, d.w.now())
		}
		switch {
		case d.leaving:
		case err != nil:
			d.joinAgain(agent.OutOfTouch, agent.RetryPause)
		case !d.refusal.IsZero():
			standing, cleared := agent.Refused(d.refusal)
			if !slices.Equal(cleared, d.cleared) {
				d.cleared = cleared
				d.wake()
			}
			d.joinAgain(standing, agent.RenewEvery)
		default:
			d.claim(state, txn.Publication{Machine: &machine, Report: &report, Enabled: state.Head.Enabled}, sent)
		}
	})
}

func (d *daemon) joinAgain(standing agent.Standing, pause time.Duration) {
	d.setStanding(standing)
	d.after(pause, d.join)
}

func (d *daemon) claim(state *record.State, first txn.Publication, sent fence.Instant) {
	store, name := d.w.store, d.host.name
	s := &session{d: d, stored: first}
	d.call(callTimeout, func() error {
		s.Claim = txn.Claim{Name: name, Lease: store.grant(), Store: state.Store}
		revision, err := store.write(s.Join(state, *first.Machine, *first.Report))
		s.written = map[record.Key]int64{record.MachineKind.Of(name): revision, record.ReportKind.Of(name): revision}
		if old := state.Leases[name]; err == nil && old != 0 {
			store.revoke(old)
		}
		return err
	}, func(err error) {
		if d.leaving {
			return
		}
		if err != nil {
			d.joinAgain(agent.OutOfTouch, agent.RetryPause)
			return
		}
		d.w.logf(name, "joins with lease %d", s.Lease)
		d.session = s
		d.host.endedBoots = nil
		s.began = d.w.now()
		s.mirror = d.watch([]record.Key{record.HeadKey, record.GraceKey, record.AssignmentKind.Of(name), record.AliveKind.Of(name)}, d.wake, s.ended)
		s.renewed(sent)
		if d.w.servers == 0 || d.host.isServer() {
			d.watch([]record.Key{record.LeaderKey}, s.campaign, s.ended)
		}
	})
}

func (s *session) renewed(sent fence.Instant) {
	s.d.setStanding(agent.InTouch)
	s.d.feeder.Renewed(s.Lease, sent)
	bound := s.d.feeder.Bound()
	s.d.feed()
	if s.d.feeder.Bound() != bound {
		s.publish()
	}
	s.d.after(agent.RenewEvery, s.renew)
}

func (s *session) renew() {
	d, store := s.d, s.d.w.store
	if s.ended() {
		return
	}
	sent := d.host.instant()
	d.call(renewTimeout, func() error {
		if store.id != s.Store {
			return errNoLease
		}
		return store.renew(s.Lease)
	}, func(err error) {
		switch {
		case s.ended():
		case errors.Is(err, errNoLease):
			s.expire()
		case err != nil:
			d.setStanding(agent.OutOfTouch)
			d.after(agent.RetryPause, s.renew)
		default:
			s.renewed(sent)
		}
	})
}

func (s *session) expire() {
	s.d.session = nil
	s.d.wake()
	s.d.joinAgain(agent.OutOfTouch, agent.RetryPause)
}

func (s *session) enabled() record.Features {
	if s.mirror.state == nil {
		return s.stored.Enabled
	}
	return s.mirror.state.Head.Enabled
}

// publish writes the machine's record and report if the store is not known to hold them.
func (s *session) publish() {
	if s.publishing || s.ended() {
		return
	}
	s.noteStored()
	next := agent.Unpublished(s.stored, s.d.record(), s.d.memory.Report(), s.enabled())
	if next.Machine == nil && next.Report == nil {
		return
	}
	s.publishing = true
	s.send(next, func(err error) {
		if errors.Is(err, errNoLease) && !s.ended() {
			s.expire()
			return
		}
		if err == nil && next.Report != nil {
			s.d.host.lastReport = *next.Report
		}
		s.stored = agent.AfterPublishing(s.stored, next, err)
		if !s.ended() {
			s.noteStored()
		}
		s.d.after(30*time.Millisecond, func() {
			s.publishing = false
			s.publish()
		})
	})
}

// noteStored tells the feeder the fence delay that the store holds, if that is known.
func (s *session) noteStored() {
	if s.stored.Machine != nil {
		s.d.feeder.Recorded(s.stored.Machine.FenceDelay)
		s.d.allowance.Stored(s.stored.Machine.StopPost)
		s.d.writeStopPost()
		s.d.feed()
	}
}

// send is cluster.Session.Publish.
func (s *session) send(p txn.Publication, done func(error)) {
	store, t := s.d.w.store, s.Publish(p, s.written)
	var revision int64
	var state *record.State
	s.d.call(callTimeout, func() (err error) {
		revision, err = store.write(t)
		state = store.read()
		return err
	}, func(err error) {
		switch {
		case err == nil:
			for _, op := range t.Ops {
				s.written[op.Key] = revision
			}
			done(nil)
		case !errors.Is(err, errConflict):
			done(err)
		case !s.HeldIn(state):
			done(errNoLease)
		case s.d.leaving && (p.Machine == nil || p.Machine.Departure == record.Unannounced):
			// The publisher has been told to end, and tries no more.
		default:
			s.written = maps.Clone(state.Modified)
			s.send(p, done)
		}
	})
}

// stop ends stewardd cleanly, and then calls then. If the host is shutting down, it hands over and stops its units first.
func (d *daemon) stop(shuttingDown bool, then func()) {
	if d.then != nil {
		return
	}
	d.then = then
	switch {
	case !shuttingDown:
		d.after(0, func() { d.depart(record.DaemonStopped) })
	case d.standing == agent.InTouch:
		d.handOver = agent.BeginHandOver(d.w.now())
		d.wake()
	default:
		d.shutDown()
	}
}

// continueHandOver takes a hand-over further after a pass of the agent, if one is under way.
func (d *daemon) continueHandOver() {
	if d.handOver.Stage == "" || d.shuttingDown {
		return
	}
	next, end, wakeAt := d.handOver.Next(d.memory.Held().Assignment.Shutdown, d.standing, d.w.now())
	d.handOver = next
	d.handOverAlarm.set(wakeAt, d.w.now())
	if end != agent.StillHandingOver {
		d.w.logf(d.host.name, "lets its units stop: %s", end)
		d.shutDown()
	}
}

func (d *daemon) shutDown() {
	d.shuttingDown = true
	d.wake()
	d.after(agent.ShutdownTimeout, func() { d.depart(record.DaemonStopped) })
}

// depart records how the machine departs, gives up its lease, and ends the process.
func (d *daemon) depart(how record.Departure) {
	if d.leaving {
		return
	}
	d.leaving = true
	exit := sync.OnceFunc(func() {
		d.leaveGrace(func() {
			d.host.killDaemon()
			d.then()
		})
	})
	s := d.session
	if s == nil {
		exit()
		return
	}
	d.after(2*time.Second, exit)
	machine, keep := agent.Departing(d.record(), how)
	sent := d.host.instant()
	s.send(txn.Publication{Machine: &machine, Report: new(d.memory.Report()), Enabled: s.enabled()}, func(err error) {
		if err != nil {
			exit()
			return
		}
		if how == record.DaemonStopped {
			d.feeder.Extend(s.Lease, sent, keep)
			d.feed()
		}
		d.call(callTimeout, func() error {
			d.w.store.revoke(s.Lease)
			return nil
		}, func(error) { exit() })
	})
}

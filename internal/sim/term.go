package sim

import (
	"maps"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/commits"
	"steward/internal/leader"
	"steward/internal/record"
	"steward/internal/words"
)

// pollEvery is the default of stewardd's --poll.
const pollEvery = 5 * time.Second

// term is one session's time as the leader. It is the leader's [leader.Sources].
type term struct {
	*session
	memory leader.Memory
	mirror *watch
	alarm  alarm
	// written is the revision of its last write. busy is set from a wake-up until its writes have ended,
	// and woken if there was news meanwhile.
	written     int64
	busy, woken bool

	fetch     leader.Fetch
	requested int64
	polls     int
}

// campaign tries to take the leadership if nobody else has it.
func (s *session) campaign() {
	d, store := s.d, s.d.w.store
	if s.campaigning || s.leading != nil || s.ended() {
		return
	}
	s.campaigning = true
	var state *record.State
	d.call(callTimeout, func() error {
		state = store.read()
		return nil
	}, func(err error) {
		switch {
		case err != nil:
			s.campaignAfter(leader.RetryPause)
		case state.LeaderLease != 0 && state.LeaderLease != s.Lease:
			s.campaigning = false
			if store.state.LeaderLease == 0 { // The real watch starts from the revision of the read.
				s.campaign()
			}
		case !leader.Ineligible(state, d.machine.Features, source).IsZero():
			s.campaignAfter(time.Second)
		default:
			s.bid(s.Campaign(state))
		}
	})
}

func (s *session) campaignAfter(pause time.Duration) {
	s.campaigning = true
	s.d.after(pause, func() {
		s.campaigning = false
		s.campaign()
	})
}

func (s *session) bid(bid txn.Txn) {
	d, t := s.d, &term{session: s}
	d.call(callTimeout, func() (err error) {
		t.written, err = d.w.store.write(bid)
		return err
	}, func(err error) {
		if err != nil || s.ended() {
			s.campaignAfter(leader.RetryPause)
			return
		}
		d.w.logf(s.Name, "leads")
		s.leading = t
		t.memory = leader.NewMemory(d.w.now())
		t.alarm = alarm{after: d.after, ring: t.wake}
		t.mirror = d.watch(nil, t.wake, t.ended)
		t.poll()
	})
}

func (t *term) ended() bool { return t.leading != t || t.session.ended() }

// poll fetches now, and again after the interval unless another poll has come between.
func (t *term) poll() {
	d, sync := t.d, t.requested
	t.polls++
	poll := t.polls
	d.after(d.w.moment(), func() {
		if t.ended() || poll != t.polls {
			return
		}
		var tip *commits.Commit
		err := d.host.fetch()
		if err == nil {
			tip = d.host.find(d.w.git.tip().ID)
		}
		if err != nil || tip != t.fetch.Tip || sync != t.fetch.Sync {
			t.fetch = t.fetch.Then(sync, tip, err, d.w.now())
			t.wake()
		}
		d.after(pollEvery, func() {
			if poll == t.polls {
				t.poll()
			}
		})
	})
}

func (t *term) wake() {
	t.woken = true
	if !t.busy {
		t.busy = true
		t.d.after(t.d.w.between(0, 5*time.Millisecond), t.pass)
	}
}

func (t *term) pass() {
	d, state := t.d, t.mirror.state
	t.woken = false
	if t.ended() || state == nil || state.Revision < t.written {
		t.busy = false
		return
	}
	if state.Intent.Sync != t.requested {
		t.requested = state.Intent.Sync
		t.poll()
	}
	settings := leader.Settings{Source: source, Features: d.machine.Features, ForgetAfter: time.Hour, Servers: d.w.servers}
	var decision leader.Decision
	decision, t.memory = leader.Consult(t, leader.Snapshot{Settings: settings, Claim: t.Claim, Joined: t.began, State: state, Fetch: t.fetch}, t.memory, d.w.now())
	d.w.logEvents(t.Name, decision.Noticed)
	t.commit(txn.Batches(state, decision.Changes), state.Modified[record.LeaderKey], func(err error) { t.conclude(decision, err) })
}

// commit is cluster.Term.Commit. It splits the batches further at random, as a larger cluster's would be.
func (t *term) commit(batches []txn.Txn, previous int64, done func(error)) {
	if len(batches) == 0 {
		done(nil)
		return
	}
	d, batch, rest := t.d, batches[0], batches[1:]
	if len(batch.Ops) > 1 && d.w.chance(30) {
		cut := 1 + d.w.random.IntN(len(batch.Ops)-1)
		later := txn.Txn{Unchanged: maps.Clone(batch.Unchanged), Ops: batch.Ops[cut:]}
		batch.Ops = batch.Ops[:cut]
		for _, op := range batch.Ops {
			delete(later.Unchanged, op.Key)
		}
		rest = append([]txn.Txn{later}, rest...)
	}
	var delay time.Duration
	if d.w.planDelays > 0 && d.w.chance(50) {
		delay = d.w.between(0, 3*callTimeout)
	}
	var revision int64
	d.callDelayed(delay, callTimeout, func() (err error) {
		revision, err = d.w.store.write(t.Chain(batch, previous))
		return err
	}, func(err error) {
		switch {
		case t.ended():
		case err != nil:
			done(err)
		default:
			t.written = revision
			t.commit(rest, revision, done)
		}
	})
}

func (t *term) conclude(decision leader.Decision, err error) {
	d, now := t.d, t.d.w.now()
	t.busy = false
	if t.woken {
		t.wake()
	}
	if err != nil {
		t.alarm.set(now.Add(leader.RetryPause), now)
		return
	}
	d.w.logEvents(t.Name, decision.Events)
	t.alarm.set(decision.WakeAt, now)
	if decision.Resign.IsZero() {
		return
	}
	d.w.logf(t.Name, "no longer leads: %s", words.Sentence(decision.Resign))
	t.leading = nil
	d.call(callTimeout, func() error {
		_, err := d.w.store.write(t.Resign())
		return err
	}, func(error) { t.campaignAfter(leader.StandBack) })
}

func (t *term) Find(id string) *commits.Commit { return t.d.host.find(id) }

func (t *term) Descends(commit, ancestor string) bool { return t.d.w.git.at(commit).includes(ancestor) }

func (t *term) Between(base, tip string) commits.Log {
	var log commits.Log
	for _, c := range t.d.w.git.between(base, tip) {
		entry := commits.Entry{ID: c.ID, Subject: c.Subject, Message: c.Message}
		for _, parent := range c.parents {
			entry.Parents = append(entry.Parents, parent.ID)
		}
		log = append(log, entry)
	}
	return log
}

func (t *term) CountRenewing(leases []int64, _ int) int {
	renewing := 0
	for _, lease := range leases {
		if !t.d.host.hearsStore() || !t.d.w.store.fading(lease) {
			renewing++
		}
	}
	return renewing
}

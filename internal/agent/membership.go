package agent

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/wake"
)

const (
	// RenewEvery is how often the lease is renewed, and RetryPause how soon a call that failed is made again.
	RenewEvery = time.Second
	RetryPause = 100 * time.Millisecond
	// reportEvery spaces the reports of a machine that is starting many units; the first goes at once.
	reportEvery   = 30 * time.Millisecond
	departTimeout = 3 * time.Second
	// attemptTimeout ends a call of a departing machine that an election has swallowed, in time for another.
	attemptTimeout = time.Second
)

var errJoining = errors.New("stewardd has only just started and is joining the cluster")

// link is one session and what the machine sees through it.
type link struct {
	session *cluster.Session
	mirror  *cluster.Mirror
	cancel  context.CancelCauseFunc
}

// stayJoined takes a new lease whenever the last one is gone. It returns the link that it had when ctx ended.
func (a *Agent) stayJoined(ctx context.Context) *link {
	succession := txn.Succession{HoldsStore: a.Machine.Server && a.Servers <= 1}
	for {
		succession.Ended = endedBoots(a.StateDir)
		machine, report, sent := a.record(), a.report.Get(), fence.Now()
		session, err := a.Store.Join(ctx, a.Name, machine, report, &succession)
		if err == nil {
			forgetBoots(a.StateDir, succession.Ended)
			l := &link{session: session, mirror: a.Store.Mirror(cluster.ScopeOf(a.Name), a.changed)}
			a.guard.renewed(session.Lease, sent)
			a.enabled.Set(session.Enabled)
			a.noteJoinError(nil)
			err = a.serve(ctx, l, txn.Publication{Machine: &machine, Report: &report, Enabled: session.Enabled})
			if ctx.Err() != nil {
				return l
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		a.noteJoinError(err)
		pause := RenewEvery
		if errors.Is(err, cluster.ErrUnavailable) || errors.Is(err, cluster.ErrExpired) {
			pause = RetryPause
		}
		wake.Pause(ctx, pause)
	}
}

// record is the machine's record as it must stand in the store.
func (a *Agent) record() record.Machine {
	machine := a.machine.Get()
	machine.FenceDelay, machine.InGrace = a.guard.terms()
	machine.StopPost = a.stopPost.bound()
	machine.Shutdown = a.shutdownStage.Get()
	return machine
}

// noteJoinError logs each outage once, and each refusal whenever its reason changes.
func (a *Agent) noteJoinError(err error) {
	last := a.joinError.Get()
	if last != nil || err != nil {
		a.joinError.Set(err)
	}
	switch {
	case err == nil && last != nil:
		a.Log.Info("in the cluster", "machine", a.Name)
	case err == nil, errors.Is(err, cluster.ErrStarting), last != nil && last.Error() == err.Error():
	case errors.Is(err, cluster.ErrUnavailable) && errors.Is(last, cluster.ErrUnavailable) && !errors.Is(last, cluster.ErrStarting):
	default:
		a.Log.Error("not in the cluster; units keep running unless they are fenced", "reason", err)
	}
}

// serve does all that needs the session's lease, until that is gone.
func (a *Agent) serve(ctx context.Context, l *link, joinedWith txn.Publication) error {
	ctx, l.cancel = context.WithCancelCause(ctx)
	defer l.cancel(nil)
	a.link.Set(l)
	defer a.link.Set(nil)

	group, work := errgroup.WithContext(ctx)
	group.Go(func() error { return l.mirror.Run(work) })
	group.Go(func() error { return a.renew(work, l) })
	group.Go(func() error { return a.publish(work, l.session, joinedWith) })
	if a.Lead != nil {
		group.Go(func() error { a.Lead(work, l.session); return nil })
	}
	for _, task := range a.WhileJoined {
		group.Go(func() error { task(work, l.session); return nil })
	}
	err := group.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (a *Agent) renew(ctx context.Context, l *link) error {
	for pause := RenewEvery; wake.Pause(ctx, pause); {
		sent := fence.Now() // The lease is only known to last from before the request.
		err := l.session.Renew(ctx)
		if errors.Is(err, cluster.ErrExpired) || ctx.Err() != nil {
			return err
		}
		a.noteJoinError(err)
		pause = RetryPause
		if err == nil {
			a.guard.renewed(l.session.Lease, sent)
			pause = RenewEvery
		}
	}
	return ctx.Err()
}

// depart records how the machine departs, and gives up the lease.
func (a *Agent) depart(ctx context.Context, l *link, how record.Departure) {
	ctx, cancel := context.WithTimeout(ctx, departTimeout)
	defer cancel()
	machine, keep := Departing(a.record(), how)
	sent := fence.Now()
	last := txn.Publication{Machine: &machine, Report: new(a.report.Get()), Enabled: a.enabled.Get()}
	if err := persist(ctx, func(ctx context.Context) error { return l.session.Publish(ctx, last) }); err != nil {
		a.Log.Warn("cannot record the planned stop, so the cluster will take it for a loss", "error", err)
		return
	}
	if how == record.DaemonStopped {
		a.guard.extend(l.session.Lease, sent, keep)
	}
	_ = l.session.End(ctx) // If this fails, the lease lapses.
}

// persist repeats a call for as long as the store is unavailable, until ctx ends. When servers stop together,
// the first to go can take etcd's leadership with it, and the others' writes are dropped meanwhile.
func persist(ctx context.Context, call func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := call(attempt)
		cancel()
		if !errors.Is(err, cluster.ErrUnavailable) || !wake.Pause(ctx, RetryPause) {
			return err
		}
	}
}

package agent

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/internal/cluster"
	"steward/internal/fence"
	"steward/internal/wake"
	"steward/planner"
)

const (
	renewEvery = time.Second
	retryPause = 100 * time.Millisecond
	// reportEvery spaces the reports of a machine that is starting many units; the first goes at once.
	reportEvery   = 30 * time.Millisecond
	departTimeout = 2 * time.Second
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
	for {
		machine, report, sent := a.record(), a.report.Get(), fence.Now()
		session, err := a.Store.Join(ctx, a.Name, machine, report)
		if err == nil {
			l := &link{session: session, mirror: a.Store.Mirror(cluster.ScopeOf(a.Name), a.changed)}
			a.guard.renewed(l, sent)
			a.noteTrouble(nil)
			if err = a.serve(ctx, l, machine, report); ctx.Err() != nil {
				return l
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		a.noteTrouble(err)
		pause := renewEvery
		if errors.Is(err, cluster.ErrUnavailable) || errors.Is(err, cluster.ErrExpired) {
			pause = retryPause
		}
		wake.Pause(ctx, pause)
	}
}

// record is the machine's record as it must stand in the store.
func (a *Agent) record() cluster.Machine {
	machine := a.machine.Get()
	machine.FenceDelay = a.guard.bound()
	return machine
}

// noteTrouble logs each outage once, and each refusal whenever its reason changes.
func (a *Agent) noteTrouble(err error) {
	last := a.trouble.Get()
	if last != nil || err != nil {
		a.trouble.Set(err)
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
func (a *Agent) serve(ctx context.Context, l *link, machine cluster.Machine, report planner.Report) error {
	ctx, l.cancel = context.WithCancelCause(ctx)
	defer l.cancel(nil)
	a.link.Set(l)
	defer a.link.Set(nil)

	group, work := errgroup.WithContext(ctx)
	group.Go(func() error { return l.mirror.Run(work) })
	group.Go(func() error { return a.renew(work, l) })
	group.Go(func() error { return a.publish(work, l.session, machine, report) })
	if a.Lead != nil {
		group.Go(func() error { a.Lead(work, l.session); return nil })
	}
	err := group.Wait()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (a *Agent) renew(ctx context.Context, l *link) error {
	for pause := renewEvery; wake.Pause(ctx, pause); {
		sent := fence.Now() // the lease is only known to last from before the request
		err := l.session.Renew(ctx)
		if errors.Is(err, cluster.ErrExpired) || ctx.Err() != nil {
			return err
		}
		a.noteTrouble(err)
		if pause = retryPause; err == nil {
			a.guard.renewed(l, sent)
			pause = renewEvery
		}
	}
	return ctx.Err()
}

// depart records a planned stop, or that the machine has left, and gives up the lease.
func (a *Agent) depart(ctx context.Context, l *link, left bool) {
	ctx, cancel := context.WithTimeout(ctx, departTimeout)
	defer cancel()
	machine, report, sent := a.record(), a.report.Get(), fence.Now()
	machine.Left, machine.Stopped = left, !left
	keep := max(machine.FenceDelay, planner.PlannedStop)
	machine.FenceDelay = keep + planner.Lease // the lease ends early, and the leader counts on a whole one
	if err := l.session.Publish(ctx, &machine, &report); err != nil {
		a.Log.Warn("cannot record the planned stop, so the cluster will take it for a loss", "error", err)
		return
	}
	if !left {
		a.guard.extend(l, sent, keep)
	}
	_ = l.session.End(ctx) // or it lapses
}

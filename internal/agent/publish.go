package agent

import (
	"context"
	"errors"
	"reflect"

	"steward/internal/cluster"
	"steward/internal/wake"
	"steward/planner"
)

// publish writes the machine's record and report whenever they differ from those given or last written.
func (a *Agent) publish(ctx context.Context, session *cluster.Session, machine cluster.Machine, report planner.Report) error {
	written, reported := &machine, &report
	for a.news.Wait(ctx) {
		nextMachine, nextReport := changed(written, a.record()), changed(reported, a.report.Get())
		if nextMachine == nil && nextReport == nil {
			continue
		}
		err := session.Publish(ctx, nextMachine, nextReport)
		if errors.Is(err, cluster.ErrExpired) {
			return err
		}
		written, reported = stored(written, nextMachine, err), stored(reported, nextReport, err)
		if err != nil {
			a.news.Notify()
			wake.Pause(ctx, retryPause)
		} else if nextReport != nil {
			_ = reportFile(a.RunDir).Save(*nextReport) // it only smooths a restart
		}
		wake.Pause(ctx, reportEvery)
	}
	return ctx.Err()
}

// changed returns next unless the store is known to hold it.
func changed[T cluster.Machine | planner.Report](stored *T, next T) *T {
	if reflect.DeepEqual(stored, &next) {
		return nil
	}
	return &next
}

// stored is what the store holds after an attempt to write; nil if that is unknown.
func stored[T cluster.Machine | planner.Report](before, written *T, err error) *T {
	switch {
	case written == nil:
		return before
	case err != nil:
		return nil
	}
	return written
}

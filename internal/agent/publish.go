package agent

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"steward/internal/cluster"
	"steward/internal/cluster/txn"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/wake"
)

// publish writes the machine's record and report whenever they differ from what the store is known to hold.
func (a *Agent) publish(ctx context.Context, session *cluster.Session, stored txn.Publication) error {
	for a.news.Wait(ctx) {
		a.noteStored(stored)
		next := Unpublished(stored, a.record(), a.report.Get(), a.enabled.Get())
		if next.Machine == nil && next.Report == nil {
			continue
		}
		err := session.Publish(ctx, next)
		switch {
		case errors.Is(err, cluster.ErrExpired):
			return err
		case err != nil:
			a.news.Notify()
			wake.Pause(ctx, RetryPause)
		case next.Report != nil:
			_ = reportFile(a.RunDir).Save(codec.ReportFormOf(*next.Report)) // It only smooths a restart.
		}
		stored = AfterPublishing(stored, next, err)
		a.noteStored(stored)
		wake.Pause(ctx, reportEvery)
	}
	return ctx.Err()
}

// noteStored tells the guard the times that the store holds, if that is known.
func (a *Agent) noteStored(stored txn.Publication) {
	if stored.Machine != nil {
		a.guard.recorded(stored.Machine.FenceDelay)
		a.stopPost.stored(stored.Machine.StopPost)
	}
}

// Unpublished returns those of a machine's records that the store is not known to hold.
func Unpublished(stored txn.Publication, machine record.Machine, report record.Report, enabled record.Features) txn.Publication {
	next := txn.Publication{Enabled: enabled}
	if !reflect.DeepEqual(stored.Machine, &machine) {
		next.Machine = &machine
	}
	if !reflect.DeepEqual(stored.Report, &report) || !slices.Equal(stored.Enabled, enabled) {
		next.Report = &report
	}
	return next
}

// AfterPublishing returns what the store is known to hold after an attempt to write. A write that has
// failed may have landed, so nothing is then known of its records.
func AfterPublishing(stored, attempted txn.Publication, err error) txn.Publication {
	if attempted.Machine != nil {
		stored.Machine = ifWritten(attempted.Machine, err)
	}
	if attempted.Report != nil {
		stored.Report = ifWritten(attempted.Report, err)
		stored.Enabled = attempted.Enabled
	}
	return stored
}

func ifWritten[R record.Machine | record.Report](attempted *R, err error) *R {
	if err != nil {
		return nil
	}
	return attempted
}

package daemon

import (
	"context"
	"log/slog"
	"time"

	"steward/executor"
	"steward/internal/cluster"
	"steward/internal/logs"
	"steward/internal/logs/journal"
	"steward/internal/record"
)

// openLedger reads when each unit was steward's on this host.
func openLedger(stateDir, boot string, log *slog.Logger) *journal.Ledger {
	ledger, err := journal.OpenLedger(stateDir, boot, time.Now())
	if err != nil {
		log.Warn("`stewardd logs` will not find the lines of earlier runs on this host", "error", err)
	}
	return ledger
}

// noteReport tells the ledger which runs are broken, and returns the units that have left the host.
func (d *daemon) noteReport(status executor.Status, report record.Report) (former []string) {
	for _, c := range status.Copies {
		if c.State == record.Failed || report.Copy(c.Name).Health == record.Unhealthy {
			d.ledger.NoteFailure(c.Name, journal.Failure{Run: c.Run, Installed: c.InstalledAt})
		}
	}
	return d.ledger.Former()
}

func (d *daemon) answerAsks(ctx context.Context, _ *cluster.Session) {
	logs.AnswerAsks(ctx, d.etcd.Store, d.agent.Name, d.journal.Read, func(err error) {
		d.log.Warn("cannot send the logs that were asked for", "error", err)
	})
}

package daemon

import (
	"context"
	"time"

	"steward/executor"
	"steward/internal/logs"
	"steward/internal/logs/journal"
	"steward/internal/record"
)

// openJournal prepares the reading of this host's journal.
func (d *daemon) openJournal() {
	ledger, err := journal.OpenLedger(d.config.StateDir)
	if err != nil {
		d.log.Warn("`stewardd logs` will not find the units that have left this host", "error", err)
	}
	d.ledger, d.journal = ledger, journal.NewReader(ledger)
}

// noteStays tells the ledger what the host has, and returns the units that have left it.
func (d *daemon) noteStays(status executor.Status, report record.Report) (former []string) {
	if status.Serial == 0 {
		return d.ledger.Former() // The executor has yet to look at the host.
	}
	var copies []journal.Copy
	for _, c := range status.Copies {
		if !c.Installed {
			continue
		}
		noted := journal.Copy{Unit: c.Name, Installed: c.InstalledAt}
		if c.State == record.Failed || report.Copy(c.Name).Health == record.Unhealthy {
			noted.BrokenRun = c.Run
		}
		copies = append(copies, noted)
	}
	d.ledger.Observe(copies, time.Now())
	return d.ledger.Former()
}

func (d *daemon) answerAsks(ctx context.Context) {
	logs.AnswerAsks(ctx, d.etcd.Store, d.agent.Name, d.journal.Read, func(err error) {
		d.log.Warn("cannot send the logs that were asked for", "error", err)
	})
}

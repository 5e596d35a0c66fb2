package agent

import (
	"context"
	"slices"
	"time"

	"steward/executor"
	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/fence"
	"steward/internal/health"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/internal/words"
	"steward/manifest/metadata"
)

// loop makes a pass whenever the store, systemd, a check or the time has news, until ctx ends.
func (a *Agent) loop(ctx context.Context, memory Memory) {
	prober := health.NewProber(a.changed)
	defer prober.Wait()
	alarm := wake.NewAlarm(a.changed)
	defer alarm.Stop()
	host := &realHost{Agent: a}
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.pings:
			continue
		case <-a.changed:
		case <-a.Systemd.Changed():
		}
		host.link = a.link.Get()
		snapshot := a.snapshot(host.link, prober)
		var c Conclusion
		c, memory = Pass(host, snapshot, memory, time.Now())

		a.held.Set(memory.Held())
		prober.Run(ctx, c.Checks)
		a.stopPost.want(memory.StopPostNeeds())
		if c.AllowGuard {
			a.guard.allow(snapshot.Claim.Lease)
		}
		if snapshot.State != nil {
			a.guard.heed(snapshot.State.Grace)
		}
		if c.Report != nil {
			a.report.Set(a.withFormer(*c.Report, snapshot.Systemd))
		}
		if snapshot.State != nil && !slices.Equal(snapshot.State.Head.Enabled, a.enabled.Get()) {
			a.enabled.Set(snapshot.State.Head.Enabled)
		}
		if c.Stopped {
			a.stopped.Notify()
		}
		alarm.Set(c.WakeAt)
	}
}

func (a *Agent) withFormer(report record.Report, status executor.Status) record.Report {
	if a.NoteReport != nil {
		report.Former = a.NoteReport(status, report)
	}
	return report
}

func (a *Agent) snapshot(l *link, prober *health.Prober) Snapshot {
	s := Snapshot{
		Identity: a.identity, Systemd: a.Systemd.Status(), Checks: prober.Results(), GuardHasTime: a.guard.hasTime(),
		FetchErrors: a.fetcher.failed.Get(), ShuttingDown: a.shuttingDown.Get(),
	}
	if l != nil {
		s.Claim = l.session.Claim
		s.State = l.mirror.State()
	}
	s.Standing, s.Cleared = a.standing()
	return s
}

func (a *Agent) standing() (standing Standing, cleared []string) {
	if err := a.joinError.Get(); err != nil {
		return Refused(refusalIn(err))
	}
	return InTouch, nil
}

// realHost is the [Host] that stewardd runs on.
type realHost struct {
	*Agent
	// link is the one that the present pass's snapshot was taken under.
	link *link
	// saveFailing keeps a full disk from filling the log too.
	saveFailing bool
}

func (h *realHost) Log(events []record.Event) { words.Log(h.Config.Log, events) }
func (h *realHost) Rejoin()                   { h.link.cancel(cluster.ErrExpired) }
func (h *realHost) Fetch(need FetchNeed)      { h.fetcher.want(need) }
func (h *realHost) Keep(ids []string)         { h.Content.Keep(ids...) }
func (h *realHost) SetGoal(g executor.Goal)   { h.Systemd.Set(g) }
func (h *realHost) Discard() error            { return savedFile(h.StateDir).Remove() }

func (h *realHost) Search(names []string) []string { return h.Systemd.Foreign(slices.Values(names)) }

func (h *realHost) Read(id string) *commits.Commit {
	commit, _ := h.Content.Load(id) // The fetch that follows tells what is wrong.
	return commit
}

func (h *realHost) Arm(timeouts fence.Timeouts) error {
	err := h.GuardFiles.SetTimeouts(timeouts)
	if err != nil {
		h.Config.Log.Error("cannot arm the guard, so fenced units wait", "error", err)
	}
	return err
}

func (h *realHost) Export(metadata metadata.Metadata) error {
	err := writeEnvFile(h.RunDir, h.Name, metadata)
	if err != nil {
		h.Config.Log.Error("cannot write metadata.env", "error", err)
	}
	return err
}

func (h *realHost) Save(held record.Saved) error {
	err := savedFile(h.StateDir).Save(held)
	if err != nil && !h.saveFailing {
		h.Config.Log.Error("cannot save the assignment; after a reboot nothing will start without etcd", "error", err)
	}
	h.saveFailing = err != nil
	return err
}

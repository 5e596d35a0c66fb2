package executor

import (
	"cmp"

	"steward/internal/install"
)

// manyFailures is the count of failures for a unit that systemd cannot load: no retry will help it.
const manyFailures = 100

func (l *loop) report() {
	var status Status
	if l.taken != nil {
		status.Serial = l.taken.Serial
	}
	for _, e := range l.sorted {
		status.Copies = append(status.Copies, e.status(l.record(e)))
	}
	l.logSetbacks(status.Copies)
	l.publish(status)
}

func (e *entry) status(r *install.Record) CopyStatus {
	p := e.step.progress
	c := CopyStatus{
		Name: e.name, Hash: p.Hash, Restart: p.Restarted, State: e.step.state, Reason: e.step.reason,
		Load: e.unit.load, Active: e.unit.active, Sub: e.unit.sub,
		Run: cmp.Or(e.unit.invocation, p.Invocation), Failures: p.Failures,
	}
	if r == nil || e.want == nil {
		return c
	}
	if e.step.unloadable {
		c.Failures = max(c.Failures, manyFailures)
	}
	if c.Failures > 0 {
		// Failures are always those of what is installed, even if that never came to run.
		c.Hash, c.Restart = r.Content.Hash, p.Restart
	}
	c.Reloading = p.Refresh || p.Refreshing || !e.unit.down() && !install.SameFiles(r.Shipped, e.want.asked)
	if e.want.displaced != "" {
		c.Hash = ""
	}
	return c
}

// logSetbacks logs each copy that has become failed or blocked, or is so for a new reason.
func (l *loop) logSetbacks(copies []CopyStatus) {
	before := map[string]string{}
	for _, c := range l.status.Load().Copies {
		if c.State == Failed || c.State == Blocked {
			before[c.Name] = c.Reason
		}
	}
	for _, c := range copies {
		if (c.State == Failed || c.State == Blocked) && before[c.Name] != c.Reason {
			l.log.Warn("unit "+string(c.State), "unit", c.Name, "reason", c.Reason)
		}
	}
}

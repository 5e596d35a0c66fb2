package step

import (
	"slices"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

const (
	// settleTime is how long a machine must have been back before replicas return to it. It doubles with
	// each relapse after the first.
	settleTime = 30 * time.Second
	// stableAfter is how long a machine must have been back for its relapses to be forgotten.
	stableAfter = 30 * time.Minute
	// maxOrigins is how many of its origins a copy remembers.
	maxOrigins = 3
	// maxSkew is how far ahead of this clock a stored time may be, and still be believed.
	maxSkew = time.Minute
)

// noteComebacks brings each machine's comeback up to date. Only an origin's is timed.
func (c *Cluster) noteComebacks(machines []*model.Machine) {
	isOrigin := map[string]bool{}
	for _, m := range machines {
		for i := range m.Copies {
			for _, name := range m.Copies[i].Origins {
				isOrigin[name] = true
			}
		}
	}
	for _, m := range machines {
		m.Comeback = m.Assignment.Comeback
		timed := !m.Comeback.Since.IsZero()
		switch {
		case timed && isGone(m):
			m.Comeback.Relapses = relapsesAfterLoss(m.Comeback, c.Now)
			m.Comeback.Since = time.Time{}
		case timed && !isActive(m):
			m.Comeback.Since = time.Time{}
		case !timed && isOrigin[m.Name()] && isBack(m):
			m.Comeback.Since = c.Now
		}
		m.Comeback = withFencings(m, c.Now)
	}
}

// isGone reports whether a machine's copies fail over.
func isGone(m *model.Machine) bool { return !m.Present() || m.ShuttingDown() }

func isActive(m *model.Machine) bool {
	return m.Merged.State != manifest.Cordoned && m.Merged.State != manifest.Drained
}

func isBack(m *model.Machine) bool { return m.Alive && !m.ShuttingDown() && isActive(m) }

// relapsesAfterLoss counts a loss as a relapse if replicas may just have returned to the machine.
func relapsesAfterLoss(c record.Comeback, now time.Time) int {
	switch {
	case now.Sub(c.Since) >= stableAfter:
		return 0
	case untilSettled(c, now) == 0:
		return c.Relapses + 1
	}
	return c.Relapses
}

// untilSettled is how much longer replicas wait before they return to a machine that is back.
func untilSettled(c record.Comeback, now time.Time) time.Duration {
	if c.Since.IsZero() || c.Since.Sub(now) > maxSkew {
		return 0
	}
	return max(0, backoff(settleTime, c.Relapses-1)-now.Sub(c.Since))
}

// originsOf lists the machines that failovers and drains have taken a copy from. One that is back is
// forgotten, unless the copy has a cause to return to it.
func (w *work) originsOf(t *task) []string {
	origins := t.Current.Origins
	if !t.Current.Phase.NeedsContent() && !w.movedByOperator(t) {
		origins = inheritedOrigins(t)
	}
	var kept []string
	for _, name := range origins {
		s := w.siteNamed[name]
		if s == nil || s.Machine == t.On || slices.Contains(kept, name) || len(kept) == maxOrigins {
			continue
		}
		if !isBack(s.Machine) || !t.InPlace() || w.plan.Crowded[t.Unit] {
			kept = append(kept, name)
		}
	}
	return kept
}

// inheritedOrigins lists the lost and drained machines that a new copy's predecessors are on, and then
// their own origins.
func inheritedOrigins(t *task) []string {
	var latest, earlier []string
	for _, c := range t.Copies {
		if c.Phase != record.Prepare && (isGone(c.On) || c.On.Merged.State == manifest.Drained) {
			latest = append(latest, c.On.Name())
		}
		earlier = append(earlier, c.Origins...)
	}
	return append(latest, earlier...)
}

// returnWaits lists the replicas that are to return once their origins have settled.
func (w *work) returnWaits() []Wait {
	var waits []Wait
	for _, move := range w.plan.Returns {
		left := untilSettled(w.siteNamed[move.To].Comeback, w.Now)
		reason := record.Reason{Code: record.ReturnsLater, Machine: move.To, Wait: max(time.Second, left.Round(time.Second))}
		waits = append(waits, Wait{CopyID: record.CopyID{Unit: move.Unit, Machine: move.From}, Reason: reason})
	}
	return waits
}

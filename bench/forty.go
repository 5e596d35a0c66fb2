package main

import (
	"fmt"
	"slices"
	"time"

	"steward/testenv"
)

const (
	manyHosts, unitsOfEach = 40, 25

	allHealthy     = "All units new, until `stewardd wait` returns"
	idleRequests   = "Git requests when idle"
	commitRequests = "Git requests after a one-unit commit"
	firstSecond    = "Of those, in the first second"
	busiestSecond  = "Of those, in the busiest second"
	halfway        = "Half of those have come by"
	fiveLost       = "The units of five dead hosts run elsewhere"
)

func fortyTable(o options) table {
	return table{
		title: fmt.Sprintf("%d hosts, %d units", manyHosts, manyHosts*unitsOfEach),
		rows: []row{
			{what: allNew, scale: seconds},
			{what: allHealthy, scale: seconds},
			{what: idleRequests, scale: count},
			{what: commitRequests, scale: count},
			{what: firstSecond, scale: count},
			{what: busiestSecond, scale: count},
			{what: halfway, scale: seconds},
			{what: oneMore, scale: milliseconds},
			{what: fiveLost, scale: seconds},
		},
		method: fmt.Sprintf("- Requests are those in git daemon's log over %v, the leader's polls included.\n"+
			"- `stewardd wait` includes 5 s of staying healthy.\n"+
			"- The dead hosts are a server and four clients, and their units are fenced. The run fails if any other unit restarts, or the cluster does not converge again.",
			o.idle),
	}
}

func fortyRound(r *run) {
	r.inLab(func(l *lab) {
		l.OwnBinaries = false // No memory is measured.
		c := l.emptyCluster(numbered("host-%d", manyHosts)...)
		names := numbered("unit-%d", manyHosts*unitsOfEach)
		start := c.submit(services(names))
		l.add(steward, allNew, l.started(start, names...))
		c.converge(manyHosts)
		l.add(steward, allHealthy, time.Since(start).Seconds())

		c.measureGit()
		more := numbered("more-%d", l.samples)
		l.sample(steward, oneMore, func(i int) float64 { return c.deploy(services(more[i:i+1]), more[i]) })
		c.converge(manyHosts)
		c.lose(names, append(slices.Clone(c.Hosts[manyHosts-4:]), c.Hosts[2]))
	})
}

func (c *cluster) measureGit() {
	c.gitRequests(func() {}) // Lets the fetches of earlier commits end.
	c.add(steward, idleRequests, float64(len(c.gitRequests(func() {}))))
	arrivals := c.gitRequests(func() { c.submit(services([]string{"counted"})) })
	early, _ := slices.BinarySearch(arrivals, 1)
	c.add(steward, commitRequests, float64(len(arrivals)))
	c.add(steward, firstSecond, float64(early))
	c.add(steward, busiestSecond, float64(busiest(arrivals, 1)))
	c.add(steward, halfway, median(arrivals))
}

// gitRequests returns when each request came, in seconds from the start of act.
// The log has no times, so it is read again and again; nothing is timed meanwhile.
func (c *cluster) gitRequests(act func()) (arrivals []float64) {
	before, start := c.repo.Requests(), time.Now()
	act()
	for time.Since(start) < c.idle {
		fresh := c.repo.Requests() - before - len(arrivals)
		arrivals = append(arrivals, slices.Repeat([]float64{time.Since(start).Seconds()}, fresh)...)
		time.Sleep(50 * time.Millisecond)
	}
	return arrivals
}

func (c *cluster) lose(names []string, victims []*testenv.Host) {
	lost := c.on(names, victims...)
	cut := c.powerOff(victims...)
	c.add(steward, fiveLost, c.started(cut, lost...))
	c.converge(len(c.Hosts) - len(victims))

	// Records come in order, so all are in once this one is.
	c.entry.Must(recordScript, "end")
	c.started(cut, "end")
	for _, name := range names {
		if c.latest[name].at.After(cut) && !slices.Contains(lost, name) {
			c.t.Errorf("%s restarted on %s, though its host kept its power", name, c.latest[name].host)
		}
	}
}

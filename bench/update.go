package main

import (
	"fmt"
	"time"
)

const (
	updateAll = "Update a host's worth of replicas, a quarter at a time"
	// healthyAfter is how long each copy must run before the next takes its turn.
	healthyAfter = time.Second
)

// atOnce is how many replicas may be updated together.
func (o options) atOnce() int { return max(1, o.perHost/4) }

// stewardUpdate times a rolling update of replicas that have settled.
func stewardUpdate(l *lab) {
	c := l.emptyCluster(threeHosts...)
	copies := numbered("web-%d", l.perHost)
	unit := service("web-%i", fmt.Sprint("Replicas=", len(copies)), fmt.Sprint("MaxUnavailable=", l.atOnce()), fmt.Sprint("HealthyAfter=", healthyAfter))
	release := func(version int) float64 {
		took := c.deploy(files{unitPath("web@"): fmt.Sprintf("%s[Service]\nEnvironment=VERSION=%d\n", unit, version)}, copies...)
		c.converge(3)
		return took
	}
	release(1)
	l.add(steward, updateAll, release(2))
}

// nomadUpdate is stewardUpdate for Nomad.
func nomadUpdate(l *lab) {
	p := startNomad(l)
	release := func(version int) float64 {
		took, _ := p.submit(p.servers[0], job{name: "web", count: l.perHost, hosts: ".", version: version})
		p.awaitDeployed("web")
		return took
	}
	release(1)
	l.add(nomad, updateAll, release(2))
}

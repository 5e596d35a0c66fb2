package main

import (
	"fmt"
	"slices"

	"steward/testenv"
)

const (
	oneMore        = "One more unit"
	allNew         = "All units new"
	replicas       = "A dead host's replicas run elsewhere"
	replicasOfLead = "The replicas, if it led etcd"
	fenced         = "A dead host's fenced unit runs elsewhere"
	fencedOfLead   = "The fenced unit, if it led etcd"
	clientCPU      = "Idle CPU, client"
	serverCPU      = "Idle CPU, server"
	clientMemory   = "Idle anonymous memory, client"
	serverMemory   = "Idle anonymous memory, server"
)

func coreTable(o options) table {
	return table{
		title: fmt.Sprintf("Three hosts, %d units", 3*o.perHost),
		rows: []row{
			{oneMore, milliseconds, target{0.5, nomad}, "2700 ms"},
			{allNew, seconds, target{1.4, floor}, "4.8 s"},
			{updateAll, seconds, target{most: 4.7}, ""},
			{replicas, seconds, target{most: 8}, "24 s"},
			{replicasOfLead, seconds, target{most: 11}, ""},
			{fenced, seconds, target{most: 25}, ""},
			{fencedOfLead, seconds, target{most: 28}, ""},
			{clientCPU, percent, target{most: 0.003}, "5.1%"},
			{serverCPU, percent, target{most: 0.005}, ""},
			{clientMemory, mebibytes, target{most: 10 * mebibyte}, "12 MiB"},
			{serverMemory, mebibytes, target{most: 20 * mebibyte}, ""},
		},
		method: fmt.Sprintf(`- Times run from the submission, or the power cut, until the last unit's script runs. steward's submission is `+"`POST /v1/sync`"+`, sent to each host in turn, once the push has landed.
- The floor is `+"`systemctl start`"+` of one target a host, with the files already in place.
- An update is of %[2]d replicas, each of which must run for a second before the next takes its turn. steward tries one by itself first, and so waits four times before the last starts. Nomad waits three times.
- The etcd leader is told by its traffic: it sends heartbeats to both followers.
- Nomad gets its units as one job, and loses a host that does not lead it.
- Idle figures are over %[1]v, with %[2]d units a host and a fourth host as the client. CPU is a share of one core. They count stewardd and its guard, or Nomad and its executors. Anonymous memory leaves out mapped files, such as the program itself.`,
			o.idle, o.perHost),
	}
}

// coreSteps can be chosen one by one, for tuning. The step "nomad" measures Nomad's starts, and
// its update, idling and failover if those steps are chosen too.
var coreSteps = []string{"floor", "starts", "update", "idle", "failover", "nomad"}

func (o options) hasStep(step string) bool { return slices.Contains(o.steps, step) }

func coreRound(r *run) {
	if r.hasStep("floor") {
		r.inLab(floorStarts)
	}
	if r.hasStep("starts") || r.hasStep("idle") {
		r.inLab(func(l *lab) {
			c := l.emptyCluster(threeHosts...)
			c.measureStarts()
			if r.hasStep("idle") {
				c.addClient()
				l.measureIdle(steward, stewardUnits...)
			}
		})
	}
	if r.hasStep("update") {
		r.inLab(stewardUpdate)
	}
	if r.hasStep("failover") {
		r.inLab(func(l *lab) { l.failover(replicas, fenced, (*cluster).etcdFollower) })
		r.inLab(func(l *lab) { l.failover(replicasOfLead, fencedOfLead, (*cluster).etcdLeader) })
	}
	if r.hasStep("nomad") && r.nomad != "" {
		r.inLab(nomadRound)
		if r.hasStep("update") {
			r.inLab(nomadUpdate)
		}
	}
}

func (c *cluster) measureStarts() {
	names := numbered("unit-%d", 3*c.perHost)
	c.add(steward, allNew, c.deploy(services(names), names...))
	c.converge(3)
	more := numbered("more-%d", c.samples)
	c.sample(steward, oneMore, func(i int) float64 {
		c.entry = c.Hosts[i%3]
		return c.deploy(services(more[i:i+1]), more[i])
	})
	for _, name := range more {
		c.repo.Git("rm", unitPath(name))
	}
	c.submit(nil)
}

// addClient adds a fourth host, with as many units as the others have.
func (c *cluster) addClient() {
	c.Join("d")
	c.converge(4)
	names := numbered("client-%d", c.perHost)
	c.deploy(services(names, "MachineMetadata=hostname=d"), names...)
	c.converge(4)
}

// etcdFollower returns a server that does not lead etcd: if it can, the one
// that leads steward, which is the worse to lose.
func (c *cluster) etcdFollower() *testenv.Host {
	leader := c.etcdLeader()
	if h := c.Host(c.status().Leader); h != leader {
		return h
	}
	return c.Hosts[(slices.Index(c.Hosts, leader)+1)%3]
}

// failover cuts the power of a host that has its share of the replicas, and one fenced unit.
func (l *lab) failover(replicasRow, fencedRow string, choose func(*cluster) *testenv.Host) {
	c := l.emptyCluster(threeHosts...)
	singles, copies := numbered("single-%d", 3), numbered("web-%d", 3*l.perHost)
	c.deploy(services(singles), singles...)
	c.deploy(files{unitPath("web@"): service("web-%i", fmt.Sprint("Replicas=", len(copies)))}, copies...)
	c.converge(3)

	victim := choose(c)
	singles, copies = l.on(singles, victim), l.on(copies, victim)
	l.t.Logf("  %s loses power with %d replicas; %s leads steward", victim.Name, len(copies), c.status().Leader)
	cut := c.powerOff(victim)
	l.add(steward, replicasRow, l.started(cut, copies...))
	l.add(steward, fencedRow, l.started(cut, singles...))
}

package main

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"steward/internal/view"
	"steward/testenv"
)

type files = map[string]string

// service is a unit that records its start under a name, with lines for its [X-Steward] section.
func service(record string, options ...string) string {
	text := "[Service]\nExecStart=" + unitScript + " " + record + "\n"
	if len(options) > 0 {
		text += "[X-Steward]\n" + strings.Join(options, "\n") + "\n"
	}
	return text
}

func unitPath(name string) string { return "units/" + name + ".service" }

// services is a unit file for each name.
func services(names []string, options ...string) files {
	tree := files{}
	for _, name := range names {
		tree[unitPath(name)] = service(name, options...)
	}
	return tree
}

// A cluster is steward on some hosts, with their repository.
type cluster struct {
	*lab
	*testenv.Cluster
	repo *testenv.Repo
	// entry is the host that gets the commands and requests.
	entry *testenv.Host
}

// emptyCluster returns once every host has joined. It has no units.
func (l *lab) emptyCluster(names ...string) *cluster {
	repo := l.Repo()
	repo.Push(files{"units/.gitkeep": ""})
	c := &cluster{lab: l, Cluster: l.Cluster(repo, names...), repo: repo}
	c.entry = c.Hosts[0]
	c.converge(len(names))
	return c
}

func (c *cluster) call(method, path, body string) []byte {
	answer, err := request(c.entry.API(), method, "http://steward"+path, body)
	c.check(err)
	return answer
}

func (c *cluster) status() (s view.Status) {
	c.check(json.Unmarshal(c.call("GET", "/v1/status", ""), &s))
	return s
}

// converge waits until so many machines are alive, and every copy has stayed healthy for its time.
func (c *cluster) converge(alive int) {
	c.Await("every host that is on has joined", func() bool {
		s := c.status()
		return s.Stale == "" && s.Leader != "" && len(slices.DeleteFunc(s.Machines, func(m view.Machine) bool { return !m.Alive })) == alive
	})
	c.entry.MustSteward("wait", "--timeout", "150s")
}

// submit pushes, asks for a sync, and returns the time at which it asked.
func (c *cluster) submit(tree files) time.Time {
	land := c.repo.Stage(tree)
	land()
	start := time.Now()
	c.call("POST", "/v1/sync", "")
	return start
}

// deploy returns the seconds from a submission until the names have started.
func (c *cluster) deploy(tree files, names ...string) float64 {
	return c.started(c.submit(tree), names...)
}

// powerOff cuts the hosts' power, and returns the time at which it began.
func (c *cluster) powerOff(hosts ...*testenv.Host) time.Time {
	start := time.Now()
	for _, h := range hosts {
		h.PowerOff()
	}
	c.entry = c.Hosts[slices.IndexFunc(c.Hosts, (*testenv.Host).On)]
	return start
}

// etcdLeader tells the leader of three idle servers by its traffic: it sends
// heartbeats to two followers, and each of them answers only one.
func (c *cluster) etcdLeader() (leader *testenv.Host) {
	c.Await("one server sends clearly the most packets", func() bool {
		servers, sent := slices.Clone(c.Hosts[:3]), map[*testenv.Host]float64{}
		for _, h := range servers {
			sent[h] = -c.packetsSent(h)
		}
		time.Sleep(2 * time.Second)
		for _, h := range servers {
			sent[h] += c.packetsSent(h)
		}
		slices.SortFunc(servers, func(a, b *testenv.Host) int { return cmp.Compare(sent[b], sent[a]) })
		leader = servers[0]
		return sent[leader] > 1.4*sent[servers[1]]
	})
	return leader
}

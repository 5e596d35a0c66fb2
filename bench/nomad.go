package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"steward/testenv"
)

const nomadUnit = "nomad.service"

const nomadService = `[Service]
User=nobody
StateDirectory=nomad
ExecStart=/usr/bin/nomad agent -config /etc/nomad.hcl
LimitNOFILE=65536
TasksMax=infinity
`

// Nomad talks to nothing but the test hosts. It spreads, as steward does; the rest is its defaults.
const nomadConfig = `
data_dir             = "/var/lib/nomad/data"
bind_addr            = %[1]q
disable_update_check = true

consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
plugin "raw_exec" {
  config { enabled = true }
}
client {
  enabled           = true
  network_interface = "eth0"
  servers           = [%[2]s]
  options = {
    "driver.allowlist"     = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}
`

const nomadServerConfig = `
server {
  enabled          = true
  bootstrap_expect = 3
  server_join {
    retry_join     = [%s]
    retry_interval = "1s"
  }
  default_scheduler_config { scheduler_algorithm = "spread" }
}
`

// A job is some copies of the unit's script, on the hosts whose names match a pattern.
type job struct {
	name    string
	count   int
	hosts   string
	version int
}

// nomadJob takes a job's fields, how many copies to update at once, and the nanoseconds until one is healthy.
// It asks for the least resources that Nomad allows.
const nomadJob = `{"Job": {
  "ID": %[1]q,
  "Constraints": [{"LTarget": "${node.unique.name}", "Operand": "regexp", "RTarget": %[3]q}],
  "Update": {"MaxParallel": %[5]d, "MinHealthyTime": %[6]d, "HealthCheck": "task_states"},
  "TaskGroups": [{"Name": "unit", "Count": %[2]d, "EphemeralDisk": {"SizeMB": 10}, "Tasks": [{
    "Name": "unit", "Driver": "raw_exec", "Env": {"VERSION": "%[4]d"},
    "Config": {"command": "` + unitScript + `", "args": ["%[1]s-${NOMAD_ALLOC_INDEX}"]},
    "LogConfig": {"Disabled": true, "MaxFiles": 1, "MaxFileSizeMB": 1},
    "Resources": {"CPU": 1, "MemoryMB": 10}
  }]}]
}}`

// A peer is Nomad on three servers that are also clients.
type peer struct {
	*lab
	servers []*testenv.Host
}

func startNomad(l *lab) *peer {
	program, err := os.ReadFile(l.nomad)
	l.check(err)
	l.share("nomad", string(program))
	p := &peer{lab: l}
	for _, name := range threeHosts {
		p.servers = append(p.servers, l.Boot(name))
	}
	for _, h := range p.servers {
		p.install(h)
	}
	p.awaitReady(3)
	return p
}

func nomadRound(l *lab) {
	p := startNomad(l)
	took, names := p.submit(p.servers[0], job{name: "unit", count: 3 * l.perHost, hosts: "^[abc]$"})
	l.add(nomad, allNew, took)
	p.awaitDeployed("unit")
	more := numbered("more%d", l.samples)
	l.sample(nomad, oneMore, func(i int) float64 {
		took, _ := p.submit(p.servers[i%3], job{name: more[i], count: 1, hosts: "."})
		return took
	})
	for _, name := range more {
		p.call(p.servers[0], "DELETE", "/v1/job/"+name+"?purge=true", "")
	}

	if l.hasStep("idle") {
		p.idleWithClient()
	}
	if l.hasStep("failover") {
		p.failover(names)
	}
}

// idleWithClient measures the cluster with a fourth host as a client. It then takes that host
// away, so that a failover is among three hosts, as steward's is.
func (p *peer) idleWithClient() {
	client := p.Boot("d")
	p.install(client)
	p.awaitReady(4)
	p.submit(p.servers[0], job{name: "client", count: p.perHost, hosts: "^d$"})
	p.awaitDeployed("client")
	p.measureIdle(nomad, nomadUnit)

	p.call(p.servers[0], "DELETE", "/v1/job/client?purge=true", "") // The job can run nowhere else.
	client.PowerOff()
}

func (p *peer) install(h *testenv.Host) {
	var quoted []string
	for _, server := range p.servers {
		quoted = append(quoted, `"`+server.IP+`"`)
	}
	servers := strings.Join(quoted, ", ")
	config := fmt.Sprintf(nomadConfig, h.IP, servers)
	if slices.Contains(p.servers, h) {
		config += fmt.Sprintf(nomadServerConfig, servers)
	}
	h.Must("install", testenv.SharedDir+"/nomad", "/usr/bin/nomad")
	h.WriteFile("/etc/nomad.hcl", config, 0o644)
	h.WriteFile("/etc/systemd/system/"+nomadUnit, nomadService, 0o644)
	h.Must("systemctl", "start", nomadUnit)
}

func nomadURL(h *testenv.Host, path string) string { return "http://" + h.IP + ":4646" + path }

func (p *peer) call(h *testenv.Host, method, path, body string) []byte {
	answer, err := request(p.HTTPClient(), method, nomadURL(h, path), body)
	p.check(err)
	return answer
}

func (p *peer) awaitReady(n int) {
	p.Eventually("Nomad's clients are ready", func() error {
		var nodes []struct{ Status string }
		answer, err := request(p.HTTPClient(), "GET", nomadURL(p.servers[0], "/v1/nodes?filter=Status==ready"), "")
		if err == nil && (json.Unmarshal(answer, &nodes) != nil || len(nodes) < n) {
			err = fmt.Errorf("%d of %d are", len(nodes), n)
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, p.Hosts()[n-1].Journal(nomadUnit))
		}
		return nil
	})
}

// awaitDeployed waits until Nomad has found all of a job healthy.
func (p *peer) awaitDeployed(name string) {
	p.Await("Nomad has deployed "+name, func() bool {
		var deployment struct{ Status string }
		p.check(json.Unmarshal(p.call(p.servers[0], "GET", "/v1/job/"+name+"/deployment", ""), &deployment))
		return deployment.Status == "successful"
	})
}

// submit registers a job, and returns the seconds until all of it has started, and its records' names.
func (p *peer) submit(h *testenv.Host, j job) (took float64, names []string) {
	for i := range j.count {
		names = append(names, fmt.Sprint(j.name, "-", i))
	}
	start := time.Now()
	p.call(h, "POST", "/v1/jobs", fmt.Sprintf(nomadJob, j.name, j.count, j.hosts, j.version, p.atOnce(), healthyAfter.Nanoseconds()))
	return p.started(start, names...), names
}

// failover spares the leader: a new one gives every client five minutes to be heard from.
func (p *peer) failover(names []string) {
	leader := string(p.call(p.servers[0], "GET", "/v1/status/leader", ""))
	victim := p.servers[slices.IndexFunc(p.servers, func(h *testenv.Host) bool { return !strings.Contains(leader, h.IP+":") })]
	names = p.on(names, victim)
	p.t.Logf("  %s loses power with %d replicas", victim.Name, len(names))
	cut := time.Now()
	victim.PowerOff()
	p.add(nomad, replicas, p.started(cut, names...))
}

package main

import (
	"fmt"
	"strings"
	"time"

	"steward/testenv"
)

const (
	edit         = "An edit of a running unit, until it runs again"
	removal      = "A removal, until the unit has stopped"
	metadataMove = "A metadata move, until the unit runs on the other host"
	patchToStart = "A PATCH, until the unit that it lets start runs"

	checkout     = testenv.SharedDir + "/checkout"
	readingLimit = 0.050
)

var (
	readingCommands = []string{"check", "plan", "plan --live", "status", "machines", "machines b", "why unit-1.service", "wait"}
	metaCommands    = []string{"meta set b rack=r1", "meta unset b rack", "meta reset b rack"}
	readingRoutes   = []string{
		"/v1/status", "/fleet/v1/machines", "/fleet/v1/units", "/fleet/v1/units/unit-1.service",
		"/fleet/v1/state", "/fleet/v1/state/unit-1.service",
	}
)

const patchRoute = "`PATCH /fleet/v1/machines`"

func commandRow(command string) string { return "`stewardd " + command + "`" }
func routeRow(path string) string      { return "`GET " + path + "`" }

func widthTable(o options) table {
	t := table{
		title: fmt.Sprintf("Commands and routes, on three hosts with %d units", 3*o.perHost),
		method: "- A command is timed by a shell in the host, from its start to its exit. `wait` finds its commit live.\n" +
			"- A route is timed over a new connection to the socket.\n" +
			"- Edits and removals run from `POST /v1/sync`; moves from the PATCH. The units are one-copy units, and so fenced.",
	}
	add := func(what string, most float64) {
		t.rows = append(t.rows, row{what: what, scale: milliseconds, target: target{most: most}})
	}
	for _, command := range readingCommands {
		add(commandRow(command), readingLimit)
	}
	for _, path := range readingRoutes {
		add(routeRow(path), readingLimit)
	}
	for _, command := range metaCommands {
		add(commandRow(command), 0)
	}
	for _, what := range []string{patchRoute, edit, removal, metadataMove} {
		add(what, 0)
	}
	add(patchToStart, 0.060)
	return t
}

func widthRound(r *run) {
	r.inLab(func(l *lab) {
		c := l.emptyCluster(threeHosts...)
		names := numbered("unit-%d", 3*l.perHost)
		tree := services(names)
		for _, name := range threeHosts {
			tree["machines/"+name+".yaml"] = "roles: [web]\nmetadata: {zone: " + name + "}\n"
		}
		c.deploy(tree, names...)
		c.converge(3)
		c.repo.Git("clone", ".", l.Shared+"/checkout")
		c.measureCalls()
		c.measureChanges()
	})
}

func (c *cluster) measureCalls() {
	for _, command := range readingCommands {
		c.measureCommands(command)
	}
	c.measureCommands(metaCommands...)
	for _, path := range readingRoutes {
		c.sample(steward, routeRow(path), func(i int) float64 {
			c.entry = c.Hosts[i%3]
			start := time.Now()
			c.call("GET", path, "")
			return time.Since(start).Seconds()
		})
	}
	c.sample(steward, patchRoute, func(i int) float64 {
		c.entry = c.Hosts[i%3]
		return time.Since(c.patch(setMetadata("b", "shelf", fmt.Sprint(i)))).Seconds()
	})
}

// measureCommands runs the commands in turn for each sample, so that each meta command changes something.
func (c *cluster) measureCommands(commands ...string) {
	const script = `cd ` + checkout + ` && start=${EPOCHREALTIME/.} && stewardd $0 >/dev/null && echo $((${EPOCHREALTIME/.} - start))`
	samples := map[string][]float64{}
	for i := range c.samples {
		for _, command := range commands {
			time.Sleep(breath)
			samples[command] = append(samples[command], c.number(c.Hosts[i%3].Must("bash", "-c", script, command))/1e6)
		}
	}
	for _, command := range commands {
		c.add(steward, commandRow(command), samples[command]...)
	}
}

// measureChanges gives each sample a unit of its own, so that none meets an unfinished rollout.
func (c *cluster) measureChanges() {
	edited, removed := numbered("edited-%d", c.samples), numbered("removed-%d", c.samples)
	moved, gated := numbered("moved-%d", c.samples), numbered("gated-%d", c.samples)
	tree := services(edited)
	for i := range c.samples {
		tree[unitPath(removed[i])] = service(removed[i]) + "ExecStopPost=" + recordScript + " " + removed[i] + "\n"
		tree[unitPath(moved[i])] = service(moved[i], "MachineMetadata="+moved[i]+"=here")
		c.patch(setMetadata(threeHosts[i%3], moved[i], "here"))
	}
	c.submit(tree)
	c.converge(3)

	c.sample(steward, edit, func(i int) float64 {
		return c.deploy(files{unitPath(edited[i]): service(edited[i]) + "Environment=EDITED=yes\n"}, edited[i])
	})
	c.sample(steward, removal, func(i int) float64 {
		c.repo.Git("rm", unitPath(removed[i]))
		return c.deploy(nil, removed[i])
	})
	c.sample(steward, metadataMove, func(i int) float64 {
		return c.started(c.patch(setMetadata(threeHosts[i%3], moved[i], "gone"), setMetadata(threeHosts[(i+1)%3], moved[i], "here")), moved[i])
	})

	clear(tree)
	for _, name := range gated {
		tree[unitPath(name)] = service(name, "MachineMetadata="+name+"=open")
	}
	c.submit(tree)
	c.sample(steward, patchToStart, func(i int) float64 {
		return c.started(c.patch(setMetadata(threeHosts[i%3], gated[i], "open")), gated[i])
	})
}

func setMetadata(machine, key, value string) string {
	return fmt.Sprintf(`{"op":"add","path":"/%s/metadata/%s","value":%q}`, machine, key, value)
}

// patch changes metadata, and returns the time at which it asked.
func (c *cluster) patch(operations ...string) time.Time {
	start := time.Now()
	c.call("PATCH", "/fleet/v1/machines", "["+strings.Join(operations, ",")+"]")
	return start
}

package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"steward/manifest"
	"steward/planner"
)

const stepFenceDelay = 10 * time.Second

// stepWorld is a model of a cluster for testing Step: a store, and hosts that act only when told to.
type stepWorld struct {
	t interface {
		Helper()
		Fatalf(string, ...any)
	}
	files   fstest.MapFS
	cluster planner.Cluster
	hosts   map[string]*stepHost
	commits map[string]*manifest.Repo
	// bad has the commits whose changes fail, and started every start so far.
	bad     map[string]bool
	started []string
}

type stepHost struct {
	// running maps each unit that really runs to its hash.
	running map[string]string
	fenced  map[string]bool
	cutFor  time.Duration // since its last renewal
	cut     bool
	noGit   bool
	sick    bool // everything fails on it
}

func (w *stepWorld) add(names ...string) {
	if w.hosts == nil {
		w.hosts, w.files, w.cluster.Epoch = map[string]*stepHost{}, fstest.MapFS{"steward.yaml": {}}, 1
		w.commits, w.bad = map[string]*manifest.Repo{}, map[string]bool{}
		w.cluster.Earlier = func(commit string) *manifest.Repo { return w.commits[commit] }
	}
	for _, name := range names {
		w.hosts[name] = &stepHost{running: map[string]string{}, fenced: map[string]bool{}}
		w.cluster.Members = append(w.cluster.Members, planner.Member{
			Host: manifest.Host{Name: name, Facts: manifest.Metadata{"ip": "ip-" + name}}, Alive: true, FenceDelay: stepFenceDelay, Report: planner.Report{Fencing: true},
		})
	}
}

func (w *stepWorld) member(name string) *planner.Member {
	return &w.cluster.Members[slices.IndexFunc(w.cluster.Members, func(m planner.Member) bool { return m.Host.Name == name })]
}

// push commits one file; a unit is given by its steward options.
func (w *stepWorld) push(path string, lines ...string) {
	w.t.Helper()
	text := strings.Join(lines, "\n") + "\n"
	if !strings.HasSuffix(path, ".yaml") {
		path, text = "units/"+path, "[Service]\nExecStart=/bin/true\n[X-Steward]\n"+text
	}
	w.files[path] = &fstest.MapFile{Data: []byte(text)}
	repo, problems := manifest.Load(w.files, "")
	if repo == nil {
		w.t.Fatalf("%s", problems)
	}
	w.cluster.Repo, w.cluster.Commit = repo, fmt.Sprint("c", len(w.commits)+1)
	w.commits[w.cluster.Commit] = repo
}

// lead takes one step, and stores the writes that keep allows.
func (w *stepWorld) lead(keep func(planner.Write) bool) planner.Steps {
	w.cluster.Revision++
	steps := planner.Step(w.cluster)
	for _, write := range steps.Writes {
		if keep == nil || keep(write) {
			w.member(write.Machine).Assignment = write.Assignment
		}
	}
	w.cluster.Moves, w.cluster.Rollouts, w.cluster.Restarts = steps.Moves, steps.Rollouts, nil
	return steps
}

// act has a host read its assignment, obey it and report. A slow host starts, but finishes no stop.
func (w *stepWorld) act(name string, slow bool) {
	h, m := w.hosts[name], w.member(name)
	if h.cut {
		return
	}
	report := planner.Report{Epoch: m.Assignment.Epoch, Serial: m.Assignment.Serial, Seen: w.cluster.Epoch, Acted: true, Fencing: true}
	states := map[string]planner.CopyReport{}
	for unit, hash := range h.running {
		if c, _ := m.Assignment.Copy(unit); m.Assignment.Serial == 0 {
			states[unit] = planner.CopyReport{Unit: unit, Hash: hash, State: planner.Running}
		} else if c.Phase != planner.Run && !slow {
			delete(h.running, unit)
		} else {
			states[unit] = planner.CopyReport{Unit: unit, Hash: hash, State: planner.Stopping}
		}
	}
	for _, c := range m.Assignment.Copies {
		switch {
		case c.Phase != planner.Run && (c.Phase != planner.Prepare || states[c.Unit].State != ""):
		case h.noGit && h.running[c.Unit] == "":
			states[c.Unit] = planner.CopyReport{Unit: c.Unit, State: planner.Missing}
		case c.Phase == planner.Prepare:
			states[c.Unit] = planner.CopyReport{Unit: c.Unit, Hash: c.Hash, State: planner.Ready}
		default:
			h.running[c.Unit], h.fenced[c.Unit] = c.Hash, c.Fence > 0
			states[c.Unit] = w.runs(name, c, slow)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(states)) {
		report.Copies = append(report.Copies, states[unit])
	}
	if h.noGit {
		report.Problem = "cannot get the commit"
	}
	m.Report = report
}

// runs reports on a copy that a host runs. A slow host has no verdict on what it has just started.
func (w *stepWorld) runs(name string, c planner.Copy, slow bool) planner.CopyReport {
	h := w.hosts[name]
	r := planner.CopyReport{Unit: c.Unit, Hash: c.Hash, State: planner.Running, Active: "active", Port: c.Port, Restart: c.Restart, Health: planner.Healthy}
	if w.bad[c.Commit] || h.sick {
		r.State, r.Health, r.Reason = planner.Failed, planner.Unhealthy, "it failed"
	}
	last := w.member(name).Report.Copy(c.Unit)
	if last.Hash != c.Hash || last.Restart != c.Restart {
		w.started = append(w.started, fmt.Sprintf("%s on %s at %s", c.Unit, name, c.Commit))
		last.Health = ""
	}
	if slow && last.Health == "" {
		r.State, r.Health = planner.Running, ""
	}
	r.Stale = slow && len(c.Discover) > 0
	return r
}

// pass lets time go by: leases lapse, and guards kill at the last moment that they may.
func (w *stepWorld) pass(d time.Duration) {
	for name, h := range w.hosts {
		if !h.cut {
			continue
		}
		if h.cutFor += d; h.cutFor >= planner.Lease {
			w.member(name).Alive, w.member(name).LostFor = false, h.cutFor-planner.Lease
		}
		if h.cutFor >= stepFenceDelay+10*time.Second {
			maps.DeleteFunc(h.running, func(unit, _ string) bool { return h.fenced[unit] })
		}
	}
}

func (w *stepWorld) reconnect(name string) {
	w.hosts[name].cut, w.hosts[name].cutFor = false, 0
	w.member(name).Alive, w.member(name).LostFor = true, 0
}

// settle runs the leader and the hosts until nothing changes.
func (w *stepWorld) settle() planner.Steps {
	w.t.Helper()
	for range 60 {
		for name := range w.hosts {
			w.act(name, false)
		}
		if steps := w.lead(nil); len(steps.Writes) == 0 {
			return steps
		}
	}
	w.t.Fatalf("the cluster does not settle: %+v", w.cluster.Members)
	return planner.Steps{}
}

func (w *stepWorld) where(unit string) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(w.hosts)) {
		if w.hosts[name].running[unit] != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (w *stepWorld) want(unit, hosts string) {
	w.t.Helper()
	if got := w.where(unit); got != hosts {
		w.t.Fatalf("%s runs on %q, want %q", unit, got, hosts)
	}
}

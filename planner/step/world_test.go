package step_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
	"steward/planner/step"
	"steward/planner/step/model"
)

const fenceDelay = 10 * time.Second

// world is a model of a cluster for testing Step: a store, and hosts that act only when told to.
type world struct {
	t interface {
		Helper()
		Fatalf(string, ...any)
	}
	files   fstest.MapFS
	cluster step.Cluster
	hosts   map[string]*host
	commits map[string]*manifest.Repo
	// bad has the commits whose changes fail, and started every start so far.
	bad     map[string]bool
	started []string
	quirks  []quirk
	// detailed adds to the output of a transcript.
	detailed bool
	// asked has the units whose places a transcript's next output shows.
	asked []string
}

type host struct {
	// running maps each unit that really runs to its hash.
	running map[string]string
	fenced  map[string]bool
	cutFor  time.Duration // since its last renewal
	cut     bool
	noGit   bool
	sick    bool // everything fails on it
	// keyless matches the units whose secrets it cannot decrypt, and lacks names a commit that it cannot get.
	keyless, lacks string
	// skips says that it meets no unit's conditions.
	skips bool
}

func (w *world) add(names ...string) {
	if w.hosts == nil {
		w.hosts, w.files, w.cluster.Head.Epoch = map[string]*host{}, fstest.MapFS{"steward.yaml": {}}, 1
		w.commits, w.bad = map[string]*manifest.Repo{}, map[string]bool{}
		w.cluster.Earlier, w.cluster.Holdings = w.commits, map[string]record.Holdings{}
		w.cluster.Now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	for _, name := range names {
		w.hosts[name] = &host{running: map[string]string{}, fenced: map[string]bool{}}
		w.cluster.Members = append(w.cluster.Members, model.Member{
			Host: manifest.Host{Name: name, Facts: metadata.Metadata{"ip": "ip-" + name}}, Alive: true, FenceDelay: fenceDelay, Report: record.Report{Fencing: true},
			Features: record.Features{record.PinnedInputs},
		})
	}
}

func (w *world) member(name string) *model.Member {
	return &w.cluster.Members[slices.IndexFunc(w.cluster.Members, func(m model.Member) bool { return m.Host.Name == name })]
}

// push commits one file; a unit is given by its steward options.
func (w *world) push(path string, lines ...string) {
	w.t.Helper()
	text := strings.Join(lines, "\n") + "\n"
	if !strings.HasSuffix(path, ".yaml") {
		path, text = "units/"+path, "[Service]\nExecStart=/bin/true\n[X-Steward]\n"+text
	}
	w.write(path, text)
	repo, problems := manifest.Load(w.files, "")
	if repo == nil {
		w.t.Fatalf("%s", problems)
	}
	w.cluster.Repo, w.cluster.Head.Accepted = repo, fmt.Sprint("c", len(w.commits)+1)
	w.commits[w.cluster.Head.Accepted] = repo
}

func (w *world) write(path, text string) { w.files[path] = &fstest.MapFile{Data: []byte(text)} }

// lead takes one step, and stores the writes that keep allows.
func (w *world) lead(keep func(record.Write) bool) step.Result {
	w.cluster.Revision++
	steps := step.Next(w.cluster)
	for _, write := range steps.Writes {
		if keep == nil || keep(write) {
			w.member(write.Machine).Assignment = write.Assignment
		}
	}
	maps.Copy(w.cluster.Holdings, steps.Holdings)
	w.cluster.Jobs = w.cluster.Jobs.Clone()
	maps.Copy(w.cluster.Jobs, steps.Jobs)
	w.cluster.Intent.Moves, w.cluster.Rollouts, w.cluster.Intent.Restarts = steps.Moves, steps.Rollouts, nil
	w.cluster.Intent.Promotions = nil
	return steps
}

// act has a host read its assignment, obey it and report. A slow host starts, but finishes no stop.
func (w *world) act(name string, slow bool) {
	h, m := w.hosts[name], w.member(name)
	if h.cut {
		return
	}
	report := record.Report{Epoch: m.Assignment.Epoch, Serial: m.Assignment.Serial, SeenEpoch: w.cluster.Head.Epoch, Acted: true, Fencing: true}
	states := map[string]record.CopyReport{}
	for unit, hash := range h.running {
		if c, _ := m.Assignment.Copy(unit); m.Assignment.Serial == 0 {
			states[unit] = record.CopyReport{Unit: unit, Hash: hash, State: record.Running}
		} else if c.Phase != record.Run && !slow {
			delete(h.running, unit)
		} else {
			states[unit] = record.CopyReport{Unit: unit, Hash: hash, State: record.Stopping}
		}
	}
	for _, c := range m.Assignment.Copies {
		switch {
		case c.Phase != record.Run && (c.Phase != record.Prepare || states[c.Unit].State != ""):
		case c.Stopped:
			delete(h.running, c.Unit)
			states[c.Unit] = record.CopyReport{Unit: c.Unit, Hash: c.Hash, State: record.Stopped, Restart: c.Restart}
		case h.noGit && h.running[c.Unit] == "":
			states[c.Unit] = record.CopyReport{Unit: c.Unit, State: record.Missing}
		case h.lacks != "" && h.lacks == c.Commit && h.running[c.Unit] == "":
			states[c.Unit] = record.CopyReport{Unit: c.Unit, State: record.Missing, Reason: record.Reason{Code: record.CannotGetCommit, Commit: c.Commit}}
		case unitfile.Match(h.keyless, c.Unit) && h.running[c.Unit] != c.Hash:
			states[c.Unit] = h.cannotDecrypt(c)
		case h.skips && c.Phase == record.Run:
			states[c.Unit] = record.CopyReport{
				Unit: c.Unit, Hash: c.Hash, State: record.Loaded, Health: record.Healthy, Reason: record.Reason{Code: record.ConditionUnmet},
			}
		case c.Phase == record.Prepare:
			states[c.Unit] = record.CopyReport{Unit: c.Unit, Hash: c.Hash, State: record.Ready}
		default:
			h.running[c.Unit], h.fenced[c.Unit] = c.Hash, c.Fence > 0
			states[c.Unit] = w.runs(name, c, slow)
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(states)) {
		report.Copies = append(report.Copies, states[unit])
	}
	if h.noGit {
		report.Problem = record.Reason{Code: record.CannotGetCommit}
	}
	m.Report = report
}

// cannotDecrypt reports on a copy whose secret the host cannot read. An earlier version runs on.
func (h *host) cannotDecrypt(c record.Copy) record.CopyReport {
	reason := record.Reason{Code: record.CannotDecrypt, Names: []string{"secrets/x.age"}}.Because(record.Reason{Code: record.NoMatchingKey, Names: []string{"/key"}})
	switch {
	case c.Phase == record.Prepare:
		return record.CopyReport{Unit: c.Unit, Hash: c.Hash, State: record.Missing, Reason: reason}
	case h.running[c.Unit] != "":
		return record.CopyReport{Unit: c.Unit, Hash: h.running[c.Unit], State: record.Blocked, Active: "active", Health: record.Healthy, Reason: reason}
	}
	return record.CopyReport{Unit: c.Unit, State: record.Blocked, Reason: reason}
}

// runs reports on a copy that a host runs. A slow host has no verdict on what it has just started.
func (w *world) runs(name string, c record.Copy, slow bool) record.CopyReport {
	h := w.hosts[name]
	r := record.CopyReport{Unit: c.Unit, Hash: c.Hash, Filling: c.Filling, State: record.Running, Active: "active", Port: c.Port, Restart: c.Restart, Health: record.Healthy}
	if w.bad[c.Commit] || h.sick {
		r.State, r.Health, r.Reason = record.Failed, record.Unhealthy, record.Reason{Code: record.KeepsFailing}
	}
	w.applyQuirk(name, c, &r)
	last := w.member(name).Report.Copy(c.Unit)
	if !last.IsOf(c.Version) || last.Restart != c.Restart {
		w.started = append(w.started, fmt.Sprintf("%s on %s at %s", c.Unit, name, c.Commit))
		last.Health = ""
	}
	if slow && last.Health == "" {
		r.State, r.Health = record.Running, ""
	}
	r.Stale = slow && len(c.Discover) > 0
	return r
}

// pass lets time go by: leases lapse, and guards kill at the last moment that they may.
func (w *world) pass(d time.Duration) {
	w.cluster.Now = w.cluster.Now.Add(d)
	for name, h := range w.hosts {
		if !h.cut {
			continue
		}
		if h.cutFor += d; h.cutFor >= record.Lease {
			w.member(name).Alive, w.member(name).LostFor = false, h.cutFor-record.Lease
		}
		if h.cutFor >= fenceDelay+10*time.Second {
			maps.DeleteFunc(h.running, func(unit, _ string) bool { return h.fenced[unit] })
		}
	}
}

func (w *world) stop(unit, machine string) {
	request := record.Request{By: "ann", Until: w.cluster.Now.Add(time.Hour)}
	w.cluster.Stops = append(w.cluster.Stops, record.Stop{Selection: record.Selection{Unit: unit, Machine: machine}, Request: request})
}

func (w *world) reconnect(name string) {
	w.hosts[name].cut, w.hosts[name].cutFor = false, 0
	w.member(name).Alive, w.member(name).LostFor = true, 0
}

// settle runs the leader and the hosts until nothing changes.
func (w *world) settle() step.Result {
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
	return step.Result{}
}

func (w *world) where(unit string) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(w.hosts)) {
		if w.hosts[name].running[unit] != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (w *world) want(unit, hosts string) {
	w.t.Helper()
	if got := w.where(unit); got != hosts {
		w.t.Fatalf("%s runs on %q, want %q", unit, got, hosts)
	}
}

// holds words the reasons to hold the latest commit, in a cluster that runs an earlier one.
func (w *world) holds(running *manifest.Repo) string {
	proposal := step.Proposal{Repo: w.cluster.Repo, Baseline: step.BaselineOf(running, w.cluster)}
	return strings.Join(words.Sentences(step.Admit(w.cluster, proposal, time.Time{})), "; ")
}

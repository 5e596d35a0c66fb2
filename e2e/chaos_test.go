package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

var (
	chaosSeed     = flag.Uint64("chaos.seed", 1, "the seed of the first cluster's schedule")
	chaosClusters = flag.Uint64("chaos.clusters", 1, "how many clusters to run, each with the next seed")
	chaosFaults   = flag.Int("chaos.faults", 12, "how many faults each cluster gets")
)

const (
	faultsPerRound = 6
	// calmPatience covers the wait after a mass loss, a fence and a slow machine.
	calmPatience = 3 * time.Minute
)

// chaos is one cluster under a schedule of faults.
type chaos struct {
	*world
	random   *rand.Rand
	history  history
	units    map[string]*chaosUnit
	versions int
	good     string // the last good commit
}

func TestChaos(t *testing.T) {
	t.Parallel()
	for seed := *chaosSeed; seed < *chaosSeed+*chaosClusters; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newChaos(t, seed)
			counts, faults := map[faultKind]int{}, 0
			for converged := true; faults < *chaosFaults && converged; {
				r := c.round()
				c.history.rounds, converged = append(c.history.rounds, r), r.converged()
				for _, f := range r.faults {
					counts[f.kind]++
					faults++
				}
			}
			c.finish()
			t.Logf("%d faults in %d rounds, %d runs of units, %d looks at the store: %v", faults, len(c.history.rounds), len(c.history.runs), len(c.history.grants), counts)
			for _, promise := range slices.Sorted(maps.Keys(promises)) {
				for _, violation := range promises[promise](c.history) {
					t.Errorf("promise %s: %s", promise, violation)
				}
			}
			if t.Failed() {
				c.logSchedule()
			}
		})
	}
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{world: newWorld(t, nil), random: rand.New(rand.NewPCG(seed, 0)), history: history{bad: map[string]bool{}}, units: map[string]*chaosUnit{
		"global":       {"v0", "", "Global=true"},
		"web@":         {"v0", "", "Replicas=5"},
		"one-fenced":   {"v0", "", "Failover=fenced"},
		"one-manual":   {"v0", "d", "Failover=manual"},
		"one-restless": {"v0", "", "Failover=fenced"},
	}}
	c.repo.Push(files{"steward.yaml": ""})
	cluster := c.ClusterWith([]string{"--repo", c.repo.URL, "--poll", "500ms"}, chaosServers...)
	token := cluster.MachineToken("chaos")
	cluster.JoinByToken("d", token)
	cluster.JoinByToken("e", token)
	hosts := cluster.Hosts
	for _, h := range hosts {
		h.WriteFile("/etc/systemd/system/"+foreignUnit, beating(foreignVersion)+"[Install]\nWantedBy=multi-user.target\n", 0o644)
		h.Must("systemctl", "enable", "--now", foreignUnit)
	}
	c.converged(hosts[0], len(hosts))
	c.pushGood()
	c.history.rounds = []round{c.calm(round{})}
	return c
}

// round strikes a few times, with faults that overlap, and then waits for calm.
func (c *chaos) round() round {
	type ending struct {
		at    time.Time
		fault int
		end   func()
	}
	var r round
	var endings []ending
	for next := time.Now().Add(beat); len(r.faults) < faultsPerRound || len(endings) > 0; time.Sleep(100 * time.Millisecond) {
		c.look()
		idle := slices.Clone(c.Hosts())
		endings = slices.DeleteFunc(endings, func(e ending) bool {
			if time.Now().Before(e.at) {
				idle = slices.DeleteFunc(idle, func(h *testenv.Host) bool { return slices.Contains(r.faults[e.fault].hosts, h.Name) })
				return false
			}
			e.end()
			r.faults[e.fault].end = time.Now()
			return true
		})
		if len(r.faults) == faultsPerRound || time.Now().Before(next) {
			continue
		}
		c.random.Shuffle(len(idle), func(i, j int) { idle[i], idle[j] = idle[j], idle[i] })
		f := fault{kind: pick(c, faultKinds), began: time.Now()}
		if end := c.strike(&f, idle); end != nil {
			length := pick(c, faultLengths)
			if f.kind == sigkill || f.kind == restart || f.hosts == nil && f.kind != gitOutage {
				length = map[faultKind]time.Duration{sigkill: blip}[f.kind] // systemd's restart ends that
			}
			endings, r.faults = append(endings, ending{time.Now().Add(length), len(r.faults), end}), append(r.faults, f)
		}
		next = time.Now().Add(time.Duration(c.random.IntN(4000)) * time.Millisecond)
	}
	return c.calm(r)
}

// calm waits until systemd runs what the last good commit says, and every host agrees that it does.
func (c *chaos) calm(r round) round {
	if c.repo.Head() != c.good {
		c.pushGood() // or a good push just before a bad one might never be seen
	}
	r.want = map[string]string{foreignUnit: foreignVersion + " a b c d e", "global.service": c.units["global"].version + " a b c d e"}
	for name, u := range c.units {
		if isOneCopy(name) {
			r.want[name+".service"] = u.version + " " + map[bool]string{true: "?", false: u.pin}[u.pin == ""]
		}
	}
	for i := range 5 {
		r.want[fmt.Sprintf("web@%d.service", i+1)] = c.units["web@"].version + " ?"
	}
	for began := time.Now(); time.Since(began) < calmPatience; time.Sleep(250 * time.Millisecond) {
		c.look()
		agreed := !slices.ContainsFunc(c.Hosts(), func(h *testenv.Host) bool { return !c.sees(h) })
		if r.got = c.running(); agreed && r.converged() {
			r.ended = time.Now()
			return r
		}
	}
	r.ended, r.got["status"] = time.Now(), c.Hosts()[0].MustSteward("status")
	return r
}

// sees reports whether a host says that the last good commit is applied on all five. The cluster never counts as
// converged, because every host has a foreign.service of its own, which leaves the repository's unplaced.
func (c *chaos) sees(h *testenv.Host) bool {
	_, answer, err := request(h, "GET", "/v1/status", "")
	var s view.Status
	if err != nil || json.Unmarshal([]byte(answer), &s) != nil {
		return false
	}
	// A replica's wait to return grows each time that its machine is lost, and soon outlasts any round.
	awaitsReturn := func(c view.Copy) bool { return c.Code == record.ReturnsLater && c.Health == record.Healthy }
	isBusy := s.Verdict == view.NotConverged && !slices.ContainsFunc(s.Units, awaitsReturn)
	isUnsettled := func(c view.Copy) bool { return !c.Settled && !awaitsReturn(c) }
	settled := !isBusy && s.Verdict != view.CannotTell && len(s.Rollouts) == 0 && !slices.ContainsFunc(s.Units, isUnsettled)
	return s.Commit == c.good && settled && len(s.Unplaced) == 1 && strings.Count(answer, `"alive":true`) == len(c.Hosts())
}

// look records the store's grants, as the next server that answers at once has them.
func (c *chaos) look() {
	h := c.Hosts()[int(time.Now().UnixMilli()/100)%len(chaosServers)]
	client := *h.API()
	client.Timeout = 200 * time.Millisecond
	response, err := client.Get("http://steward/v1/state")
	if err != nil {
		return
	}
	defer response.Body.Close()
	var state record.State
	if response.StatusCode != 200 || json.NewDecoder(response.Body).Decode(&state) != nil {
		return
	}
	grants := map[string][]string{}
	for machine, assignment := range state.Assignments {
		for _, granted := range assignment.Copies {
			if granted.Phase == record.Run && isOneCopy(granted.Unit) {
				grants[granted.Unit] = append(grants[granted.Unit], machine)
			}
		}
	}
	c.history.grants = append(c.history.grants, grants)
}

// readRuns reads what the units have recorded. A run has ended if it has been silent for a beat.
func (c *chaos) readRuns() (runs []run) {
	paths, _ := filepath.Glob(filepath.Join(c.Shared, "run.*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		lines := strings.Split(string(data), "\n")
		if len(lines) < 3 {
			continue
		}
		var r run
		var first, last float64
		if _, err := fmt.Sscan(lines[0]+" "+lines[1]+" "+lines[len(lines)-2], &r.unit, &r.host, &r.version, &r.token, &first, &last); err != nil {
			c.t.Fatalf("%s: %v", path, err)
		}
		r.first, r.last = time.UnixMicro(int64(first*1e6)), time.UnixMicro(int64(last*1e6))
		r.ended = time.Since(r.last) > beat
		runs = append(runs, r)
	}
	return runs
}

func (c *chaos) running() map[string]string {
	running, live := map[string]string{}, slices.DeleteFunc(c.readRuns(), func(r run) bool { return r.ended })
	slices.SortFunc(live, func(a, b run) int { return strings.Compare(a.host, b.host) })
	for _, r := range live {
		if !strings.HasPrefix(running[r.unit], r.version+" ") {
			running[r.unit] += r.version
		}
		running[r.unit] += " " + r.host
	}
	return running
}

func (c *chaos) finish() {
	c.history.runs = c.readRuns()
	for i, r := range c.history.runs { // silence alone could be a busy machine
		c.history.runs[i].ended = r.ended && (r.last.Before(c.history.rounds[len(c.history.rounds)-1].ended) || !c.host(r.host).Active(r.unit))
	}
	h := c.Hosts()[0]
	h.MustSteward("snapshot", "/var/snapshot.db")
	c.history.store, _ = h.ReadFile("/var/snapshot.db")
	c.contains(c.history.store, "/steward/assignment/a")
}

func (c *chaos) logSchedule() {
	for i, r := range c.history.rounds {
		for _, f := range r.faults {
			c.t.Logf("round %d: %s to %s: %s %v %s", i+1, f.began.Format("15:04:05.00"), f.end.Format("15:04:05.00"), f.kind, f.hosts, f.unit)
		}
	}
}

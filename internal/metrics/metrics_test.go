package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"steward/executor/systemd"
	"steward/internal/cluster"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/metadata"
)

// private stands in every text that must not be shown.
const private = "hunter2"

type fakeAgent struct {
	state   *record.State
	trouble error
	hung    bool
}

func (a *fakeAgent) Local() *record.State { return a.state }
func (a *fakeAgent) JoinError() error     { return a.trouble }

func (a *fakeAgent) Ping(ctx context.Context) bool {
	if a.hung {
		<-ctx.Done()
	}
	return !a.hung
}

func known(value float64) systemd.Reading { return systemd.Reading{Value: value, Known: true} }

func usageOfFirst(first systemd.Usage) func(context.Context, []string) ([]systemd.Usage, error) {
	return func(_ context.Context, units []string) ([]systemd.Usage, error) {
		usage := make([]systemd.Usage, len(units))
		usage[0] = first
		return usage, nil
	}
}

// leader is a machine that has every metric.
func leader(t *testing.T) (Sources, *fakeAgent) {
	const unit = "[Service]\nExecStart=/bin/true\nEnvironment=KEY=" + private + "\n[X-Steward]\n"
	repo, problems := manifest.Load(fstest.MapFS{
		"units/job.service": {Data: []byte(unit + "Labels=team=search cost-center=7 unit=x\n")},
		"units/web.service": {Data: []byte(unit + "Labels=cost_center=8\n")},
	}, "")
	if repo == nil {
		t.Fatal(problems)
	}
	privateReason := record.Reason{Code: record.CheckFails, Value: private}
	state := record.NewState()
	state.Head.Accepted = "abc"
	state.Assignments["a"] = record.Assignment{Serial: 1, Metadata: metadata.Metadata{"role": "db,web", "key": private}, Copies: []record.Copy{
		{Unit: "job.service", Resources: metadata.Resources{"cpu": 500, "memory": 1024_000, "gpu": 2000}}, {Unit: "web.service"},
	}}
	state.Reports["a"] = record.Report{Problem: privateReason, Copies: []record.CopyReport{
		{Unit: "job.service", Load: "loaded", State: record.Running, Health: record.Healthy},
		{Unit: "web.service", Load: "loaded", State: record.Failed, Reason: privateReason},
	}}
	agent := &fakeAgent{state: state}
	return Sources{
		Machine: "a", StateDir: t.TempDir(), Agent: agent, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Commit: func(string) (*commits.Commit, error) {
			return &commits.Commit{Repo: repo, Subject: private, Time: time.Unix(1000, 0)}, nil
		},
		Usage: usageOfFirst(systemd.Usage{
			CPUSeconds: known(1), CPULimitCores: known(2), MemoryBytes: known(3), MemoryLimitBytes: known(4),
			Restarts: known(5), Started: known(6), Succeeded: known(7),
		}),
		Leads: func(context.Context) bool { return true },
		Status: func(context.Context) view.Status {
			return view.Status{
				Refusal: &view.Refusal{Held: true, Worded: words.Of(privateReason)}, Verdict: view.Held, FetchError: private, Pause: &record.Pause{Note: private},
				Machines: []view.Machine{{Presence: view.Alive}, {Presence: view.Alive}, {Presence: view.Lost}},
				Units:    []view.Copy{{State: record.Failed}, {State: record.Running, Health: record.Unhealthy}},
				Rollouts: []view.Rollout{{}, {}, {Failure: &view.Failure{Worded: words.Of(privateReason)}}},
				Unplaced: []view.UnitNote{view.NoteOn("a.service", privateReason)},
			}
		},
	}, agent
}

func get(h http.Handler) (code int, body string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	return w.Code, w.Body.String()
}

// expect scrapes, and requires each line, or after a "!" that no line begins so.
func expect(t *testing.T, h http.Handler, lines ...string) {
	t.Helper()
	code, body := get(h)
	if code != http.StatusOK || strings.Contains(body, private) {
		t.Fatalf("got %d:\n%s", code, body)
	}
	for _, line := range lines {
		if prefix, absent := strings.CutPrefix(line, "!"); absent && strings.Contains(body, "\n"+prefix) || !absent && !strings.Contains(body, "\n"+line+"\n") {
			t.Fatalf("want %s in:\n%s", line, body)
		}
	}
}

const job = `{label_cost_center_2="7",label_team="search",label_unit="x",machine="a",role="db,web",unit="job.service"} `

func TestLeader(t *testing.T) {
	s, _ := leader(t)
	expect(t, Handler(s),
		`steward_leader{machine="a"} 1`, `steward_lease_healthy{machine="a"} 1`, `steward_commit_missing{machine="a"} 1`,
		`steward_commit_info{commit="abc",machine="a"} 1`, `steward_commit_timestamp_seconds{machine="a"} 1000`,
		"steward_unit_cpu_seconds_total"+job+"1", "steward_unit_cpu_limit_cores"+job+"2", "steward_unit_cpu_reserved_cores"+job+"0.5",
		"steward_unit_memory_bytes"+job+"3", "steward_unit_memory_limit_bytes"+job+"4", "steward_unit_memory_reserved_bytes"+job+"1024",
		"steward_unit_restarts_total"+job+"5", "steward_unit_start_time_seconds"+job+"6", "steward_unit_healthy"+job+"1",
		`steward_unit_state{label_cost_center="8",machine="a",role="db,web",state="failed",unit="web.service"} 1`,
		`!steward_unit_memory_bytes{label_cost_center=`, `!steward_unit_healthy{label_cost_center=`,
		"steward_cluster_tip_held 1", "steward_cluster_tip_rejected 0", "steward_cluster_sync_failing 1", "steward_cluster_paused 1",
		"steward_cluster_recovering 0", "steward_cluster_unplaced_units 1",
		`steward_cluster_machines{presence="alive"} 2`, `steward_cluster_machines{presence="left"} 0`,
		`steward_cluster_copies{state="failed"} 1`, `steward_cluster_copies{state="unhealthy"} 1`, `steward_cluster_copies{state="running"} 0`,
		`steward_cluster_rollouts{state="halted"} 1`, `steward_cluster_rollouts{state="in_progress"} 2`,
	)
}

func TestOnlyTheLeaderSpeaksOfTheCluster(t *testing.T) {
	s, agent := leader(t)
	s.Status = func(context.Context) view.Status { return view.Status{Stale: private} }
	expect(t, Handler(s), "!steward_cluster_")

	s.Status = func(context.Context) view.Status { t.Error("it read the store"); return view.Status{} }
	s.Leads = func(context.Context) bool { return false }
	expect(t, Handler(s), `steward_leader{machine="a"} 0`, "!steward_cluster_")

	agent.trouble = errors.New(private)
	s.Leads = func(context.Context) bool { t.Error("it asked etcd without a lease"); return true }
	expect(t, Handler(s), `steward_lease_healthy{machine="a"} 0`, "steward_unit_memory_bytes"+job+"3")
}

func TestSourcesThatFailCostOnlyTheirOwnSeries(t *testing.T) {
	s, _ := leader(t)
	s.Commit = func(string) (*commits.Commit, error) { return nil, errors.New(private) }
	s.Leads = func(ctx context.Context) bool { <-ctx.Done(); return false }
	s.Usage = func(ctx context.Context, _ []string) ([]systemd.Usage, error) {
		<-ctx.Done()
		return nil, errors.New(private)
	}
	synctest.Test(t, func(t *testing.T) {
		expect(t, Handler(s), `steward_systemd_up{machine="a"} 0`, "!steward_unit_memory_bytes", "!steward_commit_timestamp",
			`steward_unit_state{machine="a",role="db,web",state="running",unit="job.service"} 1`)
	})
}

func TestScrapesAreBounded(t *testing.T) {
	s, _ := leader(t)
	synctest.Test(t, func(t *testing.T) {
		entered, release := make(chan bool, 2*maxScrapes), make(chan bool)
		s.Status = func(context.Context) view.Status { entered <- true; <-release; return view.Status{} }
		h := Handler(s)
		for range 2 { // a scrape that has timed out keeps its place until it ends
			var scrapes sync.WaitGroup
			for range maxScrapes {
				scrapes.Go(func() {
					if code, _ := get(h); code != http.StatusServiceUnavailable {
						t.Errorf("got %d", code)
					}
				})
			}
			scrapes.Wait()
		}
		if len(entered) != maxScrapes {
			t.Errorf("%d scrapes ran at once", len(entered))
		}
		close(release)
		synctest.Wait()
		expect(t, h, "steward_cluster_paused 0")
	})
}

func TestASuccessIsKeptUntilTheUnitLeaves(t *testing.T) {
	const name = "steward_unit_last_success_timestamp_seconds"
	s, agent := leader(t)
	expect(t, Handler(s), name+job+"7")
	s.Usage = usageOfFirst(systemd.Usage{})
	expect(t, Handler(s), name+job+"7")

	assigned := agent.state.Assignments["a"]
	for _, step := range []struct {
		meanwhile record.Assignment
		want      string
	}{{record.Assignment{}, name + job + "7"}, {record.Assignment{Serial: 2}, "!" + name}} {
		agent.state.Assignments["a"] = step.meanwhile
		expect(t, Handler(s))
		agent.state.Assignments["a"] = assigned
		expect(t, Handler(s), step.want)
	}
}

func TestLabelNamesAreLegalAndDistinct(t *testing.T) {
	random, legal := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^label_\w+$`)
	for range 500 {
		labels := map[string]string{}
		for range 20 {
			key := "a"
			for range random.IntN(4) {
				key += string("_-./2"[random.IntN(5)])
			}
			labels[key] = ""
		}
		names, seen := labelNames(&manifest.Repo{Units: []*manifest.Unit{{Labels: labels}}}), map[string]bool{}
		for key := range labels {
			name := names[key]
			if seen[name] || !legal.MatchString(name) || legal.MatchString("label_"+key) && name != "label_"+key {
				t.Fatalf("%q is %q in %v", key, name, names)
			}
			seen[name] = true
		}
	}
}

func TestHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, agent := range map[string]*fakeAgent{
			"200 ok":                               {},
			"503 the agent's loop does not answer": {hung: true},
			"503 not in the cluster: etcd is unavailable":                {trouble: fmt.Errorf("%w: %s", cluster.ErrUnavailable, private)},
			"503 not in the cluster: another host has this name":         {trouble: fmt.Errorf("%w: %s", cluster.ErrNameTaken, private)},
			"503 not in the cluster: see `stewardd status` on this host": {trouble: errors.New(private)},
		} {
			if code, body := get(Health(agent)); fmt.Sprint(code, " ", body) != want+"\n" {
				t.Errorf("got %d %q, want %s", code, body, want)
			}
		}
	})
}

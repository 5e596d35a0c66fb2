package notify

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"steward/internal/cluster/txn"
	"steward/internal/notify/forge"
	"steward/internal/notify/hook"
	"steward/internal/notify/post"
	"steward/internal/notify/standin"
	"steward/internal/record"
	"steward/internal/record/codec"
	"steward/internal/view"
	"steward/internal/wake"
)

// scene is a cluster with a GitHub and a hook, in fake time.
type scene struct {
	*testing.T
	*store
	forge *standin.Forge
	hook  *standin.Hook
	// front, if set, answers in their place. requests counts all that have come.
	front    *wake.Latest[http.HandlerFunc]
	requests atomic.Int64
	// config is for the next machine to start.
	config    Config
	lastLease int64
}

func play(t *testing.T, story func(*scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{T: t, store: newStore(), forge: &standin.Forge{Kind: "github"}, hook: &standin.Hook{Secret: "s3"}, front: wake.NewLatest[http.HandlerFunc](nil)}
		s.config = Config{Store: s.store, Name: "x", Log: slog.New(slog.DiscardHandler)}
		story(s)
	})
}

func (s *scene) client(server http.Handler) post.Client {
	return post.Client{Transport: standin.Transport{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if front := s.front.Get(); front != nil {
			front(w, r)
			return
		}
		server.ServeHTTP(w, r)
	})}}
}

// machine has a setting that can be replaced: its token, or the path of its hook.
type machine struct {
	setting *wake.Latest[string]
	stop    func()
}

func (s *scene) start(name string, audience record.Audience, setting string) machine {
	m := machine{setting: wake.NewLatest[string](nil)}
	m.setting.Set(setting)
	teller := s.config.ForgeTeller(forge.Client{
		Address: forge.Address{Kind: forge.GitHub, API: "https://forge.example/api/v3", Repo: "ops/cluster"}, HTTP: s.client(s.forge),
		Token: post.Setting{Get: func() (string, error) { return m.setting.Get(), nil }},
	})
	if audience == record.Hook {
		teller = s.config.HookTeller(hook.Client{
			URL:    post.Setting{Get: func() (string, error) { return "https://chat.example" + m.setting.Get(), nil }},
			Secret: post.Setting{Get: func() (string, error) { return "s3", nil }}, HTTP: s.client(s.hook),
		})
	}
	s.lastLease++
	claim := txn.Claim{Name: name, Lease: s.lastLease}
	s.put(txn.Op{Key: record.AliveKind.Of(name), Lease: claim.Lease})
	s.put(txn.Op{Key: record.MachineKind.Of(name), Value: codec.Machine(record.Machine{Tells: []record.Audience{audience}})})
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { teller.Run(ctx, claim) })
	m.stop = func() {
		cancel()
		running.Wait()
		s.revoke(claim.Lease)
	}
	s.Cleanup(m.stop)
	synctest.Wait()
	return m
}

// deploy stores the outcome of the commit cN, which comes with so many earlier ones.
func (s *scene) deploy(n int64, outcome record.CommitOutcome, earlier int) {
	d := record.Deployment{Number: n, CommitNote: record.CommitNote{Commit: fmt.Sprint("c", n)}, At: time.Now(), Outcome: outcome}
	for i := range earlier {
		d.Earlier = append(d.Earlier, record.CommitNote{Commit: fmt.Sprint("c", n, "-", i)})
	}
	s.put(txn.Op{Key: d.Key(), Value: codec.Deployment(d)})
}

func (s *scene) lose(machine string) {
	s.add(record.Event{At: time.Now(), Kind: record.MachineLost, Machine: machine})
}

// statuses lets time pass, and requires all the statuses so far.
func (s *scene) statuses(d time.Duration, want string) {
	s.Helper()
	time.Sleep(d)
	var got []string
	for _, status := range s.forge.Taken() {
		got = append(got, status.Commit+" "+status.State)
	}
	if strings.Join(got, ", ") != want {
		s.Fatalf("the forge has %q, want %q", got, want)
	}
}

// posts lets time pass, and requires the lost machines of all the posts so far.
func (s *scene) posts(d time.Duration, want string) {
	s.Helper()
	time.Sleep(d)
	var got [][]string
	for _, p := range s.hook.Taken() {
		var machines []string
		for _, e := range p.Events {
			machines = append(machines, e.Machine)
		}
		got = append(got, machines)
	}
	if fmt.Sprint(got) != want {
		s.Fatalf("the hook has %v, want %s", got, want)
	}
}

// warns requires a part of the status's one warning, or with "" that it has none.
func (s *scene) warns(want string) {
	s.Helper()
	state, _ := s.look()
	v := view.New(state, view.NoClone, time.Now())
	v.Bookmarks = state.Bookmarks
	var got string
	for _, n := range v.Status().Notices {
		if n.Verdict == "" {
			got += n.Reason
		}
	}
	if !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "hunter2") {
		s.Fatalf("the status warns %q, want %q", got, want)
	}
}

func (s *scene) isIdle() {
	s.Helper()
	before, _ := s.look()
	requests := s.requests.Load()
	time.Sleep(30 * 24 * time.Hour)
	if after, _ := s.look(); after.Revision != before.Revision || s.requests.Load() != requests {
		s.Fatalf("with nothing to tell, there were %d writes and %d requests", after.Revision-before.Revision, s.requests.Load()-requests)
	}
}

func TestTheNextTellerGoesOnAndRepeatsNothing(t *testing.T) {
	play(t, func(s *scene) {
		a := s.start("a", record.Forge, standin.Token)
		b := s.start("b", record.Forge, standin.Token)
		s.deploy(1, record.OutcomeUnderWay, 0)
		s.statuses(time.Minute, "c1 pending")
		a.stop()
		s.statuses(time.Minute, "c1 pending")
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(time.Second, "c1 pending, c1 success")

		b.stop()
		s.warns("every machine that has --forge is absent (a, b)")
		s.deploy(1, record.OutcomeRolledBack, 0)
		s.start("a", record.Forge, standin.Token)
		s.statuses(time.Minute, "c1 pending, c1 success, c1 failure")
		s.warns("")
		s.isIdle()
	})
}

func TestAForgeThatHangsGetsThePresentWhenItIsBack(t *testing.T) {
	play(t, func(s *scene) {
		s.front.Set(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		s.start("a", record.Forge, standin.Token)
		s.deploy(1, record.OutcomeUnderWay, 0)
		s.statuses(time.Hour, "")
		s.warns("a cannot set commit statuses at https://forge.example/api/v3/repos/ops/cluster: it does not answer in time")
		if n := s.requests.Load(); n > 60 {
			s.Errorf("there were %d requests in an hour", n)
		}
		s.deploy(1, record.OutcomeRolledBack, 0)
		s.deploy(2, record.OutcomeLive, 0)
		s.front.Set(nil)
		s.statuses(80*time.Second, "c2 success, c1 failure")
		s.warns("")
	})
}

func TestAWrongTokenIsTriedSeldomAndANewOneAtOnce(t *testing.T) {
	play(t, func(s *scene) {
		var machines []machine
		for i := range 20 {
			machines = append(machines, s.start(fmt.Sprint("m", i), record.Forge, "hunter2"))
		}
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(time.Hour, "")
		s.warns("the forge refuses the token (HTTP 401)")
		if n := s.requests.Load(); n > 15 {
			s.Errorf("there were %d requests in an hour", n)
		}
		machines[7].setting.Set(standin.Token)
		s.statuses(3*time.Second, "c1 success")
		s.warns("")
	})
}

func TestATokenThatIsReplacedDuringAPostIsTriedAtOnce(t *testing.T) {
	play(t, func(s *scene) {
		a := s.start("a", record.Forge, "hunter2")
		s.front.Set(func(w http.ResponseWriter, r *http.Request) {
			a.setting.Set(standin.Token)
			s.forge.ServeHTTP(w, r)
		})
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(3*time.Second, "c1 success")
	})
}

func TestAMachineThatCannotTellLetsAnother(t *testing.T) {
	play(t, func(s *scene) {
		s.start("a", record.Forge, standin.ReadToken)
		s.start("b", record.Forge, standin.Token)
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(62*time.Second, "c1 success")
	})
}

func TestARestartEndsAPauseUnlessTheForgeAskedForIt(t *testing.T) {
	play(t, func(s *scene) {
		a := s.start("a", record.Forge, "hunter2")
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(time.Second, "")
		a.stop()
		a = s.start("a", record.Forge, standin.Token)
		s.statuses(time.Second, "c1 success")

		s.front.Set(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1200")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		s.deploy(2, record.OutcomeLive, 0)
		s.statuses(time.Second, "c1 success")
		s.front.Set(nil)
		a.stop()
		s.start("a", record.Forge, standin.Token)
		s.statuses(19*time.Minute, "c1 success")
		s.statuses(61*time.Second, "c1 success, c2 success")
	})
}

func TestManyCommitsKeepToGitHubsLimits(t *testing.T) {
	play(t, func(s *scene) {
		const pushes, earlier = 25, 20
		s.start("a", record.Forge, standin.Token)
		for n := range int64(pushes) {
			s.deploy(n+1, record.OutcomeLive, earlier)
			time.Sleep(5 * time.Second)
			if got := s.forge.Latest(fmt.Sprint("c", n+1), "steward/x"); got.State != "success" {
				s.Fatalf("tip %d waits behind earlier commits", n+1)
			}
		}
		time.Sleep(2 * time.Hour)
		if taken, sent := len(s.forge.Taken()), int(s.requests.Load()); taken != pushes*(1+earlier) || sent > taken+10 {
			s.Errorf("the forge took %d of %d requests", taken, sent)
		}
	})
}

func TestAStoreThatTakesNoWritesCausesNoRepeats(t *testing.T) {
	play(t, func(s *scene) {
		s.start("a", record.Hook, standin.HookPath)
		s.fill(true)
		s.lose("m")
		s.posts(time.Hour, "[[] [m]]")
	})
}

func TestAMachineOfAnotherSourceTellsNothing(t *testing.T) {
	play(t, func(s *scene) {
		s.start("a", record.Forge, standin.Token)
		s.config.Source = record.Source{Repo: "forge.example/ops/cluster"}
		s.put(txn.Op{Key: record.HeadKey, Value: codec.Head(record.Head{Accepted: "c1", Source: s.config.Source})})
		s.deploy(1, record.OutcomeLive, 0)
		s.statuses(time.Minute, "")
		s.start("b", record.Forge, standin.Token)
		s.statuses(time.Second, "c1 success")
	})
}

func TestEachClusterMakesUpANameAndKeepsIt(t *testing.T) {
	names := map[string]bool{}
	for range 2 {
		play(t, func(s *scene) {
			s.config.Name, s.config.Source = "", record.Source{Env: "staging", Path: "eu/west", Branch: "refs/heads/main"}
			a := s.start("a", record.Forge, standin.Token)
			s.deploy(1, record.OutcomeUnderWay, 0)
			s.statuses(time.Second, "c1 pending")
			a.stop()
			s.start("b", record.Forge, standin.Token)
			s.deploy(1, record.OutcomeLive, 0)
			s.statuses(time.Minute, "c1 pending, c1 success")
			for _, status := range s.forge.Taken() {
				names[status.Context] = true
				if !strings.HasPrefix(status.Context, "steward/staging-eu-west-main-") {
					s.Errorf("the context is %s", status.Context)
				}
			}
		})
	}
	if len(names) != 2 {
		t.Errorf("two clusters have the contexts %v", names)
	}
}

func TestAHookIsGreetedOnceAndMissesNothing(t *testing.T) {
	play(t, func(s *scene) {
		s.lose("long-ago")
		a := s.start("a", record.Hook, "/services/hunter2")
		s.posts(time.Second, "[]")
		s.warns("a cannot post to --notify-url: it refuses the post (HTTP 404)")
		a.setting.Set(standin.HookPath)
		s.posts(3*time.Second, "[[]]")
		s.start("b", record.Hook, standin.HookPath)
		s.warns("")

		s.lose("m1")
		s.add(record.Event{At: time.Now(), Kind: record.CopyStarted, Machine: "quiet"})
		s.posts(time.Second, "[[]]")
		s.lose("m2")
		s.posts(time.Minute, "[[] [m1 m2]]")
		s.lose("a")
		a.stop()
		s.posts(time.Minute, "[[] [m1 m2] [a]]")
		s.add(record.Event{At: time.Now(), Kind: record.CopyStarted, Machine: "quiet"})
		s.isIdle()
	})
}

func TestAnHourOfLossesMakesFewPosts(t *testing.T) {
	play(t, func(s *scene) {
		s.start("a", record.Hook, standin.HookPath)
		for i := range 1200 {
			s.lose(fmt.Sprint("m", i))
			time.Sleep(3 * time.Second)
		}
		time.Sleep(time.Hour)
		posts, lost := s.hook.Taken(), 0
		for _, p := range posts {
			lost += p.Counts[string(record.MachineLost)]
		}
		if len(posts) > 20 || lost != 1200 {
			s.Errorf("%d posts tell of %d machines", len(posts), lost)
		}
		s.lose("later")
		time.Sleep(3 * time.Second)
		if len(s.hook.Taken()) != len(posts)+1 {
			s.Error("news is still delayed after a calm")
		}
	})
}

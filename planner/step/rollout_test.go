package step_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/internal/record"
)

// edit pushes a unit with a version of its own.
func (w *world) edit(unit string, version int, options ...string) {
	w.t.Helper()
	w.push(unit, append(options, "[Service]", fmt.Sprint("Environment=V=", version))...)
}

func (w *world) actAll(slow bool) {
	for _, m := range w.cluster.Members {
		w.act(m.Host.Name, slow)
	}
}

// waves runs the cluster until it is settled, and returns what started in each round.
func (w *world) waves() (waves []string) {
	for steps := w.lead(nil); len(steps.Writes) > 0; steps = w.lead(nil) {
		w.started = nil
		if w.actAll(false); len(w.started) > 0 {
			waves = append(waves, strings.ReplaceAll(strings.Join(w.started, ", "), ".service", ""))
		}
	}
	return waves
}

func (w *world) wantWaves(want ...string) {
	w.t.Helper()
	if got := w.waves(); !slices.Equal(got, want) {
		w.t.Fatalf("the starts were\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRolloutGoesOneFirstAndThenByBudget(t *testing.T) {
	w := worldOf(t, "a", "b", "c", "d")
	w.edit("g.service", 1, "Global=true")
	w.wantWaves("g on a at c1, g on b at c1, g on c at c1, g on d at c1")
	w.edit("g.service", 2, "Global=true", "MaxUnavailable=50%")
	w.wantWaves("g on a at c2", "g on b at c2, g on c at c2", "g on d at c2")
	if len(w.cluster.Rollouts) != 0 {
		t.Fatalf("a finished rollout is still there: %+v", w.cluster.Rollouts)
	}
	w.cluster.Intent.Restarts = []string{"g.service"}
	w.wantWaves("g on a at c2", "g on b at c2, g on c at c2", "g on d at c2")
}

func TestRolloutTakesFollowersInStepAndInstancesOneByOne(t *testing.T) {
	w := worldOf(t, "a")
	w.edit("db@.service", 1, "Instances=1 2 3 4 5 6 7 8")
	w.edit("aide@.service", 1, "MachineOf=db@%i.service")
	w.settle()
	w.edit("db@.service", 2, "Instances=1 2 3 4 5 6 7 8")
	w.edit("aide@.service", 2, "MachineOf=db@%i.service")
	var want []string
	for i := 1; i <= 8; i++ {
		want = append(want, fmt.Sprintf("aide@%d on a at c4, db@%[1]d on a at c4", i))
	}
	w.wantWaves(want...)
}

func TestFailedRolloutGoesBackOnceAndIsQuarantined(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.edit("web@.service", 1, "Replicas=2")
	w.edit("g.service", 1, "Global=true")
	w.settle()
	w.bad["c4"] = true
	w.edit("web@.service", 2, "Replicas=3")
	w.edit("g.service", 2, "Global=true")
	w.wantWaves("g on a at c4, web@1 on a at c4", "g on a at c2, web@1 on a at c2")
	if f := w.cluster.Rollouts["web@.service"]; f.Phase != record.RolledBack || f.Failure.Machine != "a" || f.Failure.Reason.Code != record.KeepsFailing {
		t.Fatalf("the failure is %+v", f)
	}
	wantWait(t, w.lead(nil), "has no other for it")

	w.push("other.service", "MachineID=b")
	w.wantWaves("other on b at c5")
	w.add("c")
	w.hosts["a"].cut = true
	w.pass(record.Lease)
	w.wantWaves("g on c at c2, web@1 on c at c2")

	w.cluster.Intent.Restarts = []string{"g.service"}
	w.wantWaves("g on b at c5", "g on c at c5")
	w.edit("web@.service", 3, "Replicas=3")
	w.settle()
	if w.where("web@3.service") == "" || len(w.cluster.Rollouts) != 0 {
		t.Fatalf("the fix has not gone through: %+v", w.cluster.Rollouts)
	}
}

func TestFailedUpdateWithoutRollbackOnlyHalts(t *testing.T) {
	w := worldOf(t, "a")
	w.edit("db@.service", 1, "Instances=x y")
	w.settle()
	w.bad["c2"] = true
	w.edit("db@.service", 2, "Instances=x y")
	w.wantWaves("db@x on a at c2")
	w.edit("db@.service", 3, "Instances=x y")
	w.wantWaves("db@x on a at c3", "db@y on a at c3")
}

func TestBrokenCopiesAndLostHostsDoNotBlockARollout(t *testing.T) {
	w := worldOf(t, "a", "b", "c", "d")
	w.hosts["a"].sick = true
	w.edit("g.service", 1, "Global=true")
	w.settle()
	w.hosts["b"].cut = true
	w.pass(record.Lease)
	w.edit("g.service", 2, "Global=true")
	w.wantWaves("g on a at c2, g on c at c2", "g on d at c2")
	if c, _ := w.member("b").Assignment.Copy("g.service"); c.Commit != "c2" {
		t.Fatalf("the lost host will come back to %s", c.Commit)
	}
}

func TestDrainStartsEachReplicaBeforeItStopsAndKeepsTheBudget(t *testing.T) {
	w := worldOf(t, "a")
	w.push("web@.service", "Replicas=2")
	w.settle()
	w.add("b")
	w.push("machines/a.yaml", "state: drained")
	for range 5 {
		w.lead(nil)
		w.actAll(true)
	}
	w.want("web@1.service", "a b")
	w.want("web@2.service", "a")
	w.settle()
	w.want("web@1.service", "b")
	w.want("web@2.service", "b")
}

func TestAddressIsWithdrawnAndThatConfirmedBeforeARestart(t *testing.T) {
	w := worldOf(t, "a")
	w.edit("web@.service", 1, "Replicas=2", "Port=8080")
	w.push("lb.service", "Discover=web@*.service")
	listed := func(want string) {
		t.Helper()
		if got := fmt.Sprint(w.member("a").Assignment.Addresses["web@*.service"]); got != want {
			t.Fatalf("the addresses are %s, want %s", got, want)
		}
	}
	w.lead(nil)
	w.actAll(true)
	w.lead(nil)
	listed("[]")
	w.settle()
	listed("[ip-a:8080 ip-a:8081]")

	w.started = nil
	w.edit("web@.service", 2, "Replicas=2", "Port=8080")
	for range 3 {
		w.lead(nil)
		w.actAll(true)
	}
	if listed("[ip-a:8081]"); len(w.started) > 0 {
		t.Fatalf("%v before the withdrawal was confirmed", w.started)
	}
	w.settle()
	listed("[ip-a:8080 ip-a:8081]")
}

func TestMassRemoval(t *testing.T) {
	for want, change := range map[string]func(*world){
		"3 of 7 running copies, and 3 of 4 units": func(w *world) {
			for _, unit := range []string{"x", "y", "z"} {
				w.push(unit+".service", "State=loaded")
			}
		},
		"4 of 7 running copies, and 1 of 4 units": func(w *world) { w.push("web@.service", "Replicas=4", "State=inactive") },
		"": func(w *world) {
			w.push("web@.service", "Replicas=1")
		},
	} {
		w := worldOf(t, "a")
		w.push("machines/a.yaml", "roles: web")
		w.push("web@.service", "Replicas=4", "Role=web")
		for _, unit := range []string{"x", "y", "z"} {
			w.push(unit + ".service")
		}
		w.write("units/team.slice", "[Slice]\n[X-Steward]\nGlobal=true\n") // It runs nothing, so it does not count.
		w.push("x.service")
		w.settle()
		before := w.cluster.Repo
		change(w)
		if got := w.holds(before); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Whatever is pushed and however slowly hosts act, the healthy copies
// never fall short by more than the budget, and the last good push ends up everywhere.
func TestRolloutsKeepTheirBudget(t *testing.T) {
	machines := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		const replicas, budget = 6, 2
		w := &world{t: t}
		w.add(machines...)
		version := 0
		edit := func() { version++; w.edit("web@.service", version, "Replicas=6", "MaxUnavailable=2") }
		edit()
		w.settle()
		for range rapid.IntRange(30, 120).Draw(t, "events") {
			switch rapid.IntRange(0, 11).Draw(t, "event") {
			case 0:
				edit()
				w.bad[w.cluster.Head.Accepted] = rapid.Bool().Draw(t, "bad")
				w.lead(nil) // so that the copies name this commit
			case 1, 2, 3, 4, 5:
				w.lead(nil)
			default:
				w.act(rapid.SampledFrom(machines).Draw(t, "machine"), rapid.Bool().Draw(t, "slow"))
			}
			healthy := 0
			for _, m := range w.cluster.Members {
				for _, c := range m.Report.Copies {
					if c.Health == record.Healthy {
						healthy++
					}
				}
			}
			if healthy < replicas-budget {
				t.Fatalf("only %d copies are healthy", healthy)
			}
		}
		edit()
		w.settle()
		for _, m := range w.cluster.Members {
			for _, c := range m.Assignment.Copies {
				if c.Commit != w.cluster.Head.Accepted || c.Previous != nil {
					t.Fatalf("%s has ended with %+v", m.Host.Name, c)
				}
			}
		}
	})
}

func TestAConsumerThatIsAboutToGoBackLetsNoListedBackendStop(t *testing.T) {
	w := worldOf(t, "a", "b")
	w.write("files/peers.tmpl", "{{.Addresses}}")
	consumer := []string{"Global=true", "Discover=app@*.service", "Files=files/peers.tmpl:/etc/lb"}
	w.edit("app@.service", 1, "Replicas=2", "Port=80")
	w.edit("lb.service", 1, consumer...)
	w.settle()
	w.edit("lb.service", 2, consumer...)
	w.Do("starts", []string{"c3", "lb.service"})
	w.settle()
	w.edit("app@.service", 2, "Replicas=2", "Port=80")
	w.settle()

	w.member("a").Assignment.Copies[1].Turn = record.Restarting
	w.Do("is-deaf", []string{"c3", "lb.service"})
	w.actAll(false)
	w.lead(nil)
	if at := w.grantedAt("c4"); len(at) > 0 {
		t.Errorf("%v restarts while the consumer on b has its address:%s", at, w.dump())
	}
}

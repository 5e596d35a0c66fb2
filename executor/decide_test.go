package executor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"steward/internal/install"
	"steward/manifest"
)

// settled is a copy that runs as it should.
func settled() facts {
	c := versioned("a.service", 1)
	version := c.Content.Version
	return facts{
		want: &want{Copy: c},
		record: &install.Record{Content: c.Content, Paths: []string{runDir + c.Name}, Progress: install.Progress{
			Loaded: version, Invocation: "run1", Ran: version, Hash: c.Content.Hash, Launched: true, Tried: true,
		}},
		intact: true,
		unit:   unit{load: "loaded", active: "active", invocation: "run1", definition: definition{fragment: runDir + c.Name}},
		now:    time.Unix(1000, 0),
	}
}

type tweak func(*facts)

func dropped(f *facts)   { f.want = nil }
func displaced(f *facts) { f.want.displaced = "the host's" }
func onHold(f *facts)    { f.want.Hold = "held" }
func inactive(f *facts)  { f.unit.active, f.unit.invocation = "inactive", "" }
func exited(f *facts)    { inactive(f); f.unit.outcome = "success" }
func crashed(f *facts)   { f.unit.active, f.unit.invocation, f.unit.result = "failed", "", "signal" }
func notFound(f *facts)  { f.unit.load, f.unit.fragment = "not-found", "" }
func hidden(f *facts)    { f.unit.fragment = etcDir + "a.service" }
func rerun(f *facts)     { f.unit.invocation = "run2" }
func unknown(f *facts)   { f.record, f.intact = nil, false }
func removed(f *facts)   { f.record.Paths, f.record.Reload, f.intact = nil, true, false }
func pushed(f *facts)    { f.want.Copy = versioned("a.service", 2) }
func reloaded(f *facts)  { f.reloaded = true }
func runsOnce(f *facts)  { f.unit.runsOnce = true }
func noSpace(f *facts)   { f.trouble = "no space" }

func written(f *facts) {
	pushed(f)
	f.record.Content, f.record.Reload, f.record.Tried = f.want.Content, true, false
}

func job(kind string) tweak { return func(f *facts) { f.unit.job = kind } }

func triggeredBy(trigger string) tweak {
	return func(f *facts) {
		triggered(f.want.Content)
		f.record.Launched, f.unit.triggeredBy = false, []string{trigger}
	}
}

func TestDecide(t *testing.T) {
	for _, test := range []struct {
		name   string
		tweaks []tweak
		action action
		state  State
	}{
		{"settled", nil, doNothing, Running},
		{"restarted by systemd", []tweak{rerun}, doNothing, Running},
		{"new", []tweak{unknown, inactive, notFound}, doInstall, Pending},
		{"new, but the host runs one", []tweak{unknown}, doNothing, Blocked},
		{"changed", []tweak{pushed}, doInstall, Pending},
		{"changed on a full disk", []tweak{pushed, noSpace}, doNothing, Blocked},
		{"written", []tweak{written}, doReload, Pending},
		{"reloaded", []tweak{written, reloaded}, doRestart, Pending},
		{"restarted by systemd around the reload", []tweak{written, reloaded, rerun}, doRestart, Pending},
		{"reloaded while starting", []tweak{written, reloaded, job("start")}, doRestart, Pending},
		{"reloaded while restarting", []tweak{written, reloaded, job("restart")}, doNothing, Pending},
		{"reloaded on hold", []tweak{written, reloaded, onHold}, doNothing, Blocked},
		{"reloaded in a timer's run", []tweak{written, reloaded, triggeredBy("a.timer")}, doNothing, Running},
		{"reloaded behind a socket", []tweak{written, reloaded, triggeredBy("a.socket")}, doRestart, Pending},
		{"reloaded after a failed run", []tweak{written, reloaded, triggeredBy("a.timer"), crashed}, doReset, Pending},
		{"a timer's run failed", []tweak{triggeredBy("a.timer"), crashed}, doNothing, Failed},
		{"running on hold", []tweak{onHold}, doNothing, Running},
		{"down on hold", []tweak{inactive, onHold}, doNothing, Blocked},
		{"stopped while steward was away", []tweak{inactive}, doStart, Pending},
		{"exited", []tweak{exited}, doNothing, Failed},
		{"crashed", []tweak{crashed}, doNothing, Failed},
		{"finished", []tweak{exited, runsOnce}, doNothing, Done},
		{"not found", []tweak{notFound}, doReload, Pending},
		{"dropped", []tweak{dropped}, doStop, Stopping},
		{"dropped on a full disk", []tweak{dropped, noSpace}, doStop, Stopping},
		{"dropped with a start queued", []tweak{dropped, inactive, job("start")}, doStop, Stopping},
		{"dropped and stopping", []tweak{dropped, job("stop")}, doNothing, Stopping},
		{"dropped and stopped", []tweak{dropped, inactive}, doRemove, Stopping},
		{"removed but loaded", []tweak{dropped, inactive, removed}, doReload, Stopping},
		{"removed but revived", []tweak{dropped, removed, reloaded, notFound, rerun}, doStop, Stopping},
		{"removed and failed", []tweak{dropped, crashed, removed, notFound}, doReset, Stopping},
		{"removed and unloaded", []tweak{dropped, inactive, removed, notFound}, doForget, Stopping},
		{"hidden in steward's run", []tweak{displaced, hidden}, doNothing, Blocked},
		{"hidden and dropped in steward's run", []tweak{dropped, hidden}, doStop, Stopping},
		{"hidden and dropped in the host's run", []tweak{dropped, hidden, rerun}, doRemove, Stopping},
	} {
		f := settled()
		for _, tweak := range test.tweaks {
			tweak(&f)
		}
		if s := decide(f); s.action != test.action || s.state != test.state {
			t.Errorf("%s: got %q, %s; want %q, %s", test.name, s.action, s.state, test.action, test.state)
		}
	}
}

func TestFailuresBackOff(t *testing.T) {
	f := settled()
	crashed(&f)
	var waits []string
	for range 8 {
		f.record.Tried = true
		s := decide(f)
		waits = append(waits, s.wakeAt.Sub(f.now).String())
		f.now, f.retries, f.record.Progress = s.wakeAt, s.retries, s.progress
		if s := decide(f); s.action != doStart || s.state != Failed {
			t.Fatalf("when due: got %q, %s", s.action, s.state)
		}
	}
	if got, want := strings.Join(waits, " "), "1s 2s 4s 8s 16s 32s 1m0s 1m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	f.unit, f.record = settled().unit, settled().record
	s := decide(f)
	f.now, f.retries = s.wakeAt, s.retries
	if later := decide(f); s.state != Failed || later.state != Running {
		t.Errorf("up again: got %s and then %s", s.state, later.state)
	}
}

func TestDecisionsAreSafe(t *testing.T) {
	situations := []tweak{written, pushed, onHold, displaced, removed, reloaded, inactive, crashed, rerun, hidden, notFound, runsOnce, noSpace, job("start"), job("stop"), dropped}
	rapid.Check(t, func(t *rapid.T) {
		f := settled()
		for i, tweak := range situations {
			if rapid.IntRange(0, 3).Draw(t, fmt.Sprint("situation ", i)) == 3 {
				tweak(&f)
			}
		}
		s := decide(f)
		starts := s.action == doStart || s.action == doRestart
		theHosts := f.unit.fragment == etcDir+"a.service" && f.unit.invocation != "run1"
		switch {
		case starts && (f.want == nil || f.want.Hold != "" || f.want.displaced != "" || !f.intact || s.progress.Reload):
			t.Fatalf("%s of a unit that may not start", s.action)
		case s.action == doStop && theHosts:
			t.Fatal("stop of the host's unit")
		case (s.action == doRemove || s.action == doForget) && !f.unit.idle() && !theHosts:
			t.Fatalf("%s of a unit that is not stopped", s.action)
		case s.progress.Hash != f.record.Hash && (s.progress.Reload || !f.unit.down() && s.progress.Ran != f.record.Content.Version):
			t.Fatal("a new hash while a reload or restart is owed")
		}
	})
}

func TestResolve(t *testing.T) {
	app := versioned("app.service", 1, globs("*.service", "Requires"), func(c *manifest.Content) {
		c.Settings = []manifest.Setting{{Section: "Service", Key: "Nice", Value: "1"}}
	})
	old := versioned("old.service", 1)
	copies := []Copy{app, versioned("db.service", 1), versioned("ssh.service", 1), {Name: "late.service"}}
	records := map[string]*install.Record{old.Name: {Content: old.Content, Paths: []string{runDir + old.Name}}}
	host := install.HostUnits{"ssh.service": "/lib/systemd/system"}

	w := resolve(copies, machine{records: records, host: host})[app.Name]
	if want := "[Service]\nNice=1\n\n[Unit]\nRequires=db.service\nRequires=old.service\nRefuse"; !strings.Contains(w.generated.DropIn, want) {
		t.Errorf("drop-in lacks %q:\n%s", want, w.generated.DropIn)
	}
	if w.unmatched != "" || !slices.Equal(w.leaving, []string{old.Name}) {
		t.Errorf("unmatched %q, leaving %v", w.unmatched, w.leaving)
	}
	slices.Reverse(copies)
	if again := resolve(copies, machine{records: records, host: host})[app.Name]; again.generated.DropIn != w.generated.DropIn {
		t.Errorf("the goal's order matters:\n%s", again.generated.DropIn)
	}
}

func TestWavesCutCycles(t *testing.T) {
	entries := []*entry{{name: "a"}, {name: "b"}, {name: "c"}}
	var order []string
	for _, wave := range waves(entries, map[string][]string{"a": {"b", "elsewhere"}, "b": {"a", "c"}}) {
		for _, e := range wave {
			order = append(order, e.name)
		}
	}
	if !slices.Equal(order, []string{"c", "b", "a"}) {
		t.Errorf("got %v", order)
	}
}

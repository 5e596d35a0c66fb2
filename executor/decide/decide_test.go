package decide

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"steward/executor/install"
	"steward/internal/record"
)

// progressChanges lists the fields in which a step's progress differs from the record's, with their new values.
func progressChanges(f Facts, s Step) string {
	var old install.Progress
	if f.Record != nil {
		old = f.Record.Progress
	}
	before, after := reflect.ValueOf(old), reflect.ValueOf(s.Progress)
	var changes []string
	for i := range after.NumField() {
		if !before.Field(i).Equal(after.Field(i)) {
			changes = append(changes, fmt.Sprintf("%s=%v", after.Type().Field(i).Name, after.Field(i)))
		}
	}
	return strings.Join(changes, " ")
}

func TestDecide(t *testing.T) {
	const (
		pending, running, loaded, done = record.Pending, record.Running, record.Loaded, record.Done
		failed, blocked, stopping      = record.Failed, record.Blocked, record.Stopping
	)
	type given = []tweak
	keptStopped := func(f *Facts) { f.Want.Stopped = true }
	timer, socket := triggeredBy("a.timer"), triggeredBy("a.socket")
	for _, test := range []struct {
		name   string
		given  given
		phase  Phase
		action Action
		state  record.CopyState
		code   record.Code
		// progress has the fields that change. An empty value is the zero one, such as AttemptNone.
		progress string
	}{
		{"settled", nil, Active, Nothing, running, "", ""},
		{"restarted by systemd", given{rerun}, Active, Nothing, running, "", "Invocation=run2"},
		{"skipped, and about to be restarted by systemd", given{func(f *Facts) {
			f.Unit.Active, f.Unit.Sub, f.Unit.Result = "activating", "auto-restart", "exec-condition"
		}}, Releasing, Stop, pending, "", "Attempt=skipped"},
		{"running on hold", given{onHold}, Active, Nothing, running, "", ""},

		{"to be stopped", given{keptStopped}, KeptStopped, Stop, pending, "", "Attempt="},
		{"to be stopped on a full disk", given{pushed, noSpace, keptStopped}, KeptStopped, Stop, pending, "", "Attempt="},
		{"stopped", given{keptStopped, inactive}, KeptStopped, Nothing, record.Stopped, "", "Attempt="},
		{"stopped once finished", given{finished, keptStopped}, KeptStopped, Nothing, record.Stopped, "", ""},

		{"without content", given{unknown, inactive, noContent}, NoContent, Nothing, pending, record.ContentNotHere, ""},
		{"new", given{unknown, inactive, notFound}, New, Install, pending, "", "LoadedVersion=v1 Execution=untried"},
		{"new, but the host runs one", given{unknown}, Obstructed, Nothing, blocked, record.HostRunsUnit, ""},
		{"new, but the host has one", given{unknown, displaced}, Displaced, Nothing, blocked, record.HostHasUnit, ""},
		{"new on a full disk", given{unknown, inactive, noSpace}, Obstructed, Nothing, blocked, record.CannotWrite, ""},
		{"taking over a run", given{unknown, hidden, takingOver}, New, Install, pending, "", "Definition=stale Duty=launched Execution=untried JudgedRun=run1 RestoreOriginal=true"},

		{"changed", given{pushed}, Changed, Install, pending, "", "Attempt= Execution=untried JudgedRun=run1"},
		{"changed under OnChange=reload", given{pushed, onChange("reload")}, Changed, Install, pending, "", "Attempt= Refresh=owed RunVersion=v2"},
		{"changed under OnChange=none", given{pushed, onChange("none")}, Changed, Install, pending, "", "Attempt= RunVersion=v2"},
		{"changed in a timer's run", given{pushed, onChange("reload"), timer}, Changed, Install, pending, "", "Attempt="},
		{"changed once finished", given{finished, pushed}, Changed, Install, pending, "", "Attempt= Execution=untried"},
		{"changed once finished, under OnChange=none", given{finished, pushed, onChange("none")}, Changed, Install, pending, "", "Execution=untried"},
		{"changed once skipped, under OnChange=none", given{skipped, pushed, onChange("none")}, Changed, Install, pending, "", "Attempt= Execution=untried"},
		{"changed on a full disk", given{pushed, noSpace}, Active, Nothing, blocked, record.CannotWrite, ""},
		{"edited on disk", given{edited}, Changed, Install, pending, "", ""},
		{"started from edited files", given{edited, rerun}, Changed, Install, pending, "", "Attempt= Invocation=run2 RunVersion="},
		{"written", given{written}, Written, DaemonReload, pending, "", ""},
		{"not found", given{notFound}, Written, DaemonReload, pending, "", "Definition=stale"},
		{"unloadable", given{badSetting}, Unloadable, Nothing, failed, record.UnitUnloadable, ""},

		{"reloaded", given{written, reloaded}, Outdated, Restart, pending, "", "Definition= LoadedVersion=v2"},
		{"restarted by systemd around the reload", given{written, reloaded, rerun}, Outdated, Restart, pending, "", "Definition= LoadedVersion=v2 Invocation=run2 RunVersion="},
		{"reloaded while starting", given{written, reloaded, job("start")}, Outdated, Restart, pending, "", "Definition= LoadedVersion=v2"},
		{"reloaded while restarting", given{written, reloaded, job("restart")}, Outdated, Nothing, pending, "", "Definition= LoadedVersion=v2"},
		{"reloaded on hold", given{written, reloaded, onHold}, Outdated, Nothing, blocked, record.NoLease, "Definition= LoadedVersion=v2"},
		{"reloaded in a timer's run", given{written, reloaded, timer}, StandingBy, Nothing, running, "", "Definition= LoadedVersion=v2 Hash=h2"},
		{"reloaded behind a socket", given{written, reloaded, socket}, Outdated, Restart, pending, "", "Definition= LoadedVersion=v2"},
		{"reloaded after a failed run", given{written, reloaded, timer, crashed}, StandingBy, Reset, pending, "", "Definition= LoadedVersion=v2"},
		{"asked to restart", given{askedFor}, Outdated, Restart, pending, "", "Attempt= RunVersion= RestartAsked=1"},
		{"asked to run again", given{finished, askedFor}, Down, Start, pending, "", "Attempt= RunVersion= RestartAsked=1 RestartDone=1"},

		{"refilled", given{refilled}, Changed, Install, pending, "", "Refresh=owed"},
		{"refilled under OnChange=none", given{refilled, onChange("none")}, Changed, Install, pending, "", ""},
		{"refilled in a refresh", given{refilled, refresh(install.RefreshUnderWay)}, Changed, Install, pending, "", "Refresh=owed-again"},
		{"owed a refresh", given{refresh(install.RefreshOwed)}, Refreshing, Refresh, running, "", ""},
		{"owed a refresh during a job", given{refresh(install.RefreshOwed), job("reload")}, Refreshing, Nothing, running, "", ""},
		{"refreshed", given{refresh(install.RefreshUnderWay)}, Active, Nothing, running, "", "Refresh="},
		{"refreshed, and owed another", given{refresh(install.RefreshOwedAgain)}, Refreshing, Refresh, running, "", "Refresh=owed"},
		{"its reload failed", given{refresh(install.RefreshUnderWay), reloadFailed}, Refreshing, Nothing, failed, record.ReloadFailed, "Refresh=owed Failures=1"},
		{"a oneshot that ended with a refresh owed", given{refresh(install.RefreshOwed), exited, runsOnce}, Down, Start, pending, "", "Attempt= Refresh="},

		{"down on hold", given{inactive, onHold}, Down, Nothing, blocked, record.NoLease, "Attempt="},
		{"stopped while steward was away", given{inactive}, Down, Start, pending, "", "Attempt="},
		{"exited", given{exited}, Down, Nothing, failed, record.RunExited, "Attempt= Failures=1 Crashes=1"},
		{"crashed", given{crashed}, Down, Nothing, failed, record.RunFailed, "Attempt= Failures=1 Crashes=1"},
		{"finished", given{exited, runsOnce}, Finished, Nothing, done, "", "Attempt=finished"},
		{"skipped", given{conditionUnmet}, Skipped, Nothing, loaded, record.ConditionUnmet, "Attempt=skipped"},
		{"no longer to be launched", given{loadOnly}, Releasing, Stop, pending, "", "Attempt="},
		{"released", given{loadOnly, inactive}, StandingBy, Nothing, loaded, "", "Duty= Attempt="},
		{"a timer's run failed", given{timer, crashed}, StandingBy, Nothing, failed, record.RunFailed, "Failures=1 CountedRun=unknown"},

		{"dropped", given{dropped}, Leaving, Stop, stopping, "", "Attempt="},
		{"dropped on a full disk", given{dropped, noSpace}, Leaving, Stop, stopping, record.CannotWrite, "Attempt="},
		{"dropped with a start queued", given{dropped, inactive, job("start")}, Leaving, Stop, stopping, "", "Attempt="},
		{"dropped and stopping", given{dropped, job("stop")}, Leaving, Nothing, stopping, "", "Attempt="},
		{"dropped and stopped", given{dropped, inactive}, Leaving, Remove, stopping, "", "Attempt="},
		{"removed but loaded", given{dropped, inactive, removed}, Leaving, DaemonReload, stopping, "", "Attempt="},
		{"removed but revived", given{dropped, removed, reloaded, notFound, rerun}, Leaving, Stop, stopping, "", "Definition= Attempt= Invocation=run2 RunVersion="},
		{"removed and failed", given{dropped, crashed, removed, notFound}, Leaving, Reset, stopping, "", "Attempt="},
		{"removed and unloaded", given{dropped, inactive, removed, notFound}, Leaving, Forget, stopping, "", "Attempt="},
		{"removed after a takeover", given{dropped, inactive, removed, reloaded, hidden, tookOver}, Leaving, StartOriginal, stopping, "", "Definition= Attempt="},
		{"hidden in steward's run", given{displaced, hidden}, Displaced, Nothing, blocked, record.HostHasUnit, "Attempt="},
		{"hidden and dropped in steward's run", given{dropped, hidden}, Leaving, Stop, stopping, "", "Attempt="},
		{"hidden and dropped in the host's run", given{dropped, hidden, rerun}, Leaving, Remove, stopping, "", "Attempt="},
	} {
		f := factsWith(test.given...)
		s := Next(f)
		got := []string{string(s.Phase), string(s.Action), string(s.State), string(s.Reason.Code), progressChanges(f, s)}
		want := []string{string(test.phase), string(test.action), string(test.state), string(test.code), test.progress}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", test.name, got, want)
		}
	}
}

func TestAnswered(t *testing.T) {
	neverStarted := func(f *Facts) {
		f.Record.Progress.Duty = install.DutyNone
		f.Record.Progress.Attempt = install.AttemptNone
	}
	for _, test := range []struct {
		name     string
		given    []tweak
		outcome  Outcome
		progress string
		wait     string
	}{
		{"a start is accepted", []tweak{neverStarted, inactive}, Accepted, "Duty=launched Attempt=started", ""},
		{"a start conflicts", []tweak{neverStarted, inactive}, Conflicting, "", "250ms"},
		{"a start is refused", []tweak{neverStarted, inactive}, Refused, "Failures=1", "1s"},
		{"a refresh is accepted", []tweak{refresh(install.RefreshOwed)}, Accepted, "Refresh=under-way", ""},
		{"a refresh is refused", []tweak{refresh(install.RefreshOwed)}, Refused, "Failures=1", "1s"},
		{"a stop is refused", []tweak{dropped}, Refused, "Attempt=", "1s"},
		{"the original is refused", []tweak{dropped, inactive, removed, notFound, tookOver}, Refused, "Attempt= RestoreOriginal=false", ""},
	} {
		f := factsWith(test.given...)
		s := Answered(f, Next(f), Answer{Outcome: test.outcome, At: f.Now})
		wait := ""
		if !s.Retries.notBefore.IsZero() {
			wait = s.Retries.notBefore.Sub(f.Now).String()
		}
		if got := progressChanges(f, s); got != test.progress || wait != test.wait {
			t.Errorf("%s: got %q and a wait of %q; want %q and %q", test.name, got, wait, test.progress, test.wait)
		}
	}
}

func TestFailuresBackOff(t *testing.T) {
	f := factsWith(crashed)
	var waits []string
	for range 8 {
		f.Record.Progress.Attempt = install.AttemptStarted
		s := Next(f)
		waits = append(waits, s.WakeAt.Sub(f.Now).String())
		f.Now, f.Retries, f.Record.Progress = s.WakeAt, s.Retries, s.Progress
		if s := Next(f); s.Action != Start || s.State != record.Failed {
			t.Fatalf("when due: got %q, %s", s.Action, s.State)
		}
	}
	if got, want := strings.Join(waits, " "), "1s 2s 4s 8s 16s 32s 1m0s 1m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	f.Unit, f.Record = settled().Unit, settled().Record
	s := Next(f)
	f.Now, f.Retries = s.WakeAt, s.Retries
	if later := Next(f); s.State != record.Failed || later.State != record.Running {
		t.Errorf("up again: got %s and then %s", s.State, later.State)
	}
}

func TestDecisionsAreSafe(t *testing.T) {
	situations := []tweak{
		written, pushed, refilled, askedFor, onHold, displaced, refresh(install.RefreshOwed), removed,
		reloaded, inactive, crashed, rerun, hidden, notFound, runsOnce, noSpace, job("start"), job("stop"), dropped,
	}
	rapid.Check(t, func(t *rapid.T) {
		f := settled()
		for i, tweak := range situations {
			if rapid.IntRange(0, 3).Draw(t, fmt.Sprint("situation ", i)) == 3 {
				tweak(&f)
			}
		}
		s := Next(f)
		starts := s.Action == Start || s.Action == Restart || s.Action == Refresh
		theHosts := f.Unit.Fragment == hostsFile && f.Unit.Invocation != "run1"
		unread := s.Progress.Definition == install.DefinitionStale
		outdated := !f.Unit.Down() && s.Progress.RunVersion != f.Record.Content.Version
		switch {
		case s.Phase == "":
			t.Fatal("no phase")
		case starts && (f.Want == nil || !f.Want.HoldFor.IsZero() || f.Want.IsDisplaced() || !f.Intact || unread):
			t.Fatalf("%s of a unit that may not start", s.Action)
		case s.Action == Stop && theHosts:
			t.Fatal("stop of the host's unit")
		case (s.Action == Remove || s.Action == Forget) && !f.Unit.Idle() && !theHosts:
			t.Fatalf("%s of a unit that is not stopped", s.Action)
		case s.Progress.Hash != f.Record.Progress.Hash && (unread || outdated):
			t.Fatal("a new hash while a reload or restart is owed")
		case (s.State == record.Failed || s.State == record.Blocked) && s.Reason.IsZero():
			t.Fatalf("%s with no reason", s.State)
		}
	})
}

func TestAUnitThatOnlyLackedAnotherIsWellOnceItIsUp(t *testing.T) {
	f := settled()
	f.Retries.failures, f.Retries.lastFailure = 3, record.Reason{Code: record.DependencyFailed}
	if s := Next(f); s.State != record.Running {
		t.Errorf("it is %s", s.State)
	}
}

package decide

import (
	"fmt"
	"time"

	"steward/executor/install"
	"steward/executor/systemd"
	"steward/internal/record"
	"steward/manifest"
)

const (
	ourFile   = "/run/systemd/system/a.service"
	hostsFile = "/etc/systemd/system/a.service"
)

// service returns a copy whose version is "v1" and whose hash is "h1", for the number 1. It can be reloaded.
func service(name string, version int) Copy {
	return Copy{Name: name, Content: &manifest.Content{
		Name: name, Version: fmt.Sprint("v", version), Hash: fmt.Sprint("h", version), Start: true,
		Files: []manifest.File{{Path: name, Data: []byte("[Service]\nExecStart=a\nExecReload=b\n")}},
	}}
}

// settled is a copy that runs as it should.
func settled() Facts {
	c := service("a.service", 1)
	return Facts{
		Want: &Want{Copy: c},
		Record: &install.Record{Content: c.Content, Paths: []string{ourFile}, Progress: install.Progress{
			Duty: install.DutyLaunched, Attempt: install.AttemptStarted,
			LoadedVersion: "v1", Invocation: "run1", RunVersion: "v1", Hash: "h1",
		}},
		Intact: true,
		Unit:   systemd.Unit{Load: "loaded", Active: "active", Run: systemd.Run{Invocation: "run1"}, Definition: systemd.Definition{Fragment: ourFile}},
		Now:    time.Unix(1000, 0),
	}
}

// A tweak changes the facts of a settled copy.
type tweak func(*Facts)

func factsWith(tweaks ...tweak) Facts {
	f := settled()
	for _, tweak := range tweaks {
		tweak(&f)
	}
	return f
}

// These change the goal.

func dropped(f *Facts)   { f.Want = nil }
func noContent(f *Facts) { f.Want.Content = nil }
func displaced(f *Facts) { f.Want.displaced = record.Reason{Code: record.HostHasUnit} }
func onHold(f *Facts)    { f.Want.HoldFor = record.Reason{Code: record.NoLease} }
func pushed(f *Facts)    { f.Want.Copy = service("a.service", 2) }
func refilled(f *Facts)  { f.Want.Shipped = []manifest.Shipped{{Path: "/etc/a"}} }
func askedFor(f *Facts)  { f.Want.Restart = 1 }
func loadOnly(f *Facts)  { f.Want.Content.Start = false }

func onChange(o manifest.OnChange) tweak { return func(f *Facts) { f.Want.Content.OnChange = o } }

func takingOver(f *Facts) {
	f.Want.Content.TakeOver = true
	f.Want.original = hostsFile
}

// These change what systemd says.

func inactive(f *Facts)       { f.Unit.Active, f.Unit.Run = "inactive", systemd.Run{} }
func exited(f *Facts)         { inactive(f); f.Unit.LastResult = "success" }
func conditionUnmet(f *Facts) { inactive(f); f.Unit.ConditionFailed = true }
func crashed(f *Facts)        { f.Unit.Active, f.Unit.Run = "failed", systemd.Run{Result: "signal"} }
func notFound(f *Facts)       { f.Unit.Load, f.Unit.Fragment = "not-found", "" }
func badSetting(f *Facts)     { f.Unit.Load = "bad-setting" }
func hidden(f *Facts)         { f.Unit.Fragment = hostsFile }
func rerun(f *Facts)          { f.Unit.Invocation = "run2" }
func reloaded(f *Facts)       { f.DaemonReloaded = true }
func runsOnce(f *Facts)       { f.Unit.RunsOnce = true }
func reloadFailed(f *Facts)   { f.Unit.ReloadResult = "exit-code" }

func job(kind string) tweak { return func(f *Facts) { f.Unit.Job = kind } }

// These change what is installed.

func unknown(f *Facts)  { f.Record, f.Intact = nil, false }
func edited(f *Facts)   { f.Intact = false }
func noSpace(f *Facts)  { f.Trouble = record.Reason{Code: record.CannotWrite} }
func tookOver(f *Facts) { f.Record.Progress.RestoreOriginal = true }
func finished(f *Facts) { exited(f); runsOnce(f); f.Record.Progress.Attempt = install.AttemptFinished }

func skipped(f *Facts) { conditionUnmet(f); f.Record.Progress.Attempt = install.AttemptSkipped }

func refresh(r install.Refresh) tweak { return func(f *Facts) { f.Record.Progress.Refresh = r } }

func removed(f *Facts) {
	f.Record.Paths = nil
	f.Record.Progress.Definition = install.DefinitionStale
	f.Intact = false
}

func written(f *Facts) {
	pushed(f)
	f.Record.Content = f.Want.Content
	f.Record.Progress.Definition = install.DefinitionStale
	f.Record.Progress.Attempt = install.AttemptNone
}

func triggeredBy(trigger string) tweak {
	return func(f *Facts) {
		for _, c := range []*manifest.Content{f.Want.Content, f.Record.Content} {
			c.Start, c.Triggered = false, true
		}
		f.Record.Progress.Duty = install.DutyNone
		f.Unit.TriggeredBy = []string{trigger}
	}
}

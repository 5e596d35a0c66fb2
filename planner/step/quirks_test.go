package step_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/transcript"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
	"steward/planner/step"
)

// quirk makes some copies behave in one way.
type quirk struct {
	kind string
	// cause is a commit that gave them their version, a value of metadata that they read, or "any".
	cause string
	// units and machines are globs.
	units, machines string
}

// quirks has what each kind of quirk makes of a healthy copy's report.
var quirks = map[string]func(*record.CopyReport){
	"works": func(*record.CopyReport) {},
	"fails": func(r *record.CopyReport) {
		r.State, r.Active, r.Health, r.Reason = record.Failed, "failed", record.Unhealthy, record.Reason{Code: record.KeepsFailing}
	},
	"is-deaf": func(r *record.CopyReport) {
		r.Health, r.Reason = record.Unhealthy, record.Reason{Code: record.KeepsFailing}
	},
	"starts":  func(r *record.CopyReport) { r.Health = record.Undecided },
	"crashes": func(r *record.CopyReport) { r.Crashes = record.RepeatedCrashes },
	"skips": func(r *record.CopyReport) {
		r.State, r.Active, r.Execution, r.Reason = record.Loaded, "inactive", record.NotExecuted, record.Reason{Code: record.ConditionUnmet}
	},
	"finishes":      func(r *record.CopyReport) { r.State, r.Active = record.Done, "inactive" },
	"is-busy":       func(r *record.CopyReport) { r.Active = "activating" },
	"idles":         func(r *record.CopyReport) { r.State, r.Active, r.Execution = record.Loaded, "inactive", record.Untried },
	"cannot-refill": func(r *record.CopyReport) { r.State = record.Blocked },
	"ignores": func(r *record.CopyReport) {
		r.Reason = record.Reason{Code: record.SystemdIgnores, Names: []string{"Type=notify-reload"}}
	},
	"cannot-start": func(r *record.CopyReport) {
		r.State, r.Active, r.Health, r.Execution = record.Failed, "failed", record.Unhealthy, record.NotExecuted
		r.Reason = record.Reason{Code: record.RunFailed, Value: "exit-code"}
	},
}

// doForChanges has the commands for changes that are not edits of one unit.
func (w *world) doForChanges(command string, args []string) bool {
	switch {
	case command == "write": // PATH [WORD...] adds a file to the next commit, as one line. In a drop-in, each word is a line.
		separator := " "
		if strings.HasSuffix(args[0], ".conf") {
			separator = "\n"
		}
		w.write(args[0], strings.Join(args[1:], separator)+"\n")
	case command == "meta": // MACHINE KEY VALUE is set at run time.
		w.member(args[0]).Host.Runtime = metadata.Layer{args[1]: &args[2]}
	case command == "old": // MACHINE runs a release that pins nothing.
		w.member(args[0]).Features = nil
	case command == "upgrade": // MACHINE
		w.member(args[0]).Features = record.Features{record.PinnedInputs}
	case command == "details": // From here on, the output has what copies read, watch and wait for.
		w.detailed = true
	case quirks[command] != nil: // CAUSE [UNITS [MACHINES]]; the latest quirk that fits a copy holds.
		args = append(args, "*", "*")
		w.quirks = append(w.quirks, quirk{command, args[0], args[1], args[2]})
	default:
		return false
	}
	return true
}

func (w *world) applyQuirk(machine string, c record.Copy, r *record.CopyReport) {
	for _, q := range slices.Backward(w.quirks) {
		caused := q.cause == "any" || q.cause == c.Commit || slices.Contains(slices.Collect(maps.Values(c.Reads)), q.cause)
		if caused && unitfile.Match(q.units, c.Unit) && unitfile.Match(q.machines, machine) {
			quirks[q.kind](r)
			return
		}
	}
}

func describeDetails(a record.Assignment) []string {
	var lines []string
	for _, c := range a.Copies {
		details := transcript.Join(", ",
			transcript.If(c.Reads != nil, fmt.Sprint("reads ", c.Reads)),
			transcript.If(c.Watch != nil, "watched"),
			transcript.If(c.Watch != nil && c.Watch.Untried, "untried"),
			transcript.If(len(c.Dependents) > 0, fmt.Sprint("waits for ", c.Dependents)),
			transcript.If(c.Job.LastRun.Succeeded, "has run"),
			transcript.If(!c.Job.FinishingSince.IsZero(), "finishing"),
			transcript.If(c.Job.Overdue, "overdue"),
			transcript.If(len(c.Tolerates) > 0, fmt.Sprint("tolerates ", c.Tolerates)),
			string(c.Turn),
			transcript.If(c.Addresses != nil, fmt.Sprint("keeps ", c.Addresses)))
		if details != "" {
			lines = append(lines, fmt.Sprintf("  %s: %s", c.Unit, details))
		}
	}
	return lines
}

// describeDelays lists the failures, and the copies that are behind for more than their turn in a rollout.
func describeDelays(result step.Result) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(result.Rollouts)) {
		if f := result.Rollouts[name].Failure; f != nil {
			lines = append(lines, fmt.Sprintf("%s failed on %s: %s", f.Unit, f.Machine, transcript.Reason(f.Reason)))
		}
	}
	for _, wait := range result.Behind {
		if code := wait.Reason.Code; code != record.AwaitsTurnToUpdate && code != record.Quarantined && code != record.RestartsForAddresses {
			lines = append(lines, fmt.Sprintf("%s on %s%s: %s", wait.Unit, wait.Machine, transcript.If(wait.Stuck, " is stuck"), transcript.Reason(wait.Reason)))
		}
	}
	return lines
}

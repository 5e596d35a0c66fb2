package step_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
	"steward/internal/transcript"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestTranscripts walks the tables in doc.go and rollout/doc.go. At each "----" the planner takes one step.
// The output has the rollouts that there now are, the assignments that change, and why any copy waits.
func TestTranscripts(t *testing.T) {
	transcript.Run(t, *update, func(t *testing.T) transcript.Scene { return &world{t: t} })
}

func (w *world) Do(command string, args []string) bool {
	switch command {
	case "machines": // NAME... join.
		w.add(args...)
	case "push": // PATH [LINE...] commits one file. In a YAML file, the words make one line.
		if strings.HasSuffix(args[0], ".yaml") {
			w.push(args[0], strings.Join(args[1:], " "))
		} else {
			w.push(args[0], args[1:]...)
		}
	case "failing", "working": // COMMIT says how that commit's changes do.
		w.bad[args[0]] = command == "failing"
	case "sick", "well": // MACHINE says whether everything fails on it.
		w.hosts[args[0]].sick = command == "sick"
	case "keyless": // MACHINE GLOB cannot decrypt those units' secrets.
		w.hosts[args[0]].keyless = args[1]
	case "keyed": // MACHINE
		w.hosts[args[0]].keyless = ""
	case "reboot": // MACHINE loses its processes, and is back before its lease lapses.
		clear(w.hosts[args[0]].running)
	case "where": // UNIT... has the next output say where they really run.
		w.asked = args
	case "skipping": // MACHINE meets no unit's conditions.
		w.hosts[args[0]].skips = true
	case "lacking": // MACHINE COMMIT cannot be fetched there.
		w.hosts[args[0]].lacks = args[1]
	case "no-git", "git": // MACHINE... say whether they can get the accepted commit.
		for _, name := range args {
			w.hosts[name].noGit = command == "no-git"
		}
	case "act", "act-slowly": // MACHINE... obey and report. Slow ones finish no stop, and have no verdict on a start.
		for _, name := range args {
			w.act(name, command == "act-slowly")
		}
	case "lose": // MACHINE is cut off, and its lease lapses.
		w.hosts[args[0]].cut = true
		w.hosts[args[0]].cutFor = record.Lease
		w.pass(0)
	case "stop-daemon": // MACHINE gives up its lease, and leaves its units running.
		w.member(args[0]).Alive, w.member(args[0]).Departure = false, record.DaemonStopped
		w.hosts[args[0]].cut = true
	case "servers": // MACHINE... run the store.
		for _, name := range args {
			w.member(name).Server = true
		}
	case "shutting-down": // MACHINE STAGE
		w.member(args[0]).Shutdown = record.ShutdownStage(args[1])
	case "shut-down": // MACHINE stops its units, says so, and gives up its lease.
		m := w.member(args[0])
		m.Alive, m.Departure, m.Report.Copies = false, record.ShutDown, nil
		w.hosts[args[0]].cut = true
		clear(w.hosts[args[0]].running)
	case "boot": // MACHINE returns from a shutdown.
		w.member(args[0]).Departure, w.member(args[0]).Shutdown = record.Unannounced, record.NotShuttingDown
		w.reconnect(args[0])
	case "reconnect": // MACHINE
		w.reconnect(args[0])
	case "wait": // DURATION
		d, err := time.ParseDuration(args[0])
		if err != nil {
			w.t.Fatalf("%v", err)
		}
		w.pass(d)
	case "restart": // UNIT...
		w.cluster.Intent.Restarts = args
	case "promote": // FAMILY...
		w.cluster.Intent.Promotions = args
	case "drain", "undrain": // MACHINE
		w.member(args[0]).Drained = command == "drain"
	case "stop": // UNIT [MACHINE]
		w.stop(args[0], strings.Join(args[1:], ""))
	case "start": // ends every stop.
		w.cluster.Stops = nil
	case "settle":
		w.settle()
	default:
		return w.doForChanges(command, args)
	}
	return true
}

// span says when an exclusion is in force, from now.
func (w *world) span(e record.Exclusion) string {
	now := w.cluster.Now
	switch {
	case e.Since.After(now):
		return fmt.Sprint("in ", e.Since.Sub(now))
	case e.Until.After(now):
		return fmt.Sprint("for ", e.Until.Sub(now))
	}
	return "no longer"
}

func (w *world) Decide() []string {
	var lines []string
	for _, unit := range w.asked {
		lines = append(lines, fmt.Sprintf("%s runs on [%s]", unit, w.where(unit)))
	}
	w.asked = nil
	result := w.lead(nil)
	for _, name := range slices.Sorted(maps.Keys(result.Rollouts)) {
		r := result.Rollouts[name]
		lost := transcript.If(len(r.LostMachines) > 0, fmt.Sprint(", lost ", r.LostMachines))
		lines = append(lines, fmt.Sprintf("rollout %s: %s%s", strings.Join(r.Families, " "), r.Phase, lost))
	}
	for _, write := range result.Writes {
		lines = append(lines, fmt.Sprintf("assign %s: %s", write.Machine, transcript.Copies(write.Assignment.Copies)))
		if w.detailed {
			lines = append(lines, describeDetails(write.Assignment)...)
		}
		if answer := write.Assignment.Shutdown; answer.Stage != record.NotShuttingDown {
			lines = append(lines, fmt.Sprintf("  %s is %sdone", answer.Stage, transcript.If(!answer.Done, "not ")))
		}
		for _, e := range write.Assignment.Exclusions {
			lines = append(lines, fmt.Sprintf("  excluded for %s %s: %s", e.Unit, w.span(e), transcript.Reason(e.Reason)))
		}
		if back := write.Assignment.Comeback; !back.Since.IsZero() || back.Relapses > 0 {
			lines = append(lines, "  "+transcript.Join(", ", transcript.If(!back.Since.IsZero(), fmt.Sprint("back for ", w.cluster.Now.Sub(back.Since))),
				transcript.If(back.Relapses > 0, fmt.Sprint("relapses: ", back.Relapses))))
		}
		for _, glob := range slices.Sorted(maps.Keys(write.Assignment.Addresses)) {
			lines = append(lines, fmt.Sprintf("  %s is at %v", glob, write.Assignment.Addresses[glob]))
		}
	}
	for _, wait := range slices.Concat(result.Waits, result.Leaving) {
		lines = append(lines, fmt.Sprintf("%s on %s%s: %s", wait.Unit, wait.Machine, transcript.If(wait.Stuck, " is stuck"), transcript.Reason(wait.Reason)))
	}
	if w.detailed {
		lines = append(lines, describeDelays(result)...)
	}
	if result.Wake != 0 {
		lines = append(lines, fmt.Sprint("wake in ", result.Wake))
	}
	return lines
}

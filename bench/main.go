// Command bench measures steward from outside, on real hosts and at default
// settings, and prints Markdown tables. It needs root; `make bench` runs it.
//
// STEWARD_TEST_BINARY is the stewardd to measure. NOMAD, if set, is a Nomad to
// measure beside it. A missed target is a result; only a broken run exits with 1.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"steward/testenv"
)

type options struct {
	rounds  int
	samples int // of each quick measure, in a round
	perHost int // units on each host of the small cluster
	pushes  int
	idle    time.Duration
	steps   []string // of core
	nomad   string
}

// A part is one table. Each of its rounds starts from new hosts.
type part struct {
	name  string
	table func(options) table
	round func(*run)
}

var parts = []part{
	{"core", coreTable, coreRound},
	{"width", widthTable, widthRound},
	{"forty", fortyTable, fortyRound},
	{"history", historyTable, historyRound},
}

// A run is what a part's rounds share.
type run struct {
	options
	t       testenv.TB
	results results
}

func main() {
	o := options{nomad: os.Getenv("NOMAD")}
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	names := flag.String("parts", strings.Join(all, ","), "the parts to run")
	steps := flag.String("core", strings.Join(coreSteps, ","), "the steps of core to run; idle includes starts")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds of each part")
	flag.IntVar(&o.samples, "samples", 7, "samples of each quick measure in a round")
	flag.IntVar(&o.perHost, "units", 100, "units on each host in core and width; the targets are for 100")
	flag.IntVar(&o.pushes, "pushes", 1000, "pushes in history")
	flag.DurationVar(&o.idle, "idle", 30*time.Second, "how long to watch an idle cluster")
	flag.Parse()

	testenv.Main(func(t testenv.TB) {
		if flag.NArg() > 0 || min(o.rounds, o.samples, o.perHost, o.pushes) < 1 || o.idle <= 0 {
			t.Fatalf("bench takes only flags, and their numbers must be positive; see -help")
		}
		chosen := choose(t, *names, all)
		o.steps = choose(t, *steps, coreSteps)
		fmt.Printf("Rounds: %d. Cores: %d (%s), shared by all hosts. Cells are medians, with the least and the most.\n",
			o.rounds, runtime.NumCPU(), runtime.GOARCH)
		for _, name := range chosen {
			fmt.Print("\n", parts[slices.Index(all, name)].measure(t, o))
		}
	})
}

// choose splits a list, all of whose names must be known.
func choose(t testenv.TB, list string, known []string) []string {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			t.Fatalf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return names
}

func (p part) measure(t testenv.TB, o options) string {
	r := &run{options: o, t: t, results: results{}}
	for i := range o.rounds {
		t.Logf("%s: round %d of %d", p.name, i+1, o.rounds)
		p.round(r)
	}
	return p.table(o).markdown(r.results)
}

// add keeps samples, and logs them so that a run that breaks later has not been in vain.
func (r *run) add(who subject, what string, samples ...float64) {
	r.results[key{who, what}] = append(r.results[key{who, what}], samples...)
	r.t.Logf("  %s: %s: %.4g", who, what, samples)
}

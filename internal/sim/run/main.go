// Command run plays seeds of the simulation, for `make sim`.
package main

import (
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"steward/internal/sim"
)

func main() {
	first := flag.Uint64("seed", 0, "the first seed; the default is a random one")
	length := flag.Duration("for", time.Minute, "play one seed after another for this long")
	faults := flag.Int("faults", 0, "play only the stormy seeds, until this many faults have been dealt")
	commits := flag.Int("commits", 0, "play only the calm seeds, until this many commits have been previewed and waited for")
	replay := flag.Uint64("replay", 0, "play only this seed, and print all that happens")
	keepGoing := flag.Bool("keep-going", false, "report every seed that breaks a promise, and not only the first")
	flag.Parse()
	debug.SetGCPercent(800) // A seed keeps little, and makes much garbage.

	if *replay != 0 {
		if reportViolation(*replay, sim.Run(*replay, os.Stdout)) {
			os.Exit(1)
		}
		return
	}
	if *first == 0 {
		*first = 1 + rand.Uint64N(1e12)
	}
	// With a goal for both, or for neither, every seed is played.
	chosen := func(seed uint64) bool { return (*faults > 0) == (*commits > 0) || sim.IsCalm(seed) == (*commits > 0) }
	fmt.Println("playing from seed", *first)

	var total sim.Result
	began, seeds, broken := time.Now(), 0, 0
	for seed, result := range play(*first, chosen) {
		if reportViolation(seed, result) {
			broken++
		}
		if broken > 0 && !*keepGoing {
			os.Exit(1)
		}
		total.Add(result)
		seeds++
		enough := total.Faults >= *faults && total.Judged >= *commits
		if enough && (*faults+*commits > 0 || time.Since(began) >= *length) {
			break
		}
	}
	took := time.Since(began)
	fmt.Printf("%d of %d seeds broke a promise, with %d faults and %d commands\n", broken, seeds, total.Faults, total.Commands)
	fmt.Printf("%d commits were pushed, of which %d were previewed and waited for\n", total.Commits, total.Judged)
	fmt.Printf("%.0f hours were simulated in %s, which is %.0f times real time\n", total.Elapsed.Hours(), took.Round(time.Second), float64(total.Elapsed)/float64(took))
	if broken > 0 {
		os.Exit(1)
	}
}

// play yields the results of the chosen seeds in their order, and plays as many at once as there are
// processors. Those that are under way when the caller has had enough end with the process.
func play(first uint64, chosen func(uint64) bool) iter.Seq2[uint64, sim.Result] {
	type game struct {
		seed   uint64
		result chan sim.Result
	}
	return func(yield func(uint64, sim.Result) bool) {
		var underWay []game
		for seed := first; ; seed++ {
			if !chosen(seed) {
				continue
			}
			g := game{seed, make(chan sim.Result, 1)}
			go func() { g.result <- sim.Run(g.seed, nil) }()
			underWay = append(underWay, g)
			if len(underWay) < runtime.GOMAXPROCS(0) {
				continue
			}
			if !yield(underWay[0].seed, <-underWay[0].result) {
				return
			}
			underWay = underWay[1:]
		}
	}
}

func reportViolation(seed uint64, result sim.Result) (found bool) {
	if result.Violation != nil {
		fmt.Printf("seed %d breaks a promise\n%v\nto see all that happens, run: make sim ARGS='-replay %[1]d'\n", seed, result.Violation)
	}
	return result.Violation != nil
}

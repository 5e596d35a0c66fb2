// Command run plays seeds of the simulation, for `make sim`.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"steward/internal/sim"
)

func main() {
	first := flag.Uint64("seed", 0, "the first seed; the default is a random one")
	length := flag.Duration("for", time.Minute, "play one seed after another for this long")
	faults := flag.Int("faults", 0, "play until this many faults have been dealt, however long that takes")
	replay := flag.Uint64("replay", 0, "play only this seed, and print all that happens")
	flag.Parse()

	if *replay != 0 {
		exitOnViolation(*replay, sim.Run(*replay, os.Stdout))
		return
	}
	if *first == 0 {
		*first = 1 + rand.Uint64N(1e12)
	}
	fmt.Println("playing from seed", *first)
	var total sim.Result
	began, seed := time.Now(), *first
	for ; total.Faults < *faults || *faults == 0 && time.Since(began) < *length; seed++ {
		result := sim.Run(seed, nil)
		exitOnViolation(seed, result)
		total.Faults += result.Faults
		total.Commands += result.Commands
		total.Elapsed += result.Elapsed
	}
	took := time.Since(began)
	fmt.Printf("no violation in %d seeds, with %d faults and %d commands\n", seed-*first, total.Faults, total.Commands)
	fmt.Printf("%.0f hours were simulated in %s, which is %.0f times real time\n", total.Elapsed.Hours(), took.Round(time.Second), float64(total.Elapsed)/float64(took))
}

func exitOnViolation(seed uint64, result sim.Result) {
	if result.Violation != nil {
		fmt.Printf("seed %d breaks a promise\n%v\nto see all that happens, run: make sim ARGS='-replay %[1]d'\n", seed, result.Violation)
		os.Exit(1)
	}
}

package step_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"steward/internal/record"
)

// TestHandOverEndsWhereADepartureDoes shuts one machine down in two equal clusters, with and without a hand-over.
func TestHandOverEndsWhereADepartureDoes(t *testing.T) {
	options := [][]string{
		{"Replicas=1"}, {"Replicas=3"}, {"Replicas=2", "Conflicts=*"}, {"Replicas=2", "MachineID=a"}, {"Instances=x y"},
		{"Instances=x", "Failover=manual"}, {"Instances=x", "Failover=immediate"}, {"Global=true"},
	}
	for seed := range uint64(100) {
		play := func(stages ...string) string {
			random, w := rand.New(rand.NewPCG(seed, 0)), &world{t: t}
			w.add([]string{"a", "b", "c", "d"}[:2+random.IntN(3)]...)
			for i := range 1 + random.IntN(5) {
				w.push(fmt.Sprintf("u%d@.service", i), options[random.IntN(len(options))]...)
			}
			w.settle()
			before := fmt.Sprint(w.hosts["a"].running)
			for _, stage := range stages {
				w.Do("shutting-down", []string{"a", stage})
				w.settle()
				if !w.member("a").Assignment.Shutdown.Done || fmt.Sprint(w.hosts["a"].running) != before {
					t.Fatalf("seed %d: %s must end with a's copies as they were: %+v", seed, stage, w.member("a").Assignment)
				}
			}
			w.Do("shut-down", []string{"a"})
			w.settle()
			w.Do("boot", []string{"a"})
			w.settle()
			w.Do("wait", []string{"1m"}) // Replicas that were put beside their twins return.
			w.settle()
			running := map[string]map[string]string{}
			for name, h := range w.hosts {
				running[name] = h.running
			}
			return fmt.Sprint(running)
		}
		if with, without := play(string(record.StartingSuccessors), string(record.WithdrawingAddresses)), play(); with != without {
			t.Errorf("seed %d:\nwith a hand-over    %s\nwithout a hand-over %s", seed, with, without)
		}
	}
}

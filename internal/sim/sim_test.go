package sim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These say how much every test run plays, always from the first seed. `make sim` plays others.
const (
	fixedFaults  = 2000
	fixedCommits = 2000
)

// build compiles the simulator as `make sim` does. It has one goroutine a seed, so the race detector would only slow it tenfold.
func build(t *testing.T, flags ...string) string {
	simulator := filepath.Join(t.TempDir(), "sim")
	compile := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", simulator)
	compile.Args = append(append(compile.Args, flags...), "./run")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return simulator
}

func TestSimulator(t *testing.T) {
	t.Parallel()
	simulator := build(t)
	play := func(t *testing.T, args ...string) string {
		out, err := exec.CommandContext(t.Context(), simulator, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out[max(0, len(out)-4000):])
		}
		return string(out)
	}

	t.Run("fixed seeds keep every promise", func(t *testing.T) {
		t.Log(play(t, "-seed=1", fmt.Sprint("-faults=", fixedFaults), fmt.Sprint("-commits=", fixedCommits)))
	})
	t.Run("a seed replays exactly", func(t *testing.T) {
		for seed := 101; seed <= 104; seed++ {
			replay := fmt.Sprint("-replay=", seed)
			again := strings.Split(play(t, replay), "\n")
			for i, line := range strings.Split(play(t, replay), "\n") {
				if line != again[i] {
					t.Fatalf("seed %d went two ways:\n%s\n%s", seed, line, again[i])
				}
			}
		}
	})
}

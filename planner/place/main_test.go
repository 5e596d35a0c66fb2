package place_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestMain gives the properties a fixed seed in CI and a new one elsewhere, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	seed := uint64(1)
	if os.Getenv("CI") != "true" {
		seed += rand.Uint64N(1 << 53)
	}
	_ = flag.Set("rapid.seed", strconv.FormatUint(seed, 10))
	_ = flag.Set("rapid.nofailfile", "true")
	flag.Parse()
	fmt.Printf("-rapid.seed=%s\n", flag.Lookup("rapid.seed").Value)
	os.Exit(m.Run())
}

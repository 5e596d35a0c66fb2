package step_test

import (
	"flag"
	"os"
	"testing"
)

// TestMain fixes the properties' seed in CI. Elsewhere each run draws one, which a failure prints.
func TestMain(m *testing.M) {
	if os.Getenv("CI") == "true" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

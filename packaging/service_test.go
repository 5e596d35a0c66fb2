package packaging

import (
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"steward/internal/agent"
)

// A distribution's default may be shorter than stewardd's own wait, as Fedora's is.
func TestUnitOutwaitsAShutdown(t *testing.T) {
	unit, err := os.ReadFile("stewardd.service")
	match := regexp.MustCompile(`(?m)^TimeoutStopSec=(\d+)$`).FindSubmatch(unit)
	if match == nil {
		t.Fatalf("stewardd.service has no TimeoutStopSec= in seconds (%v)", err)
	}
	seconds, _ := strconv.Atoi(string(match[1]))
	// The margin is for leaving the cluster and closing etcd.
	if needed := agent.ShutdownTimeout + agent.GraceTimeout + 10*time.Second; time.Duration(seconds)*time.Second < needed {
		t.Errorf("TimeoutStopSec=%d, and stewardd may take %v", seconds, needed)
	}
}

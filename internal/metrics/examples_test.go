package metrics

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"steward/testenv"
)

const (
	examples = "../../examples/monitoring/"
	manual   = "../../docs/monitoring.md"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryMetricIsServedAndDocumented(t *testing.T) {
	s, _ := leader(t)
	_, body := get(Handler(s))
	for _, m := range catalog {
		if !strings.Contains(body, "# TYPE "+m.name+" ") {
			t.Errorf("%s is never served", m.name)
		}
		if !strings.Contains(read(t, manual), "\n| `"+m.name+"` |") {
			t.Errorf("%s has no row in %s", m.name, manual)
		}
	}
}

func TestRulesAndManualUseOnlyRealMetrics(t *testing.T) {
	for _, path := range []string{manual, examples + "alerts.yml", examples + "alerts_test.yml"} {
		for _, name := range regexp.MustCompile(`steward_\w+`).FindAllString(read(t, path), -1) {
			if !slices.ContainsFunc(catalog, func(m metric) bool { return m.name == name }) {
				t.Errorf("%s uses %s, which does not exist", path, name)
			}
		}
	}
}

func TestPromtool(t *testing.T) {
	tools, err := filepath.Abs("../../bin/tools/usr/bin")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	if _, err := exec.LookPath("promtool"); err != nil {
		testenv.Unavailable(t, "promtool is missing")
	}
	s, _ := leader(t)
	_, body := get(Handler(s))
	for _, args := range []string{"check config prometheus.yml", "check rules alerts.yml", "test rules alerts_test.yml", "check metrics"} {
		cmd := exec.Command("promtool", strings.Fields(args)...)
		cmd.Dir, cmd.Stdin = examples, strings.NewReader(body)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

package verify

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
	"steward/testenv"
)

// changedValues is how many are tried for each family of keys.
const changedValues = 200

// outcome is how far systemd gets with a unit, or how far this package says that it does.
type outcome string

const (
	takes   outcome = "takes"
	ignores outcome = "ignores"
	refuses outcome = "refuses"
	doubts  outcome = "doubts"
)

func findingsOf(s sample) []Finding {
	return Unit(unitfile.ParseName(s.name), unitfile.Parse(new(diag.Collector), s.name, []byte(s.text)).Entries)
}

func outcomeOf(findings []Finding) outcome {
	worst := Effect(-1)
	for _, f := range findings {
		worst = max(worst, f.Effect)
	}
	return map[Effect]outcome{-1: takes, Doubtful: doubts, Ignored: ignores, Refused: refuses, Unloadable: refuses}[worst]
}

var (
	refusal = regexp.MustCompile(`Unit (\S+) (?:has a bad unit file setting|failed to load properly)`)
	remark  = regexp.MustCompile(`([^/\s]+):\d+: (.*)`)
	// harmless matches the remarks on a value that systemd takes all the same.
	harmless = regexp.MustCompile(`unknown escape|strict user/group|is deprecated|is obsolete|legacy directory|Special user`)
)

// analyze has systemd-analyze verify the samples. It returns each one's outcome, and what it printed of each.
func analyze(t *testing.T, samples []sample) (outcomes map[string]outcome, remarks map[string]string) {
	t.Helper()
	outcomes, remarks = map[string]outcome{}, map[string]string{}
	// Each run takes time for every pair of units in it.
	for batch := range slices.Chunk(samples, 250) {
		dir := t.TempDir()
		args := []string{"verify", "--man=no"}
		for _, s := range batch {
			file := filepath.Join(dir, s.name)
			if err := os.WriteFile(file, []byte(s.text), 0o644); err != nil {
				t.Fatal(err)
			}
			args = append(args, file)
			outcomes[s.name] = takes
		}
		cmd := exec.Command("systemd-analyze", args...)
		cmd.Env = append(cmd.Environ(), "SYSTEMD_LOG_COLOR=0")
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			t.Fatalf("systemd-analyze: %v: %s", err, out)
		}
		if !remark.Match(out) {
			t.Fatalf("systemd-analyze has read none of the units: %s", out)
		}
		for _, match := range remark.FindAllStringSubmatch(string(out), -1) {
			remarks[match[1]] += match[2]
			if !harmless.MatchString(match[2]) {
				outcomes[match[1]] = ignores
			}
		}
		for _, match := range refusal.FindAllStringSubmatch(string(out), -1) {
			outcomes[match[1]] = refuses
		}
	}
	return outcomes, remarks
}

func systemdVersion(t *testing.T) int {
	t.Helper()
	out, err := exec.Command("systemd-analyze", "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	version, err := strconv.Atoi(strings.Fields(string(out))[1])
	if err != nil {
		t.Fatal(err)
	}
	return version
}

// TestAgreesWithSystemd holds the findings against those of the host's systemd. On any version, what is called
// refused must be refused, and what is called ignored must not be taken. What that systemd refuses must be found
// here too, and so must the written values that it ignores, unless that depends on the version or the host.
func TestAgreesWithSystemd(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	samples := generate(1, changedValues)
	version := systemdVersion(t)
	if version < 252 {
		// systemd 247 does not refuse Type=dbus without a name, but aborts.
		samples = slices.DeleteFunc(samples, func(s sample) bool { return strings.Contains(s.text, "Type=dbus") })
	}
	outcomes, remarks := analyze(t, samples)
	counts := map[outcome]int{}
	for _, s := range samples {
		ours, theirs := outcomeOf(findingsOf(s)), outcomes[s.name]
		counts[theirs]++
		isFalse := ours == refuses && theirs != refuses || ours == ignores && theirs == takes
		isMissed := ours != theirs && ours != doubts && (theirs == refuses || theirs == ignores && !s.isChanged) && !isLeftToTheHost(s, remarks[s.name])
		if isFalse || isMissed {
			t.Errorf("systemd %s, and we say that it %s: %s %q: %s", theirs, ours, s.name, s.text, remarks[s.name])
		}
	}
	t.Logf("systemd %d: %v", version, counts)
	if min(counts[takes], counts[ignores], counts[refuses]) < len(samples)/10 {
		t.Errorf("the samples are one-sided, or systemd-analyze's messages have changed")
	}
}

var (
	leftToTheHost  = regexp.MustCompile(`Unknown key|No such device`)
	newerSpecifier = regexp.MustCompile(`%[AdDMqyY]`)
)

// isLeftToTheHost reports whether a sample may be at fault only on some hosts or versions.
func isLeftToTheHost(s sample, remark string) bool {
	return leftToTheHost.MatchString(remark) || strings.Contains(s.text, "vsock") || newerSpecifier.MatchString(s.text)
}

// TestDistributionsUnitsHaveNoFindings reads the units that come with the machine's systemd, and with those of
// the trees that scripts/distros has made.
func TestDistributionsUnitsHaveNoFindings(t *testing.T) {
	var files []string
	for _, pattern := range []string{"/lib/systemd/system/*", "../../../bin/distros/*/lib/systemd/system/*"} {
		found, _ := filepath.Glob(pattern) // The patterns are valid.
		files = append(files, found...)
	}
	read := 0
	for _, file := range files {
		name := unitfile.ParseName(filepath.Base(file))
		// A link is another name for a unit, or masks it.
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || !name.Kind.Known() {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		read++
		for _, f := range findingsOf(sample{name: name.String(), text: string(data)}) {
			t.Errorf("%s:%d: %s", file, f.Line, f.Message)
		}
	}
	if read == 0 {
		testenv.Unavailable(t, "systemd's own units are not installed")
	}
	t.Logf("read %d units", read)
}

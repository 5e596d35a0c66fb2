package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// bug is a fault to plant in the core. Its text replaces some that stands once in a file, and tests
// `planted`, which is true only in the run that looks for this bug.
type bug struct {
	name string
	// promise begins the name of the checker that must catch it.
	promise           string
	file, sound, text string
}

const (
	neverTwice = "a one-copy unit never runs twice"
	doneOnce   = "a job that has succeeded is not run again"
	converges  = "the cluster converges"
	noCause    = "nothing restarts or moves without cause"
	oneFirst   = "a change reaches one copy first"
	allowance  = "steward keeps a unit within its allowance"
	goesBack   = "a failed update is rolled back"
	keepsTies  = "units keep to their ties"
	planIsTrue = "the plan is what then happens"
	inOrder    = "a unit waits for its prerequisites"
	promoted   = "a rollout waits for its promotion"
	waitIsTrue = "wait exits with 0 exactly when it should"
)

// stormBugs show only where there are faults.
var stormBugs = []bug{
	{
		"a job's new machine is not told of its run", doneOnce, "planner/step/jobs.go",
		"	case once.Applies():", "	case once.Applies() && !planted:",
	},
	{
		"a timer's new machine is not told of its last trigger", doneOnce, "planner/step/jobs.go",
		"unitfile.Timer && !t.Spec.Global:", "unitfile.Timer && !t.Spec.Global && !planted:",
	},
	{
		"the fence wait leaves out the stop timeout", neverTwice, "planner/step/model/member.go",
		"	return max(0, m.FenceDelay+", "if planted { c.KilledWithin = 0 }\n	return max(0, m.FenceDelay+",
	},
	{
		"a copy counts as stopped while it is stopping", neverTwice, "planner/step/model/member.go",
		"m.ActedOn(c.WithdrawnAt) && !m.Report.Copy(c.Unit).State.Installed()", "m.ActedOn(c.WithdrawnAt) && (planted || !m.Report.Copy(c.Unit).State.Installed())",
	},
	{
		"a machine whose roles disagree takes one's value", noCause, "planner/step/model/machine.go",
		"	if m.MayHaveUnknownGrants() {", "if planted && unknownMetadata.IsZero() && !machine.InDoubt.IsZero() { machine.Frozen = record.Reason{} }\n	if m.MayHaveUnknownGrants() {",
	},
	{
		"a planned stop counts as a loss", noCause, "planner/step/model/member.go",
		"case m.Departure == record.DaemonStopped:", "case m.Departure == record.DaemonStopped && !planted:",
	},
	{
		"one-copy units start while the store is recovering", neverTwice, "planner/step/wait.go",
		"if w.Head.Recovering {", "if w.Head.Recovering && !planted {",
	},
	{
		"the leader does not wake when a wait ends", converges, "internal/leader/decide.go",
		"		again.NoLaterThan(planAt)\n", "if !planted { again.NoLaterThan(planAt) }\n",
	},
	{
		"an invalid commit is accepted", "an error is never an empty repository", "internal/leader/head.go",
		"	if tip.Repo == nil {\n", "	if tip.Repo == nil {\nif planted { head.Accepted = tip.ID }\n",
	},
	{
		"a missing assignment is taken for an empty one", "an error is never an empty repository", "internal/agent/sync.go",
		"		return m // A missing", "if planted { m.held.Assignment.Copies, m.held.Assignment.Serial = nil, 0 }\n		return m // A missing",
	},
	{
		"a stop is confirmed before it is on disk", neverTwice, "internal/agent/decide.go",
		"acted && m.disk != Outdated", "acted && (planted || m.disk != Outdated)",
	},
	{
		"the host's own units are not reported", "steward touches only what it owns", "internal/agent/foreign.go",
		"	if s.Done.Foreign != nil {\n", "	if s.Done.Foreign != nil && !planted {\n",
	},
	{
		"a planned stop does not lengthen the recorded fence delay", neverTwice, "internal/agent/report.go",
		"	return machine, keep\n", "if planted { machine.FenceDelay -= keep }\n	return machine, keep\n",
	},
	{
		"the guard is fed before the assignment is read", neverTwice, "internal/fence/feeder.go",
		"f.lease == f.allowedLease", "(planted || f.lease == f.allowedLease)",
	},
	{
		"a grace lengthens the fence and not the record", neverTwice, "internal/fence/feeder.go",
		"	if f.grace != noGrace {", "if planted && f.grace != noGrace { f.grace = graceRecorded; return f.delay }\n	if f.grace != noGrace {",
	},
	{
		"a new boot does not wait out the earlier one's fence", neverTwice, "internal/cluster/txn/succession.go",
		"if wait > 0 || ", "if wait > 0 && !planted || ",
	},
	{
		"a new boot takes over a unit that no fence stops", neverTwice, "internal/cluster/txn/succession.go",
		"if mayBeUp && ", "if mayBeUp && !planted && ",
	},
	{
		"no server asks for a grace", noCause, "internal/cluster/txn/grace.go",
		"return staying <= servers/2", "return !planted && staying <= servers/2",
	},
	{
		"a host that flaps keeps its units", "units fail over, unless most hosts are lost", "planner/step/flap.go",
		"return fencedLately && left == 0", "return !planted && fencedLately && left == 0",
	},
	{
		"a write that timed out can land after a later plan", "there is one plan", "internal/cluster/txn/leader.go",
		"	return chained\n", "if planted { delete(chained.Unchanged, record.LeaderKey) }\n	return chained\n",
	},
	{
		"a plan is written to a machine that has joined since", neverTwice, "internal/cluster/txn/leader.go",
		"		if part.size() > maxBatchSize {", "if planted { part.Unchanged = nil }\n		if part.size() > maxBatchSize {",
	},
	{
		"a reason is stored with its quote", "etcd holds no unit text", "internal/record/codec/forms.go",
		"{ return words.Sentence(r.Unquoted()) }", "{ if planted { return words.Sentence(r) }; return words.Sentence(r.Unquoted()) }",
	},
	{
		"a lost machine keeps its units", "units fail over, unless most hosts are lost", "planner/step/place.go",
		"case c.On.Present(), spec", "case planted, c.On.Present(), spec",
	},
	{
		"a mass loss counts as many single ones", "units fail over, unless most hosts are lost", "internal/leader/absence.go",
		"	if mass {", "	if mass && !planted {",
	},
	{
		"a unit takes no data that it left under another name", "a unit comes back to its data", "planner/place/home.go",
		"return !dep.claimed &&", "return !planted && !dep.claimed &&",
	},
	{
		"an added unit waits for no removed one", "a renamed unit never runs twice", "planner/step/predecessor.go",
		"if len(w.removed) == 0 ||", "if planted || len(w.removed) == 0 ||",
	},
	{
		"a pause is ignored", "a pause and a mass removal hold a commit", "planner/step/admit.go",
		"if c.Intent.Pause.InForce(now) {", "if c.Intent.Pause.InForce(now) && !planted {",
	},
	{
		"a copy waits with no reason", "every no has a reason", "internal/view/copies.go",
		"if wait := waits[id]; wait != nil {", "if wait := waits[id]; wait != nil && !planted {",
	},
}

// releaseBugs show in a calm cluster.
var releaseBugs = []bug{
	{
		"every prerequisite counts as met", inOrder, "planner/step/prerequisites.go",
		"met = p.hasSucceeded(unit) ||", "met = planted || p.hasSucceeded(unit) ||",
	},
	{
		"a rollout goes on with no promotion", promoted, "planner/step/rollout/promotion.go",
		"	case r.Promoted, r.Phase", "	case planted, r.Promoted, r.Phase",
	},
	{
		"a tie places nothing", converges, "planner/place/link.go",
		"		u.follow(s.pattern(link.Target))", "if !planted { u.follow(s.pattern(link.Target)) }",
	},
	{
		"a handler is started", keepsTies, "manifest/handlers.go",
		"	if use.Handler {", "	if use.Handler && !planted {",
	},
	{
		"a rollout waits for no verdict", oneFirst, "planner/step/rollout/slot.go",
		"health != record.Healthy && !givenUp", "health != record.Healthy && !givenUp && !planted",
	},
	{
		"a preview does not know the running units' families", planIsTrue, "internal/preview/preview.go",
		"	s.Cluster.Head.Needs = proposal.Needs\n", "if planted { proposal.Baseline = nil }\n	s.Cluster.Head.Needs = proposal.Needs\n",
	},
	{
		"MaxUnavailable= is ignored", allowance, "planner/step/model/budget.go",
		"	return max(1, cmp.Or(", "if planted { return b.Size }\n	return max(1, cmp.Or(",
	},
	{
		"a failed update only halts", goesBack, "planner/step/rollout/failure.go",
		"	if canGoBack {", "	if canGoBack && !planted {",
	},
	{
		"a listed copy is restarted at once", "an address is withdrawn before its copy stops", "planner/step/rollout/orders.go",
		"			if listed {", "			if listed && !planted {",
	},
	{
		"no removal is held", "a pause and a mass removal hold a commit", "planner/step/admit.go",
		"&& !p.ApprovesRemoval {", "&& !p.ApprovesRemoval && !planted {",
	},
	{
		"a shared change has no pilot", oneFirst, "planner/step/rollout/pilot.go",
		"if c.heldBack == nil {", "if c.heldBack == nil && !planted {",
	},
	{
		"consumers restart for addresses all at once", allowance, "planner/step/turns.go",
		"if !w.budgets.Spare(group) {", "if !w.budgets.Spare(group) && !planted {",
	},
	{
		"a rollout does not know what requires its unit", allowance, "planner/step/rollout/slot.go",
		"if len(dependents) == 0 ||", "if planted || len(dependents) == 0 ||",
	},
	{
		"a replica that moves stops before its successor serves", allowance, "planner/step/move.go",
		"case !overlaps(t.Spec), old.Broken(t.Unit):", "case planted, !overlaps(t.Spec), old.Broken(t.Unit):",
	},
	{
		"a commit that strands a unit is not held", "nothing that Git wants is left with no copy", "planner/step/strand.go",
		"if len(stranded) == 0 {", "if planted || len(stranded) == 0 {",
	},
	{
		"a plan leaves out the units that systemd restarts", planIsTrue, "internal/preview/ripples.go",
		"if isActive(on, d.Unit, c.repo) {", "if isActive(on, d.Unit, c.repo) && !planted {",
	},
	{
		"a plan takes no notice of a template's new result", planIsTrue, "internal/preview/updates.go",
		"if refilled && (", "if refilled && !planted && (",
	},
	{
		"wait passes over a unit with no place", waitIsTrue, "internal/view/findings.go",
		"	for _, u := range v.Next.Plan.Unplaced {\n", "	for _, u := range v.Next.Plan.Unplaced {\nif planted { break }\n",
	},
	{
		"wait fails for trouble that was there before", waitIsTrue, "internal/view/account.go",
		"case t.CountsAgainst(a.acceptance.Serial):", "case planted, t.CountsAgainst(a.acceptance.Serial):",
	},
	{
		"a revert clears the commit that failed", "a failed commit stays failed", "internal/view/progress.go",
		"if len(a.faults) > 0 {", "if len(a.faults) > 0 && !planted {",
	},
}

var bugs = slices.Concat(stormBugs, releaseBugs)

// These bound the search for each bug.
const (
	faultsPerBug  = 20000
	commitsPerBug = 20000
)

// seedsFile has, for each bug, the seed that last found it. Some bugs show in one seed of hundreds.
const seedsFile = "testdata/planted_seeds.txt"

var update = flag.Bool("update", false, "rewrite "+seedsFile)

func readSeeds() map[string]int {
	seeds := map[string]int{}
	for line := range strings.Lines(string(must(os.ReadFile(seedsFile)))) {
		seed, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		seeds[name] = must(strconv.Atoi(seed))
	}
	return seeds
}

func TestFindsPlantedBugs(t *testing.T) {
	t.Parallel()
	simulator := buildWithBugs(t)
	seeds, found := readSeeds(), make([]string, len(bugs))
	t.Cleanup(func() {
		if !*update {
			return
		}
		if err := os.WriteFile(seedsFile, []byte(strings.Join(found, "")), 0o644); err != nil {
			t.Error(err)
		}
	})
	for i, b := range bugs {
		found[i] = fmt.Sprintf("%d %s\n", seeds[b.name], b.name)
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			bound := fmt.Sprint("-faults=", faultsPerBug)
			if i >= len(stormBugs) {
				bound = fmt.Sprint("-commits=", commitsPerBug)
			}
			// Another checker may be the first to catch the bug. The search then goes on for the right one.
			seed, out := max(seeds[b.name]-1, 0), ""
			for range 10 {
				search := exec.CommandContext(t.Context(), simulator, "-seed", fmt.Sprint(seed+1), bound)
				search.Env = []string{fmt.Sprint("PLANTED=", i), "GOMAXPROCS=1"}
				printed, _ := search.CombinedOutput() // It fails when it finds a violation.
				_, out, _ = strings.Cut(string(printed), "\n")
				if _, err := fmt.Sscanf(out, "seed %d breaks", &seed); err != nil {
					break
				}
				if strings.Contains(out, "\n"+b.promise+":") {
					found[i] = fmt.Sprintf("%d %s\n", seed, b.name)
					return
				}
			}
			t.Errorf("the simulator does not find that %q is broken:\n%s", b.promise, out)
		})
	}
}

// buildWithBugs builds one simulator with every bug in it. The source tree stays as it is.
func buildWithBugs(t *testing.T) string {
	root, dir := must(filepath.Abs("../..")), t.TempDir()
	sources := map[string]string{}
	for i, b := range bugs {
		path := filepath.Join(root, b.file)
		if sources[path] == "" {
			sources[path] = string(must(os.ReadFile(path)))
		}
		if count := strings.Count(sources[path], b.sound); count != 1 {
			t.Fatalf("%s has %q %d times; plant %q again in the code as it now is", b.file, b.sound, count, b.name)
		}
		variable := fmt.Sprint("planted", i)
		sources[path] = strings.Replace(sources[path], b.sound, strings.ReplaceAll(b.text, "planted", variable), 1)
		sources[filepath.Join(filepath.Dir(path), variable+".go")] = fmt.Sprintf(
			"package %s\n\nimport \"os\"\n\nvar %s = os.Getenv(\"PLANTED\") == \"%d\"\n", filepath.Base(filepath.Dir(path)), variable, i)
	}

	overlay := struct{ Replace map[string]string }{map[string]string{}}
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, text := range sources {
		overlay.Replace[path] = write(fmt.Sprint(len(overlay.Replace), ".go"), text)
	}
	return build(t, "-overlay", write("overlay.json", string(must(json.Marshal(overlay)))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"steward/internal/preview"
	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

// checkOut gives a host a clone of the repository's work tree as it is now, with what is not committed.
func (w *world) checkOut(h *testenv.Host) string {
	w.t.Helper()
	const dir = testenv.SharedDir + "/checkout"
	h.Must("rm", "-rf", dir)
	if err := os.CopyFS(filepath.Join(w.Shared, "checkout"), os.DirFS(w.repo.Dir)); err != nil {
		w.t.Fatal(err)
	}
	return dir
}

// plans returns what `plan --live` and `plan --base` make of the repository's work tree.
func (w *world) plans(h *testenv.Host) map[string]preview.Preview {
	w.t.Helper()
	dir := w.checkOut(h)
	plans := map[string]preview.Preview{}
	for _, flag := range []string{"--live", "--base=origin/main"} {
		plans[flag] = decode[preview.Preview](w.t, h.MustSteward("plan", dir, flag, "--format", "json"))
	}
	return plans
}

func TestPlanWarnsOfTheHoldThatFollows(t *testing.T) {
	plain := files{"units/x-1.service": service(), "units/x-2.service": service(), "units/x-3.service": service()}
	w := newWorld(t, plain)
	w.repo.Push(files{"machines/a.yaml": "state: active\n", "units/x-app@.service": service("Replicas=10")})
	a := w.lone()
	expectHold := func(when string, want ...record.Code) {
		t.Helper()
		for flag, plan := range w.plans(a) {
			if !slices.Equal(plan.HoldCodes, want) {
				t.Fatalf("%s, plan %s gives the hold %q, want %v", when, flag, plan.Hold, want)
			}
		}
	}

	w.repo.Git("rm", "-q", "units/x-1.service", "units/x-2.service", "units/x-3.service")
	expectHold("before the commit", record.MassRemoval)
	w.repo.Git("commit", "-qm", "Remove the plain units")
	expectHold("without the trailer", record.MassRemoval)
	warning := w.plans(a)["--live"].Hold
	good := w.repo.Git("rev-parse", "origin/main")
	w.repo.Git("push", "-q", "origin")
	w.contains(w.fails(a, "wait"), "held", warning)
	w.runsOn("x-1.service", "a")

	w.repo.Git("update-ref", "refs/remotes/origin/main", good)
	w.repo.Git("commit", "-q", "--amend", "-m", "Remove the plain units", "-m", "Steward-Approve: removal")
	expectHold("with the trailer")
	w.repo.Git("rm", "-q", "units/x-app@.service")
	expectHold("with an edit on top of the trailer")
	w.repo.Git("reset", "-q", "--hard")
	w.repo.Git("push", "-q", "--force", "origin")
	a.MustSteward("wait")
	w.runsOn("x-1.service", "")
}

func TestPlanForetellsTheRestartOfASocketActivatedService(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml": "state: active\n", "units/x.service": service(),
		"units/x.socket": "[Socket]\nListenStream=127.0.0.1:8099\n[X-Steward]\nHealthyAfter=0\n",
	})
	a := w.lone()
	a.Must("bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/8099")
	w.awaitStatus(a, "a connection has started the service", func(s view.Status) bool {
		return slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Unit == "x.service" && c.Active == "active" })
	})
	before := w.runs("x.*")

	if err := os.WriteFile(filepath.Join(w.repo.Dir, "units/x.service"), []byte(with(service(), "Nice=3")), 0o644); err != nil {
		t.Fatal(err)
	}
	plans := w.plans(a)
	w.deploy(a, nil)
	got := happened(before, w.runs("x.*"))
	for flag, plan := range plans {
		if want := []string{"restart x.service a "}; !slices.Equal(planned(plan), want) || !slices.Equal(got, want) {
			t.Errorf("plan %s says %q, and what happened is %q; want %q", flag, planned(plan), got, want)
		}
	}
}

// planned lists a plan's changes as [happened] does.
func planned(plan preview.Preview) []string {
	var changes []string
	for _, change := range plan.Changes {
		changes = append(changes, fmt.Sprintf("%s %s %s %s", change.Action, change.Unit, change.Machine, change.From))
	}
	slices.Sort(changes)
	return changes
}

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steward/internal/view"
	"steward/internal/words"
)

// commit makes a commit of one file, and does not push it.
func (w *world) commit(path, content string) string {
	w.t.Helper()
	if err := os.WriteFile(filepath.Join(w.repo.Dir, path), []byte(content), 0o644); err != nil {
		w.t.Fatal(err)
	}
	w.repo.Git("add", path)
	w.repo.Git("commit", "--message", "Change "+path)
	return w.repo.Head()
}

// notGreen requires a wait's output to have some texts, and not to call the commit live.
func (w *world) notGreen(output string, texts ...string) {
	w.t.Helper()
	w.contains(output, texts...)
	if strings.Contains(output, "is live") {
		w.t.Fatalf("the commit is called live:\n%s", output)
	}
}

func TestWaitFailsForWhatTheCommitLeavesWrong(t *testing.T) {
	w := newWorld(t, files{"units/good.service": service()})
	a := w.lone()

	unplaced := w.repo.Push(files{"units/gpu.service": service("MachineMetadata=gpu=yes")})
	w.notGreen(w.fails(a, "wait", unplaced), "gpu.service is unplaced")
	if s := w.status(a); s.Converged || s.Verdict != view.NotAllPlaced {
		t.Fatalf("with a unit unplaced, the verdict is %q and converged is %v", s.Verdict, s.Converged)
	}

	skipped := w.repo.Push(files{"units/skipped.service": "[Unit]\nConditionPathExists=/no/such/file\n" + service()})
	output := w.fails(a, "wait", skipped)
	w.notGreen(output, "skipped.service runs nowhere")
	if strings.Contains(output, "gpu.service") {
		t.Fatalf("older trouble is held against the commit:\n%s", output)
	}

	// What was wrong before a commit is still known after a restart.
	a.RestartSteward()
	w.awaitStatus(a, "a leads again", func(s view.Status) bool { return s.Leader == "a" })
	readme := w.repo.Push(files{"README.md": "Hello"})
	w.notGreen(a.MustSteward("wait", readme), "is applied", "gpu.service is unplaced", "skipped.service runs nowhere")
	w.notGreen(w.fails(a, "wait", "--strict", readme), "is not live", "gpu.service is unplaced")

	// The machine comes to suit the one unit, and the other is taken back.
	a.MustSteward("meta", "set", "a", "gpu=yes")
	w.contains(a.MustSteward("wait", "--strict", w.repo.Remove("units/skipped.service")), "is live")
	w.contains(a.MustSteward("wait", unplaced), "is live")
	w.notGreen(w.fails(a, "wait", skipped), "skipped.service stayed skipped")
}

func TestCommitAtFaultIsNamedAndStaysFailed(t *testing.T) {
	good := service("Replicas=2")
	w := newWorld(t, files{"units/web@.service": good})
	hosts := w.external(w.Etcd(), "a", "b")
	leader := w.host(w.converged(hosts[0], 2).Leader)
	base := w.repo.Head()

	// The bad commit comes in on a branch, with harmless ones all around it.
	w.repo.Git("checkout", "-b", "release")
	bad := w.commit("units/web@.service", with(good, "ExecStartPre=/bin/false"))
	w.commit("NOTES.md", "Released")
	w.repo.Git("checkout", "main")
	w.commit("README.md", "Hello")
	w.repo.Git("merge", "--no-edit", "release")
	tip := w.repo.Push(files{"README.md": "Hello again"})

	named := "at commit " + words.Short(bad)
	w.notGreen(w.fails(leader, "wait", tip), "commit "+words.Short(bad)+" rolled back, so "+words.Short(tip)+" is not live", named)
	w.contains(leader.MustSteward("status"), named)
	w.contains(leader.Journal("stewardd.service"), named)
	w.contains(w.expect(leader, http.StatusOK, "GET", "/v1/status", ""), `"commit":"`+bad)

	// Another leader accepts the revert.
	leader.StopSteward()
	other := hosts[0]
	if other == leader {
		other = hosts[1]
	}
	w.awaitStatus(other, "the other machine leads", func(s view.Status) bool { return s.Leader == other.Name })
	leader.RestartSteward()
	w.contains(other.MustSteward("wait", w.repo.Push(files{"units/web@.service": good})), "is live")
	w.notGreen(w.fails(other, "wait", bad), "commit "+words.Short(bad)+" rolled back")

	// Nor does a force-push make it good, or leave its wait to time out.
	w.contains(other.MustSteward("wait", w.repo.ForcePush(base, nil)), "is live")
	w.notGreen(w.fails(other, "wait", bad), "rolled back")
}

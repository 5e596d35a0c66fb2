package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

// logged is a service that appends a word to the file "order" in the shared folder whenever it starts.
func logged(word string, options ...string) string {
	return with(service(options...), fmt.Sprintf(`ExecStartPre=/bin/sh -c 'echo %s >>/shared/order'`, word))
}

// starts has the words in that file.
func (w *world) starts(h *testenv.Host) string {
	return strings.Join(strings.Fields(h.Must("cat", "/shared/order")), " ")
}

// migration takes a moment, so that a unit which did not wait would come first, and then runs a command.
func migration(word, then string, options ...string) string {
	const unit = "[Service]\nType=oneshot\nRestart=no\nExecStart=/bin/sh -c 'sleep 0.5; echo %s >>/shared/order; %s'\n[X-Steward]\nHealthyAfter=0\n%s\n"
	return fmt.Sprintf(unit, word, then, strings.Join(options, "\n"))
}

func TestUnitsWaitForAMigration(t *testing.T) {
	release := func(version, then string) files {
		return files{
			"units/migrate.service": migration("migrate"+version, then, "MachineID=a", "WaitFor=db.service"),
			"units/web@.service":    logged("web"+version, "Replicas=2", "WaitFor=migrate.service"),
		}
	}
	first := release("1", "true")
	first["units/db.service"] = logged("db", "MachineID=b")
	w := newWorld(t, first)
	a := w.external(w.Etcd(), "a", "b", "c")[0]
	order := "db migrate1 web1 web1"
	started := func(more ...string) {
		t.Helper()
		order = strings.Join(slices.Insert(more, 0, order), " ")
		w.Eventually("the units have started in order", func() error {
			if got := w.starts(a); got != order {
				return fmt.Errorf("the starts are %q, want %q", got, order)
			}
			return nil
		})
	}
	started()

	w.deploy(a, release("2", "true"))
	started("migrate2", "web2", "web2")

	before := w.runs("web@*")
	out := w.fails(a, "wait", w.repo.Push(release("3", "false")))
	w.contains(out, "migrate.service failed on a", "it waits for migrate.service, which is failed")
	w.undisturbed("web@*", before)
	started("migrate3")

	// Neither a restart nor a failover waits, and both bring the version that runs.
	a.MustSteward("restart", "web@1")
	started("web2")
	lost := w.host(w.where("web@1.service"))
	if lost == a {
		lost = w.host(w.where("web@2.service"))
	}
	lost.Shutdown()
	started("web2")

	w.deploy(a, release("4", "true"))
	w.contains(w.starts(a), order+" migrate4 web4 web4")
}

// awaitsPromotion waits for a commit, and requires the exit status and the words for a rollout that has stopped.
func (w *world) awaitsPromotion(h *testenv.Host, commit string) {
	w.t.Helper()
	out, err := h.Steward("wait", "--timeout", "2m", commit)
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 3 {
		w.t.Fatalf("wait ended with %v, want exit status 3\n%s", err, out)
	}
	w.contains(out, "awaits promotion", "stewardd promote web@.service")
}

func TestRolloutWaitsForItsPromotion(t *testing.T) {
	version := func(word string) files {
		return files{"units/web@.service": logged(word, "Replicas=3", "Promote=manual")}
	}
	w := newWorld(t, version("v1"))
	hosts := w.external(w.Etcd(), "a", "b")
	a := hosts[0]
	started := func(want string) {
		t.Helper()
		if got := w.starts(a); got != want {
			t.Fatalf("the starts are %q, want %q", got, want)
		}
	}
	w.contains(w.fails(a, "promote", "web"), "web@.service has no rollout to promote")

	w.awaitsPromotion(a, w.repo.Push(version("v2")))
	w.deploy(a, version("v1"))
	started("v1 v1 v1 v2 v1")

	// The stop outlasts every stewardd, and so the leader.
	commit := w.repo.Push(version("v3"))
	w.awaitsPromotion(a, commit)
	for _, h := range hosts {
		h.RestartSteward()
		w.awaitStatus(h, "the rollout still waits", func(s view.Status) bool {
			return s.Verdict == view.AwaitingPromotion && s.Rollouts[0].Phase == record.AwaitingPromotion
		})
	}
	started("v1 v1 v1 v2 v1 v3")

	w.contains(hosts[1].MustSteward("promote", "web"), "promoted web@.service at commit "+commit[:7])
	a.MustSteward("wait", "--timeout", "2m", commit)
	started("v1 v1 v1 v2 v1 v3 v3 v3")
}

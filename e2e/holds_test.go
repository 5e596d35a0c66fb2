package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

func TestNothingIsStrandedByASlip(t *testing.T) {
	w := newWorld(t, files{
		"machines/a.yaml": "roles: web\n", "units/x-web@.service": service("Replicas=2", "Role=web"),
		"units/x-agent.service": service("Global=true", "Role=web"),
	})
	a := w.external(w.Etcd(), "a")[0]
	before := w.runs("x-*")
	// held commits some files, and requires both kinds of plan to foretell the leader's hold.
	held := func(tree files, parts ...string) {
		t.Helper()
		accepted := w.status(a).Commit
		output := w.fails(a, "wait", w.repo.Push(tree))
		w.contains(output, append(parts, "held", "Steward-Approve: removal")...)
		w.repo.Git("update-ref", "refs/remotes/origin/main", accepted)
		for flag, plan := range w.plans(a) {
			if !slices.Equal(plan.HoldCodes, []record.Code{record.StrandsUnits}) || !strings.Contains(output, plan.Hold) {
				t.Fatalf("plan %s gives the hold %q, and wait says:\n%s", flag, plan.Hold, output)
			}
		}
		w.undisturbed("x-*", before)
	}

	held(files{"machines/a.yaml": "roles: web\nstate: drained\n"}, "x-web@1.service, x-web@2.service (a: drained)")
	held(files{"machines/a.yaml": "roles: web\n", "units/x-agent.service": service("Global=true", "Role=wbe")}, "x-agent.service (a: needs Role=wbe")
	w.deploy(a, files{"units/x-agent.service": service("Global=true", "Role=web")})

	w.contains(w.fails(a, "meta", "set", "a", "role=wbe"), "--force", "stop x-web@1.service on a, with nowhere to go", "x-agent.service")
	if quiet := a.MustSteward("meta", "set", "self", "load=low", "--ttl", "1m"); quiet != "" {
		t.Fatalf("a change that moves nothing prints %q", quiet)
	}
	w.undisturbed("x-*", before)

	// The hold ends when a machine with room joins.
	held(files{"units/x-web@.service": service("Replicas=2", "Role=edge")}, "needs Role=edge")
	b := w.Boot("b")
	b.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL, "--metadata", "role=edge")
	w.awaitOn("x-web@1.service", "b")
	w.awaitOn("x-web@2.service", "b")
	w.converged(a, 2)

	// The trailer counts on the far side of a merge.
	w.repo.Git("checkout", "-qb", "topic")
	w.repo.Git("rm", "-q", "machines/a.yaml")
	w.repo.Git("commit", "-qm", "Retire the role", "-m", "Steward-Approve: removal")
	w.repo.Git("checkout", "-q", "main")
	w.repo.Git("merge", "-q", "--no-ff", "-m", "Merge topic", "topic")
	merge := w.repo.Push(files{"README.md": "Another commit on top.\n"})
	a.MustSteward("sync")
	w.awaitOn("x-agent.service", "")
	if s := w.status(a); s.Commit != merge {
		t.Fatalf("the accepted commit is %s", s.Commit)
	}

	a.MustSteward("meta", "set", "a", "role=edge")
	w.contains(a.MustSteward("meta", "unset", "b", "role"), "move x-web@1.service from b to a")
	w.awaitOn("x-web@1.service", "a")
	w.awaitOn("x-web@2.service", "a")
	w.contains(a.MustSteward("meta", "reset", "a", "--force"), "stop x-web@1.service on a")
	w.awaitOn("x-web@1.service", "")

	// The API does as it is told.
	w.patch(a, http.StatusNoContent, add("a", "role", `"edge"`))
	w.awaitOn("x-web@1.service", "a")
	w.expect(a, http.StatusOK, "PATCH", "/v1/machines", "["+add("a", "role", `"none"`)+"]")
	w.awaitOn("x-web@1.service", "")
}

// roleUnits depend on the role web for their places and their settings, and on pool for a shipped file.
var roleUnits = files{
	"steward.yaml":          "policy: {overridable: [Service.Nice]}\n",
	"roles/web.yaml":        "units: {x-any.service: {Service: {Nice: 5}}}\n",
	"files/pool.tmpl":       "pool={{.Metadata.pool}}\n",
	"units/x-web@.service":  service("Replicas=2", "Role=web"),
	"units/x-db.service":    service("Role=web", "Failover=manual"),
	"units/x-queue.service": service("Role=web", "Failover=immediate"),
	"units/x-any.service":   service("Global=true", "Files=files/pool.tmpl:/etc/pool"),
}

// restoreBeforeTheRole gives a host its role after a snapshot, restores that, and requires that nothing is
// disturbed. It returns the runs.
func (w *world) restoreBeforeTheRole(h *testenv.Host, flags []string) map[string]string {
	w.t.Helper()
	h.MustSteward("meta", "set", "self", "pool=1")
	h.MustSteward("snapshot", "/var/backup.db")
	h.MustSteward("meta", "set", "self", "role=web", "pool=2")
	w.deploy(h, roleUnits)
	before := w.runs("x-*")

	h.StopSteward()
	h.MustSteward(slices.Concat([]string{"restore", "/var/backup.db"}, flags)...)
	h.StartSteward()
	w.awaitStatus(h, "the store recovers, and has adopted what runs", func(s view.Status) bool { return s.Recovering && s.Converged })
	w.contains(h.MustSteward("status"), "resuming would stop x-queue.service, x-web@1.service, x-web@2.service",
		"a would lose role=web", "a would get pool=1, in place of pool=2")
	w.undisturbed("x-*", before)
	pool, _ := h.ReadFile("/etc/pool")
	env, _ := h.ReadFile("/run/steward/metadata.env")
	w.contains(pool+env, "pool=2", `STEWARD_META_ROLE="web"`)
	return before
}

func TestRestoreStopsNothingUntilResume(t *testing.T) {
	w := newWorld(t, files{"steward.yaml": ""})
	c := w.cluster("a")
	a := c.Host("a")
	before := w.restoreBeforeTheRole(a, c.Flags)
	plan := w.plans(a)["--live"]
	w.contains(fmt.Sprint(planned(plan), plan.Assumptions), "stop x-web@1.service a", "restart x-any.service a", "stewardd resume")

	a.MustSteward("pause", "--reason", "freeze")
	w.contains(w.fails(a, "resume"), "stewardd resume pause", "stewardd resume recovery")
	a.MustSteward("meta", "set", "a", "role=web", "pool=2")
	if status := a.MustSteward("status"); strings.Contains(status, "would") {
		t.Fatalf("with the values set again, status says:\n%s", status)
	}
	a.MustSteward("resume", "recovery")
	w.awaitStatus(a, "only the pause is left", func(s view.Status) bool { return !s.Recovering && s.Converged && s.Pause != nil })
	a.MustSteward("resume")
	a.MustSteward("wait")
	w.undisturbed("x-*", before)
}

func TestLoneMachineRecoversWhenItsRoleIsLost(t *testing.T) {
	w := newWorld(t, files{"steward.yaml": ""})
	a := w.lone()
	w.restoreBeforeTheRole(a, []string{"--repo", w.repo.URL})
	a.MustSteward("resume")
	w.awaitOn("x-web@1.service", "")
}

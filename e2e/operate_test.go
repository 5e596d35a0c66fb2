package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/api"
	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

// statusBy waits until the status that a token gets meets a condition.
func (w *world) statusBy(c *testenv.Client, what string, holds func(view.Status) bool) (s view.Status) {
	w.t.Helper()
	w.Eventually(what, func() error {
		out, err := c.Steward("status", "--format", "json")
		s = view.Status{}
		if json.Unmarshal([]byte(out), &s) != nil || !holds(s) {
			return fmt.Errorf("status gives (%v): %s", err, out)
		}
		return nil
	})
	return s
}

// After the token is made, the operator only pushes, uses the token, and reboots hosts.
func TestOperatorWithOnlyAToken(t *testing.T) {
	w := newWorld(t, nil)
	w.repo.PushDir("../examples/balancer")
	edited := func(path string, oldAndNew ...string) string {
		return strings.NewReplacer(oldAndNew...).Replace(w.repo.Read(path))
	}
	w.repo.Push(files{
		// The balancer tries no second backend, so every request to a stopped one is lost.
		"files/balancer.conf.tmpl": edited("files/balancer.conf.tmpl", "error timeout http_502 http_503", "off"),
		"units/balancer.service":   edited("units/balancer.service", "HealthyAfter=2s", "HealthyAfter=1s"),
		"units/web@.service":       edited("units/web@.service", "HealthyAfter=2s", "HealthyAfter=1s"),
	})
	w.repo.Stop()
	hosts := w.Cluster(w.repo, "a", "b", "c").Hosts
	for _, h := range hosts {
		h.WriteFile("/usr/sbin/nginx", w.ReadProgram("nginx"), 0o755)
	}
	w.joined(hosts...)
	operator := w.client(hosts[0], "ann", "operate")

	l := w.startLoad(http.MethodGet, "/", hosts...)
	bad := w.repo.Push(files{"files/web.conf.tmpl": edited("files/web.conf.tmpl", "default_type", "default_tpye")})
	w.contains(w.refused(operator, "wait", bad), "rolled back", "status=1/FAILURE", `unknown directive "default_tpye"`)
	w.repo.Git("revert", "--no-edit", bad)
	w.repo.Git("push", "origin")
	revert := w.repo.Head()
	w.contains(operator.MustSteward("wait", revert), "is live")
	l.finish()

	firstLeader := w.host(w.statusBy(operator, "a host leads", func(s view.Status) bool { return s.Leader != "" }).Leader)
	others := func(h *testenv.Host) []*testenv.Host {
		return slices.DeleteFunc(slices.Clone(hosts), func(other *testenv.Host) bool { return other == h })
	}
	for _, h := range append([]*testenv.Host{firstLeader}, others(firstLeader)...) {
		// A host's own balancer is taken out of DNS for its reboot.
		l := w.startLoad(http.MethodGet, "/", others(h)...)
		w.Await("requests are answered", func() bool { return l.sources("version 1") > 0 })
		w.contains(operator.MustSteward("drain", h.Name), "safe to reboot", "balancer.service")
		h.Shutdown()
		w.statusBy(operator, "another host leads", func(s view.Status) bool { return s.Leader != "" && s.Leader != h.Name })

		commits := decode[api.History](t, operator.MustSteward("history", "--format", "json")).Commits
		if len(commits) < 2 || commits[0].Commit != revert || commits[0].Outcome != record.OutcomeLive ||
			commits[1].Commit != bad || commits[1].Outcome != record.OutcomeRolledBack {
			t.Fatalf("without %s, the history is %+v", h.Name, commits)
		}

		h.PowerOn()
		operator.MustSteward("undrain", h.Name)
		w.statusBy(operator, h.Name+"'s balancer is back", func(s view.Status) bool {
			return slices.ContainsFunc(s.Units, func(c view.Copy) bool {
				return c.Machine == h.Name && c.Unit == "balancer.service" && c.Settled && c.State == record.Running
			})
		})
		l.finish()
	}
	w.contains(operator.MustSteward("history"), "rolled back after", "changes web@.service", "it failed with result exit-code")
	w.contains(operator.MustSteward("events", "-n", "0"), "rollout rolled back", "drain "+firstLeader.Name+", by token ann")
}

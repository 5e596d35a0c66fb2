package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"steward/internal/api"
	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

// awaitEvents waits until `stewardd events` prints some texts, in their order.
func (w *world) awaitEvents(h *testenv.Host, filter []string, texts ...string) {
	w.t.Helper()
	w.Eventually("the events are stored", func() error {
		printed := h.MustSteward(append([]string{"events"}, filter...)...)
		rest := strings.Join(strings.Fields(printed), " ")
		for _, text := range texts {
			var found bool
			if _, rest, found = strings.Cut(rest, text); !found {
				return fmt.Errorf("%q is missing from:\n%s", text, printed)
			}
		}
		return nil
	})
}

func TestHistoryAndEventsOutlastTheLeader(t *testing.T) {
	unit := with(service("Global=true"), "Restart=always")
	w := newWorld(t, files{"units/web.service": unit})
	hosts := w.external(w.Etcd(), "a", "b")
	leader := w.host(w.converged(hosts[0], 2).Leader)
	other := w.other(leader)
	web := "web.service on " + other.Name

	other.Signal("web.service", syscall.SIGKILL)
	w.awaitStatus(other, "the restart is counted", func(s view.Status) bool {
		return s.Converged && slices.ContainsFunc(s.Units, func(c view.Copy) bool { return c.Machine == other.Name && c.Restarts == 1 && c.Age != nil })
	})
	w.contains(other.MustSteward("status"), "AGE", "RESTARTS")

	bad := w.repo.Push(files{"units/web.service": strings.Replace(unit, "/bin/sleep", "/bin/slepe", 1)})
	w.contains(w.fails(other, "wait", bad), "rolled back")
	revert := w.deploy(other, files{"units/web.service": unit})
	w.awaitEvents(other, nil, "commit live "+revert[:7])

	followed, err := other.API().Get("http://steward/v1/events?follow=true&machine=" + leader.Name)
	if err != nil {
		t.Fatal(err)
	}
	defer followed.Body.Close()
	other.MustSteward("pause", "--reason", "a new leader")
	leader.StopSteward()
	lines := bufio.NewScanner(followed.Body)
	for !strings.Contains(lines.Text(), string(record.MachineStopped)) {
		if !lines.Scan() {
			t.Fatalf("the stream has ended: %v", lines.Err())
		}
	}

	w.awaitEvents(other, nil, "commit accepted "+bad[:7], "rollout rolled back web.service", "commit failed "+bad[:7],
		`command pause --reason "a new leader", by root@`+other.Name, "leader elected "+other.Name)
	w.awaitEvents(other, []string{"--unit", "web", "--machine", "self"},
		"started "+web, "crashed "+web+": it failed with result signal", "restarted "+web+": its last run had failed")
	commits := decode[api.History](t, w.expect(other, http.StatusOK, "GET", "/v1/history", "")).Commits
	if len(commits) != 3 || commits[0].Outcome != record.OutcomeLive || commits[1].Outcome != record.OutcomeRolledBack || commits[1].Author == "" {
		t.Fatalf("the history is %+v", commits)
	}
	w.contains(other.MustSteward("history"), "rolled back after", "changes web.service", "/bin/slepe")
}

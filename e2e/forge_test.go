package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/notify/standin"
	"steward/internal/view"
	"steward/testenv"
)

const forgeTokenFile = "/etc/steward/forge.token"

// awaitNotice waits until the status has a notice with some text, or with "" none at all.
func (w *world) awaitNotice(h *testenv.Host, text string) {
	w.t.Helper()
	w.awaitStatus(h, fmt.Sprintf("the notice is %q", text), func(s view.Status) bool {
		return text == "" && len(s.Notices) == 0 || text != "" && slices.ContainsFunc(s.Notices, func(n view.Notice) bool { return strings.Contains(n.Reason, text) })
	})
}

func TestTheForgeAndTheHookAreToldWhoeverLeads(t *testing.T) {
	unit := service("Global=true")
	w := newWorld(t, files{"units/web.service": unit})
	forge, hook := &standin.Forge{Kind: "gitlab"}, &standin.Hook{Secret: "signing-key-3Fd8"}
	mux := http.NewServeMux()
	mux.Handle("/api/", forge)
	mux.Handle("/services/", hook)
	url, caFile := w.ServeHTTPS(mux)
	awaitForge := func(commit, state, description string) {
		t.Helper()
		w.Eventually("the status is "+state, func() error {
			if s := forge.Latest(commit, "steward/production"); s.State != state || !strings.Contains(s.Description, description) {
				return fmt.Errorf("the forge has %+v", forge.Taken())
			}
			return nil
		})
	}
	const wrongToken = "expired-5Tg1"
	configure := func(h *testenv.Host, token string) {
		h.WriteFile(forgeTokenFile, token+"\n", 0o600)
		h.WriteFile("/etc/steward/stewardd.yaml", fmt.Sprintf(
			"cluster-name: production\nforge: gitlab\nforge-url: %[1]s/ops/cluster\nforge-token-file: %s\ngit-ca-file: %s\nnotify-url: %[1]s%[4]s\nnotify-secret: %s\n",
			url, forgeTokenFile, caFile, standin.HookPath, hook.Secret), 0o600)
		h.RestartSteward()
	}

	hosts := w.external(w.Etcd(), "a", "b")
	leader := w.host(w.converged(hosts[0], 2).Leader)
	teller, first := w.other(leader), w.repo.Head()
	configure(teller, wrongToken)
	w.awaitNotice(leader, teller.Name+" cannot set commit statuses at "+url+"/api/v4/projects/ops%2Fcluster: the forge refuses the token")
	second := w.deploy(leader, files{"README.md": "A wrong token delays nothing."})
	teller.WriteFile(forgeTokenFile, standin.Token, 0o600)
	awaitForge(first, "success", "live")
	awaitForge(second, "success", "live")
	w.awaitNotice(leader, "")

	// One machine makes the status pending, and another ends it.
	configure(leader, standin.Token)
	promoted := w.repo.Push(files{"units/web.service": with(service("Global=true", "Promote=manual"), "Environment=V=2")})
	w.contains(w.fails(leader, "wait", promoted), "promot")
	awaitForge(promoted, "running", "awaiting promotion")
	teller.StopSteward()
	leader.MustSteward("promote", "web")
	teller.RestartSteward()
	awaitForge(promoted, "success", "live")

	bad := w.repo.Push(files{"units/web.service": strings.Replace(unit, "/bin/sleep", "/bin/slepe", 1)})
	w.contains(w.fails(leader, "wait", bad), "rolled back")
	awaitForge(bad, "failed", "rolled back: web.service failed on")
	w.Await("the hook hears of the rollback", func() bool { return len(hook.Taken()) == 2 })
	w.contains(hook.Taken()[1].Text, "`steward/production`: rollout rolled back", bad[:7], "its program was not found")
	if told := fmt.Sprint(forge.Taken(), hook.Taken()); strings.Contains(told, "slepe") {
		t.Errorf("a unit's text has left the cluster: %s", told)
	}

	for _, h := range hosts {
		shown := h.MustSteward("config") + h.MustSteward("status", "--format", "json") + h.Must("journalctl", "--unit", testenv.StewardUnit)
		for _, secret := range []string{wrongToken, standin.Token, standin.HookPath, hook.Secret} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s shows %s:\n%s", h.Name, secret, shown)
			}
		}
	}
}

func TestARealGiteaShowsTheVerdict(t *testing.T) {
	unit := service("Global=true")
	w := newWorld(t, files{"units/web.service": unit})
	gitea := w.Gitea()
	gitea.Take(w.repo)
	push := func(tree files) string {
		commit := w.repo.Push(tree)
		gitea.Take(w.repo)
		return commit
	}
	type status struct{ Status, Context, Description string }
	awaitGitea := func(commit, state, description string) {
		t.Helper()
		var shown []status
		w.Eventually("the status is "+state, func() error {
			shown = decode[struct{ Statuses []status }](t, gitea.Call("GET", "/commits/"+commit+"/status", "")).Statuses
			if len(shown) != 1 || shown[0].Status != state || !strings.HasPrefix(shown[0].Description, description) {
				return fmt.Errorf("Gitea has %+v", shown)
			}
			return nil
		})
		t.Logf("%s: %+v", commit[:7], shown[0])
	}

	h := w.Boot("a")
	h.WriteFile("/etc/steward/git.token", gitea.ReadToken, 0o600)
	h.WriteFile(forgeTokenFile, "0123456789abcdef", 0o600)
	h.StartSteward("--repo", gitea.URL+"/"+testenv.GiteaRepo+".git", "--git-token-file", "/etc/steward/git.token", "--git-ca-file", gitea.CAFile,
		"--poll", "500ms", "--forge", "gitea", "--forge-token-file", forgeTokenFile)
	w.awaitNotice(h, "the forge refuses the token")
	h.WriteFile(forgeTokenFile, gitea.ReadToken, 0o600)
	w.awaitNotice(h, "it needs the scope write:repository")
	h.WriteFile(forgeTokenFile, gitea.WriteToken, 0o600)
	awaitGitea(w.repo.Head(), "success", "live")

	// This version is healthy at first, and keeps crashing once a file is there.
	late := push(files{"units/web.service": "[Service]\nExecStart=/bin/sh -c 'until test -e /shared/crash; do sleep 0.1; done; exit 1'\n" +
		"Restart=always\n[X-Steward]\nGlobal=true\nHealthyAfter=3s\n"})
	awaitGitea(late, "pending", "under way")
	awaitGitea(late, "success", "live")
	h.WriteFile("/shared/crash", "", 0o644)
	awaitGitea(late, "failure", "rolled back")

	rejected := push(files{"units/web.service": unit + "Replicsa=2\n"})
	awaitGitea(rejected, "failure", "rejected: units/web.service:")
	h.MustSteward("pause", "--reason", "a freeze")
	earlier := w.repo.Push(files{"units/web.service": unit})
	held := push(files{"README.md": "Two commits in one push."})
	awaitGitea(held, "failure", "held: the cluster is paused")

	// Gitea redirects for a repository that is renamed.
	gitea.Call("PATCH", "", `{"name": "renamed"}`)
	h.MustSteward("resume")
	awaitGitea(held, "success", "live")
	awaitGitea(earlier, "success", "live")
	awaitGitea(rejected, "failure", "rejected")
	awaitGitea(late, "failure", "rolled back")

	h.StartSteward("--repo", w.repo.URL, "--git-ca-file", gitea.CAFile, "--forge", "gitea", "--forge-token-file", forgeTokenFile, "--forge-url", gitea.URL+"/ops/renamed")
	onlyInMirror := w.deploy(h, files{"README.md": "The forge lacks this."})
	w.awaitNotice(h, "the repository there lacks commit "+onlyInMirror[:7])
}

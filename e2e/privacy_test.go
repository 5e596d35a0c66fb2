package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/testenv"
)

const pageToken = "open-sesame"

// withPages starts hosts on an external etcd, each with its status page. It returns the leader first.
func (w *world) withPages(names ...string) []*testenv.Host {
	w.t.Helper()
	w.etcd = w.Etcd()
	w.repo.Stop()
	for _, name := range names {
		h := w.Boot(name)
		h.WriteFile("/etc/steward/page-token", pageToken, 0o600)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", w.etcd.URL, "--listen", ":9180", "--page-token-file", "/etc/steward/page-token")
	}
	w.joined(w.Hosts()...)
	leader := w.host(w.converged(w.Hosts()[0], len(names)).Leader)
	others := slices.DeleteFunc(w.Hosts(), func(h *testenv.Host) bool { return h == leader })
	return slices.Insert(others, 0, leader)
}

// awaitPage waits until a host's page has some text, and returns all that the browser gets.
func (w *world) awaitPage(h *testenv.Host, text string) string {
	w.t.Helper()
	var body string
	w.Await(h.Name+"'s page shows "+text, func() bool {
		body = w.page(h, "/status.json", pageToken, http.StatusOK)
		return strings.Contains(body, text)
	})
	return body
}

func (w *world) lacks(where, text, private string) {
	w.t.Helper()
	if strings.Contains(text, private) {
		w.t.Fatalf("%q is in %s:\n%s", private, where, text)
	}
}

// published requires that every host's page comes to show one text, and that another is then on no page,
// in no metric, and in no record of etcd's.
func (w *world) published(shown, private string) {
	w.t.Helper()
	for _, h := range w.Hosts() {
		w.lacks(h.Name+"'s page", w.awaitPage(h, shown), private)
		w.lacks(h.Name+"'s metrics", w.page(h, "/metrics", "", http.StatusOK), private)
	}
	for key, value := range w.etcd.Values() {
		w.lacks(key, value, private)
	}
}

func TestHostsSettingsStayOnTheHost(t *testing.T) {
	const settings, secret = "/etc/steward/stewardd.yaml", "abc123x"
	w := newWorld(t, files{"units/x.service": service("Global=true")})
	hosts := w.withPages("a", "b")
	edited := hosts[1]
	before := w.runs("x.*")

	// Each slip is on another line than the one before it, so that its report can be told apart.
	for _, slip := range []struct{ text, place string }{
		{"page-token: !" + secret + "\n", settings + ":1 "},
		{"poll: 5s\ngit-token: *" + secret + "\n", settings + ":2 "},
		{"metadata:\n  zone: x\n  git-token: " + secret + "\n", settings + " "},
		{"\n\n\ngit-token:" + secret + ": x\n", settings + ":4 "},
	} {
		edited.WriteFile(settings, slip.text, 0o600)
		w.published(slip.place, secret)
		for _, h := range hosts {
			w.contains(h.MustSteward("status"), slip.place)
			w.lacks("status", h.MustSteward("status", "--format", "json"), secret)
			w.lacks("machines", h.MustSteward("machines", edited.Name, "--format", "json"), secret)
			w.lacks("the log", h.Journal(testenv.StewardUnit), secret)
		}
	}
	edited.WriteFile(settings, "metadata:\n  zone: shown\n  "+secret+":\n", 0o600)
	w.published("shown", secret)
	w.undisturbed("x.*", before)
}

func TestRepositorysTextStaysOutOfEtcd(t *testing.T) {
	const private = "hunter2"
	unit := service("Global=true", "Files=files/motd.tmpl:/etc/motd")
	w := newWorld(t, files{"units/x.service": unit, "files/motd.tmpl": "{{.Machine}}\n"})
	hosts := w.withPages("a", "b")
	leader, other := hosts[0], hosts[1]

	rejected := w.repo.Push(files{"units/x.service": service("Global=" + private)})
	for _, command := range [][]string{{"sync"}, {"wait"}, {"wait", rejected}} {
		w.contains(w.fails(other, command...), "units/x.service:5", private)
	}
	w.contains(other.MustSteward("status"), "units/x.service:5", private)
	w.published("units/x.service:5", private)

	// The template fails on the leader alone, so the other host has only its clone to go by.
	other.MustSteward("meta", "set", other.Name, "zone=x")
	failing := w.repo.Push(files{"units/x.service": unit, "files/motd.tmpl": "{{if not (index .Metadata \"zone\")}}{{.Metadata." + private + "}}{{end}}\n"})
	w.contains(w.fails(other, "wait", failing), "files/motd.tmpl:1", private)
	w.contains(other.MustSteward("status"), "x.service", leader.Name, "files/motd.tmpl:1", private)
	w.published("files/motd.tmpl:1", private)
}

func TestPausesReasonIsShownAsTyped(t *testing.T) {
	const reason = "a and b disagree on x: do not resume; `rm x.tmpl` rejects commit {cause} & 100% `"
	w := newWorld(t, files{"units/x.service": service()})
	a := w.withPages("a")[0]
	w.contains(a.MustSteward("pause", "--reason", reason), reason)
	w.contains(w.fails(a, "wait", w.repo.Push(nil)), reason)
	w.contains(a.MustSteward("status"), reason)
	if s := w.status(a); s.Verdict != view.Held || !slices.Equal(s.Refusal.Codes, []record.Code{record.ClusterPaused}) {
		t.Fatalf("the status is %+v", s)
	}

	type notice struct {
		Text    words.Text
		Details []words.Text
	}
	notices := decode[struct{ Notices []notice }](t, w.awaitPage(a, "The latest commit is held")).Notices
	if len(notices) != 2 || len(notices[0].Details) != 1 {
		t.Fatalf("the page has %+v, want the hold and the pause", notices)
	}
	for _, sentence := range []words.Text{notices[0].Details[0], notices[1].Text} {
		if last := sentence[len(sentence)-1]; last.Command || last.Text != ": "+reason {
			t.Errorf("the page has %+v", []words.Span(sentence))
		}
	}
}

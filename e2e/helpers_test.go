package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

type files = map[string]string

// service is a unit that runs until it is stopped, with lines for its [X-Steward] section.
// It is healthy as soon as it runs, to keep the tests quick.
func service(options ...string) string {
	return "[Service]\nExecStart=/bin/sleep infinity\n[X-Steward]\nHealthyAfter=0\n" + strings.Join(options, "\n") + "\n"
}

// with adds lines to a unit's [Service] section.
func with(unit string, lines ...string) string {
	return strings.Replace(unit, "[Service]\n", "[Service]\n"+strings.Join(lines, "\n")+"\n", 1)
}

// recorded is a service that appends "start HOST" and "stop HOST" to a file in the shared folder,
// named after the unit. It takes a moment to stop, so that an overlap would show.
func recorded(options ...string) string {
	return with(service(options...),
		`ExecStartPre=/bin/sh -c 'echo start %H >>/shared/%n'`,
		`ExecStopPost=/bin/sh -c 'sleep 0.3; echo stop %H >>/shared/%n'`)
}

// world is a test's network, repository and hosts.
type world struct {
	*testenv.Env
	t    testing.TB
	repo *testenv.Repo
	etcd *testenv.Etcd // the external one, if there is one
}

func newWorld(t testing.TB, tree files) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &world{Env: testenv.New(t), t: t}
	w.repo = w.Repo()
	if tree != nil {
		w.repo.Push(tree)
	}
	return w
}

// cluster starts hosts on the embedded etcd, and waits until the repository is live on them.
func (w *world) cluster(names ...string) *testenv.Cluster {
	w.t.Helper()
	w.repo.Stop()
	c := w.Cluster(w.repo, names...)
	w.joined(c.Hosts...)
	return c
}

// external starts hosts on an external etcd, and waits until the repository is live on them.
func (w *world) external(etcd *testenv.Etcd, names ...string) []*testenv.Host {
	w.t.Helper()
	w.etcd = etcd
	var hosts []*testenv.Host
	for _, name := range names {
		hosts = append(hosts, w.Boot(name))
	}
	if len(hosts) == len(w.Hosts()) {
		w.repo.Stop()
	}
	for _, h := range hosts {
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	}
	w.joined(hosts...)
	return hosts
}

// lone starts one host by itself, and waits until the repository is live on it.
func (w *world) lone(flags ...string) *testenv.Host {
	w.t.Helper()
	h := w.Boot("a")
	h.StartSteward(append([]string{"--repo", w.repo.URL}, flags...)...)
	w.joined(h)
	return h
}

// joined waits until hosts have joined and the repository is live. Placement is sticky, so a new
// cluster gets Git only now: then its first plan does not depend on which host was quickest.
func (w *world) joined(hosts ...*testenv.Host) {
	w.t.Helper()
	for _, h := range hosts {
		w.awaitStatus(h, h.Name+" has joined", func(s view.Status) bool { return s.Stale == "" })
	}
	w.repo.Start()
	// Some stories begin with a unit whose machine has yet to join.
	out, err := hosts[0].Steward("wait", "--timeout", "2m", "--format", "json")
	var progress view.Progress
	onlyUnplaced := json.Unmarshal([]byte(out), &progress) == nil && slices.Equal(slices.Compact(progress.Codes), []record.Code{record.UnitIsUnplaced})
	if err != nil && !onlyUnplaced {
		w.t.Fatalf("%v\n%s", err, out)
	}
}

// deploy pushes, and waits on a host until that is live.
func (w *world) deploy(h *testenv.Host, tree files) string {
	w.t.Helper()
	commit := w.repo.Push(tree)
	h.MustSteward("wait", "--timeout", "2m", commit)
	return commit
}

// request calls the API on a host.
func request(h *testenv.Host, method, path, body string) (code int, answer string, err error) {
	r, err := http.NewRequest(method, "http://steward"+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := h.API().Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// expect calls the API and requires a status code.
func (w *world) expect(h *testenv.Host, code int, method, path, body string) string {
	w.t.Helper()
	got, answer, err := request(h, method, path, body)
	if err != nil || got != code {
		w.t.Fatalf("%s %s: got %d %s (%v), want %d", method, path, got, answer, err, code)
	}
	return answer
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func (w *world) status(h *testenv.Host) view.Status {
	w.t.Helper()
	return decode[view.Status](w.t, w.expect(h, http.StatusOK, "GET", "/v1/status", ""))
}

func (w *world) awaitStatus(h *testenv.Host, what string, holds func(view.Status) bool) (s view.Status) {
	w.t.Helper()
	w.Eventually(what, func() error {
		_, answer, err := request(h, "GET", "/v1/status", "")
		if err != nil {
			return err
		}
		if s = decode[view.Status](w.t, answer); !holds(s) {
			return fmt.Errorf("status is %s", answer)
		}
		return nil
	})
	return s
}

// placedAreWell reports whether nothing is amiss but that some units may fit nowhere.
func placedAreWell(s view.Status) bool { return s.Converged || s.Verdict == view.NotAllPlaced }

// converged waits until a host says that all that is placed is well, with so many machines alive.
func (w *world) converged(h *testenv.Host, alive int) view.Status {
	w.t.Helper()
	return w.awaitStatus(h, fmt.Sprintf("the cluster has converged on %d machines", alive), func(s view.Status) bool {
		return placedAreWell(s) && s.Leader != "" && len(slices.DeleteFunc(slices.Clone(s.Machines), func(m view.Machine) bool { return !m.Alive })) == alive
	})
}

// where names the hosts whose systemd has a unit active.
func (w *world) where(unit string) string {
	var names []string
	for _, h := range w.Hosts() {
		if h.Active(unit) {
			names = append(names, h.Name)
		}
	}
	return strings.Join(names, " ")
}

func (w *world) host(name string) *testenv.Host {
	w.t.Helper()
	i := slices.IndexFunc(w.Hosts(), func(h *testenv.Host) bool { return h.Name == name })
	if i < 0 {
		w.t.Fatalf("there is no host %q", name)
	}
	return w.Hosts()[i]
}

// other returns a host that is on and is none of these.
func (w *world) other(than ...*testenv.Host) *testenv.Host {
	return w.Hosts()[slices.IndexFunc(w.Hosts(), func(h *testenv.Host) bool { return h.On() && !slices.Contains(than, h) })]
}

// runsOn requires that a unit is active on exactly these hosts.
func (w *world) runsOn(unit, hosts string) {
	w.t.Helper()
	if got := w.where(unit); got != hosts {
		w.t.Fatalf("%s runs on %q, want %q", unit, got, hosts)
	}
}

func (w *world) awaitOn(unit, hosts string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("%s runs on %q", unit, hosts), func() bool { return w.where(unit) == hosts })
}

// runs maps "unit on host" to systemd's ID of its present run, for the active units that match a glob.
func (w *world) runs(glob string) map[string]string {
	runs := map[string]string{}
	for _, h := range w.Hosts() {
		for _, name := range h.ActiveUnits(glob) {
			unit := h.Unit(name)
			runs[name+" on "+h.Name] = fmt.Sprint(unit.Invocation, "/", unit.PID)
		}
	}
	return runs
}

// undisturbed requires that exactly the same processes run as before.
func (w *world) undisturbed(glob string, before map[string]string) {
	w.t.Helper()
	if after := w.runs(glob); len(before) == 0 || !maps.Equal(before, after) {
		w.t.Fatalf("runs changed:\nbefore %v\nafter  %v", before, after)
	}
}

// history returns what a recorded unit has written, as "start a, stop a".
func (w *world) history(h *testenv.Host, unit string) string {
	text, _ := h.ReadFile("/shared/" + unit)
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", ", ")
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// fails runs the CLI, requires a failure, and returns all that it printed.
func (w *world) fails(h *testenv.Host, args ...string) string {
	w.t.Helper()
	out, err := h.Steward(args...)
	if err == nil {
		w.t.Fatalf("stewardd %s succeeded: %s", strings.Join(args, " "), out)
	}
	return out + "\n" + err.Error()
}

func (w *world) awaitLog(h *testenv.Host, text string) {
	w.t.Helper()
	w.Await(fmt.Sprintf("%s has logged %q", h.Name, text), func() bool { return strings.Contains(h.Journal(testenv.StewardUnit), text) })
}

// awaitLost waits until a host sees another without a lease, and some machine leads.
func (w *world) awaitLost(h *testenv.Host, lost string) {
	w.t.Helper()
	w.awaitStatus(h, lost+" is lost", func(s view.Status) bool {
		return s.Leader != "" && slices.ContainsFunc(s.Machines, func(m view.Machine) bool { return m.Name == lost && !m.Alive })
	})
}

// idle fails if etcd is written to in the time of two polls.
func (w *world) idle(etcd *testenv.Etcd) error {
	revision, polls := etcd.Revision(), w.repo.Requests()
	w.Await("the leader has polled twice", func() bool { return w.repo.Requests() >= polls+2 })
	if writes := etcd.Revision() - revision; writes > 0 {
		return fmt.Errorf("%d writes", writes)
	}
	return nil
}

package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"steward/internal/record"
	"steward/internal/view"
	"steward/testenv"
)

func TestAPasswordCostsEtcdLittle(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true")})
	etcd := w.EtcdTLS("--auth-token-ttl", "4")
	etcd.RequirePassword("correct-horse")
	for _, name := range []string{"a", "b", "c"} {
		h := w.Boot(name)
		h.WriteFile("/etc/steward/password", "correct-horse", 0o600)
		h.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--etcd-ca-file", etcd.CAFile,
			"--etcd-user", "root", "--etcd-password-file", "/etc/steward/password")
	}
	w.joined(w.Hosts()...)
	leader := w.host(w.converged(w.host("a"), 3).Leader)

	// during counts the calls of a method while etcd sees so many renewals.
	during := func(renewals int, method string) int {
		before, until := etcd.Calls(method), etcd.Calls("LeaseKeepAlive")+renewals
		w.Await("the machines have renewed their leases", func() bool { return etcd.Calls("LeaseKeepAlive") >= until })
		return etcd.Calls(method) - before
	}
	// This is long enough for every token that is not in use to run out.
	if logins := during(24, "Authenticate"); logins > 8 {
		t.Errorf("%d logins came with 24 renewals", logins)
	}

	leader.StopSteward()
	survivor := w.other(leader)
	w.awaitLost(survivor, leader.Name)
	if transactions := during(6, "Txn"); transactions > 15 {
		t.Errorf("%d transactions came with 6 renewals, after a change of leader", transactions)
	}
	w.repo.Push(files{"units/y.service": service()})
	w.Await("the new leader applies a commit", func() bool { return w.where("y.service") != "" })
}

func TestSlipsInTheSettingsForEtcdAreExplained(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service()})
	etcd := w.EtcdTLS()
	etcd.RequirePassword("correct-horse")
	const passwordFile = "/etc/steward/password"
	slips := map[string][]string{
		"it has no port":       {"https://" + testenv.HubIP},
		"it may want https://": {"http://" + etcd.Address},
		"it wants a user":      {etcd.URL, "--etcd-ca-file", etcd.CAFile},
	}
	a := w.Boot("a")
	says := func(text string, flags ...string) {
		t.Helper()
		a.StartSteward(append([]string{"--repo", w.repo.URL, "--etcd-endpoints"}, flags...)...)
		w.awaitLog(a, text)
	}
	for text, flags := range slips {
		says(text, flags...)
	}
	a.WriteFile(passwordFile, "expired", 0o600)
	says("it refuses the user or the password", etcd.URL, "--etcd-ca-file", etcd.CAFile, "--etcd-user", "root", "--etcd-password-file", passwordFile)

	// A replaced password needs no restart.
	a.WriteFile(passwordFile, "correct-horse", 0o600)
	w.awaitOn("x.service", "a")
}

func TestClustersShareAnEtcdUnderPrefixes(t *testing.T) {
	w := newWorld(t, nil)
	etcd := w.Etcd()
	// Every machine has the same name, so any key that two clusters both read would be a clash.
	prefixes := map[string]string{"outer": "", "inner": "/steward/inner", "alike": "/steward2/"}
	flags := func(prefix string) []string {
		flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL, "--name", "m"}
		if prefix != "" {
			flags = append(flags, "--etcd-prefix", prefix)
		}
		return flags
	}
	w.repo.Push(files{"units/x.service": service()})
	for name, prefix := range prefixes {
		w.Boot(name).StartSteward(flags(prefix)...)
	}
	for _, h := range w.Hosts() {
		w.joined(h)
		h.MustSteward("meta", "set", "m", "cluster="+h.Name)
	}
	inner, before := w.host("inner"), w.runs("x.*")
	inner.MustSteward("pause", "--reason", "only this one")
	for _, h := range w.Hosts() {
		s := w.converged(h, 1)
		if !h.Active("x.service") || len(s.Machines) != 1 || s.Machines[0].Metadata["cluster"] != h.Name || (s.Pause != nil) != (h == inner) {
			t.Errorf("%s sees %+v", h.Name, s)
		}
	}
	for _, prefix := range []string{"/steward/", "/steward/inner/", "/steward2/"} {
		for _, key := range []string{"head", "leader", "intent", "alive/m", "machine/m", "report/m", "assignment/m", "override/m"} {
			if !slices.Contains(etcd.Keys(), prefix+key) {
				t.Errorf("%s is missing from %v", prefix+key, etcd.Keys())
			}
		}
	}
	w.contains(w.fails(inner, "snapshot", "/var/backup.db"), "etcdctl snapshot save", "every cluster")

	// Under a mistyped prefix a member would lead a cluster of its own, and keep units that its own gives away.
	inner.StopSteward()
	w.contains(w.fails(inner, append([]string{"run"}, flags("/steward/iner")...)...), `"/steward/inner/"`, "run twice")
	w.contains(w.fails(inner, append([]string{"run"}, flags("")...)...), `"/steward/inner/"`, "run twice")
	inner.StartSteward()
	w.converged(inner, 1)
	w.undisturbed("x.*", before)

	// A host whose first prefix was the slip is told how to join the cluster that it was meant for.
	const saved = "/var/lib/steward/assignment.json"
	stray, meant := w.host("alike"), append(flags("/steward/inner"), "--name", "stray")
	stray.StopSteward()
	w.contains(w.fails(stray, append([]string{"run"}, meant...)...), "by mistake, delete "+saved)
	stray.Must("rm", saved)
	stray.StartSteward(meant...)
	w.Await("the stray copy has stopped", func() bool { return !stray.Active("x.service") })
	if s := w.converged(inner, 2); s.Recovering {
		t.Errorf("the cluster has taken the host's past for its own: %+v", s)
	}
}

func TestStatusWarnsBeforeEtcdIsFull(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service()})
	etcd := w.Etcd("--quota-backend-bytes", "16000000")
	a := w.external(etcd, "a")[0]
	churn := func(times int) {
		value := base64.StdEncoding.EncodeToString(make([]byte, 500_000))
		for range times {
			etcd.Call("kv/put", fmt.Sprintf(`{"key":"b3RoZXI=","value":%q}`, value))
		}
	}
	warns := func(want ...record.Code) {
		t.Helper()
		w.awaitStatus(a, fmt.Sprint("the warnings are ", want), func(s view.Status) bool {
			return s.Converged && s.StoreProblem == "" && slices.EqualFunc(s.Notices, want, func(n view.Notice, code record.Code) bool { return n.Code == code })
		})
	}
	compact := func() { etcd.Call("kv/compaction", fmt.Sprintf(`{"revision":%d,"physical":true}`, etcd.Revision())) }

	warns()
	churn(5)
	warns(record.StoreUncompacted)
	w.contains(a.MustSteward("status"), "--auto-compaction-retention")
	a.MustSteward("wait")
	compact()
	warns()
	// One write at a time, since etcd frees and counts space with some delay, and refuses writes past its quota.
	w.Await("etcd is nearly full", func() bool {
		churn(1)
		return len(w.status(a).Notices) > 0
	})
	warns(record.StoreFilling)
}

func TestStatusSaysWhyEtcdIsOutOfReach(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true")})
	cluster := w.cluster("a", "b", "c")
	a, b, c := cluster.Hosts[0], cluster.Hosts[1], cluster.Hosts[2]
	says := func(h *testenv.Host, parts ...string) {
		t.Helper()
		w.awaitStatus(h, fmt.Sprint(h.Name, " says ", parts), func(s view.Status) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(s.Stale, part) })
		})
	}

	closed := testenv.HubIP + ":9"
	d := w.Boot("d")
	d.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", "http://"+closed)
	a.CutOff()
	says(d, closed, "connection refused")
	says(a, "reaches no other server", b.IP, c.IP, "this host is cut off")

	a.Reconnect()
	w.converged(a, 3)
	b.StopSteward()
	c.StopSteward()
	says(a, "connection refused", b.IP, c.IP, "bring back a majority")

	// A port that closes under a member shows first in the renewals of its lease.
	etcd := w.Etcd()
	d.StartSteward("--repo", w.repo.URL, "--etcd-endpoints", etcd.URL)
	w.joined(d)
	etcd.Stop()
	says(d, etcd.Address+": connection refused")
	w.awaitLog(d, "etcd is unavailable: "+etcd.Address)
}

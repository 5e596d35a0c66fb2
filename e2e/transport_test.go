package e2e

import (
	"strings"
	"testing"

	"steward/internal/view"
	"steward/testenv"
)

func TestGitTransports(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testenv.Repo) []string{
		"git": func(r *testenv.Repo) []string { return []string{"--repo", r.URL} },
		"https": func(r *testenv.Repo) []string {
			s := r.HTTPS()
			return []string{"--repo", s.URL, "--git-token-file", s.TokenFile, "--git-ca-file", s.CAFile}
		},
		"ssh": func(r *testenv.Repo) []string {
			s := r.SSH()
			return []string{"--repo", s.URL, "--ssh-key", s.KeyFile, "--known-hosts", s.KnownHostsFile}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files{"prod/units/one.service": service()})
			a := w.Boot("a")
			a.Must("rm", "-f", "/usr/bin/git", "/usr/bin/git-upload-pack", "/usr/bin/ssh") // in this host's own view of the disk
			a.StartSteward(append(flags(w.repo), "--branch", "main", "--path", "prod")...)
			w.deploy(a, files{"prod/units/two.service": service()})
			w.runsOn("one.service", "a")
			w.runsOn("two.service", "a")
		})
	}
}

func TestLocalRepositoryIsWatched(t *testing.T) {
	w := newWorld(t, files{"units/one.service": service()})
	a := w.lone("--repo", w.repo.LocalPath, "--poll", "24h")
	w.repo.Push(files{"units/two.service": service()})
	w.awaitOn("two.service", "a")
	if ports := a.Must("ss", "-Hltun"); ports != "" {
		t.Fatalf("a lone machine listens on:\n%s", ports)
	}
}

func TestWrongRemoteSettingsNameTheCause(t *testing.T) {
	w := newWorld(t, files{"units/one.service": service()})
	https, ssh, a := w.repo.HTTPS(), w.repo.SSH(), w.Boot("a")
	const secret = "hunter2-hunter2"
	a.WriteFile("/etc/steward/token", secret+"\n", 0o600)
	a.WriteFile("/etc/steward/known_hosts", "", 0o600)

	for cause, flags := range map[string][]string{
		"refused":     {"--repo", "git://" + testenv.HubIP + ":1/repo.git"},
		`"mian"`:      {"--repo", w.repo.URL, "--branch", "mian"},
		`"prod"`:      {"--repo", w.repo.URL, "--path", "prod"},
		"credentials": {"--repo", https.URL, "--git-ca-file", https.CAFile, "--git-token-file", "/etc/steward/token"},
		"host key":    {"--repo", ssh.URL, "--ssh-key", ssh.KeyFile, "--known-hosts", "/etc/steward/known_hosts"},
	} {
		a.StartSteward(flags...)
		w.contains(w.fails(a, "wait"), cause)
		status := a.MustSteward("status")
		if w.contains(status, cause); strings.Contains(status+a.Journal(testenv.StewardUnit)+a.MustSteward("config"), secret) {
			t.Fatal("the token shows")
		}
	}
	a.StartSteward("--repo", w.repo.URL)
	w.awaitOn("one.service", "a")
}

func TestExternalEtcd(t *testing.T) {
	const marker = "ExecStartPost=/bin/true only-in-git"
	w := newWorld(t, files{"units/web@.service": with(service("Replicas=3"), marker)})
	etcd := w.Etcd()
	hosts := w.external(etcd, "a", "b", "c")
	w.awaitReplicas("web@*", 3)
	for key, value := range etcd.Values() {
		if strings.Contains(value, "only-in-git") {
			t.Fatalf("%s holds unit text: %s", key, value)
		}
	}

	w.Eventually("an idle cluster writes nothing", func() error { return w.idle(etcd) })

	w.host(w.status(hosts[0]).Leader).PowerOff()
	w.awaitReplicas("web@*", 3)
	w.deploy(w.other(), files{"units/new.service": service()})
}

func TestStrangersAreToldAndChangeNothing(t *testing.T) {
	w := newWorld(t, files{"units/x.service": service("Global=true"), "other/units/y.service": service("Global=true")})
	etcd := w.Etcd()
	a := w.external(etcd, "a")[0]
	before, b := w.runs("x.*"), w.Boot("b")
	flags := []string{"--repo", w.repo.URL, "--etcd-endpoints", etcd.URL}
	refused := func(why string) {
		w.awaitStatus(b, "b is told why it is refused", func(s view.Status) bool { return strings.Contains(s.Stale, why) })
		w.awaitLog(b, strings.ReplaceAll(why, `"`, `\"`))
		w.undisturbed("x.*", before)
		if s := w.converged(a, 1); len(s.Machines) != 1 {
			t.Fatalf("the cluster has %+v", s.Machines)
		}
	}

	b.StartSteward(append(flags, "--name", "a")...)
	refused(`the name "a" is in use`)
	b.StartSteward(append(flags, "--path", "other")...)
	refused(`--path "other"`)

	b.StartSteward(flags...)
	w.awaitOn("x.service", "a b")

	// The cluster follows another source once every machine does.
	b.StartSteward(append(flags, "--path", "other")...)
	w.awaitStatus(a, "b's settings are shown", func(s view.Status) bool { return len(s.Machines[1].Sentences) == 1 })
	w.runsOn("x.service", "a b")
	a.StartSteward(append(flags, "--path", "other")...)
	w.awaitOn("y.service", "a b")
	w.awaitOn("x.service", "")
}

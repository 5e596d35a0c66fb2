package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestGitTransports(t *testing.T) {
	t.Parallel()
	env := New(t)
	h, repo := env.Boot("a"), env.Repo()
	commit := repo.Push(map[string]string{"units/a.service": "a"})
	https, ssh := repo.HTTPS(), repo.SSH()
	withToken := func(token string) string { return strings.Replace(https.URL, "//", "//user:"+token+"@", 1) }
	clone := func(url string) (string, error) {
		h.Must("rm", "-rf", "/tmp/clone")
		if _, err := h.Run("git", "-c", "http.sslCAInfo="+https.CAFile,
			"-c", "core.sshCommand=ssh -o BatchMode=yes -i "+ssh.KeyFile+" -o UserKnownHostsFile="+ssh.KnownHostsFile,
			"clone", url, "/tmp/clone"); err != nil {
			return "", err
		}
		return h.Run("git", "-C", "/tmp/clone", "rev-parse", "HEAD")
	}

	type server interface {
		Start()
		Stop()
	}
	for url, s := range map[string]server{repo.URL: repo, withToken(https.Token): https, ssh.URL: ssh} {
		s.Stop()
		if _, err := clone(url); err == nil {
			t.Errorf("%s answers while stopped", url)
		}
		s.Start()
		if got, err := clone(url); got != commit {
			t.Errorf("%s: got %q, %v; want %s", url, got, err, commit)
		}
	}
	if got, err := clone(repo.LocalPath); got != commit {
		t.Errorf("local path: got %q, %v; want %s", got, err, commit)
	}
	if _, err := clone(withToken("wrong")); err == nil {
		t.Error("a wrong token was accepted")
	}
	if n := repo.Requests(); n != 1 {
		t.Errorf("git daemon counted %d requests, want 1", n)
	}
}

func TestRepoHistory(t *testing.T) {
	t.Parallel()
	repo := New(t).Repo()
	expect := func(commit string, files ...string) {
		t.Helper()
		if pushed := repo.Git("--git-dir", repo.bare, "rev-parse", "main"); pushed != commit {
			t.Errorf("main is %s, want %s", pushed, commit)
		}
		if got := strings.Fields(repo.Git("ls-tree", "-r", "--name-only", commit)); !slices.Equal(got, files) {
			t.Errorf("got files %q, want %q", got, files)
		}
	}
	first := repo.Push(map[string]string{"a": "", "dir/b": ""})
	expect(repo.Remove("dir"), "a")
	expect(repo.ForcePush(first, map[string]string{"c": ""}), "a", "c", "dir/b")
	expect(repo.ForcePush(first, nil), "a", "dir/b")

	dir := t.TempDir()
	if err := os.WriteFile(dir+"/d", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	expect(repo.PushDir(dir), "a", "d", "dir/b")
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*Env, ...string) *Etcd{"plain": (*Env).Etcd, "tls": (*Env).EtcdTLS} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			etcd := start(New(t))
			before := etcd.Revision()
			response, err := etcd.client.Post(etcd.URL+"/v3/kv/put", "application/json", strings.NewReader(`{"key":"aw==","value":"dg=="}`))
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()

			etcd.Freeze()
			impatient := *etcd.client
			impatient.Timeout = 10 * pollInterval
			if _, err := impatient.Get(etcd.URL + "/version"); err == nil {
				t.Error("a frozen etcd answers")
			}
			etcd.Thaw()
			etcd.Stop()
			etcd.Start()
			if keys := etcd.Keys(); !slices.Equal(keys, []string{"k"}) || etcd.Values()["k"] != "v" || etcd.Revision() != before+1 {
				t.Errorf("after a restart: %v at revision %d", etcd.Values(), etcd.Revision())
			}
			etcd.Wipe()
			if keys := etcd.Keys(); len(keys) > 0 {
				t.Errorf("after a wipe: %q", keys)
			}
		})
	}
}

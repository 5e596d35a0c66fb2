package testenv

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed scripts/sshd.sh
var sshdScript string

// GitSSH serves a repository through sshd, to the holder of one key.
type GitSSH struct {
	*Server
	URL string
	// KeyFile and KnownHostsFile are paths in the hosts.
	KeyFile, KnownHostsFile string
	// AuthorizedKeys lists the keys that may log in. It is outside the hosts.
	AuthorizedKeys string
}

// SSH starts an sshd for the repository, with new Ed25519 keys.
func (r *Repo) SSH() *GitSSH {
	r.env.t.Helper()
	return r.startSSH("-o", "AcceptEnv=GIT_PROTOCOL")
}

// OldSSH is [Repo.SSH] with an sshd that lets no client choose the version of
// Git's protocol, and so speaks only version 0.
func (r *Repo) OldSSH() *GitSSH {
	r.env.t.Helper()
	return r.startSSH()
}

func (r *Repo) startSSH(options ...string) *GitSSH {
	e := r.env
	e.t.Helper()
	s := e.newServer("sshd")
	dir := e.mkdir(s.name)
	key, _ := e.sshKey(filepath.Join(dir, "key"))
	_, hostKey := e.sshKey(filepath.Join(dir, "host_key"))
	s.args = append([]string{"unshare", "--mount"}, script("sshd", sshdScript, dir, e.tools(), e.program("sshd"), s.port(), HubIP)...)
	s.args = append(s.args, options...)
	s.Start()
	return &GitSSH{
		Server: s, URL: "ssh://git@" + s.Address + r.bare,
		AuthorizedKeys: filepath.Join(dir, "key.pub"),
		KeyFile:        e.share(s.name+"-key", key),
		KnownHostsFile: e.share(s.name+"-known_hosts", fmt.Appendf(nil, "[%s]:%s %s", HubIP, s.port(), hostKey)),
	}
}

func (e *Env) sshKey(path string) (private, public []byte) {
	e.t.Helper()
	e.must(command(e.program("ssh-keygen"), "-t", "ed25519", "-N", "", "-C", "testenv", "-f", path))
	private, err := os.ReadFile(path)
	e.check(err)
	public, err = os.ReadFile(path + ".pub")
	e.check(err)
	return private, public
}

package testenv

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Repo is a bare Git repository with a work tree, on the branch main. It has no
// commit until the first push. Methods that push return the commit's hash.
type Repo struct {
	// Server is git daemon.
	*Server
	// URL is the repository's git:// address.
	URL string
	// LocalPath is where every host sees the bare repository.
	LocalPath string
	// Dir is the work tree, outside the hosts.
	Dir string

	bare string
}

// Repo makes a repository and starts its git daemon.
func (e *Env) Repo() *Repo {
	e.t.Helper()
	s := e.newServer("git")
	name := "repo-" + s.port() + ".git"
	r := &Repo{
		Server: s, URL: "git://" + s.Address + "/" + name, LocalPath: filepath.Join(SharedDir, name),
		Dir: e.mkdir("work-" + s.port()), bare: e.mkdir("shared", name),
	}
	r.Git("init", "--bare", "--template=", "--initial-branch=main", r.bare)
	r.Git("init", "--template=", "--initial-branch=main")
	r.configure(r.bare, "[receive]\nautogc = false\n")
	r.configure(filepath.Join(r.Dir, ".git"), fmt.Sprintf(workTreeConfig, r.bare))
	s.args = gitCommand("daemon", "--verbose", "--reuseaddr", "--export-all", "--max-connections=0",
		"--listen="+HubIP, "--port="+s.port(), "--base-path="+e.Shared, r.bare)
	s.Start()
	return r
}

const workTreeConfig = `[remote "origin"]
url = %q
fetch = +refs/heads/*:refs/remotes/origin/*
[user]
name = testenv
email = testenv@example.com
[push]
default = current
[maintenance]
auto = false
`

// configure adds to a repository's settings, without the process that git config takes for each.
func (r *Repo) configure(gitDir, settings string) {
	r.env.t.Helper()
	file := filepath.Join(gitDir, "config")
	existing, err := os.ReadFile(file)
	r.env.check(err)
	r.env.check(os.WriteFile(file, append(existing, settings...), 0o644))
}

// gitCommand keeps the machine's Git settings out; without HOME there are no personal ones.
func gitCommand(args ...string) []string {
	return append([]string{"env", "GIT_CONFIG_NOSYSTEM=1", "git"}, args...)
}

// Git runs git in the work tree and returns its output.
func (r *Repo) Git(args ...string) string {
	r.env.t.Helper()
	cmd := command(gitCommand(args...)...)
	cmd.Dir = r.Dir
	return r.env.must(cmd)
}

// Head returns the hash of the work tree's last commit.
func (r *Repo) Head() string {
	r.env.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Read returns a file of the work tree.
func (r *Repo) Read(path string) string {
	r.env.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	r.env.check(err)
	return string(content)
}

// Push writes files, by path, and pushes them with any other change to the
// work tree. It makes a commit even if nothing has changed.
func (r *Repo) Push(files map[string]string) string {
	r.env.t.Helper()
	r.commit(files)
	r.Git("push", "origin")
	return r.Head()
}

// Stage is [Repo.Push] but for its last step: the server has the commit, and
// the branch moves only when land is called, which takes microseconds. So a
// benchmark can start its clock before any poll has seen the commit.
func (r *Repo) Stage(files map[string]string) (land func()) {
	r.env.t.Helper()
	r.commit(files)
	r.Git("push", "--force", "origin", "HEAD:refs/staged/main")
	return func() {
		r.env.check(os.Rename(filepath.Join(r.bare, "refs/staged/main"), filepath.Join(r.bare, "refs/heads/main")))
	}
}

// PushDir copies a directory's contents over the work tree and pushes.
func (r *Repo) PushDir(dir string) string {
	r.env.t.Helper()
	dir, err := filepath.Abs(dir)
	r.env.check(err)
	r.env.must(command("cp", "--recursive", dir+"/.", r.Dir))
	return r.Push(nil)
}

// Import makes the first push from a stream of git fast-import's that writes
// refs/heads/main, packed as a server would have it.
func (r *Repo) Import(stream io.Reader) string {
	r.env.t.Helper()
	cmd := command(gitCommand("fast-import", "--quiet")...)
	cmd.Dir, cmd.Stdin = r.Dir, stream
	r.env.must(cmd)
	r.Git("repack", "-a", "-d", "-f")
	r.Git("reset", "--hard")
	r.Git("push", "origin")
	return r.Head()
}

// Remove deletes files or directories and pushes.
func (r *Repo) Remove(paths ...string) string {
	r.env.t.Helper()
	r.Git(append([]string{"rm", "-r", "--"}, paths...)...)
	return r.Push(nil)
}

// ForcePush drops the commits after base and pushes files in their place.
// Without files, the branch just goes back to base.
func (r *Repo) ForcePush(base string, files map[string]string) string {
	r.env.t.Helper()
	r.Git("reset", "--hard", base)
	if len(files) > 0 {
		r.commit(files)
	}
	r.Git("push", "--force", "origin")
	return r.Head()
}

func (r *Repo) commit(files map[string]string) {
	r.env.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		r.env.check(os.MkdirAll(filepath.Dir(path), 0o755))
		r.env.check(os.WriteFile(path, []byte(content), 0o644))
	}
	r.Git("add", "--all", "--force")
	r.Git("commit", "--allow-empty", "--message", "Change the cluster")
}

// Requests counts the polls and fetches that git daemon has served.
func (r *Repo) Requests() int {
	r.env.t.Helper()
	return strings.Count(r.Log(), "Request upload-pack")
}

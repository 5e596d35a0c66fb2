package gitsync

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"steward/testenv"
)

// The names of a clone's files are a stored format, so the tests spell them out.
const (
	packExt   = ".pack"
	indexExt  = ".idx"
	stateFile = "state.json"
)

const byteOrderMark = "\uFEFF"

type files = map[string]string

// A fixture is a repository behind one real transport.
type fixture struct {
	*testenv.Repo
	env *testenv.Env
	// remote runs git in the server's repository. branch is where commits go, and tip the latest.
	remote      *workTree
	branch, tip string
	commits     int

	cfg    Config
	server interface {
		Start()
		Stop()
	}
	dials atomic.Int32
	// received counts the bytes from the server, with those of TLS or SSH.
	received atomic.Int64
}

var (
	transports = []string{"git", "https", "ssh", "local"}
	// oldServers speak only version 0 of Git's protocol.
	oldServers = []string{"old-git", "old-https", "old-ssh"}
	allServers = slices.Concat(transports, oldServers)
)

func serve(t testing.TB, transport string) *fixture {
	env := testenv.New(t)
	f := &fixture{env: env, Repo: env.Repo(), branch: "main"}
	f.remote = &workTree{t: t, dir: f.bare()}
	switch transport {
	case "git", "old-git":
		f.cfg.URL, f.server = f.URL, f.Server
	case "https":
		f.useHTTPS(nil)
	case "old-https":
		f.useHTTPS(dropVersionHeader)
	case "ssh":
		f.useSSH(f.SSH())
	case "old-ssh":
		f.useSSH(f.OldSSH())
	case "local":
		f.cfg.URL, f.server = f.bare(), movable{t, f.bare()}
	}
	f.cfg.Dir = t.TempDir()
	f.cfg.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		f.dials.Add(1)
		conn, err := env.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if transport == "old-git" {
			conn = versionlessConn{conn}
		}
		return countedConn{conn, &f.received}, nil
	}
	return f
}

// commit adds a commit to the server's branch. It takes one run of git, where a push takes about ten.
func (f *fixture) commit(content files) string { return f.commitOn(f.tip, content) }

// commitOn is commit as a force-push makes it, with any parent.
func (f *fixture) commitOn(parent string, content files) string {
	f.commits++
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter test <test@example.com> %d +0000\ndata 0\n", f.branch, f.commits)
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for name, text := range content {
		fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	f.tip = f.remote.run(script.String()+"\nget-mark :1\n", "git", "fast-import", "--quiet", "--force")
	return f.tip
}

func (f *fixture) useHTTPS(front testenv.Front) {
	s := f.HTTPS()
	s.SetFront(front)
	f.cfg, f.server = Config{URL: s.URL, TokenFile: f.shared(s.TokenFile), CAFile: f.shared(s.CAFile)}, s
}

func (f *fixture) useSSH(s *testenv.GitSSH) {
	f.cfg, f.server = Config{URL: s.URL, SSHKey: f.shared(s.KeyFile), KnownHosts: f.shared(s.KnownHostsFile)}, s
}

func dropVersionHeader(_ http.ResponseWriter, r *http.Request) (answered bool) {
	r.Header.Del("Git-Protocol")
	return false
}

// A versionlessConn renames the parameter that asks for version 2, which git daemon then ignores as an old one would.
type versionlessConn struct{ net.Conn }

func (c versionlessConn) Write(b []byte) (int, error) {
	return c.Conn.Write(bytes.Replace(b, []byte("version=2"), []byte("unknown=2"), 1))
}

type countedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.received.Add(int64(n))
	return n, err
}

// bytesDuring returns how much the server sends while work runs.
func (f *fixture) bytesDuring(work func()) int64 {
	before := f.received.Load()
	work()
	return f.received.Load() - before
}

// addPullRequests gives the server refs as a forge makes them.
func (f *fixture) addPullRequests(t testing.TB, count int) {
	var refs strings.Builder
	for i := range count {
		fmt.Fprintf(&refs, "%s refs/pull/%d/head\n", f.tip, i+1)
	}
	write(t, filepath.Join(f.bare(), "packed-refs"), refs.String())
	f.remote.git("pack-refs")
}

// moveBranch sets the server's branch to a commit that it has.
func (f *fixture) moveBranch(t testing.TB, commit string) string {
	f.tip = commit
	write(t, filepath.Join(f.bare(), "refs/heads/main"), commit+"\n")
	return commit
}

func (f *fixture) shared(inHost string) string {
	return filepath.Join(f.env.Shared, filepath.Base(inHost))
}

// whenStopped is the failure that a fetch meets after stop.
func (f *fixture) whenStopped() (FetchKind, string) {
	if f.cfg.URL == f.bare() {
		return FetchNoRepository, "no Git repository"
	}
	return FetchUnreachable, "unreachable: connection refused"
}

func (f *fixture) bare() string { return f.shared(f.LocalPath) }

// stop also waits for the port, which a process forked by another test holds until it execs.
func (f *fixture) stop() {
	f.server.Stop()
	if u, err := parseURL(f.cfg.URL); err == nil && u.Host != "" {
		f.env.Await("the port is closed", func() bool {
			conn, err := f.env.Dial(context.Background(), "tcp", u.Host)
			if err == nil {
				_ = conn.Close()
			}
			return errors.Is(err, syscall.ECONNREFUSED)
		})
	}
}

// prune makes the server forget what a force-push dropped.
func (f *fixture) prune() {
	f.remote.git("repack", "-a", "-d", "-n", "--no-write-bitmap-index")
	f.remote.git("prune")
}

type movable struct {
	t   testing.TB
	dir string
}

func (m movable) Stop()  { check(m.t, os.Rename(m.dir, m.dir+".away")) }
func (m movable) Start() { check(m.t, os.Rename(m.dir+".away", m.dir)) }

func eachTransport(t *testing.T, names []string, test func(*testing.T, *fixture)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, serve(t, name))
		})
	}
}

// A workTree is a plain repository, for tests that need no server.
type workTree struct {
	t   testing.TB
	dir string
	env []string
}

func newWorkTree(t testing.TB, initArgs ...string) *workTree {
	w := &workTree{t: t, dir: t.TempDir()}
	w.git(append([]string{"init", "--template=", "--initial-branch=main"}, initArgs...)...)
	return w
}

func (w *workTree) run(stdin string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = w.dir, strings.NewReader(stdin), &stderr
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}, w.env...)
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%q: %v: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (w *workTree) git(args ...string) string {
	w.t.Helper()
	return w.run("", append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}, args...)...)
}

// commit writes files, or symlinks where the content starts with "-> ".
func (w *workTree) commit(content files) string {
	w.t.Helper()
	for name, text := range content {
		path := filepath.Join(w.dir, name)
		check(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			check(w.t, os.Symlink(target, path))
		} else {
			write(w.t, path, text)
		}
	}
	w.git("add", "--all")
	w.git("commit", "--allow-empty", "-m", "Change it", "-m", "For a reason.")
	return w.git("rev-parse", "HEAD")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func tempFile(t testing.TB, text string) string {
	return write(t, filepath.Join(t.TempDir(), "file"), text)
}

func open(t testing.TB, cfg Config) *Source {
	t.Helper()
	if cfg.Dir == "" {
		cfg.Dir = t.TempDir()
	}
	s, err := Open(cfg)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// fetchNow fetches as stewardd sync does, whatever has failed before.
func fetchNow(t testing.TB, s *Source) (string, error) {
	s.EndPause()
	return s.Fetch(t.Context())
}

func wantTip(t testing.TB, s *Source, want string) {
	t.Helper()
	if got, err := fetchNow(t, s); got != want {
		t.Fatalf("fetched %q, %v; want %s", got, err, want)
	}
}

func snapshot(t testing.TB, s *Source, commit string) *Snapshot {
	t.Helper()
	snap, err := s.Snapshot(commit)
	check(t, err)
	return snap
}

func wantFile(t testing.TB, fsys fs.FS, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(fsys, name); err != nil || string(got) != want {
		t.Fatalf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("got %v; want an error with %q and no secret", err, words)
	}
}

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v; want %v", err, want)
	}
}

func wantCommitError(t testing.TB, err error, kind CommitKind, words string) {
	t.Helper()
	wantError(t, err, words)
	refused, ok := errors.AsType[*CommitError](err)
	if !ok || refused.Kind != kind || len(refused.Commit) != 40 {
		t.Fatalf("got %#v; want a CommitError of kind %s", err, kind)
	}
}

// wantFetchError also checks that the words are the same each time.
func wantFetchError(t testing.TB, s *Source, kind FetchKind, words string) {
	t.Helper()
	_, first := fetchNow(t, s)
	wantError(t, first, words)
	failed, ok := errors.AsType[*FetchError](first)
	if !ok || failed.Kind != kind || failed.Remote != Redact(s.cfg.URL) {
		t.Fatalf("got %#v, %q; want a FetchError of kind %s", first, first, kind)
	}
	if _, second := fetchNow(t, s); cmp.Or(second, errors.New("")).Error() != first.Error() {
		t.Fatalf("the error changed from %q to %q", first, second)
	}
}

func packFiles(t testing.TB, s *Source) []string {
	names, err := filepath.Glob(filepath.Join(s.cfg.Dir, "*"+packExt))
	check(t, err)
	return names
}

// packBytes is the size of a clone's packs.
func packBytes(t testing.TB, s *Source) (total int64) {
	for _, name := range packFiles(t, s) {
		info, err := os.Stat(name)
		check(t, err)
		total += info.Size()
	}
	return total
}

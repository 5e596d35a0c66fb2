package gitsync

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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
	env    *testenv.Env
	cfg    Config
	server interface {
		Start()
		Stop()
	}
	dials atomic.Int32
}

var transports = []string{"git", "https", "ssh", "local"}

func serve(t testing.TB, transport string) *fixture {
	env := testenv.New(t)
	f := &fixture{env: env, Repo: env.Repo()}
	switch transport {
	case "git":
		f.cfg.URL, f.server = f.URL, f.Server
	case "https":
		s := f.HTTPS()
		f.cfg, f.server = Config{URL: s.URL, TokenFile: f.shared(s.TokenFile), CAFile: f.shared(s.CAFile)}, s
	case "ssh":
		s := f.SSH()
		f.cfg, f.server = Config{URL: s.URL, SSHKey: f.shared(s.KeyFile), KnownHosts: f.shared(s.KnownHostsFile)}, s
	case "local":
		f.cfg.URL, f.server = f.bare(), movable{t, f.bare()}
	}
	f.cfg.Dir = t.TempDir()
	f.cfg.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		f.dials.Add(1)
		return env.Dial(ctx, network, address)
	}
	return f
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
func (f *fixture) prune() { f.Git("--git-dir", f.bare(), "gc", "--prune=now") }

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
	w.git(append([]string{"init", "--initial-branch=main"}, initArgs...)...)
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

func wantTip(t testing.TB, s *Source, want string) {
	t.Helper()
	if got, err := s.Fetch(t.Context()); got != want {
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
	_, first := s.Fetch(t.Context())
	wantError(t, first, words)
	failed, ok := errors.AsType[*FetchError](first)
	if !ok || failed.Kind != kind || failed.Remote != Redact(s.cfg.URL) {
		t.Fatalf("got %#v, %q; want a FetchError of kind %s", first, first, kind)
	}
	if _, second := s.Fetch(t.Context()); cmp.Or(second, errors.New("")).Error() != first.Error() {
		t.Fatalf("the error changed from %q to %q", first, second)
	}
}

func packFiles(t testing.TB, s *Source) []string {
	names, err := filepath.Glob(filepath.Join(s.cfg.Dir, "*"+packExt))
	check(t, err)
	return names
}

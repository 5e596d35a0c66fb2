package gitsync

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/treefs"
)

func TestSnapshotIsAFileSystem(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	tip := w.commit(files{
		"other": "", "prod/a.b": "1", "prod/a/b": "2", "prod/a-b": "", "prod/é x": "3",
		"prod/units/link": "-> ../a/b", "current": "-> prod",
	})
	s := open(t, Config{URL: w.dir, Path: "/current/"})
	wantTip(t, s, tip)
	snap := snapshot(t, s, tip)
	check(t, fstest.TestFS(snap, "a.b", "a/b", "a-b", "é x", "units/link"))
	wantFile(t, snap, "units/link", "2")
	if target, err := fs.ReadLink(snap, "units/link"); target != "../a/b" {
		t.Errorf("the link leads to %q, %v", target, err)
	}
	if snap.Commit != tip || snap.Subject != "Change it" || snap.Message != "Change it\n\nFor a reason." {
		t.Errorf("got %q, %q, %q", snap.Commit, snap.Subject, snap.Message)
	}

	for path, words := range map[string]string{"prod/unit/x": "it has prod/a, prod/units", "other": "it is a file"} {
		_, err := open(t, Config{URL: w.dir, Path: path}).Snapshot(tip)
		wantIs(t, err, ErrNoPath)
		wantCommitError(t, err, CommitNoPath, words)
	}
}

func TestWhatIsNotContentIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	first := w.commit(files{
		"top": "", "p/up": "-> ../top", "p/absolute": "-> " + w.dir + "/top", "p/loop": "-> loop", "p/dangling": "-> nothing",
		"p/lfs": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 1\n",
	})
	w.git("update-index", "--add", "--cacheinfo", "160000,"+first+",p/module")
	w.git("commit", "-m", "Add a submodule")
	snap := snapshot(t, open(t, Config{URL: w.dir, Path: "p"}), w.git("rev-parse", "HEAD"))
	for name, want := range map[string]error{
		"up": treefs.ErrEscapes, "absolute": treefs.ErrEscapes, "loop": syscall.ELOOP, "dangling": fs.ErrNotExist,
		"lfs": treefs.ErrLFS, "module/file": treefs.ErrSubmodule, "lfs/x": syscall.ENOTDIR,
	} {
		_, err := snap.ReadFile(name)
		wantIs(t, err, want)
	}
	wantIs(t, fs.WalkDir(snap, ".", func(_ string, _ fs.DirEntry, err error) error { return err }), treefs.ErrSubmodule)
	check(t, snap.Err())
}

func TestLargeFileIsNotRead(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	check(t, os.Truncate(write(t, filepath.Join(w.dir, "huge"), ""), maxFileSize+1))
	w.commit(nil)
	snap, err := At(w.dir, "HEAD")
	check(t, err)
	if info, err := snap.Stat("huge"); err != nil || info.Size() != maxFileSize+1 {
		t.Errorf("got %v, %v", info, err)
	}
	_, err = snap.ReadFile("huge")
	wantCommitError(t, err, CommitFileTooLarge, "read huge: is larger than 64 MiB")
}

func TestSnapshotsShareWhatWasRead(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	s := open(t, Config{URL: w.dir})
	first := w.commit(files{"a": "1", "stray": "2"})
	wantTip(t, s, first)
	wantFile(t, snapshot(t, s, first), "a", "1")
	second := w.commit(files{"b": "3"})
	wantTip(t, s, second)
	check(t, os.Truncate(packFiles(t, s)[0], 0))
	wantFile(t, snapshot(t, s, second), "a", "1")
	if _, ok := s.cfg.cache.Get(plumbing.NewHash(w.git("rev-parse", "HEAD:stray"))); ok {
		t.Error("a file that nobody opened was read")
	}
}

func TestAtAgreesWithGit(t *testing.T) {
	t.Parallel()
	w := newWorkTree(t)
	first := w.commit(files{"sub/a": "1"})
	w.git("tag", "-a", "-m", "One", "v1")
	w.git("checkout", "-b", "env/prod")
	w.commit(files{"sub/b": "2"})
	w.git("branch", first[:5]) // a name comes before a hash
	w.git("checkout", "main")
	w.commit(files{"sub/c": "3"})
	w.git("merge", "--no-edit", "env/prod")
	other := t.TempDir()
	w.git("clone", w.dir, other+"/clone")
	w.git("-C", other+"/clone", "fetch", "origin", "env/prod")
	w.git("clone", "--shared", w.dir, other+"/shared")
	w.git("clone", "--depth=1", "file://"+w.dir, other+"/shallow")
	w.git("-C", other+"/shallow", "config", "extensions.worktreeConfig", "true")
	w.git("worktree", "add", "--detach", other+"/linked", "env/prod")
	w.git("gc")

	for dir, revisions := range map[string][]string{
		w.dir:              {"HEAD", "@", "HEAD~1", "HEAD^2", "HEAD^^", "main~2^0", "v1", "v1^{}", "refs/heads/env/prod", first, first[:7], first[:5]},
		other + "/clone":   {"origin/main", "origin", "origin/env/prod~", "FETCH_HEAD"},
		other + "/shared":  {"HEAD~2"},
		other + "/shallow": {"HEAD"},
		other + "/linked":  {"HEAD", "main"},
	} {
		for _, rev := range revisions {
			snap, err := At(dir+"/sub", rev)
			if want := w.git("-C", dir, "rev-parse", rev+"^{commit}"); err != nil || snap.Commit != want {
				t.Errorf("%s in %s: %v; want %s", rev, dir, err, want)
				continue
			}
			wantFile(t, snap, "a", "1")
		}
	}
	for rev, words := range map[string]string{"HEAD~1": "--unshallow", "nothing": "no such branch", "HEAD@{1}": "want a branch", "HEAD^3": "no parent 3"} {
		_, err := At(other+"/shallow", rev)
		wantError(t, err, words)
	}
	wantTip(t, open(t, Config{URL: other + "/shallow"}), w.git("rev-parse", "HEAD"))
}

package testenv

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// Not $TMPDIR: the next run must find what a killed one left.
	scratchParent = "/tmp"
	scratchPrefix = "steward-testenv-"
	// claimedFile is written once the directory is locked, so that a sweep
	// cannot mistake a new directory for an abandoned one.
	claimedFile = "claimed"
)

//go:embed scripts/janitor.sh
var janitorScript string

// A scratch is all that an environment has on the machine: a directory, locked
// while it is in use, and a cgroup of the same name for every process. A janitor
// process removes both when this process lets go of them or dies.
type scratch struct {
	dir, cgroup string
	janitor     *exec.Cmd
	lifeline    io.Closer
}

func newScratch(cgroups string) (*scratch, error) {
	dir, err := os.MkdirTemp(scratchParent, scratchPrefix)
	if err != nil {
		return nil, err
	}
	s, err := claim(dir, cgroups)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, claimedFile), nil, 0o600), os.Mkdir(s.cgroup, 0o755)); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// claim locks dir and hands the lock to a new janitor. It fails if dir is in use.
func claim(dir, cgroups string) (*scratch, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	s := &scratch{dir: dir, cgroup: filepath.Join(cgroups, filepath.Base(dir))}
	s.janitor = command(script("janitor", janitorScript, s.dir, s.cgroup)...)
	s.janitor.ExtraFiles = []*os.File{lock}
	if s.lifeline, err = s.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	return s, s.janitor.Start()
}

func (s *scratch) remove() error {
	if err := errors.Join(s.lifeline.Close(), s.janitor.Wait()); err != nil {
		return fmt.Errorf("remove %s and %s: %w", s.dir, s.cgroup, err)
	}
	return nil
}

// sweep removes the environments of runs that were killed along with their janitors.
func sweep(cgroups string) {
	claims, _ := filepath.Glob(filepath.Join(scratchParent, scratchPrefix+"*", claimedFile))
	for _, file := range claims {
		dir := filepath.Dir(file)
		// Anyone can create a name in /tmp.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Sys().(*syscall.Stat_t).Uid != 0 {
			continue
		}
		if s, err := claim(dir, cgroups); err == nil {
			_ = s.remove() // Not this run's failure, and the next sweep tries again.
		}
	}
}

func cgroupMount() (string, error) {
	for _, dir := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		var fs unix.Statfs_t
		if unix.Statfs(dir, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
			return dir, nil
		}
	}
	return "", errors.New("cgroup v2 is not mounted under /sys/fs/cgroup")
}

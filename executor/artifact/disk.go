//go:build linux

package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	// A download leaves free a twentieth of its file system, or maxReserve if that is less.
	reserveShare = 20
	maxReserve   = 1 << 30
	// maxInodeReserve takes the place of maxReserve for inodes, which many small files use up first.
	maxInodeReserve = 1 << 16
	// measureEvery is how much is written between two looks at the disk, which others fill too.
	measureEvery = 1 << 20
	// blockSize is what an entry of an archive is taken to need, beside its data.
	blockSize = 4096
)

var errNoRoom = errors.New("the disk is too full")

// Size words a number of bytes.
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// space is a file system's.
type space struct {
	// free and total are in bytes.
	free, total int64
	// inodes is 0 if the file system makes them as it needs them.
	freeInodes, inodes uint64
}

func measure(dir string) (space, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	block := int64(stat.Bsize) //nolint:unconvert // the type varies by architecture
	return space{free: int64(stat.Bavail) * block, total: int64(stat.Blocks) * block, freeInodes: stat.Ffree, inodes: stat.Files}, err
}

// diskGuard keeps one download from taking the room that running units need.
type diskGuard struct {
	dir     string
	measure func(dir string) (space, error)
	// allowed is how much may be written before the next look.
	allowed int64
}

// check says why some more bytes do not fit.
func (d *diskGuard) check(bytes int64) error {
	s, err := d.measure(d.dir)
	if err != nil {
		return err
	}
	if reserve := min(s.total/reserveShare, maxReserve); s.free-bytes < reserve {
		return fmt.Errorf("%w: it would leave less than %s free in %s", errNoRoom, Size(reserve), d.dir)
	}
	if reserve := min(s.inodes/reserveShare, maxInodeReserve); s.freeInodes < reserve {
		return fmt.Errorf("%w: it would leave fewer than %d inodes free in %s", errNoRoom, reserve, d.dir)
	}
	return nil
}

// take accounts for some bytes that are about to be written.
func (d *diskGuard) take(bytes int64) error {
	if bytes > d.allowed {
		if err := d.check(max(bytes, measureEvery)); err != nil {
			return err
		}
		d.allowed = max(bytes, measureEvery)
	}
	d.allowed -= bytes
	return nil
}

// guard returns a writer that fails before the disk gets too full, and once ctx has ended.
func (d *diskGuard) guard(ctx context.Context, w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := d.take(int64(len(p))); err != nil {
			return 0, err
		}
		return w.Write(p)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// flush puts on the disk all that has been written to a folder's file system. That is far quicker than a sync of each file.
func flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}

// mountedKeys returns those of some keys whose entries a process has mounted. A run can outlive its version, as under
// OnChange=none, and would lose its files if the entry were deleted.
func mountedKeys(keys []string) map[string]bool {
	mounted := map[string]bool{}
	seen := map[string]bool{}
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, process := range processes {
		namespace, _ := os.Readlink(process + "/ns/mnt") // If that is not allowed, the table may still be read.
		if seen[namespace] {
			continue
		}
		table, err := os.ReadFile(process + "/mountinfo")
		if err != nil {
			continue // The process has ended.
		}
		seen[namespace] = namespace != ""
		for _, key := range keys {
			mounted[key] = mounted[key] || strings.Contains(string(table), "/"+key+" ")
		}
	}
	return mounted
}

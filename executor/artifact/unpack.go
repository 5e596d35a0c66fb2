//go:build linux

package artifact

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// limits bound what one archive unpacks to.
type limits struct{ entries, bytes int64 }

var defaultLimits = limits{entries: 1_000_000, bytes: 128 << 30}

const (
	// maxWindow is the memory that a zstd stream may ask for. It is what the zstd program allows by default.
	maxWindow = 128 << 20
	// maxPath is the kernel's limit, for an entry's name and for a link's target.
	maxPath = 4096
)

// unpacker writes one archive's entries into a folder, and nowhere else. All of them belong to root, and anyone may
// read them. Of an entry's mode it keeps only whether it is executable.
type unpacker struct {
	ctx    context.Context
	root   *os.Root
	disk   *diskGuard
	limits limits
	// used is what counts against the limits so far.
	used limits
}

// entry is one item of an archive. link is the target of a symbolic or hard link.
type entry struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	link     string
	hardLink bool
	data     io.Reader
}

func (u *unpacker) unpack(archive io.ReaderAt, size int64) error {
	r := bufio.NewReader(io.NewSectionReader(archive, 0, size))
	head, _ := r.Peek(headSize) // A short file is judged by what it has.
	switch formatOf(head) {
	case plainTar:
		return u.unpackTar(r)
	case gzipTar:
		plain, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		return u.unpackTar(plain)
	case zstdTar:
		plain, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
		defer plain.Close()
		return u.unpackTar(plain)
	case xzTar:
		plain, err := xz.NewReader(r)
		if err != nil {
			return err
		}
		return u.unpackTar(plain)
	case zipFile:
		return u.unpackZip(archive, size)
	}
	return errNotArchive
}

func (u *unpacker) unpackTar(r io.Reader) error {
	archive := tar.NewReader(r)
	for {
		h, err := archive.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case h.Typeflag == tar.TypeXGlobalHeader:
			continue // git archive writes the commit there.
		}
		err = u.add(entry{name: h.Name, mode: h.FileInfo().Mode(), modified: h.ModTime, link: h.Linkname, hardLink: h.Typeflag == tar.TypeLink, data: archive})
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) unpackZip(r io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		if err := u.addZipped(f); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) addZipped(f *zip.File) error {
	data, err := f.Open()
	if err != nil {
		return err
	}
	defer data.Close()
	e := entry{name: f.Name, mode: f.Mode(), modified: f.Modified, data: data}
	if e.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(data, maxPath))
		if err != nil {
			return err
		}
		e.link = string(target)
	}
	return u.add(e)
}

// count accounts for an entry, or for a folder that only the name of one implies.
func (u *unpacker) count() error {
	u.used.entries++
	if u.used.entries > u.limits.entries {
		return fmt.Errorf("the archive has more than %d entries", u.limits.entries)
	}
	return cmp.Or(u.ctx.Err(), u.disk.take(blockSize))
}

func (u *unpacker) add(e entry) error {
	if err := u.count(); err != nil {
		return err
	}
	err := u.create(path.Clean(e.name), e)
	if failure, is := errors.AsType[*fs.PathError](err); is {
		err = failure.Err
	}
	if err != nil {
		return fmt.Errorf("%.200q: %w", e.name, err)
	}
	return nil
}

func (u *unpacker) create(name string, e entry) error {
	switch {
	case !fs.ValidPath(strings.ToValidUTF8(name, "?")):
		return errors.New("it lies outside the archive's folder")
	case len(name) > maxPath:
		return fmt.Errorf("its name has more than %d bytes", maxPath)
	case e.hardLink && path.Clean(e.link) == name:
		// That is how GNU tar writes a file which it is given twice.
		_, err := u.root.Lstat(name)
		return err
	}
	if err := u.makeParents(name); err != nil {
		return err
	}
	if e.mode.IsDir() {
		return u.makeFolder(name)
	}
	// Of two entries with one name the later counts, and is not written through the earlier.
	if err := u.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case e.hardLink:
		return u.root.Link(path.Clean(e.link), name)
	case e.mode&fs.ModeSymlink != 0:
		return u.root.Symlink(e.link, name)
	case e.mode.IsRegular():
		return u.writeFile(name, e)
	}
	return errors.New("it is a device, a pipe or a socket")
}

func (u *unpacker) isFolder(name string) bool {
	info, err := u.root.Stat(name)
	return err == nil && info.IsDir()
}

// makeParents makes the folders above an entry that the archive has not listed.
func (u *unpacker) makeParents(name string) error {
	parent := path.Dir(name)
	if parent == "." || u.isFolder(parent) {
		return nil
	}
	if err := u.count(); err != nil {
		return err
	}
	if err := u.makeParents(parent); err != nil {
		return err
	}
	return u.makeFolder(parent)
}

// makeFolder makes a folder that anyone may enter, whatever the umask is.
func (u *unpacker) makeFolder(name string) error {
	if u.isFolder(name) {
		return nil
	}
	if err := u.root.Mkdir(name, 0o755); err != nil {
		return err
	}
	return u.root.Chmod(name, 0o755)
}

func (u *unpacker) writeFile(name string, e entry) error {
	f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if e.mode&0o111 != 0 {
		mode = 0o755
	}
	written, err := io.Copy(u.disk.guard(u.ctx, f), io.LimitReader(e.data, u.limits.bytes-u.used.bytes+1))
	u.used.bytes += written
	if err := cmp.Or(err, f.Chmod(mode), f.Close()); err != nil {
		return err
	}
	if u.used.bytes > u.limits.bytes {
		return fmt.Errorf("the archive unpacks to more than %s", Size(u.limits.bytes))
	}
	return u.root.Chtimes(name, e.modified, e.modified)
}

package artifact

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tarOf gives each regular file its own name as its content.
func tarOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		var data []byte
		if h.Typeflag == 0 {
			data = []byte(h.Name)
		}
		h.Size = int64(len(data))
		must(0, w.WriteHeader(&h))
		must(w.Write(data))
	}
	must(0, w.Close())
	return out.Bytes()
}

func compressed(data []byte, open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func roomy(string) (space, error) { return space{free: 1 << 40, total: 1 << 40}, nil }

// unpackBeside unpacks into one of two folders, and fails the test if the other changes.
func unpackBeside(t *testing.T, archive []byte, bounds limits) (listing string, err error) {
	top := t.TempDir()
	inside, outside := filepath.Join(top, "inside"), filepath.Join(top, "outside")
	must(0, os.Mkdir(inside, 0o755))
	must(0, os.Mkdir(outside, 0o755))
	must(0, os.WriteFile(outside+"/own", []byte("own"), 0o600))
	before := list(outside)
	root := must(os.OpenRoot(inside))
	defer root.Close()
	u := unpacker{ctx: context.Background(), root: root, disk: &diskGuard{measure: roomy}, limits: bounds}
	err = u.unpack(bytes.NewReader(archive), int64(len(archive)))
	if after := list(outside); after != before || len(must(os.ReadDir(top))) != 2 {
		t.Fatalf("the archive has written outside its folder: %s", list(top))
	}
	return list(inside), err
}

func list(dir string) string {
	var lines []string
	must(0, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		content, _ := os.Readlink(path)
		if e.Type().IsRegular() {
			content = string(must(os.ReadFile(path)))
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprint(path[len(dir)+1:], " ", must(e.Info()).Mode(), " ", content)))
		return nil
	}))
	return strings.Join(lines, "\n")
}

func sampleTar() []byte {
	return tarOf(
		tar.Header{Name: "./", Typeflag: tar.TypeDir, Mode: 0o700},
		tar.Header{Name: "bin/app", Mode: 0o6700},
		tar.Header{Name: "data", Mode: 0o666},
		tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/usr/bin/python3"},
	)
}

func sampleZip() []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range []struct {
		name, data string
		mode       fs.FileMode
	}{{"bin/app", "bin/app", 0o700 | fs.ModeSetuid}, {"data", "data", 0o666}, {"link", "/usr/bin/python3", fs.ModeSymlink | 0o777}} {
		h := &zip.FileHeader{Name: f.name, Method: zip.Deflate}
		h.SetMode(f.mode)
		must(io.WriteString(must(w.CreateHeader(h)), f.data))
	}
	must(0, w.Close())
	return out.Bytes()
}

func TestEveryFormatGivesTheSameReadableFiles(t *testing.T) {
	const want = "bin drwxr-xr-x\nbin/app -rwxr-xr-x bin/app\ndata -rw-r--r-- data\nlink Lrwxrwxrwx /usr/bin/python3"
	for name, archive := range map[string][]byte{
		"tar":  sampleTar(),
		"gzip": compressed(sampleTar(), func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"zstd": compressed(sampleTar(), func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		"xz":   compressed(sampleTar(), func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) }),
		"zip":  sampleZip(),
	} {
		if got, err := unpackBeside(t, archive, defaultLimits); got != want || err != nil {
			t.Errorf("%s gives %v:\n%s", name, err, got)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	link := tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "../outside"}
	for _, c := range []struct {
		want    string
		archive []byte
	}{
		{"outside the archive's folder", tarOf(tar.Header{Name: "../outside/new"})},
		{"outside the archive's folder", tarOf(tar.Header{Name: "a/../../outside/new"})},
		{`"link/new"`, tarOf(link, tar.Header{Name: "link/new"})},
		{"escapes", tarOf(tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../outside/own"})},
		{"escapes", tarOf(link, tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "link/own"})},
		{"a device, a pipe or a socket", tarOf(tar.Header{Name: "pipe", Typeflag: tar.TypeFifo})},
		{"more than 3 entries", tarOf(tar.Header{Name: "a"}, tar.Header{Name: "b"}, tar.Header{Name: "c"}, tar.Header{Name: "d"})},
		{"more than 3 entries", tarOf(tar.Header{Name: "a/b/c/d"})},
		{"more than 4096 bytes", tarOf(tar.Header{Name: strings.Repeat("a/", 4096) + "a"})},
		{"more than 20 B", tarOf(tar.Header{Name: "eleven-long"}, tar.Header{Name: "eleven-more"})},
		{"neither a zip nor a tar", []byte("<html>")},
		{"unexpected EOF", tarOf(tar.Header{Name: "eleven-long"})[:515]},
	} {
		if _, err := unpackBeside(t, c.archive, limits{entries: 3, bytes: 20}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestALaterEntryReplacesALinkAndIsNotWrittenThroughIt(t *testing.T) {
	archive := tarOf(
		tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "../outside/own"}, tar.Header{Name: "a"},
		tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "./a"},
	)
	if got, err := unpackBeside(t, archive, defaultLimits); got != "a -rw-r--r-- a\nb -rw-r--r-- a" || err != nil {
		t.Errorf("got %v:\n%s", err, got)
	}
}

func TestManySmallFilesLeaveSomeInodes(t *testing.T) {
	const inodes = 10_000
	dir := t.TempDir()
	root := must(os.OpenRoot(dir))
	defer root.Close()
	freeInodes := func() int { return 1000 - len(must(os.ReadDir(dir))) }
	measure := func(string) (space, error) {
		return space{free: 1 << 40, total: 1 << 40, freeInodes: uint64(freeInodes()), inodes: inodes}, nil
	}
	var headers []tar.Header
	for i := range 1000 {
		headers = append(headers, tar.Header{Name: fmt.Sprint(i)})
	}
	archive := tarOf(headers...)
	u := unpacker{ctx: t.Context(), root: root, disk: &diskGuard{measure: measure}, limits: defaultLimits}
	if err := u.unpack(bytes.NewReader(archive), int64(len(archive))); !errors.Is(err, errNoRoom) || freeInodes() == 0 {
		t.Errorf("got %v, with %d inodes left", err, freeInodes())
	}
}

func TestAFileThatTarWasGivenTwiceIsKept(t *testing.T) {
	archive := tarOf(tar.Header{Name: "./a"}, tar.Header{Name: "./a", Typeflag: tar.TypeLink, Linkname: "./a"})
	if got, err := unpackBeside(t, archive, defaultLimits); got != "a -rw-r--r-- ./a" || err != nil {
		t.Errorf("got %v:\n%s", err, got)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(sampleTar())
	f.Add(sampleZip())
	f.Fuzz(func(t *testing.T, archive []byte) {
		_, _ = unpackBeside(t, archive, limits{entries: 100, bytes: 1 << 20}) // It checks what matters.
	})
}

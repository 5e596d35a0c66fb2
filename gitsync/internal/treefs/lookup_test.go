package treefs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/sys/unix"
)

// inMemory is an objects.Reader for objects that a test has made.
type inMemory map[plumbing.Hash]plumbing.EncodedObject

func (m inMemory) Has(id plumbing.Hash) bool                               { return m[id] != nil }
func (m inMemory) Size(id plumbing.Hash) (int64, error)                    { return m[id].Size(), nil }
func (m inMemory) Object(id plumbing.Hash) (plumbing.EncodedObject, error) { return m[id], nil }

func (m inMemory) blob(name string, mode filemode.FileMode, content string) object.TreeEntry {
	blob := &plumbing.MemoryObject{}
	blob.SetType(plumbing.BlobObject)
	_, _ = blob.Write([]byte(content))
	m[blob.Hash()] = blob
	return object.TreeEntry{Name: name, Mode: mode, Hash: blob.Hash()}
}

func (m inMemory) tree(t *testing.T, name string, entries ...object.TreeEntry) object.TreeEntry {
	encoded := &plumbing.MemoryObject{}
	check(t, (&object.Tree{Entries: entries}).Encode(encoded))
	m[encoded.Hash()] = encoded
	return object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: encoded.Hash()}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readBeneath has the kernel read a file, and refuse any way to it that leaves dir.
func readBeneath(t *testing.T, dir, name string) (string, error) {
	root, err := os.Open(dir)
	check(t, err)
	defer root.Close()
	for {
		fd, err := unix.Openat2(int(root.Fd()), name, &unix.OpenHow{Flags: unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH})
		if err == unix.EAGAIN { // A rename or a mount anywhere on the machine raced with "..".
			continue
		}
		if err != nil {
			return "", err
		}
		defer unix.Close(fd)
		content := make([]byte, 16)
		n, err := unix.Read(fd, content)
		return string(content[:max(n, 0)]), err
	}
}

// The same tree is built in memory and on disk, with two symlinks that lead anywhere.
func FuzzLookupAgreesWithTheKernel(f *testing.F) {
	f.Add("d", "../a", "l/m")
	f.Add("d/m", "../l", "l")
	f.Add("d/../../a", "/a", "l")
	f.Add("a/", "..", "d/m/l")
	f.Add("./d//b", ".", "d/m/m/b")
	f.Fuzz(func(t *testing.T, outerTarget, innerTarget, name string) {
		all := outerTarget + innerTarget + name
		if outerTarget == "" || innerTarget == "" || !fs.ValidPath(name) || len(all) > 200 || strings.Contains(all, "\x00") {
			return // The kernel has rules of its own for these.
		}
		stored := inMemory{}
		root := stored.tree(t, "",
			stored.blob("a", filemode.Regular, "A"),
			stored.tree(t, "d", stored.blob("b", filemode.Regular, "B"), stored.blob("m", filemode.Symlink, innerTarget)),
			stored.blob("l", filemode.Symlink, outerTarget),
		)
		dir := t.TempDir()
		check(t, os.Mkdir(filepath.Join(dir, "d"), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("A"), 0o600))
		check(t, os.WriteFile(filepath.Join(dir, "d/b"), []byte("B"), 0o600))
		check(t, os.Symlink(innerTarget, filepath.Join(dir, "d/m")))
		check(t, os.Symlink(outerTarget, filepath.Join(dir, "l")))

		want, wantErr := readBeneath(t, dir, name)
		got, err := New(stored, root.Hash, SizeLimit{Bytes: 1, Err: syscall.EFBIG}).ReadFile(name)
		if string(got) != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("got %q, %v; the kernel gives %q, %v", got, err, want, wantErr)
		}
	})
}

package gitsync

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"steward/gitsync/internal/failure"
	"steward/internal/statefile"
)

const (
	packExt       = ".pack"
	indexExt      = ".idx"
	emptyPackSize = 32 // a header and a checksum
)

// A pack is a self-contained Git packfile and its index.
type pack struct {
	path   string // without an extension
	size   int64
	synced bool // guarded by Source.saving

	mu   sync.Mutex // go-git's reads are not safe for concurrent use
	file *packfile.Packfile
}

// writePack stores what produce writes. It returns nil if that holds no object.
func (s *Source) writePack(produce func(io.Writer) error) (*pack, error) {
	w := &packWriter{dir: s.cfg.Dir}
	err := produce(w)
	if w.file == nil {
		return nil, err
	}
	defer w.file.Close()
	p := &pack{path: w.file.Name()[:len(w.file.Name())-len(packExt)]}
	if err == nil && w.size != emptyPackSize {
		if err = p.finish(w.file, s.cache); err == nil {
			return p, nil
		}
	}
	p.remove()
	return nil, err
}

// A packWriter makes its file on the first write, so an idle poll touches no disk.
type packWriter struct {
	dir  string
	file *os.File
	size int
}

func (w *packWriter) Write(b []byte) (n int, err error) {
	if w.file == nil {
		if err := os.MkdirAll(w.dir, 0o700); err != nil {
			return 0, diskError(err)
		}
		// Names sort by age, which puts the full clone first.
		if w.file, err = os.CreateTemp(w.dir, fmt.Sprintf("%d-*%s", time.Now().UnixNano(), packExt)); err != nil {
			return 0, diskError(err)
		}
	}
	n, err = w.file.Write(b)
	w.size += n
	return n, diskError(err)
}

// diskError drops the file's random name, which would differ on each attempt.
func diskError(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Errorf(failure.Storage, "cannot write the clone in %s: %v", filepath.Dir(e.Path), e.Err) //nolint:errorlint // must not pass for a network error
	}
	return err
}

// finish indexes and opens a pack that was just written to f.
func (p *pack) finish(f *os.File, objects cache.Object) error {
	index, err := indexPack(f)
	if err != nil {
		return failure.Errorf(failure.Protocol, "received a broken pack: %w", err)
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	if err := os.WriteFile(p.path+indexExt, encoded.Bytes(), 0o600); err != nil {
		return diskError(err)
	}
	return p.open(index, objects)
}

func loadPack(path string, objects cache.Object) (*pack, error) {
	f, err := os.Open(path + indexExt)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(f).Decode(index); err != nil {
		return nil, err
	}
	p := &pack{path: path}
	return p, p.open(index, objects)
}

func (p *pack) open(index *idxfile.MemoryIndex, objects cache.Object) error {
	info, err := os.Stat(p.path + packExt)
	if err != nil {
		return err
	}
	f, err := osfs.Default.Open(p.path + packExt)
	if err != nil {
		return err
	}
	var sum plumbing.Hash
	if _, err := f.ReadAt(sum[:], info.Size()-int64(len(sum))); err != nil || sum != index.PackfileChecksum {
		return errors.Join(errors.New("the pack does not match its index"), f.Close())
	}
	p.size = info.Size()
	p.file = packfile.NewPackfileWithCache(index, nil, f, objects, 0)
	return nil
}

func (p *pack) has(id plumbing.Hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	ok, err := p.file.Contains(id)
	return ok && err == nil
}

func (p *pack) object(id plumbing.Hash) (plumbing.EncodedObject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.file.Get(id)
}

func (p *pack) objectSize(id plumbing.Hash) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, err := p.file.FindOffset(id)
	if err != nil {
		return 0, err
	}
	return p.file.GetSizeByOffset(offset)
}

func (p *pack) sync() error {
	if _, err := os.Stat(p.path + packExt); err != nil || p.synced {
		return err
	}
	for _, ext := range []string{packExt, indexExt} {
		if err := statefile.Sync(p.path + ext); err != nil {
			return err
		}
	}
	p.synced = true
	return nil
}

func (p *pack) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.file.Close() // it was only read
}

// remove deletes the files. What it cannot delete is met again at the next start.
func (p *pack) remove() {
	_ = os.Remove(p.path + indexExt)
	_ = os.Remove(p.path + packExt)
}

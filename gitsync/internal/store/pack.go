package store

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"steward/internal/statefile"
)

const (
	packExt  = ".pack"
	indexExt = ".idx"
)

var errIndexMismatch = errors.New("the pack does not match its index")

// A pack is an open, self-contained Git pack and its index.
type pack struct {
	path    string // without an extension
	size    int64
	objects int64
	synced  bool        // guarded by Store.saving
	raw     io.ReaderAt // the open file, for reads that need no lock

	mu   sync.Mutex // go-git's reads are not safe for concurrent use
	file *packfile.Packfile
}

// loadPack opens a pack whose index is on disk.
func loadPack(path string, objectCache cache.Object) (*pack, error) {
	file, err := os.Open(path + indexExt)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(file).Decode(index); err != nil {
		return nil, err
	}
	return openPack(path, index, objectCache)
}

// openPack opens a pack, if it ends in the checksum that the index expects.
func openPack(path string, index *idxfile.MemoryIndex, objectCache cache.Object) (*pack, error) {
	info, err := os.Stat(path + packExt)
	if err != nil {
		return nil, err
	}
	file, err := osfs.Default.Open(path + packExt)
	if err != nil {
		return nil, err
	}
	var checksum plumbing.Hash
	_, err = file.ReadAt(checksum[:], info.Size()-int64(len(checksum)))
	if err != nil || checksum != index.PackfileChecksum {
		_ = file.Close() // It was only read.
		return nil, errIndexMismatch
	}
	count, _ := index.Count() // It cannot fail for an index in memory.
	return &pack{path: path, size: info.Size(), objects: count, raw: file, file: packfile.NewPackfileWithCache(index, nil, file, objectCache, 0)}, nil
}

// removePack deletes a pack's files. What it cannot delete is met again at the next start.
func removePack(path string) {
	_ = os.Remove(path + indexExt)
	_ = os.Remove(path + packExt)
}

func (p *pack) has(id plumbing.Hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	found, err := p.file.Contains(id)
	return found && err == nil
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

// sync makes the files durable. On later calls it only checks that the pack is still there.
func (p *pack) sync() error {
	if _, err := os.Stat(p.path + packExt); err != nil {
		return err
	}
	if p.synced {
		return nil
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
	_ = p.file.Close() // It was only read.
}

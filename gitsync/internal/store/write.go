package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"steward/gitsync/internal/failure"
)

// emptyPackSize is the length of a pack that has only its header and its checksum.
const emptyPackSize = 32

// writePack stores, indexes and opens the pack that produce writes. It returns
// nil if that holds no object. Unless it returns a pack, it leaves no file behind.
func (s *Store) writePack(produce func(io.Writer) error) (*pack, error) {
	w := &packWriter{dir: s.cfg.Dir}
	err := produce(w)
	if w.file == nil {
		return nil, err
	}
	defer w.file.Close()
	path := strings.TrimSuffix(w.file.Name(), packExt)
	var written *pack
	if err == nil && w.size != emptyPackSize {
		written, err = s.indexAndOpen(path, w.file)
	}
	if written == nil {
		removePack(path)
	}
	return written, err
}

func (s *Store) indexAndOpen(path string, file io.ReadSeeker) (*pack, error) {
	index, err := buildIndex(file)
	if errors.Is(err, errDeltaTooLarge) {
		return nil, err
	}
	if err != nil {
		return nil, brokenPack(err)
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path+indexExt, encoded.Bytes(), 0o600); err != nil {
		return nil, diskError(err)
	}
	opened, err := openPack(path, index, s.cfg.Cache)
	if errors.Is(err, errIndexMismatch) {
		return nil, brokenPack(err) // Something follows the pack's checksum.
	}
	return opened, diskError(err)
}

// A packWriter makes its file on the first write, so an idle poll touches no disk.
type packWriter struct {
	dir  string
	file *os.File
	size int64
}

func (w *packWriter) Write(b []byte) (int, error) {
	if w.file == nil {
		if err := w.create(); err != nil {
			return 0, diskError(err)
		}
	}
	n, err := w.file.Write(b)
	w.size += int64(n)
	return n, diskError(err)
}

func (w *packWriter) create() (err error) {
	// The folder may have been deleted since the store was opened.
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	w.file, err = os.CreateTemp(w.dir, fmt.Sprintf("%d-*%s", time.Now().UnixNano(), packExt))
	return err
}

func brokenPack(cause error) error {
	return failure.Errorf(failure.Protocol, "received a broken pack: %w", cause)
}

// diskError drops the file's random name, which would differ on each attempt.
func diskError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Errorf(failure.Storage, "cannot write the clone in %s: %w", filepath.Dir(pathErr.Path), pathErr.Err)
	}
	return err
}

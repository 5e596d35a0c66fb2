// Package statefile keeps small JSON files that must survive a crash and be read by later releases.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrDamaged means that a file is not what Save wrote.
var ErrDamaged = errors.New("it is damaged")

// File is where one value of type T is kept, and the version of its format.
type File[T any] struct {
	Path   string
	Format int
}

type envelope[T any] struct {
	Format int `json:"format"`
	State  T   `json:"state"`
}

// Load returns the saved value, or the zero value if there is no file. It refuses a newer format.
func (f File[T]) Load() (value T, err error) {
	data, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	var e envelope[T]
	err = json.Unmarshal(data, &e)
	// The format is checked first, because a newer one may not decode, and is not damage.
	if e.Format > f.Format {
		return value, fmt.Errorf("%s has format %d, and this stewardd reads format %d; install the newer stewardd again", f.Path, e.Format, f.Format)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w: %w", f.Path, ErrDamaged, err)
	}
	return e.State, nil
}

// Save replaces the value, atomically and durably.
func (f File[T]) Save(value T) error {
	data, err := json.Marshal(envelope[T]{f.Format, value})
	if err != nil {
		return err
	}
	if err := Replace(f.Path, data, 0o600); err != nil {
		return err
	}
	return Sync(filepath.Dir(f.Path))
}

// Remove deletes the file durably, which works even on a full disk.
func (f File[T]) Remove() error {
	if err := os.Remove(f.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return Sync(filepath.Dir(f.Path))
}

// Sync makes a file's content, or a directory's entries, durable.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

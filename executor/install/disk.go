package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

func (s *Store) exists(path string) bool {
	_, err := os.Lstat(s.at(path))
	return err == nil
}

func (s *Store) holds(f manifest.File) bool {
	info, err := os.Lstat(s.at(f.Path))
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(f.Data)) {
		return false
	}
	data, err := os.ReadFile(s.at(f.Path))
	return err == nil && bytes.Equal(data, f.Data)
}

// write replaces a file under /run: atomically, but with no sync.
func write(path string, data []byte, mode fs.FileMode) error {
	temp := filepath.Join(filepath.Dir(path), tempName)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(temp, data, mode)
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return failure(record.CannotWrite, err, path)
	}
	return nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *Store) at(path ...string) string { return filepath.Join(s.root, filepath.Join(path...)) }

// list returns the names in a directory, which need not exist.
func (s *Store) list(dir string) ([]string, error) {
	f, err := os.Open(s.at(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	return slices.DeleteFunc(names, func(name string) bool { return name == tempName }), err
}

package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"steward/manifest"
)

// maxFileSize is far above any real file, and lets the reader of YAML refuse what is too large.
const maxFileSize = 4 << 20

var errBeingWritten = errors.New("a program is still writing it")

// GoodFiles is the metadata of each of the host's files when it was last read without fault.
type GoodFiles map[string]manifest.Layer

func (g GoodFiles) in(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g)), func(path string) bool { return filepath.Dir(path) != filepath.Clean(dir) })
}

// ReadMetadata merges the settings file, the metadata folder's files in order of name, the variable
// and the flag. A file that cannot be read keeps its values in last. unfinished says that some file
// is being written, and is worth reading again soon.
func (c *Config) ReadMetadata(last GoodFiles) (host HostMetadata, good GoodFiles, unfinished bool) {
	paths, err := c.metadataFiles(last)
	var problems []string
	if err != nil {
		problems = append(problems, err.Error())
	}
	var sources []metadataSource
	good = GoodFiles{}
	for _, path := range paths {
		layer, err := c.readMetadataFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, errBeingWritten):
			layer, unfinished = last[path], true
		case err != nil:
			layer, problems = last[path], append(problems, err.Error())
		}
		good[path], sources = layer, append(sources, metadataSource{path, layer})
	}
	host = merge(append(sources, c.metadata...))
	host.Problems = problems
	return host, good, unfinished
}

// metadataFiles lists the files, weakest first. If the folder cannot be listed, it has what it last had.
func (c *Config) metadataFiles(last GoodFiles) ([]string, error) {
	paths := []string{c.File}
	entries, err := os.ReadDir(c.MetadataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return append(paths, last.in(c.MetadataDir)...), err
	}
	for _, entry := range entries {
		name := entry.Name()
		if ext := strings.ToLower(filepath.Ext(name)); (ext == ".yaml" || ext == ".yml") && name[0] != '.' {
			paths = append(paths, filepath.Join(c.MetadataDir, name))
		}
	}
	return paths, nil
}

func (c *Config) readMetadataFile(path string) (manifest.Layer, error) {
	data, err := readFinished(path)
	if err != nil {
		return nil, err
	}
	if path != c.File {
		layer, problems := manifest.ReadHostMetadata(path, data)
		return layer, asError(problems)
	}
	settings, err := parseSettings(path, data)
	listed, ok := settings.Values["metadata"]
	if err != nil || !ok {
		return settings.Metadata, err
	}
	layer, err := parseMetadata(listed.Values)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, listed.Line, err)
	}
	return layer, nil
}

// readFinished reads a file that nobody has open for writing. `script > file` leaves it empty until
// the script ends, and to take that for no metadata would move units.
func readFinished(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); errors.Is(err, unix.EAGAIN) {
		return nil, errBeingWritten
	}
	return io.ReadAll(io.LimitReader(f, maxFileSize))
}

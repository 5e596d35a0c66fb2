package config

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"steward/manifest/metadata"
)

// maxFileSize is far above any real file, and lets the reader of YAML refuse what is too large.
const maxFileSize = 4 << 20

var errBeingWritten = errors.New("a program is still writing it")

// GoodFiles is the metadata of each of the host's files when it was last read without fault.
type GoodFiles map[string]metadata.Layer

// pathsIn lists, in order, the files that are directly in dir.
func (g GoodFiles) pathsIn(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g)), func(path string) bool { return filepath.Dir(path) != filepath.Clean(dir) })
}

// ReadMetadata merges the settings file, the metadata folder's files in order of name, the variable
// and the flag. A file that cannot be read keeps its values in last. unfinished says that some file
// is being written, and is worth reading again soon.
func (c *Config) ReadMetadata(last GoodFiles) (host HostMetadata, good GoodFiles, unfinished bool) {
	var faults []*FileError
	paths, err := c.metadataFiles(last)
	if err != nil {
		faults = append(faults, unreadable(c.MetadataDir, "the folder", err))
	}
	var sources []metadataSource
	good = GoodFiles{}
	for _, path := range paths {
		layer := last[path]
		data, err := readFinished(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, errBeingWritten):
			unfinished = true
		case err != nil:
			faults = append(faults, unreadable(path, "the file", err))
		default:
			parsed, errs := c.metadataIn(path, data)
			if len(errs) == 0 {
				layer = parsed
			}
			faults = append(faults, errs...)
		}
		layer, errs := withoutSecrets(path, layer)
		faults = append(faults, errs...)
		good[path] = layer
		sources = append(sources, metadataSource{path, layer})
	}
	host = merge(append(sources, c.metadata...))
	host.dropNeedlessNulls()
	host.Errors = faults
	return host, good, unfinished
}

// withoutSecrets leaves out the keys that are the names of secret settings. One space too many puts such
// a setting under metadata, which the whole cluster can read.
func withoutSecrets(path string, layer metadata.Layer) (metadata.Layer, []*FileError) {
	kept := maps.Clone(layer)
	var faults []*FileError
	for _, key := range slices.Sorted(maps.Keys(layer)) {
		if isSecretSetting(key, layer[key]) {
			delete(kept, key)
			faults = append(faults, &FileError{
				Path: path, Message: key + " is a secret setting, so it is left out of the metadata",
				Hint: "put it at the start of a line in the settings file, or give the metadata another key",
			})
		}
	}
	return kept, faults
}

// isSecretSetting reports whether some metadata looks like a secret setting, under its key or under the
// name of its variable, or like the repository's address with credentials in it.
func isSecretSetting(key string, value *string) bool {
	name := strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(key, "_", "-")), "steward-")
	if name == "repo" && value != nil {
		address, err := url.Parse(*value)
		return err == nil && address.User != nil && address.Scheme != "ssh"
	}
	return isSecret(name)
}

// metadataFiles lists the files, weakest first. If the folder cannot be listed, its files are taken from last.
func (c *Config) metadataFiles(last GoodFiles) ([]string, error) {
	paths := []string{c.File}
	entries, err := os.ReadDir(c.MetadataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return append(paths, last.pathsIn(c.MetadataDir)...), err
	}
	for _, entry := range entries {
		name := entry.Name()
		ext := strings.ToLower(filepath.Ext(name))
		isHidden := strings.HasPrefix(name, ".")
		if (ext == ".yaml" || ext == ".yml") && !isHidden {
			paths = append(paths, filepath.Join(c.MetadataDir, name))
		}
	}
	return paths, nil
}

// metadataIn reads the metadata in the settings file, or in a file of the metadata folder.
func (c *Config) metadataIn(path string, data []byte) (metadata.Layer, []*FileError) {
	if path != c.File {
		return parseMetadataFile(path, data)
	}
	file, errs := parseSettings(path, data)
	listed, isListed := file.values["metadata"]
	if len(errs) > 0 || !isListed {
		return file.metadata, errs
	}
	layer, err := parseMetadata(listed)
	if err != nil {
		return nil, []*FileError{newFileError(listed.at, err)}
	}
	return layer, nil
}

// readFinished reads a file that nobody has open for writing. `script > file` leaves it empty until
// the script ends, and to take that for no metadata would move units.
func readFinished(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if isBeingWritten(f) {
		return nil, errBeingWritten
	}
	return io.ReadAll(io.LimitReader(f, maxFileSize))
}

// Package hostfile reads the small text files that people keep on a host:
// tokens, keys and lists of keys.
//
// Its errors leave out the path. A path that cannot be opened may be no path at
// all, but the token or the key itself, pasted into the wrong setting. The
// caller names the setting instead.
package hostfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const byteOrderMark = "\uFEFF"

// Read returns a file's text, without the byte order mark and the carriage
// returns that some editors add.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the file: %w", err)
	}
	text := strings.TrimPrefix(string(data), byteOrderMark)
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// Exists reports whether there is a file or a folder at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Existing returns those of the paths that exist.
func Existing(paths ...string) []string {
	var found []string
	for _, path := range paths {
		if Exists(path) {
			found = append(found, path)
		}
	}
	return found
}

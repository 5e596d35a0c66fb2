// Package clusterkey reads and writes the cluster key, and derives from it
// the certificates with which machines prove to each other that they hold it.
//
// A key file holds one key a line. The first signs this host's certificate and
// all are trusted, so that [Add], [Promote] and [Retire] can change the key
// while the cluster runs.
package clusterkey

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"steward/internal/statefile"
)

const (
	fileMode    = 0o600
	maxFileSize = 16 << 10
	secretSize  = 32
)

var keyLine = regexp.MustCompile(`^steward-key-([1-9][0-9]{0,8})-([0-9a-f]{64})$`)

// A secret is one line of a key file. Its serial says which key is newer.
type secret struct {
	serial int
	bytes  []byte
}

func newSecret(serial int) secret {
	s := secret{serial, make([]byte, secretSize)}
	_, _ = rand.Read(s.bytes) // It is documented never to fail.
	return s
}

// Generate writes a new key to path, which must not exist yet.
func Generate(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("cannot write the cluster key: %w", err)
	}
	// A link cannot overwrite, and shows either the whole key or no file.
	temporary := filepath.Join(dir, ".key-"+rand.Text())
	if err := write(temporary, []secret{newSecret(1)}); err != nil {
		return err
	}
	defer os.Remove(temporary)
	err := os.Link(temporary, path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%q already exists, and a cluster may depend on it; remove it first if you want a new key", path)
	}
	return err
}

// Load reads the key file at path, which only its owner may be able to read.
func Load(path string) (*Key, error) {
	secrets, err := read(path)
	if err != nil {
		return nil, err
	}
	return derive(secrets)
}

func read(path string) ([]secret, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cluster key %q does not exist; copy it from another machine, or start a new cluster with: stewardd keygen %s", path, path)
	case err != nil:
		return nil, fmt.Errorf("cannot read the cluster key: %w", err)
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, fmt.Errorf("cluster key %q is not a file of at most %d KiB; name the file that stewardd keygen wrote", path, maxFileSize>>10)
	case !isPrivate(info.Mode()):
		return nil, fmt.Errorf("cluster key %q has mode %04o, but must be private to its owner; run: chmod 600 %s", path, info.Mode().Perm(), path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster key: %w", err)
	}
	return parse(path, string(text))
}

// isPrivate accepts a read-only file too, which is how systemd passes credentials.
func isPrivate(mode fs.FileMode) bool { return mode.Perm() == 0o600 || mode.Perm() == 0o400 }

// parse reads a key file. Its errors never quote a line, since a damaged key is still mostly a key.
func parse(path, text string) ([]secret, error) {
	const remedy = "copy the file again, unchanged, from another machine"
	var secrets []secret
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		match := keyLine.FindStringSubmatch(line)
		if match == nil {
			return nil, fmt.Errorf("%s:%d: not a cluster key, which is steward-key-N- and 64 hex digits on one line; %s", path, i+1, remedy)
		}
		// The pattern admits only what these two accept.
		serial, _ := strconv.Atoi(match[1])
		bytes, _ := hex.DecodeString(match[2])
		secrets = append(secrets, secret{serial, bytes})
	}
	if len(secrets) == 0 {
		return nil, fmt.Errorf("cluster key %q is empty; %s", path, remedy)
	}
	return secrets, nil
}

func write(path string, secrets []secret) error {
	var text []byte
	for _, s := range secrets {
		text = fmt.Appendf(text, "steward-key-%d-%x\n", s.serial, s.bytes)
	}
	if err := statefile.Replace(path, text, fileMode); err != nil {
		return fmt.Errorf("cannot write the cluster key: %w", err)
	}
	return nil
}

package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"steward/internal/agent"
	"steward/internal/config"
	"steward/internal/record"
)

// prefixFile has the prefix under which the host last ran in an external etcd. Without it, that was the default.
func prefixFile(c *config.Config) string { return filepath.Join(c.StateDir, "etcd-prefix") }

func lastPrefix(c *config.Config) (record.Prefix, error) {
	data, err := os.ReadFile(prefixFile(c))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	last, err := record.ParsePrefix(cmp.Or(strings.TrimSpace(string(data)), string(record.DefaultPrefix)))
	if err != nil {
		return "", fmt.Errorf("%s holds no prefix: %w", prefixFile(c), err)
	}
	return last, nil
}

// checkPrefix keeps a member from changing its prefix by a slip. It would take the empty prefix for a wiped
// store, lead a cluster of its own, and go on running the one-copy units that its real cluster gives to others.
func checkPrefix(c *config.Config) error {
	if len(c.EtcdEndpoints) == 0 || !agent.HasAssignment(c.StateDir) {
		return nil
	}
	last, err := lastPrefix(c)
	if err != nil || last == c.Prefix() {
		return err
	}
	return fmt.Errorf("this host's cluster has the etcd prefix %q, not %q, and under another its units could run twice; "+
		"correct --etcd-prefix or, to move the whole cluster, stop stewardd on every host and write the new prefix to %s on each; "+
		"if this host joined under the first by mistake, delete %s, and it joins as a new machine",
		last, c.Prefix(), prefixFile(c), agent.AssignmentPath(c.StateDir))
}

// notePrefix records the prefix before the host can get an assignment under it.
func notePrefix(c *config.Config) error {
	if last, _ := lastPrefix(c); last == c.Prefix() {
		return nil
	}
	return renameio.WriteFile(prefixFile(c), []byte(c.Prefix()+"\n"), 0o600)
}

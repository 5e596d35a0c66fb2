package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"steward/manifest/metadata"
)

var (
	notInName = regexp.MustCompile(`[^A-Z0-9]`)
	// systemd and the shell read double quotes alike, given these escapes.
	envQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// envFile renders metadata for EnvironmentFile= and for a shell. The prefix keeps a key from
// becoming PATH or LD_PRELOAD. Of keys that give one name, the last in order wins.
func envFile(machine string, metadata metadata.Metadata) []byte {
	text := fmt.Appendf(nil, "STEWARD_MACHINE=\"%s\"\n", envQuoter.Replace(machine))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		name := notInName.ReplaceAllString(strings.ToUpper(key), "_")
		text = fmt.Appendf(text, "STEWARD_META_%s=\"%s\"\n", name, envQuoter.Replace(metadata[key]))
	}
	return text
}

func writeEnvFile(dir, machine string, metadata metadata.Metadata) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, "metadata.env"), envFile(machine, metadata), 0o644, renameio.WithTempDir(dir), renameio.IgnoreUmask())
}

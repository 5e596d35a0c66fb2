package preview

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"steward/manifest"
)

const (
	generated = "presets and overlays"
	// maxShown is the largest file whose lines are compared.
	maxShown = 256 << 10
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("(%d bytes, SHA-256 %x)\n", len(data), sum[:6])
}

// changedLines compares two versions of a copy whose unit is defined at a path.
func changedLines(old, next manifest.Content, unitPath string) string {
	before, after := texts(old, unitPath), texts(next, unitPath)
	names := maps.Clone(before)
	maps.Copy(names, after)
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if before[name] == after[name] {
			continue
		}
		fmt.Fprintf(&out, "%s:\n", name)
		// The first two lines name the files.
		for _, line := range strings.Split(udiff.Unified("a", "b", before[name], after[name]), "\n")[2:] {
			if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
				fmt.Fprintln(&out, line)
			}
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// texts returns a copy's files under the names that a reviewer knows, with line endings made alike.
func texts(c manifest.Content, unitPath string) map[string]string {
	texts := map[string]string{}
	for _, f := range c.Files {
		name := strings.Replace(f.Path, c.Name, path.Base(unitPath), 1)
		text := strings.ReplaceAll(strings.TrimPrefix(string(f.Data), "\ufeff"), "\r\n", "\n")
		texts[name] = strings.TrimRight(text, "\n") + "\n"
	}
	for _, f := range c.Shipped {
		name := fmt.Sprintf("%s (as %s, mode %04o)", f.Source, f.Path, f.Mode)
		text := string(f.Data)
		if !utf8.Valid(f.Data) || len(text) > maxShown {
			text = digest(f.Data)
		}
		texts[name] = strings.TrimRight(text, "\n") + "\n"
	}
	for _, s := range c.Secrets {
		texts[s.Source] = digest(s.Ciphertext)
	}
	for _, s := range c.Settings {
		texts[generated] += fmt.Sprintf("[%s] %s=%s\n", s.Section, s.Key, s.Value)
	}
	return texts
}

package preview

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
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
	var diffs []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		diffs = append(diffs, linesBetween(name, before[name], after[name]))
	}
	return joinLines(diffs...)
}

// resultLines compares what a copy's templates give in two surroundings. It leaves out those that are edited too.
func resultLines(old, next manifest.Content, before, after template.Surroundings, name func(manifest.Shipped) string) string {
	results, nextResults := filledIn(old, before), filledIn(next, after)
	var diffs []string
	for _, file := range next.Shipped {
		kept := slices.ContainsFunc(old.Shipped, func(f manifest.Shipped) bool { return f.Path == file.Path && bytes.Equal(f.Data, file.Data) })
		if file.Template && kept {
			diffs = append(diffs, linesBetween(name(file), results[file.Path], nextResults[file.Path]))
		}
	}
	return joinLines(diffs...)
}

// filledIn gives the result of each shipped template by path. A preview may not know a host's own metadata,
// so a key that is not set stands as <KEY>.
func filledIn(c manifest.Content, in template.Surroundings) map[string]string {
	in.Metadata = maps.Collect(maps.All(in.Metadata))
	files, err := c.Expand(in)
	for range metadata.MaxKeys {
		fault, is := errors.AsType[*template.Error](err)
		if !is || fault.MissingKey == "" {
			break
		}
		in.Metadata[fault.MissingKey] = "<" + fault.MissingKey + ">"
		files, err = c.Expand(in)
	}
	results := map[string]string{}
	for i, file := range c.Shipped {
		if err == nil {
			results[file.Path] = shown(files[i].Data)
		} else {
			results[file.Path] = "(it cannot be filled in)\n"
		}
	}
	return results
}

// shown is a file's text, or a digest of one that is binary or large.
func shown(data []byte) string {
	if !utf8.Valid(data) || len(data) > maxShown {
		return digest(data)
	}
	return strings.TrimRight(string(data), "\n") + "\n"
}

// linesBetween gives the lines in which two texts differ, under a name. It is empty if they are the same.
func linesBetween(name, old, next string) string {
	if old == next {
		return ""
	}
	lines := []string{name + ":"}
	// The first two lines name the files.
	for _, line := range strings.Split(udiff.Unified("a", "b", old, next), "\n")[2:] {
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// joinLines puts some diffs one below the other.
func joinLines(diffs ...string) string {
	return strings.Join(slices.DeleteFunc(diffs, func(diff string) bool { return diff == "" }), "\n")
}

// texts returns a copy's files under the names that a reviewer knows, with line endings made alike.
func texts(c manifest.Content, unitPath string) map[string]string {
	texts := map[string]string{}
	for _, f := range c.Sources() {
		name := f.Path
		if c.Quadlet == nil {
			name = strings.Replace(f.Path, c.Name, path.Base(unitPath), 1)
		}
		text := strings.ReplaceAll(strings.TrimPrefix(string(f.Data), "\ufeff"), "\r\n", "\n")
		texts[name] = strings.TrimRight(text, "\n") + "\n"
	}
	if c.Quadlet != nil {
		for _, peer := range c.Quadlet.Peers {
			texts[peer.Written] = cmp.Or(peer.Resource, peer.Service) + "\n"
		}
	}
	for _, f := range c.Shipped {
		owner := ""
		if f.Owner != "" {
			owner = ", owner " + f.Owner
		}
		texts[fmt.Sprintf("%s (as %s, mode %04o%s)", f.Source, f.Path, f.Mode, owner)] = shown(f.Data)
	}
	for _, s := range c.Secrets {
		texts[s.Source] = digest(s.Ciphertext)
	}
	for _, a := range c.Artifacts {
		if a.Image == nil && !slices.ContainsFunc(c.Sources(), func(f manifest.File) bool { return bytes.Contains(f.Data, []byte(a.URL)) }) {
			texts[generated] += fmt.Sprintf("[X-Steward] Artifact=%s %s sha256=%s\n", a.URL, a.Path, a.SHA256)
		}
		if a.Token != nil {
			texts[a.Token.Source] = digest(a.Token.Ciphertext)
		}
	}
	for _, s := range c.Settings {
		texts[generated] += fmt.Sprintf("[%s] %s=%s\n", s.Section, s.Key, s.Value)
	}
	return texts
}

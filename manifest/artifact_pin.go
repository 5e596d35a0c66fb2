package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// Unpinned is an Artifact= that is valid but for its missing digest.
type Unpinned struct {
	Artifact
	At diag.Position
	// lead has the line's words as they are written, up to the place of the digest.
	lead []string
}

// FindUnpinned lists the artifacts of a tree that have no digest, in every environment, by position.
// It passes over those whose token cannot be read. [Load] reports that, and all else that is wrong.
func FindUnpinned(fsys fs.FS) []Unpinned {
	first := newLoader(fsys)
	first.read(fsys, "")
	found := first.unpinned
	for _, env := range first.envs {
		l := newLoader(fsys)
		l.read(fsys, env)
		maps.Copy(found, l.unpinned)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Unpinned) int {
		return cmp.Or(strings.Compare(a.At.Path, b.At.Path), a.At.Line-b.At.Line, slices.Compare(a.lead, b.lead))
	})
}

// noteUnpinned remembers an Artifact= for [FindUnpinned], if it lacks only its digest.
func (l *loader) noteUnpinned(e unitfile.Entry) {
	line, err := parseArtifact(e.Value)
	if err != nil || line.SHA256 != "" {
		return
	}
	line.at = e.Position
	line.Token = l.token(line.at, line.tokenSource)
	u := Unpinned{Artifact: line.Artifact, At: e.Position, lead: line.words[:max(2, slices.Index(line.words, "sha256=")+1)]}
	if u.Token != nil || line.tokenSource == "" {
		l.unpinned[e] = u
	}
}

// Pin returns the text of the artifact's file with a digest written in. All else stays as it is, and on its line.
func (u Unpinned) Pin(text []byte, sha256 string) ([]byte, error) {
	const gap = `(?:\s|\\\r?\n)+`
	quoted := make([]string, len(u.lead))
	for i, word := range u.lead {
		quoted[i] = regexp.QuoteMeta(word)
	}
	pattern := regexp.MustCompile(`(` + strings.Join(quoted, gap) + `)(?:[\s"',\]}\\]|$)`)
	addition := " sha256=" + sha256
	if u.lead[len(u.lead)-1] == "sha256=" {
		addition = sha256
	}
	start := 0
	for range u.At.Line - 1 {
		start += bytes.IndexByte(text[start:], '\n') + 1
	}
	for _, match := range pattern.FindAllSubmatchIndex(text[start:], -1) {
		end := start + match[3]
		// One line of YAML can list the same words twice, for two architectures.
		if !bytes.HasPrefix(text[end:], []byte(" sha256=")) {
			return slices.Concat(text[:end], []byte(addition), text[end:]), nil
		}
	}
	return nil, errors.New("cannot find the place for the digest: add sha256=" + sha256 + " by hand")
}

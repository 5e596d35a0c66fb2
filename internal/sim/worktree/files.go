package worktree

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"
)

// Files writes the tree out.
func (t Tree) Files() fstest.MapFS {
	files := fstest.MapFS{}
	var previous Key
	for _, key := range slices.SortedFunc(maps.Keys(t.values), compareKeys) {
		if key.File != previous.File {
			files[key.File] = &fstest.MapFile{}
			previous = Key{}
		}
		file, value := files[key.File], t.values[key]
		words, before := strings.Fields(key.Path), strings.Fields(previous.Path)
		switch {
		case key.Path == "":
			file.Data = fmt.Appendln(file.Data, value)
		case path.Ext(key.File) == ".yaml":
			file.Data = appendYAML(file.Data, before, words, value)
		default:
			file.Data = appendAssignment(file.Data, before, words, value)
		}
		previous = key
	}
	return files
}

// appendYAML adds a value, under those of its parents that the path before it has not opened.
func appendYAML(text []byte, before, words []string, value string) []byte {
	shared := 0
	for shared < len(before) && before[shared] == words[shared] {
		shared++
	}
	for depth := shared; depth < len(words); depth++ {
		line := fmt.Sprintf("%q:", words[depth])
		if strings.HasPrefix(words[depth], "-") {
			line = "-"
		}
		if depth == len(words)-1 {
			line += " " + value
		}
		text = fmt.Appendln(text, strings.Repeat("  ", depth)+line)
	}
	return text
}

// appendAssignment adds a line to a unit file, and a header if the line before it is in another section.
func appendAssignment(text []byte, before, words []string, value string) []byte {
	if len(before) == 0 || before[0] != words[0] {
		text = fmt.Appendf(text, "[%s]\n", words[0])
	}
	return fmt.Appendf(text, "%s=%s\n", words[1], value)
}

// secretFor is an age file for the hosts that a word names. It is written by hand, because encrypting is
// random and a seed must replay. Only its header is ever read.
func secretFor(hosts string) string {
	return "age-encryption.org/v1\n-> hosts " + hosts + " {n}\n\n--- " + strings.Repeat("A", 43) + "\nthe ciphertext of " + FileText
}

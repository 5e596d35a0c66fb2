// Package worktree is the simulation's author of commits. It keeps a repository as a table of keys and
// values, draws changes to them, and says by the manual what the repository asks for.
//
// It does not use package manifest's reading of a repository, so that the checkers which rely on it do not
// take the word of the code under test. Nothing here depends on the order of a map.
package worktree

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// FileText is in the files wherever errors would quote it. It must never reach the store.
const FileText = "TextOfAFile"

// Env is the environment that the simulated cluster runs with.
const Env = "prod"

// Key names one value of a repository.
type Key struct {
	File string
	// Path has words. In a unit file they are a section and a key, and a third tells repeated assignments
	// apart. In YAML they are nested keys, of which "-1" is an item of a list. Any other file has no path.
	Path string
}

func (k Key) String() string { return strings.TrimSpace(k.File + " " + k.Path) }

// Tree is the files of one commit.
type Tree struct {
	values map[Key]string
	// cures has, for each key with a bad value, the value that mends it.
	cures map[Key]string
}

// Clone returns a tree that can be edited without changing t.
func (t Tree) Clone() Tree { return Tree{maps.Clone(t.values), maps.Clone(t.cures)} }

// Get returns a key's value, which is empty if it is not set.
func (t Tree) Get(file, path string) string { return t.values[Key{file, path}] }

// Set gives a key a good value. The empty one removes it.
func (t Tree) Set(file, path, value string) {
	key := Key{file, path}
	delete(t.cures, key)
	t.values[key] = value
	if value == "" {
		delete(t.values, key)
	}
}

// spoil gives a key a bad value.
func (t Tree) spoil(key Key, value, cure string) {
	t.Set(key.File, key.Path, value)
	t.cures[key] = cure
}

// Faulty reports whether some key has a bad value.
func (t Tree) Faulty() bool { return len(t.cures) > 0 }

// Mend replaces every bad value with a good one.
func (t Tree) Mend() {
	for key, cure := range t.cures {
		t.Set(key.File, key.Path, cure)
	}
}

// Diff lists the keys that have another value in next.
func (t Tree) Diff(next Tree) []Key {
	var keys []Key
	for key, value := range t.values {
		if next.values[key] != value {
			keys = append(keys, key)
		}
	}
	for key := range next.values {
		if t.values[key] == "" {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

func compareKeys(a, b Key) int {
	return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Path, b.Path))
}

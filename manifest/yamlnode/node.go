// Package yamlnode reads YAML as a tree of texts with positions.
//
// It never lets the library decode into Go values, which guesses types (no, 010 and 1.10 would not stay as
// typed), loses positions and can panic. A [Reader] parses a file, and reports each value of the wrong shape as
// its caller walks the tree.
package yamlnode

import (
	"slices"
	"strconv"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// Kind is the shape of a value.
type Kind int

// The shapes of values. A missing value is Null.
const (
	Null Kind = iota
	Scalar
	Sequence
	Mapping
)

func (k Kind) String() string { return [...]string{"nothing", "a single value", "a list", "a map"}[k] }

// Node is a YAML value with its aliases and merges resolved.
type Node struct {
	// Position is that of Key if the value is in a map, and else the value's own.
	diag.Position
	Key  string
	Kind Kind
	// Text is a scalar as it was typed. Plain is set if it is in neither quotes nor a block.
	Text     string
	Plain    bool
	Children []Node
}

// Items returns the elements of a list. Null is an empty list, and anything else a list of one.
func (n Node) Items() []Node {
	if n.Kind == Sequence || n.Kind == Null {
		return n.Children
	}
	return []Node{n}
}

// Texts returns the text of each node.
func Texts(nodes []Node) []string {
	list := make([]string, len(nodes))
	for i, n := range nodes {
		list[i] = n.Text
	}
	return list
}

// Reader parses YAML and checks the shapes of its values.
type Reader struct {
	*diag.Collector
	// Confidential keeps all of a file's text, even its keys, out of the problems. It is for a file that may hold
	// a secret, which a slip can turn into a key, a tag or an alias.
	Confidential bool
}

// Mention returns a noun for a message, followed by the quoted text unless the file is confidential.
func (r Reader) Mention(noun, text string) string {
	if r.Confidential {
		return noun
	}
	return noun + " " + strconv.Quote(text)
}

// Fields returns the entries of a map. Null is an empty map, and anything else is reported.
func (r Reader) Fields(n Node) []Node {
	if n.Kind != Mapping && n.Kind != Null {
		r.wrongKind(n, Mapping, `write "key: value", with a space after the colon`)
		return nil
	}
	return n.Children
}

// Known returns a map's entries with the given keys. It reports all others, except that
// a key which starts with "x-" or "." is free to hold anchors.
func (r Reader) Known(n Node, keys ...string) map[string]Node {
	found := map[string]Node{}
	for _, field := range r.Fields(n) {
		if slices.Contains(keys, field.Key) {
			found[field.Key] = field
		} else if !strs.HasAnyPrefix(field.Key, "x-", ".") {
			r.Errorf(field.Position, r.DidYouMean(field.Key, keys, diag.OneOf(keys)), "unknown %s", r.Mention("key", field.Key))
		}
	}
	return found
}

// Scalars returns the elements of a list of single values, and reports any others.
func (r Reader) Scalars(n Node) []Node {
	var values []Node
	for _, item := range n.Items() {
		if r.CheckScalar(item) {
			values = append(values, item)
		}
	}
	return values
}

// CheckScalar reports n unless it is a single value, and says whether it is.
func (r Reader) CheckScalar(n Node) bool {
	if n.Kind != Scalar {
		r.wrongKind(n, Scalar, `put text that holds ": ", starts with a bracket or is "null" in quotes`)
	}
	return n.Kind == Scalar
}

func (r Reader) wrongKind(n Node, want Kind, hint string) {
	if strings.Contains(n.Text, noBreakSpace) {
		hint = "replace the no-break space by a plain one"
	}
	if n.Key == "" || r.Confidential {
		r.Errorf(n.Position, hint, "expected %s, found %s", want, n.Kind)
	} else {
		r.Errorf(n.Position, hint, "%q must be %s, not %s", n.Key, want, n.Kind)
	}
}

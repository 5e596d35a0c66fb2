package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

type kind int

const (
	null kind = iota
	scalar
	sequence
	mapping
)

func (k kind) String() string { return [...]string{"nothing", "a single value", "a list", "a map"}[k] }

// node is a YAML value with aliases and merges resolved. A scalar is its text as typed.
type node struct {
	diag.Position // of its key, if it has one
	key           string
	kind          kind
	text          string
	children      []node
}

// yamlReader makes nodes. It never lets the library decode into Go values, which guesses types and can panic.
type yamlReader struct {
	*diag.Collector
	path string
	size int
}

// parseYAML returns the file's one document, which is null if the file is empty or broken, and its size in nodes.
func parseYAML(r *diag.Collector, path string, data []byte) (node, int) {
	y := yamlReader{Collector: r, path: path}
	top := node{Position: diag.Position{Path: path}}
	if len(data) > maxYAMLFileSize {
		r.Check(top.Position, tooLarge(int64(len(data)), maxYAMLFileSize))
		return top, 0
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); y.size <= maxYAMLNodes; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				y.syntaxError(err, string(data))
			}
			break
		}
		if n := y.convert(document.Content[0], 0); top.kind == null {
			top = n
		} else if n.kind != null {
			r.Errorf(n.Position, `remove the "---" and join the two`, "the file holds a second YAML document")
		}
	}
	if y.size > maxYAMLNodes {
		return node{Position: top.Position}, y.size
	}
	return top, y.size
}

var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The library counts lines from 0 in these messages, and from 1 in the others.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<)`)
)

const noBreakSpace = "\u00a0"

// syntaxCauses are the usual slips, which the library's messages do not name.
var syntaxCauses = []struct {
	sign          *regexp.Regexp
	message, hint string
}{
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "the line is indented with a tab, which YAML forbids", "indent with spaces"},
	{regexp.MustCompile(`(?m)^([^#\n]*[-:])? *` + noBreakSpace), "the line has a no-break space where YAML needs a plain one", "type the space again"},
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown code fence", "remove it"},
	{regexp.MustCompile(`(?m)^<<<<<<< `), "the file holds a merge conflict", "finish the merge"},
	{regexp.MustCompile(`(?m)^([^#"'\n]*([-:] |[\[{,]))? *\*([^\w]|[\w-]*[.*@/])`), "YAML reads a value that starts with * as an alias", `put the glob in quotes: "*.service"`},
}

func (y *yamlReader) syntaxError(err error, text string) {
	for _, c := range syntaxCauses {
		if match := c.sign.FindStringIndex(text); match != nil {
			y.Errorf(diag.Position{Path: y.path, Line: 1 + strings.Count(text[:match[0]], "\n")}, c.hint, "%s", c.message)
			return
		}
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	hint := ""
	if parserError.MatchString(parts[2]) {
		line, hint = line+1, "check the indentation, brackets and quotes from this line on"
	} else if strings.Contains(parts[2], "UTF-8") || strings.Contains(parts[2], "control characters") {
		hint = "save the file as UTF-8"
	}
	y.Errorf(diag.Position{Path: y.path, Line: max(line, 1)}, hint, "invalid YAML: %s", parts[2])
}

func (y *yamlReader) convert(from *yaml.Node, depth int) node {
	n := node{Position: diag.Position{Path: y.path, Line: from.Line}}
	if y.size > maxYAMLNodes {
		return n
	}
	if y.size += 1 + len(from.Value)/16; y.size > maxYAMLNodes {
		y.Errorf(n.Position, "use fewer aliases", "the file expands to more than %d values", maxYAMLNodes)
		return n
	}
	switch {
	case depth > maxDepth:
		y.Errorf(n.Position, "check for an alias to a value that contains it", "values are nested more than %d deep", maxDepth)
	case from.Style&yaml.TaggedStyle != 0 && from.Tag != "!!str":
		y.Errorf(n.Position, "put a value that starts with ! in quotes", "YAML tag %q is not supported", from.Tag)
	case from.Kind == yaml.AliasNode:
		return y.convert(from.Alias, depth+1)
	case from.Kind == yaml.MappingNode:
		n.kind, n.children = mapping, y.convertPairs(from.Content, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.kind = sequence
		for _, child := range from.Content {
			n.children = append(n.children, y.convert(child, depth+1))
		}
	case from.Tag != "!!null":
		n.kind, n.text = scalar, from.Value
	}
	return n
}

// convertPairs puts merged keys first, and lets a map's own keys and then earlier merges win.
func (y *yamlReader) convertPairs(pairs []*yaml.Node, depth int) []node {
	var own, merged []node
	lines := map[string]int{}
	for i := 0; i+1 < len(pairs) && y.size <= maxYAMLNodes; i += 2 {
		key, value := y.convert(pairs[i], depth), y.convert(pairs[i+1], depth)
		switch {
		case y.size > maxYAMLNodes || depth > maxDepth:
		case pairs[i].Tag == "!!merge":
			merged = append(merged, y.merges(value)...)
		case key.kind != scalar:
			y.Errorf(key.Position, `put a key such as "null" or "[ab].service" in quotes`, "a key must be text, not %s", key.kind)
		case lines[key.text] != 0:
			y.Errorf(key.Position, "remove one, or join the two", "duplicate key %q; the first is on line %d", key.text, lines[key.text])
		default:
			value.key, value.Position, lines[key.text] = key.text, key.Position, key.Line
			own = append(own, value)
		}
	}
	merged = slices.DeleteFunc(merged, func(n node) bool {
		taken := lines[n.key] != 0
		lines[n.key] = n.Line
		return taken
	})
	return append(merged, own...)
}

func (y *yamlReader) merges(value node) []node {
	if value.key = "<<"; value.kind != sequence {
		return fieldsOf(y.Collector, value)
	}
	var all []node
	for _, child := range value.children {
		all = append(all, fieldsOf(y.Collector, child)...)
	}
	return all
}

func wrongKind(r *diag.Collector, n node, want kind, hint string) {
	if strings.Contains(n.text, noBreakSpace) {
		hint = "replace the no-break space by a plain one"
	}
	if n.key == "" {
		r.Errorf(n.Position, hint, "expected %s, found %s", want, n.kind)
	} else {
		r.Errorf(n.Position, hint, "%q must be %s, not %s", n.key, want, n.kind)
	}
}

// fields returns the entries of a map. Null is an empty map.
func fieldsOf(r *diag.Collector, n node) []node {
	if n.kind != mapping && n.kind != null {
		wrongKind(r, n, mapping, `write "key: value", with a space after the colon`)
		return nil
	}
	return n.children
}

// known returns a map's entries by key and reports all others, but for the x- keys that hold anchors.
func knownFields(r *diag.Collector, n node, keys ...string) map[string]node {
	found := map[string]node{}
	for _, field := range fieldsOf(r, n) {
		if slices.Contains(keys, field.key) {
			found[field.key] = field
		} else if strs.PrefixAmong(field.key, "x-", ".") == "" {
			r.Errorf(field.Position, r.DidYouMean(field.key, keys, diag.OneOf(keys)), "unknown key %q", field.key)
		}
	}
	return found
}

// items returns the elements of a list. Null is an empty list, and anything else a list of one.
func (n node) items() []node {
	if n.kind == sequence || n.kind == null {
		return n.children
	}
	return []node{n}
}

// scalars returns the elements of a list of single values.
func scalars(r *diag.Collector, n node) []node {
	var values []node
	for _, item := range n.items() {
		if isScalar(r, item) {
			values = append(values, item)
		}
	}
	return values
}

func isScalar(r *diag.Collector, n node) bool {
	if n.kind != scalar {
		wrongKind(r, n, scalar, `put text that holds ": ", starts with a bracket or is "null" in quotes`)
	}
	return n.kind == scalar
}

func texts(nodes []node) []string {
	list := make([]string, len(nodes))
	for i, n := range nodes {
		list[i] = n.text
	}
	return list
}

package yamlnode

import (
	"bytes"
	"errors"
	"io"

	"gopkg.in/yaml.v3"

	"steward/manifest/diag"
)

// The limits of one file.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 256 << 10
	maxDepth    = 32
	// maxValues holds with aliases expanded. A long text counts as one more value for each bytesPerValue.
	maxValues     = 100_000
	bytesPerValue = 16
)

// Parse returns the file's one document, which is null if the file is empty or broken,
// and the number of values that it expands to.
func (r Reader) Parse(path string, data []byte) (top Node, values int) {
	top = Node{Position: diag.Position{Path: path}}
	if len(data) > MaxFileSize {
		r.Errorf(top.Position, "", "the file has %d bytes; the limit is %d KiB", len(data), MaxFileSize>>10)
		return top, 0
	}
	c := converter{Reader: r, path: path}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for !c.tooLarge() {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return top, c.values
		}
		if err != nil {
			r.reportSyntax(err, path, string(data))
			return top, c.values
		}
		n := c.convert(document.Content[0], 0)
		if top.Kind == Null {
			top = n
		} else if n.Kind != Null {
			r.Errorf(n.Position, `remove the "---" and join the two`, "the file holds a second YAML document")
		}
	}
	return Node{Position: top.Position}, c.values
}

// converter turns the library's nodes into ours, and counts them.
type converter struct {
	Reader
	path   string
	values int
}

func (c *converter) tooLarge() bool { return c.values > maxValues }

func (c *converter) convert(from *yaml.Node, depth int) Node {
	n := Node{Position: diag.Position{Path: c.path, Line: from.Line}}
	if c.tooLarge() {
		return n
	}
	c.values += 1 + len(from.Value)/bytesPerValue
	switch {
	case c.tooLarge():
		c.Errorf(n.Position, "use fewer aliases", "the file expands to more than %d values", maxValues)
	case depth > maxDepth:
		c.Errorf(n.Position, "check for an alias to a value that contains it", "values are nested more than %d deep", maxDepth)
	case from.Style&yaml.TaggedStyle != 0 && from.Tag != "!!str":
		c.Errorf(n.Position, "put a value that starts with ! in quotes", "%s is not supported", c.Mention("YAML tag", from.Tag))
	case from.Kind == yaml.AliasNode:
		return c.convert(from.Alias, depth+1)
	case from.Kind == yaml.MappingNode:
		n.Kind = Mapping
		n.Children = c.convertPairs(from.Content, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.Kind = Sequence
		for _, child := range from.Content {
			n.Children = append(n.Children, c.convert(child, depth+1))
		}
	case from.Tag != "!!null":
		n.Kind = Scalar
		n.Text = from.Value
		n.Plain = from.Style == 0
	}
	return n
}

// convertPairs puts merged keys first, and lets a map's own keys and then earlier merges win.
func (c *converter) convertPairs(pairs []*yaml.Node, depth int) []Node {
	var own, merged []Node
	lines := map[string]int{}
	for i := 0; i+1 < len(pairs) && !c.tooLarge(); i += 2 {
		key := c.convert(pairs[i], depth)
		value := c.convert(pairs[i+1], depth)
		switch {
		case c.tooLarge() || depth > maxDepth:
		case pairs[i].Tag == "!!merge":
			merged = append(merged, c.mergedFields(value)...)
		case key.Kind != Scalar:
			c.Errorf(key.Position, `put a key such as "null" or "[ab].service" in quotes`, "a key must be text, not %s", key.Kind)
		case lines[key.Text] != 0:
			c.Errorf(key.Position, "remove one, or join the two", "duplicate %s; the first is on line %d", c.Mention("key", key.Text), lines[key.Text])
		default:
			value.Key = key.Text
			value.Position = key.Position
			lines[key.Text] = key.Line
			own = append(own, value)
		}
	}
	var inherited []Node
	for _, field := range merged {
		if lines[field.Key] == 0 {
			lines[field.Key] = field.Line
			inherited = append(inherited, field)
		}
	}
	if inherited == nil {
		return own
	}
	return append(inherited, own...)
}

// mergedFields returns the entries that the value of a "<<" key brings: those of a map, or of a list of maps.
func (c *converter) mergedFields(value Node) []Node {
	value.Key = "<<"
	var all []Node
	for _, item := range value.Items() {
		all = append(all, c.Fields(item)...)
	}
	return all
}

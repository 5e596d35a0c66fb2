package metadata

import (
	"strings"

	"steward/manifest/diag"
	"steward/manifest/yamlnode"
)

// Value is what a file says of one key. Hidden is set for null, which hides what a lower layer set.
type Value struct {
	diag.Position
	Text   string
	Hidden bool
}

// Values is the metadata in one file.
type Values map[string]Value

// Layer drops the positions.
func (vs Values) Layer() Layer {
	layer := Layer{}
	for key, v := range vs {
		if v.Hidden {
			layer[key] = nil
		} else {
			layer[key] = &v.Text
		}
	}
	return layer
}

// Read reads the entries of a YAML map as metadata, and leaves out those that it reports.
// The key "roles" is another spelling of [RoleKey], and both take a list.
func Read(r yamlnode.Reader, fields []yamlnode.Node) Values {
	values := Values{}
	if len(fields) > MaxKeys {
		r.Errorf(fields[MaxKeys].Position, "", "there are more than %d metadata keys", MaxKeys)
		return values
	}
	check := Check
	if r.Confidential {
		check = CheckConfidential
	}
	for _, field := range fields {
		key := field.Key
		v := Value{Position: field.Position, Text: field.Text, Hidden: field.Kind == yamlnode.Null}
		if key == RoleKey || key == "roles" {
			key = RoleKey
			v.Text = NormalizeRoles(strings.Join(yamlnode.Texts(r.Scalars(field)), ","))
			v.Hidden = v.Text == ""
		} else if !v.Hidden && !r.CheckScalar(field) {
			continue
		}
		if first, set := values[key]; set {
			r.Errorf(field.Position, "remove one", "%s is also set on line %d", r.Mention("key", key), first.Line)
		} else if r.Check(field.Position, check(key, v.Text)) {
			values[key] = v
		}
	}
	return values
}

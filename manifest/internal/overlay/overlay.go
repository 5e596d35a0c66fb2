// Package overlay reads the files of machines/ and roles/, says which of them apply to a machine and where those
// disagree, and turns their settings into the lines of a drop-in. Presets share its form of a setting, [Change].
package overlay

import (
	"slices"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
	"steward/manifest/yamlnode"
)

const maxRules = 1000

// Keys lists the keys of an overlay. A role's has all but the first two.
var Keys = []string{"roles", "env", "metadata", "capacity", "state", "units"}

// Overlay is a file of machines/ or roles/.
type Overlay struct {
	Name, Path string
	Metadata   metadata.Values
	Capacity   map[string]Value
	// State is nil if the file does not set it.
	State *Value
	// Env is the environment of the machine's cluster, or nil if the file names none.
	Env   *Value
	Rules []*Rule
}

// Value is what a file says of one thing. For a capacity, Amount is its text in thousandths.
type Value struct {
	metadata.Value
	Amount int64
}

func (v Value) equal(w Value) bool {
	return v.Hidden == w.Hidden && (v.Text == w.Text || v.Amount != 0 && v.Amount == w.Amount)
}

// Rule is an overlay's settings for the units that match a glob.
type Rule struct {
	diag.Position
	Overlay *Overlay
	Glob    string
	Changes []Change
}

// ReadMachine reads the overlay of a machine.
func ReadMachine(r yamlnode.Reader, name string, top yamlnode.Node, policy Policy) *Overlay {
	fields := r.Known(top, Keys...)
	keys := r.Fields(fields["metadata"])
	if roles, set := fields["roles"]; set {
		keys = append(slices.Clip(keys), roles)
	}
	o := &Overlay{Name: name, Path: top.Path}
	o.Metadata = metadata.Read(r, keys)
	o.Capacity = readCapacity(r, fields["capacity"])
	o.State = readState(r, fields["state"])
	if env := fields["env"]; env.Kind != yamlnode.Null && r.CheckScalar(env) {
		o.Env = new(valueOf(env))
	}
	o.readRules(r, fields["units"], policy)
	return o
}

// ReadRole reads the overlay of a role.
func ReadRole(r yamlnode.Reader, name string, top yamlnode.Node, policy Policy) *Overlay {
	o := ReadMachine(r, name, top, policy)
	if roles, set := o.Metadata[metadata.RoleKey]; set {
		r.Errorf(roles.Position, "give roles to machines, in machines/NAME.yaml", "a role cannot set roles")
		delete(o.Metadata, metadata.RoleKey)
	}
	if o.Env != nil {
		r.Errorf(o.Env.Position, "name it in machines/NAME.yaml", "a role cannot set the environment")
	}
	return o
}

func valueOf(n yamlnode.Node) Value {
	return Value{Value: metadata.Value{Position: n.Position, Text: n.Text, Hidden: n.Kind == yamlnode.Null}}
}

func readState(r yamlnode.Reader, state yamlnode.Node) *Value {
	if state.Kind == yamlnode.Null || !r.CheckScalar(state) {
		return nil
	}
	r.Check(state.Position, diag.CheckChoice("state", state.Text, "active", "cordoned", "drained"))
	return new(valueOf(state))
}

func readCapacity(r yamlnode.Reader, capacity yamlnode.Node) map[string]Value {
	fields := r.Fields(capacity)
	if len(fields) > metadata.MaxKeys {
		r.Errorf(capacity.Position, "", "there are more than %d capacities", metadata.MaxKeys)
		return nil
	}
	values := map[string]Value{}
	for _, field := range fields {
		v := valueOf(field)
		if r.Check(field.Position, metadata.CheckKey(field.Key)) && !v.Hidden && r.CheckScalar(field) {
			amount, err := metadata.ParseAmount(field.Key, field.Text)
			r.Check(field.Position, err)
			v.Amount = amount
		}
		metadata.LintResourceName(r.Collector, field.Position, field.Key)
		values[field.Key] = v
	}
	return values
}

func (o *Overlay) readRules(r yamlnode.Reader, units yamlnode.Node, policy Policy) {
	fields := r.Fields(units)
	if len(fields) > maxRules {
		r.Errorf(fields[maxRules].Position, "use globs", "units has more than %d entries", maxRules)
		return
	}
	for _, field := range fields {
		rule := &Rule{Position: field.Position, Overlay: o, Glob: field.Key}
		for _, c := range ReadChanges(r, field) {
			if policy.check(r.Collector, c) {
				rule.Changes = append(rule.Changes, c)
			}
		}
		if r.Check(field.Position, unitfile.CheckPattern(field.Key)) {
			o.Rules = append(o.Rules, rule)
		}
	}
}

// MatchUnit reports whether a glob of a rule or preset selects a unit. An instance also goes by its template's name.
func MatchUnit(glob, name, template string) bool {
	return glob == template || unitfile.Match(glob, name)
}

// changesFor lists what the overlay sets for a copy, weakest first.
func (o *Overlay) changesFor(name string) []Change {
	if len(o.Rules) == 0 {
		return nil
	}
	var changes []Change
	n := unitfile.ParseName(name)
	template := n.Template()
	for _, rule := range o.Rules {
		if !MatchUnit(rule.Glob, name, template) {
			continue
		}
		for _, c := range rule.Changes {
			if c.AppliesTo(n.Kind) {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

var overlayKeys = []string{"roles", "metadata", "capacity", "state", "units"}

// overlay is a file of machines/ or roles/.
type overlay struct {
	name, path string
	metadata   claims
	// traits holds the state and the capacities, so that roles can disagree on them as on metadata.
	traits claims
	rules  []*rule
}

const (
	stateTrait    = "state"
	capacityTrait = "capacity."
)

// claims holds what a file says of each key.
type claims map[string]claim

type claim struct {
	diag.Position
	text   string
	amount int64 // of a capacity
	hidden bool
}

func (c claim) agrees(d claim) bool {
	return c.hidden == d.hidden && (c.text == d.text || c.amount != 0 && c.amount == d.amount)
}

// rule is an overlay's settings for the units that match a glob.
type rule struct {
	diag.Position
	overlay *overlay
	glob    string
	changes []change
}

func readOverlay(r *diag.Collector, name string, top node, isRole bool, policy policy) *overlay {
	o := &overlay{name: name, path: top.Path, traits: claims{}}
	fields := knownFields(r, top, overlayKeys...)
	keys := fieldsOf(r, fields["metadata"])
	if roles, set := fields["roles"]; set {
		keys = append(slices.Clip(keys), roles)
	}
	o.metadata = readMetadata(r, keys)
	if roles, set := o.metadata[metadata.RoleKey]; set && isRole {
		r.Errorf(roles.Position, "give roles to machines, in machines/NAME.yaml", "a role cannot set roles")
		delete(o.metadata, metadata.RoleKey)
	}
	o.readCapacity(r, fields["capacity"])
	if state := fields["state"]; state.kind != null && isScalar(r, state) {
		r.Check(state.Position, diag.CheckChoice("state", state.text, string(Active), string(Cordoned), string(Drained)))
		o.traits[stateTrait] = claim{Position: state.Position, text: state.text}
	}
	rules := fieldsOf(r, fields["units"])
	if len(rules) > maxRules {
		r.Errorf(rules[maxRules].Position, "use globs", "units has more than %d entries", maxRules)
		return o
	}
	for _, field := range rules {
		changes := slices.DeleteFunc(readChanges(r, field), func(c change) bool { return !r.Check(c.Position, policy.allows(r, c)) })
		if r.Check(field.Position, unitfile.CheckPattern(field.key)) {
			o.rules = append(o.rules, &rule{field.Position, o, field.key, changes})
		}
	}
	return o
}

// readMetadata reads keys and their values. The key roles is another spelling of role, and both take a list.
func readMetadata(r *diag.Collector, fields []node) claims {
	all := claims{}
	if len(fields) > maxMetadataKeys {
		r.Errorf(fields[maxMetadataKeys].Position, "", "there are more than %d metadata keys", maxMetadataKeys)
		return all
	}
	for _, field := range fields {
		key, c := field.key, claim{Position: field.Position, text: field.text, hidden: field.kind == null}
		if key == metadata.RoleKey || key == "roles" {
			key, c.text = metadata.RoleKey, metadata.NormalizeRoles(strings.Join(texts(scalars(r, field)), ","))
			c.hidden = c.text == ""
		} else if !c.hidden && !isScalar(r, field) {
			continue
		}
		if first, set := all[key]; set {
			r.Errorf(field.Position, "remove one", "key %q is also set on line %d", key, first.Line)
		} else if r.Check(field.Position, metadata.Check(key, c.text)) {
			all[key] = c
		}
	}
	return all
}

func (o *overlay) readCapacity(r *diag.Collector, capacity node) {
	fields := fieldsOf(r, capacity)
	if len(fields) > maxMetadataKeys {
		r.Errorf(capacity.Position, "", "there are more than %d capacities", maxMetadataKeys)
		return
	}
	for _, field := range fields {
		c := claim{Position: field.Position, text: field.text, hidden: field.kind == null}
		if r.Check(field.Position, metadata.CheckKey(field.key)) && !c.hidden && isScalar(r, field) {
			var err error
			c.amount, err = metadata.ParseAmount(field.key, field.text)
			r.Check(field.Position, err)
		}
		metadata.LintResourceName(r, field.Position, field.key)
		o.traits[capacityTrait+field.key] = c
	}
}

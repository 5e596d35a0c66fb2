package manifest

import (
	"slices"
	"strings"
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
	Position
	text   string
	amount int64 // of a capacity
	hidden bool
}

func (c claim) agrees(d claim) bool {
	return c.hidden == d.hidden && (c.text == d.text || c.amount != 0 && c.amount == d.amount)
}

func (cs claims) layer() Layer {
	layer := Layer{}
	for key, c := range cs {
		if layer[key] = nil; !c.hidden {
			layer[key] = &c.text
		}
	}
	return layer
}

// rule is an overlay's settings for the units that match a glob.
type rule struct {
	Position
	overlay *overlay
	glob    string
	changes []change
}

func readOverlay(r *report, name string, top node, isRole bool, policy policy) *overlay {
	o := &overlay{name: name, path: top.Path, traits: claims{}}
	fields := r.known(top, overlayKeys...)
	metadata := r.fields(fields["metadata"])
	if roles, set := fields["roles"]; set {
		metadata = append(slices.Clip(metadata), roles)
	}
	o.metadata = r.readMetadata(metadata)
	if roles, set := o.metadata[roleKey]; set && isRole {
		r.errorf(roles.Position, "give roles to machines, in machines/NAME.yaml", "a role cannot set roles")
		delete(o.metadata, roleKey)
	}
	o.readCapacity(r, fields["capacity"])
	if state := fields["state"]; state.kind != null && r.isScalar(state) {
		r.check(state.Position, checkChoice("state", state.text, string(Active), string(Cordoned), string(Drained)))
		o.traits[stateTrait] = claim{Position: state.Position, text: state.text}
	}
	rules := r.fields(fields["units"])
	if len(rules) > maxRules {
		r.errorf(rules[maxRules].Position, "use globs", "units has more than %d entries", maxRules)
		return o
	}
	for _, field := range rules {
		changes := slices.DeleteFunc(r.readChanges(field), func(c change) bool { return !r.check(c.Position, policy.allows(r, c)) })
		if r.check(field.Position, checkPattern(field.key)) {
			o.rules = append(o.rules, &rule{field.Position, o, field.key, changes})
		}
	}
	return o
}

func checkChoice(what, value string, values ...string) error {
	if slices.Contains(values, value) {
		return nil
	}
	return mistake(didYouMean(value, values, oneOf(values)), "invalid value %q of %s", value, what)
}

// readMetadata reads keys and their values. The key roles is another spelling of role, and both take a list.
func (r *report) readMetadata(fields []node) claims {
	all := claims{}
	if len(fields) > maxMetadataKeys {
		r.errorf(fields[maxMetadataKeys].Position, "", "there are more than %d metadata keys", maxMetadataKeys)
		return all
	}
	for _, field := range fields {
		key, c := field.key, claim{Position: field.Position, text: field.text, hidden: field.kind == null}
		if key == roleKey || key == "roles" {
			key, c.text = roleKey, NormalizeRoles(strings.Join(texts(r.scalars(field)), ","))
			c.hidden = c.text == ""
		} else if !c.hidden && !r.isScalar(field) {
			continue
		}
		if first, set := all[key]; set {
			r.errorf(field.Position, "remove one", "key %q is also set on line %d", key, first.Line)
		} else if r.check(field.Position, CheckMetadata(key, c.text)) {
			all[key] = c
		}
	}
	return all
}

func (o *overlay) readCapacity(r *report, capacity node) {
	fields := r.fields(capacity)
	if len(fields) > maxMetadataKeys {
		r.errorf(capacity.Position, "", "there are more than %d capacities", maxMetadataKeys)
		return
	}
	for _, field := range fields {
		c := claim{Position: field.Position, text: field.text, hidden: field.kind == null}
		if r.check(field.Position, checkKey(field.key)) && !c.hidden && r.isScalar(field) {
			var err error
			c.amount, err = parseAmount(field.key, field.text)
			r.check(field.Position, err)
		}
		warnOfResourceName(r, field.Position, field.key)
		o.traits[capacityTrait+field.key] = c
	}
}

var resourceAliases = map[string]string{"cpus": "cpu", "CPU": "cpu", "mem": "memory", "ram": "memory"}

// warnOfResourceName catches near misses of the two resources that every host has.
func warnOfResourceName(r *report, at Position, name string) {
	meant := resourceAliases[name]
	if meant == "" && name != "memory" && name != "cpu" {
		meant = Suggest(name, []string{"memory"})
	}
	if meant != "" {
		r.warnf(at, suggestion(meant), "%q is a resource of its own, not the host's %s", name, meant)
	}
}

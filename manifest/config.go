package manifest

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	configKeys = []string{"presets", "policy", "units", "ignore"}
	presetKeys = []string{"units", "labels", "set"}
)

// config is steward.yaml, with the presets of the chosen environment in front.
type config struct {
	presets []*preset
	policy  policy
	folders []node // nil means the default
	skip    []string
}

// policy holds the globs of the settings that overlays may set.
type policy []string

var defaultPolicy = policy{
	"Service.Environment", "Service.EnvironmentFile", "Service.Limit*", "Service.TasksMax",
	"Service.MemoryMin", "Service.MemoryLow", "Service.MemoryHigh", "Service.Memory*Max", "Service.MemoryLimit",
	"Service.CPUQuota*", "Service.CPUWeight", "Service.CPUShares", "Service.CPUAffinity", "Service.AllowedCPUs",
	"Service.IOWeight", "Service.IO*Max",
}

// placementInputs are systemd's settings that decide what is placed together.
var placementInputs = setOf("Timer.Unit Path.Unit Socket.Service Socket.Accept Unit.Upholds")

func (p policy) allows(r *report, c change) error {
	name := c.section + "." + c.key
	switch {
	case c.section == stewardSection || placementInputs[name]:
		return mistake("set it in the unit, or in a preset", "an overlay cannot set %s, which affects placement", name)
	case !slices.ContainsFunc(p, func(glob string) bool { return Match(glob, name) }):
		hint := "add it to policy.overridable in steward.yaml, or set it in the unit"
		if !isDirective(c.section, c.key) {
			hint = directiveHint(r, Setting{Section: c.section, Key: c.key})
		}
		return mistake(hint, "policy.overridable does not let an overlay set %s", name)
	case dependencies[c.key] && (len(c.values) == 0 || slices.ContainsFunc(c.values, IsGlob)):
		return mistake("systemd cannot reset a dependency, and globs work only in units and presets", "an overlay can only add unit names to %s", name)
	}
	return nil
}

func readConfig(r *report, top node) config {
	fields := r.known(top, configKeys...)
	c := config{presets: readPresets(r, fields["presets"]), policy: defaultPolicy}
	if overridable, set := r.known(fields["policy"], "overridable")["overridable"]; set {
		c.policy = readPolicy(r, overridable)
	}
	for _, folder := range r.scalars(fields["units"]) {
		if clean := path.Clean(folder.text); fs.ValidPath(clean) && folder.text != "" {
			folder.text = clean
			c.folders = append(c.folders, folder)
		} else {
			r.errorf(folder.Position, `write a path from the repository's top, such as units or "."`, "folder %q is outside the repository", folder.text)
		}
	}
	if units := fields["units"]; units.kind == sequence && len(units.children) == 0 {
		r.errorf(units.Position, `name a folder, or leave the key out for "units"`, "units lists no folder")
	}
	for _, glob := range r.scalars(fields["ignore"]) {
		clean := strings.TrimPrefix(path.Clean(glob.text), "/")
		// Each brace multiplies the time that a match takes, and so does each **.
		if doublestar.ValidatePattern(clean) && strings.Count(clean, "{")+strings.Count(clean, "**") <= 4 && len(clean) <= maxUnitName {
			c.skip = append(c.skip, clean)
		} else {
			r.errorf(glob.Position, "write a path or a glob such as units/old/**, with at most four ** or {}", "invalid glob %q", glob.text)
		}
	}
	return c
}

func readPolicy(r *report, overridable node) policy {
	globs := r.scalars(overridable)
	if len(globs) > maxPolicy {
		r.errorf(overridable.Position, "use globs", "policy.overridable has more than %d entries", maxPolicy)
		return nil
	}
	var names []string
	for section, keys := range directives() {
		for _, key := range keys {
			names = append(names, section+"."+key)
		}
	}
	for _, glob := range globs {
		section, _, _ := strings.Cut(glob.text, ".")
		if isOptions(section) {
			r.errorf(glob.Position, "use a preset", "an overlay cannot set %s, which affects placement", glob.text)
		} else if !slices.ContainsFunc(names, func(name string) bool { return Match(glob.text, name) }) {
			r.warnf(glob.Position, r.suggest(glob.text, names, "write Section.Key, such as Service.Memory*"), "%q matches none of systemd's settings", glob.text)
		}
	}
	return texts(globs)
}

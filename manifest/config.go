package manifest

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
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
var placementInputs = strs.Set("Timer.Unit Path.Unit Socket.Service Socket.Accept Unit.Upholds")

func (p policy) allows(r *diag.Collector, c change) error {
	name := c.section + "." + c.key
	switch {
	case c.section == unitfile.StewardSection || placementInputs[name]:
		return diag.Errorf("set it in the unit, or in a preset", "an overlay cannot set %s, which affects placement", name)
	case !slices.ContainsFunc(p, func(glob string) bool { return unitfile.Match(glob, name) }):
		hint := "add it to policy.overridable in steward.yaml, or set it in the unit"
		if !unitfile.IsDirective(c.section, c.key) {
			hint = unitfile.DirectiveHint(r, c.section, c.key)
		}
		return diag.Errorf(hint, "policy.overridable does not let an overlay set %s", name)
	case unitfile.IsDependency(c.key) && (len(c.values) == 0 || slices.ContainsFunc(c.values, unitfile.IsGlob)):
		return diag.Errorf("systemd cannot reset a dependency, and globs work only in units and presets", "an overlay can only add unit names to %s", name)
	}
	return nil
}

func readConfig(r *diag.Collector, top node) config {
	fields := knownFields(r, top, configKeys...)
	c := config{presets: readPresets(r, fields["presets"]), policy: defaultPolicy}
	if overridable, set := knownFields(r, fields["policy"], "overridable")["overridable"]; set {
		c.policy = readPolicy(r, overridable)
	}
	for _, folder := range scalars(r, fields["units"]) {
		if clean := path.Clean(folder.text); fs.ValidPath(clean) && folder.text != "" {
			folder.text = clean
			c.folders = append(c.folders, folder)
		} else {
			r.Errorf(folder.Position, `write a path from the repository's top, such as units or "."`, "folder %q is outside the repository", folder.text)
		}
	}
	if units := fields["units"]; units.kind == sequence && len(units.children) == 0 {
		r.Errorf(units.Position, `name a folder, or leave the key out for "units"`, "units lists no folder")
	}
	for _, glob := range scalars(r, fields["ignore"]) {
		clean := strings.TrimPrefix(path.Clean(glob.text), "/")
		// Each brace multiplies the time that a match takes, and so does each **.
		if doublestar.ValidatePattern(clean) && strings.Count(clean, "{")+strings.Count(clean, "**") <= 4 && len(clean) <= unitfile.MaxNameLength {
			c.skip = append(c.skip, clean)
		} else {
			r.Errorf(glob.Position, "write a path or a glob such as units/old/**, with at most four ** or {}", "invalid glob %q", glob.text)
		}
	}
	return c
}

func readPolicy(r *diag.Collector, overridable node) policy {
	globs := scalars(r, overridable)
	if len(globs) > maxPolicy {
		r.Errorf(overridable.Position, "use globs", "policy.overridable has more than %d entries", maxPolicy)
		return nil
	}
	names := unitfile.Directives()
	for _, glob := range globs {
		section, _, _ := strings.Cut(glob.text, ".")
		if unitfile.IsOptionSection(section) {
			r.Errorf(glob.Position, "use a preset", "an overlay cannot set %s, which affects placement", glob.text)
		} else if !slices.ContainsFunc(names, func(name string) bool { return unitfile.Match(glob.text, name) }) {
			r.Warnf(glob.Position, r.DidYouMean(glob.text, names, "write Section.Key, such as Service.Memory*"), "%q matches none of systemd's settings", glob.text)
		}
	}
	return texts(globs)
}

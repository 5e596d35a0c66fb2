package overlay

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
	"steward/manifest/yamlnode"
)

const maxPolicyGlobs = 256

// Policy holds the globs of the settings that overlays may set.
type Policy []string

// DefaultPolicy allows the environment and resource limits.
var DefaultPolicy = Policy{
	"Service.Environment", "Service.EnvironmentFile", "Service.Limit*", "Service.TasksMax",
	"Service.MemoryMin", "Service.MemoryLow", "Service.MemoryHigh", "Service.Memory*Max", "Service.MemoryLimit",
	"Service.CPUQuota*", "Service.CPUWeight", "Service.CPUShares", "Service.CPUAffinity", "Service.AllowedCPUs",
	"Service.IOWeight", "Service.IO*Max",
	"Container.Environment", "Container.Memory", "Container.PidsLimit",
}

// placementInputs are systemd's settings that decide what is placed together.
var placementInputs = strs.Set("Timer.Unit Path.Unit Socket.Service Socket.Accept Unit.Upholds")

// quadletInputs are the keys of Podman's sections that decide where a unit runs, what is pulled for it and how it is fenced.
var quadletInputs = strs.Set(`Image ImageTag Rootfs Pull Policy Volume Mount Network Pod Type ContainerName PodName VolumeName NetworkName
	CgroupsMode StopTimeout PodmanArgs GlobalArgs ContainersConfModule`)

// ReadPolicy reads the value of policy.overridable.
func ReadPolicy(r yamlnode.Reader, overridable yamlnode.Node) Policy {
	globs := r.Scalars(overridable)
	if len(globs) > maxPolicyGlobs {
		r.Errorf(overridable.Position, "use globs", "policy.overridable has more than %d entries", maxPolicyGlobs)
		return nil
	}
	names := append(unitfile.Directives(), unitfile.QuadletKeys()...)
	for _, glob := range globs {
		section, _, _ := strings.Cut(glob.Text, ".")
		if unitfile.IsOptionSection(section) {
			r.Errorf(glob.Position, "use a preset", "an overlay cannot set %s, which affects placement", glob.Text)
		} else if !slices.ContainsFunc(names, func(name string) bool { return unitfile.Match(glob.Text, name) }) {
			r.Warnf(glob.Position, diag.NoEffect, r.DidYouMean(glob.Text, names, "write Section.Key, such as Service.Memory*"), "%q matches none of systemd's settings", glob.Text)
		}
	}
	return yamlnode.Texts(globs)
}

// check reports a change that an overlay may not make, and says whether it may.
func (p Policy) check(problems *diag.Collector, c Change) bool {
	name := c.KeyID()
	switch {
	case c.IsOption() || placementInputs[name] || unitfile.IsQuadletSection(c.Section) && quadletInputs[c.Key]:
		problems.Errorf(c.Position, "set it in the unit, or in a preset", "an overlay cannot set %s, which affects placement", name)
	case !slices.ContainsFunc(p, func(glob string) bool { return unitfile.Match(glob, name) }):
		hint := "add it to policy.overridable in steward.yaml, or set it in the unit"
		if !c.isKnown() {
			hint = unitfile.DirectiveHint(problems, c.Section, c.Key)
		}
		problems.Errorf(c.Position, hint, "policy.overridable does not let an overlay set %s", name)
	case unitfile.IsDependency(c.Key) && (len(c.Values) == 0 || slices.ContainsFunc(c.Values, unitfile.IsGlob)):
		problems.Errorf(c.Position, "systemd cannot reset a dependency, and globs work only in units and presets", "an overlay can only add unit names to %s", name)
	default:
		return true
	}
	return false
}

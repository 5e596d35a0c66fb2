package manifest

import (
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// IsOneshot reports whether the unit is a service whose start is all that it does.
func (u *Unit) IsOneshot() bool { return u.definition.isOneshot }

// StaysActive reports whether a start that goes well leaves the unit active.
func (u *Unit) StaysActive() bool {
	return !u.IsOneshot() || u.definition.entries.IsTrue("Service", "RemainAfterExit")
}

// IsLaunchedOnPurpose reports whether State=launched is written out.
func (u *Unit) IsLaunchedOnPurpose() bool {
	return u.State == Launched && u.Position("State").Line != 0
}

// IsCounted reports whether an option of the unit's own says how many copies there are. None does for an
// instance that has a file, or that comes with its principal or trigger.
func (u *Unit) IsCounted() bool {
	return slices.ContainsFunc(u.definition.options, func(e unitfile.Entry) bool { return isCountOption(e.Key) || e.Key == "Global" })
}

// Required has the names and globs in its Requires=, Requisite= and BindsTo=, whether or not the repository has them.
func (u *Unit) Required() []string {
	var names []string
	for _, need := range slices.Concat(u.Needs, u.HostNeeds) {
		names = append(names, need.Target)
	}
	return names
}

// PartOf names the units whose stop makes systemd stop a copy of this one, although it can run without them.
func (u *Unit) PartOf(copyName string) []string { return u.named("PartOf", copyName) }

// named lists the units that a dependency in [Unit] names, for one copy.
func (u *Unit) named(key, copyName string) []string {
	var names []string
	for _, e := range u.definition.entries {
		if e.Section == "Unit" && e.Key == key {
			expanded, _ := unitfile.ParseName(copyName).Expand(e.Value)
			names = append(names, strings.Fields(expanded)...)
		}
	}
	return names
}

// unusedTemplates lists those that have no instances, although neither Replicas= nor State= says so. It is sorted.
func (l *loader) unusedTemplates() []string {
	return slices.DeleteFunc(strs.SortedKeys(l.templates), func(name string) bool {
		t := l.templates[name]
		return l.instantiated[name] || t.Position("Replicas").Line != 0 || t.State == Inactive
	})
}

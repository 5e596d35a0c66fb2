package manifest

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// Unit is something to place: a plain unit, one instance of a template, or a global template.
// Specifiers are expanded and presets are applied. A Unit never changes after [Load].
type Unit struct {
	// Name is one such as web@1.service, or exporter@.service for a global template.
	Name string
	// Template is web@.service for its instances, and empty for all other units.
	Template string
	// Path is the file that defines it.
	Path string

	Global bool
	// Replica marks a copy that may briefly run twice while it moves: an instance made by
	// Replicas=, or the instance that follows one.
	Replica bool
	// Failover is never empty: defaults and inheritance are applied.
	Failover Failover
	// InheritsManual is set if Failover is Manual only because a unit that this one follows has that value.
	InheritsManual bool
	// ManualAsReplica is set if it is Manual only by the default for replicas with state, its own or its principal's.
	ManualAsReplica bool
	// Stores are the places where it keeps data on its machine, sorted by name.
	Stores []Store

	State    State
	TakeOver bool
	Labels   map[string]string

	Roles             []string
	MachineID         string
	MachineMetadata   metadata.Selector
	PlacementMetadata metadata.Selector
	Resources         metadata.Resources
	Spread            string

	// These hold unit names or globs for [unitfile.Match]. A trigger and its service list each other in
	// MachineOf. When global, they carry the same constraints, and only the trigger lists the other.
	MachineOf    []string
	MachineOfAll []string
	Conflicts    []string
	Replaces     []string

	// MaxUnavailable is how many copies may be changing at once; the zero value is the default.
	MaxUnavailable Budget
	// Rollback says when a failed update is undone. The default is applied.
	Rollback Rollback
	// RunOnce says that a version which has succeeded on any machine is not run again. The default is applied.
	RunOnce bool
	// WaitFor names the units that must be done or healthy before it is first started or updated. It is sorted,
	// has no globs, and has only units that steward or a trigger starts.
	WaitFor []string
	// Promote is empty if the option is not set, which means PromoteAuto.
	Promote Promote

	// Needs lists the Requires=, Requisite= and BindsTo= entries that name units of the repository.
	Needs []Need
	// HostNeeds lists those that name any other unit, which is taken for one of the host's own.
	HostNeeds []Need
	// Ties lead to the units that systemd needs on its machine, and that placement therefore keeps it beside.
	// Rivals lead to those that systemd's Conflicts= keeps it from, whichever of the two has the line.
	// Each is sorted by target, and has one link for each.
	Ties, Rivals []Link
	// LooseLinks lead to the units that it refers to, and that nothing keeps it beside.
	LooseLinks []Link
	// Pulls has the names and globs of the repository's units that systemd starts with it, if they are on its machine.
	Pulls []string
	// Use says whether it is a handler, and whether it is installed on demand. The latter is also Global.
	Use Use
	// Brings names the on-demand units that are installed wherever it is. It is sorted.
	Brings []string
	// Starts names the unit of the repository that a trigger starts.
	Starts string

	definition *definition
	// content is what a machine gets if its overlays set nothing for the unit.
	content Content
	// overridable is set if some overlay may set something for it.
	overridable bool
}

// Budget is a number of copies, or a percentage of them.
type Budget struct{ Copies, Percent int }

// Rollback says when a failed update is undone.
type Rollback string

// The first two are the values of Rollback=. The third is the default for a unit that may have data to migrate.
const (
	RollbackAlways    Rollback = "yes"
	RollbackNever     Rollback = "no"
	RollbackUnlessRun Rollback = "unless-run"
)

// Promote says whether a rollout goes on by itself after its first healthy copy.
type Promote string

// The values of Promote=.
const (
	PromoteAuto   Promote = "auto"
	PromoteManual Promote = "manual"
)

// Need is a hard dependency on a unit name or a glob, and where it is written.
type Need struct {
	Key, Target string
	diag.Position
}

// State is how far a unit is taken.
type State string

// The values of State=.
const (
	Launched State = "launched"
	Loaded   State = "loaded"
	Inactive State = "inactive"
)

// Failover is what happens to a copy when its machine is lost.
type Failover string

// The values of Failover=.
const (
	Immediate Failover = "immediate"
	Fenced    Failover = "fenced"
	Manual    Failover = "manual"
)

// NameOn is the name of the unit's copy on a machine. Only that of a global template, or of its
// handler, differs from Name.
func (u *Unit) NameOn(machine string) string {
	if !u.Global || !strings.Contains(u.Name, "@.") {
		return u.Name
	}
	if u.Use.OnDemand || unitfile.ParseName(u.Name).IsTemplate() {
		return strings.Replace(u.Name, "@.", "@"+machine+".", 1)
	}
	return u.Name
}

// Family names what is rolled out as one: an instance's template, or else the unit itself.
func (u *Unit) Family() string { return cmp.Or(u.Template, u.Name) }

// LongRunning reports whether steward starts the unit, and it is then meant to stay active.
func (u *Unit) LongRunning() bool { return u.Launched() && !u.definition.isOneshot }

// Position says where an option or one of systemd's keys is last written. If it is not, it gives the unit's file.
func (u *Unit) Position(key string) diag.Position {
	for _, entries := range []unitfile.Entries{u.definition.options, u.definition.entries} {
		for _, e := range slices.Backward(entries) {
			if e.Key == key {
				return e.Position
			}
		}
	}
	return diag.Position{Path: u.Path}
}

// Source returns the bytes of the unit's main file, which must not be changed.
func (u *Unit) Source() []byte { return u.definition.main.Data }

// Options returns the assignments of the unit's main file, in order and as written.
func (u *Unit) Options() []unitfile.Setting {
	var settings []unitfile.Setting
	for _, e := range u.definition.main.Entries {
		if e.Section != "" {
			settings = append(settings, e.Setting)
		}
	}
	return settings
}

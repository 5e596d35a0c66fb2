package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
)

// Edit is what a commit does to a unit, wherever that runs.
type Edit string

// The edits.
const (
	Added   Edit = "added"
	Changed Edit = "changed"
	Removed Edit = "removed"
)

// UnitEdit is a unit, or a template with all its instances, that differs between two commits.
type UnitEdit struct {
	Edit Edit   `json:"edit"`
	Unit string `json:"unit"`
	// Detail says which instances come or go.
	Detail string `json:"detail,omitempty"`
	// Diff is as in [Change].
	Diff string `json:"diff,omitempty"`
}

// anyMachine names the machines that stand for those which the repository does not describe.
const anyMachine = "MACHINE"

// viewpoint is a machine with one role, or with none, as each of two commits has it.
type viewpoint struct {
	role      string
	old, next manifest.Machine
}

// editFinder compares two commits' units. It needs no machine, since any host may join without an overlay.
type editFinder struct {
	old, next *manifest.Repo
	plain     viewpoint
	roles     []viewpoint
}

// Edits lists by unit what a commit does on any machine that has no overlay of its own.
func Edits(old, next *manifest.Repo) []UnitEdit { return unitEdits(old, next, nil) }

// unitEdits lists the edits by unit. changes are the known machines', which show what their own overlays do.
func unitEdits(old, next *manifest.Repo, changes []Change) []UnitEdit {
	f := editFinder{old: old, next: next}
	f.plain = f.viewpoint("")
	for _, role := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Roles(), next.Roles())))) {
		f.roles = append(f.roles, f.viewpoint(role))
	}
	onMachines := map[string]string{}
	for _, c := range changes {
		if u := next.Unit(c.Unit); u != nil && c.Diff != "" {
			onMachines[u.Family()] = cmp.Or(onMachines[u.Family()], c.Diff)
		}
	}

	before, after := byFamily(old), byFamily(next)
	families := maps.Clone(before)
	maps.Copy(families, after)
	edits := []UnitEdit{}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		was, is := before[family], after[family]
		edit := UnitEdit{Edit: Changed, Unit: family, Detail: instanceChanges(was, is)}
		switch {
		case len(was) == 0:
			edit.Edit = Added
		case len(is) == 0:
			edit.Edit = Removed
		default:
			diff, differs := f.compare(was, is)
			edit.Diff = cmp.Or(diff, onMachines[family])
			if !differs && edit.Diff == "" && edit.Detail == "" {
				continue
			}
		}
		edits = append(edits, edit)
	}
	return edits
}

func (f editFinder) viewpoint(role string) viewpoint {
	host := manifest.Host{Name: anyMachine, Facts: metadata.SampleFacts()}
	if role != "" {
		host.Settings = metadata.Layer{metadata.RoleKey: &role}
	}
	return viewpoint{role, f.old.Machine(host), f.next.Machine(host)}
}

// family has a template's instances, or a unit without a template, by name.
type family map[string]*manifest.Unit

func byFamily(repo *manifest.Repo) map[string]family {
	families := map[string]family{}
	for _, u := range repo.Units {
		if families[u.Family()] == nil {
			families[u.Family()] = family{}
		}
		families[u.Family()][u.Name] = u
	}
	return families
}

// instanceChanges counts the instances that a template gains and loses.
func instanceChanges(was, is family) string {
	var parts []string
	count := func(of, notIn family, verb string) {
		n := 0
		for name, u := range of {
			if u.Template != "" && notIn[name] == nil {
				n++
			}
		}
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", plural(n, "instance"), verb))
		}
	}
	count(is, was, "added")
	count(was, is, "removed")
	return strings.Join(parts, ", ")
}

// compare reports whether the units that a family keeps differ in more than comments, and gives their changed lines.
func (f editFinder) compare(was, is family) (diff string, differs bool) {
	var diffs []string
	add := func(diff string) {
		if diff != "" && !slices.Contains(diffs, diff) {
			diffs = append(diffs, diff)
		}
	}
	// Instances that share their files differ in the same lines, so the first stands for them.
	compared := map[[2]string]bool{}
	for _, name := range slices.Sorted(maps.Keys(is)) {
		old, next := was[name], is[name]
		if old == nil {
			continue
		}
		before, after := f.old.Render(old, f.plain.old), f.next.Render(next, f.plain.next)
		versions := [2]string{before.Version, after.Version}
		changed := before.Hash != after.Hash || optionLines(old, "") != optionLines(next, "")
		differs = differs || changed
		if compared[versions] {
			continue
		}
		compared[versions] = true
		if changed || len(was) != len(is) {
			written := changedLines(before, after, next.Path)
			add(written)
			add(linesBetween("options, with presets and defaults", optionLines(old, written), optionLines(next, written)))
		}
		for _, v := range f.roles {
			add(f.roleLines(v, old, next, changed))
		}
	}
	return strings.Join(diffs, "\n"), differs || len(diffs) > 0
}

// roleLines gives the lines that change only on machines with a role: what its overlay sets for the unit, and
// what the unit's templates make of its metadata.
func (f editFinder) roleLines(v viewpoint, old, next *manifest.Unit, changedAnyway bool) string {
	before, after := f.old.Render(old, v.old), f.next.Render(next, v.next)
	was := settingLines(before, f.old.Render(old, f.plain.old))
	is := settingLines(after, f.next.Render(next, f.plain.next))
	lines := []string{linesBetween("the overlay of role "+v.role, was, is)}

	mayHaveRole := len(next.Roles) == 0 || slices.Contains(next.Roles, v.role)
	if !changedAnyway && mayHaveRole && !maps.Equal(v.old.Metadata, v.next.Metadata) {
		on := func(m manifest.Machine) template.Surroundings {
			return template.Surroundings{Machine: m.Name, Metadata: m.Metadata, Port: after.Port}
		}
		lines = append(lines, resultLines(before, after, on(v.old), on(v.next), func(file manifest.Shipped) string {
			return fmt.Sprintf("%s (as %s, with role %s)", file.Source, file.Path, v.role)
		}))
	}
	return joinLines(lines...)
}

// settingLines lists what overlays add to a unit's plain content.
func settingLines(overlaid, plain manifest.Content) string {
	var lines strings.Builder
	for _, s := range overlaid.Settings[len(plain.Settings):] {
		fmt.Fprintf(&lines, "[%s] %s=%s\n", s.Section, s.Key, s.Value)
	}
	return lines.String()
}

// optionLines lists what decides where and how a unit runs, which a preset can change without a line of the
// unit's own. It leaves out the options that a diff shows already.
func optionLines(u *manifest.Unit, diff string) string {
	var lines strings.Builder
	for _, option := range [][2]string{
		{"Global", fmt.Sprint(u.Global && !u.Use.OnDemand)}, {"State", string(u.State)}, {"Failover", string(u.Failover)}, {"Spread", u.Spread},
		{"Role", strings.Join(u.Roles, " ")}, {"MachineID", u.MachineID}, {"Resources", resourcesText(u.Resources)},
		{"MachineMetadata", u.MachineMetadata.String()}, {"PlacementMetadata", u.PlacementMetadata.String()},
		{"MachineOf", strings.Join(u.MachineOf, " ")}, {"MachineOfAll", strings.Join(u.MachineOfAll, " ")},
		{"Conflicts", strings.Join(u.Conflicts, " ")}, {"Replaces", strings.Join(u.Replaces, " ")},
		{"MaxUnavailable", budgetText(u.MaxUnavailable)}, {"Rollback", fmt.Sprint(u.Rollback)},
		{"RunOnce", runOnceText(u)}, {"WaitFor", strings.Join(u.WaitFor, " ")}, {"Promote", string(u.Promote)},
	} {
		if option[1] != "" && !strings.Contains(diff, option[0]+"=") {
			lines.WriteString(option[0] + "=" + option[1] + "\n")
		}
	}
	return lines.String()
}

func runOnceText(u *manifest.Unit) string {
	if u.RunOnce {
		return "yes"
	}
	return ""
}

func budgetText(b manifest.Budget) string {
	switch {
	case b.Percent != 0:
		return fmt.Sprint(b.Percent, "%")
	case b.Copies != 0:
		return fmt.Sprint(b.Copies)
	}
	return ""
}

func resourcesText(resources metadata.Resources) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		words = append(words, name+"="+metadata.FormatAmount(name, resources[name]))
	}
	return strings.Join(words, " ")
}

package worktree

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// The keys by which one unit is tied to a one-copy unit, kept from another, or given a handler.
const (
	requiresKey = "Unit Requires tie"
	joinsKey    = "Unit JoinsNamespaceOf"
	rivalKey    = "Unit Conflicts"
	handlerKey  = "Unit OnFailure"
)

// waitKey has one unit wait for another, on any machine.
const waitKey = "X-Steward WaitFor"

var (
	tied      = []Kind{Fenced, Fenced, Manual, Instances}
	rivalrous = []Kind{Fenced, Instances, Replicas, Global}
	calling   = []Kind{Fenced, Manual, Instances, Replicas, Global, Timed}
)

// tieKnobs are the keys of [Unit] that bear on placement.
var tieKnobs = []knob{
	{requiresKey, values("", "{earlier}", "{earlier}"), nil, tied},
	{joinsKey, values("", "{earlier}"), nil, tied},
	{rivalKey, values("", "{rival}", "{rival}"), nil, rivalrous},
	{handlerKey, values("", "{handler}", "{handler}"), nil, calling},
}

// earlier names a fenced unit that was written before a file's, so that no units require each other in a cycle.
func (a *Author) earlier(file string) string {
	serial := func(file string) int {
		stem, _, _ := strings.Cut(strings.TrimLeft(stemOf(file), "abcdefghijklmnopqrstuvwxyz"), renameMark)
		return number(stem)
	}
	files := slices.DeleteFunc(a.unitFiles(Fenced), func(other string) bool {
		return serial(other) >= serial(file) || a.Get(other, "X-Steward State") == "inactive"
	})
	if len(files) == 0 {
		return ""
	}
	return path.Base(pick(a, files...))
}

// dropRequirementsOn removes the lines that require a file's unit, as its author would who switches that off.
func (a *Author) dropRequirementsOn(file string) {
	for _, other := range a.unitFiles() {
		if a.Get(other, requiresKey) == path.Base(file) {
			a.Set(other, requiresKey, "")
			a.keepConsistent(other, requiresKey)
		}
	}
}

// callOf is how OnFailure= names the handler that has a file of this name.
func callOf(name string) string { return strings.Replace(name, "@", "@%n", 1) }

// addHandler writes a oneshot, or a template of one, and has some unit call it.
func (a *Author) addHandler(stem string) string {
	file := "units/" + stem + pick(a, ".service", "@.service")
	a.writeService(file)
	a.write(file, "Service Type=oneshot")
	a.Set(pick(a, a.unitFiles(Fenced, Manual, Instances, Replicas, Global)...), handlerKey, callOf(path.Base(file)))
	return file
}

// users lists the files of the units that name a handler or a slice.
func (t Tree) users(file string) []string {
	name := path.Base(file)
	return slices.DeleteFunc(t.unitFiles(), func(user string) bool {
		return t.Get(user, handlerKey) != callOf(name) && t.Get(user, "Service Slice") != name
	})
}

// readOnDemand completes the family of a handler or a slice that is installed wherever it is needed.
func (t Tree) readOnDemand(f *Family) {
	kind := KindOf(f.Name)
	if kind != Handler && kind != Slice || f.Global {
		return
	}
	users := t.users(f.file)
	if len(users) == 0 {
		return
	}
	f.Global, f.OnDemand, f.Launched = true, true, kind == Slice
	if strings.Contains(f.Name, "@") {
		for _, user := range users {
			for _, unit := range t.family(user).Units {
				f.Units = append(f.Units, strings.Replace(f.Name, "@", "@"+unit, 1))
			}
		}
	}
}

// Brings names the handler and the slice of one of the family's units, whether or not the tree has them.
func (f Family) Brings(unit string) []string {
	handler := strings.Replace(f.tree.Get(f.file, handlerKey), "%n", unit, 1)
	return nonEmpty(handler, f.tree.Get(f.file, "Service Slice"))
}

// Needs names the units that systemd's lines ask for on its machine.
func (f Family) Needs() []string {
	get := func(key string) string { return f.tree.Get(f.file, key) }
	return nonEmpty(get(requiresKey), get(joinsKey), get("Unit Requires"), get("Unit BindsTo"))
}

// Rival names the unit in its Conflicts= for systemd, if it has one.
func (f Family) Rival() string { return f.tree.Get(f.file, rivalKey) }

// IsManual reports whether it stays on its machine until an operator moves it.
func (f Family) IsManual() bool {
	if KindOf(f.Name) == Manual || f.Option("MachineID") != "" {
		return cmp.Or(f.Option("Failover"), "manual") == "manual"
	}
	return f.Option("Failover") == "manual"
}

// withFollowers lists a file, and those of the one-copy units that must be beside its unit.
func (t Tree) withFollowers(file string) []string {
	names := func(from, to string) bool {
		return slices.ContainsFunc([]string{requiresKey, joinsKey, "X-Steward MachineOf", "X-Steward MachineOfAll"}, func(key string) bool {
			return t.Get(from, key) == path.Base(to)
		})
	}
	group, all := []string{file}, t.unitFiles()
	for i := 0; i < len(group); i++ {
		for _, other := range all {
			if !slices.Contains(group, other) && names(other, group[i]) {
				group = append(group, other)
			}
		}
	}
	return group
}

func nonEmpty(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// DropLinks removes systemd's conflicts and ties from a unit's file, and reports whether it had any.
func (a *Author) DropLinks(family string) (had bool) {
	file := "units/" + family
	for _, key := range []string{rivalKey, requiresKey, joinsKey, "Unit Requires", "Unit BindsTo"} {
		had = had || a.Get(file, key) != ""
		a.Set(file, key, "")
	}
	return had
}

// DropWait removes WaitFor= from a unit's file, and reports whether it had one.
func (t Tree) DropWait(family string) bool {
	file := "units/" + family
	had := t.Get(file, waitKey) != ""
	t.Set(file, waitKey, "")
	return had
}

package worktree

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Family is what the manual says that a unit's file asks for.
type Family struct {
	// Name is the file's.
	Name string
	// Units are its instances, or else its own name. There are none if it is not to be placed.
	Units  []string
	Global bool
	// OnDemand is set for a handler or a slice that is installed wherever it is needed. It counts as global.
	OnDemand bool
	// Launched is false for State=loaded, and for a handler.
	Launched bool
	// Principal is the family that it is placed and changed in step with, if any.
	Principal    string
	HealthyAfter time.Duration

	tree Tree
	file string
}

// Families lists what the tree asks for, by name.
func (t Tree) Families() []Family {
	files := t.unitFiles()
	if strings.Contains(t.Get("steward.yaml", "units"), "spare") && !strings.Contains(t.Get("steward.yaml", "ignore"), spareUnit) {
		files = slices.Insert(files, 0, spareUnit)
	}
	families := make([]Family, len(files))
	for i, file := range files {
		families[i] = t.family(file)
	}
	return families
}

func (t Tree) family(file string) Family {
	f := Family{Name: path.Base(file), tree: t, file: file}
	f.Global = f.Option("Global") == "true"
	f.Principal = f.Option("MachineOf")
	f.HealthyAfter, _ = time.ParseDuration(cmp.Or(f.Option("HealthyAfter"), "5s")) // The knobs have only valid times.
	state := f.Option("State")
	f.Launched = state != "loaded"
	if f.isTrigger() {
		f.Principal = stemOf(file) + ".service"
		state = t.Get("units/"+f.Principal, "X-Steward State")
	}

	instances := strings.Fields(f.Option("Instances"))
	for i := range number(f.Option("Replicas")) {
		instances = append(instances, fmt.Sprint(i+1))
	}
	switch {
	case state == "inactive":
	case strings.Contains(f.Name, "@"):
		for _, instance := range instances {
			f.Units = append(f.Units, strings.Replace(f.Name, "@", "@"+instance, 1))
		}
	default:
		f.Units = []string{f.Name}
	}
	t.readOnDemand(&f)
	return f
}

// number is 0 for the empty text.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Option is the value in force of a key of [X-Steward]. A drop-in beats the unit's file, and that beats presets.
func (f Family) Option(key string) string {
	t, option := f.tree, "X-Steward "+key
	var value string
	if path.Ext(f.file) == ".service" {
		value = t.Get("units/service.d/x.conf", option)
	}
	value = cmp.Or(value, t.Get(f.file+".d/own.conf", option), t.Get(f.file, option))
	for _, file := range presetFiles[:2] {
		if strings.HasPrefix(f.Name, strings.Trim(t.Get(file, "presets -2 units"), `"*`)) {
			value = cmp.Or(value, t.Get(file, "presets -2 set "+option))
		}
	}
	return value
}

// Allowance is how many of that many copies steward may have out of service at once.
func (f Family) Allowance(copies int) int {
	written := cmp.Or(f.Option("MaxUnavailable"), "25%")
	if percent, is := strings.CutSuffix(written, "%"); is {
		return max(1, copies*number(percent)/100)
	}
	return number(written)
}

// Replicated reports whether its copies may briefly run twice, and so start in a new place before they stop in the old.
func (f Family) Replicated() bool {
	return f.Option("Replicas") != "" && f.Option("Failover") != "fenced"
}

// Rollback says whether a failed update is undone: "yes" or "no". It is empty if that depends on how far the copy got.
func (f Family) Rollback() string {
	switch {
	case f.isTrigger():
		return f.tree.family("units/" + f.Principal).Rollback()
	case f.Global || f.Option("Replicas") != "":
		return cmp.Or(f.Option("Rollback"), "yes")
	}
	return f.Option("Rollback")
}

func (f Family) isTrigger() bool {
	return path.Ext(f.file) == ".timer" || path.Ext(f.file) == ".socket"
}

// Constrained reports whether any of its own options can keep it off a machine, or on a lost one.
func (f Family) Constrained() bool {
	options := []string{"Role", "MachineID", "MachineMetadata", "PlacementMetadata", "MachineOf", "MachineOfAll", "Conflicts", "Replaces", "Resources", "Failover", "State"}
	return len(f.Needs()) > 0 || f.Rival() != "" || slices.ContainsFunc(options, func(key string) bool { return f.Option(key) != "" })
}

// Competes reports whether it can keep other copies off a machine.
func (f Family) Competes() bool {
	return f.Rival() != "" || f.Option("Conflicts") != "" || f.Option("Replaces") != "" || f.Option("Resources") != ""
}

// Names reports whether some option of a unit names another.
func (t Tree) Names(unit string) bool {
	for _, value := range t.values {
		if value == unit {
			return true
		}
	}
	return false
}

// TakesUnits reports whether a machine is neither cordoned nor drained.
func (t Tree) TakesUnits(host string) bool {
	role := "roles/" + strings.Trim(t.Get(machineFile(host), "roles"), "[]") + ".yaml"
	return cmp.Or(t.Get(machineFile(host), "state"), t.Get(role, "state"), "active") == "active"
}

// IsComment reports whether neither steward nor systemd can see a key.
func (k Key) IsComment() bool {
	return k.Path == "" && !strings.HasPrefix(k.File, "files/") && !strings.HasPrefix(k.File, "secrets/")
}

// IsShared reports whether a key is in a file that is no single unit's.
func (k Key) IsShared() bool {
	return !strings.HasPrefix(k.File, "units/") || strings.HasPrefix(k.File, "units/service.d/")
}

// Repeats reports whether another file has the same setting as a key.
func (t Tree) Repeats(key Key) bool {
	setting := func(k Key) string {
		return k.Path[strings.LastIndex(k.Path, " ")+1:] + "=" + strings.Trim(t.values[k], "[]")
	}
	for other := range t.values {
		if other != key && other.Path != "" && setting(other) == setting(key) {
			return true
		}
	}
	return false
}

// IsSelector reports whether a key says which units a preset is for, or which roles' overlays a machine has.
func (k Key) IsSelector() bool {
	return k.Path == "roles" || strings.HasPrefix(k.Path, "presets") && !strings.Contains(k.Path, " set ")
}

// Reaches reports whether a change to a key may change the copies of a family.
func (k Key) Reaches(family string) bool {
	return !k.IsComment() && (k.IsShared() || stemOf(strings.Split(k.File, "/")[1]) == stemOf(family))
}

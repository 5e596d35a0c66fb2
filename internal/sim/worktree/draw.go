package worktree

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

// mostUnits keeps the repository small, and so the simulation quick.
const mostUnits = 9

// Author edits a work tree at random. Each of its edits returns a commit's message.
type Author struct {
	Tree
	random *rand.Rand
	hosts  []string
	// made counts the units and values so far, so that each is new.
	made int
}

// NewAuthor draws the first tree of a cluster. It has no bad value.
func NewAuthor(random *rand.Rand, hosts []string) *Author {
	a := &Author{Tree: Tree{map[Key]string{}, map[Key]string{}}, random: random, hosts: hosts}
	for i, host := range hosts {
		a.write(machineFile(host), "roles="+[]string{"[even]", "[odd]"}[i%2], fmt.Sprint("metadata zone=z", i%3), "metadata load=low")
	}
	for _, file := range roleFiles {
		a.write(file, "metadata pool=10", "capacity cpu=4")
	}
	for _, file := range presetFiles {
		a.write(file, "presets -1 labels team="+pick(a, "a", "b"), "presets -1 set Service Environment=[PRESET=0]")
		a.write(file, `presets -2 units="web*"`, "presets -2 set Service Nice=1")
	}
	a.write("steward.yaml", `policy overridable=["Service.*"]`)
	for _, asset := range assets {
		a.write(asset.file, "="+asset.good[0])
	}
	a.writeService(spareUnit)
	a.write(spareUnit, "X-Steward Global=true")

	a.add(Fenced)
	for _, kind := range pick(a, nil, []Kind{Replicas, Balancer}, []Kind{Base, Replicas}, []Kind{Replicas}) {
		a.furnish(a.add(kind))
	}
	for range 2 + random.IntN(3) {
		a.furnish(a.add(pick(a, allKinds...)))
	}
	return a
}

var (
	roleFiles   = []string{"roles/even.yaml", "roles/odd.yaml"}
	presetFiles = []string{"envs/" + Env + ".yaml", "steward.yaml", "envs/staging.yaml"}
)

func machineFile(host string) string { return "machines/" + host + ".yaml" }

func pick[T any](a *Author, choices ...T) T { return choices[a.random.IntN(len(choices))] }

func (a *Author) chance(percent int) bool { return a.random.IntN(100) < percent }

func (a *Author) next() int {
	a.made++
	return a.made
}

// fill replaces a value's word in braces. One that names a unit is empty if there is no such unit.
func (a *Author) fill(value, file string) string {
	switch value {
	case "{host}":
		return pick(a, a.hosts...)
	case "{siblings}":
		return strings.Replace(path.Base(file), "@", "@*", 1)
	case "{principal}":
		return a.another(file, Fenced, Manual)
	case "{followed}":
		if principal := a.Get(file, "X-Steward MachineOf"); a.Get("units/"+principal, "X-Steward State") != "inactive" {
			return principal
		}
		return ""
	case "{base}":
		return a.another(file, Base)
	case "{earlier}":
		return a.earlier(file)
	case "{prerequisite}":
		return a.another(file, Job, Fenced, Manual, Replicas, Base)
	case "{rival}":
		return a.another(file, Fenced, Global)
	case "{handler}":
		return callOf(a.another(file, Handler))
	case "{slice}":
		return a.another(file, Slice)
	}
	return strings.ReplaceAll(value, "{n}", fmt.Sprint(a.next()))
}

// another names a unit of some kinds that is not in a file.
func (a *Author) another(file string, kinds ...Kind) string {
	others := slices.DeleteFunc(a.unitFiles(kinds...), func(other string) bool { return other == file })
	if len(others) == 0 {
		return ""
	}
	return path.Base(pick(a, others...))
}

// Quality says whether an edit may make copies fail.
type Quality int

// The qualities.
const (
	Good Quality = iota
	// Bad gives a key a bad value, if it can have one.
	Bad
)

// turn gives one of some keys of a file another value.
func (a *Author) turn(file string, knobs []knob, quality Quality) string {
	if spoilable := slices.DeleteFunc(slices.Clone(knobs), func(k knob) bool { return k.bad == nil }); quality == Bad && len(spoilable) > 0 {
		k := pick(a, spoilable...)
		key := Key{file, k.path}
		a.spoil(key, a.fill(pick(a, k.bad...), file), a.fill(k.good[0], file))
		return fmt.Sprintf("break %s=%q", key, a.values[key])
	}
	k := pick(a, knobs...)
	value := a.fill(pick(a, k.good...), file)
	a.Set(file, k.path, value)
	a.keepConsistent(file, k.path)
	return fmt.Sprintf("set %s=%q", Key{file, k.path}, value)
}

// keepConsistent makes the edits that an author would make along with one to a key.
func (a *Author) keepConsistent(file, changed string) {
	switch changed {
	case "Unit Requires", "Unit BindsTo", "X-Steward MachineOf":
		if KindOf(path.Base(file)) == Follower && a.Get(file, "Unit BindsTo") != "" {
			a.Set(file, "Unit BindsTo", a.fill("{followed}", file))
		}
		a.Set(file, "Unit After requires", a.Get(file, "Unit Requires"))
		a.Set(file, "Unit After binds", a.Get(file, "Unit BindsTo"))
	case "X-Steward State":
		if a.Get(file, changed) == "inactive" {
			a.dropRequirementsOn(file)
		}
	case requiresKey:
		a.Set(file, "Unit After tie", a.Get(file, requiresKey))
	case "X-Steward OnChange":
		if a.Get(file, changed) == "reload" && slices.Contains(daemons, KindOf(path.Base(file))) {
			a.Set(file, "Service ExecReload", "/bin/reload")
		}
	}
}

// knobsFor selects the knobs that a unit's file has.
func knobsFor(file string, knobs []knob) []knob {
	if others := otherUnitKnobs[path.Ext(file)]; others != nil {
		return slices.Clone(others)
	}
	return slices.DeleteFunc(slices.Clone(knobs), func(k knob) bool { return !slices.Contains(k.kinds, KindOf(path.Base(file))) })
}

// furnish gives a new unit some of the keys through which other files and units reach it.
func (a *Author) furnish(file string) {
	ties := []string{"X-Steward Files", "X-Steward Secrets", "X-Steward Labels", "X-Steward Spread", "X-Steward Role", "Unit Requires", "Service Slice", "Service Restart"}
	ties = append(ties, requiresKey, handlerKey, pick(a, joinsKey, rivalKey), pick(a, waitKey, waitKey, "X-Steward Promote"))
	for _, k := range knobsFor(file, slices.Concat(serviceKnobs, optionKnobs)) {
		if slices.Contains(ties, k.path) && a.chance(40) {
			a.turn(file, []knob{k}, Good)
		}
	}
}

// Edit changes any one key of any kind of file, or adds or removes units.
func (a *Author) Edit(quality Quality) string {
	if quality == Good && a.chance(15) {
		return pick(a, a.AddUnit, a.AddUnit, a.RemoveUnits, a.Drain, a.Comment)()
	}
	return pick(a, a.EditUnit, a.EditUnit, a.EditOption, a.EditOption, a.EditOption, a.EditShared, a.EditShared, a.EditShared)(quality)
}

// EditUnit changes one of systemd's keys in a unit's file.
func (a *Author) EditUnit(quality Quality) string {
	file := pick(a, a.unitFiles()...)
	return a.turn(file, knobsFor(file, serviceKnobs), quality)
}

// EditOption changes a key of [X-Steward] in a unit's file.
func (a *Author) EditOption(quality Quality) string {
	file := pick(a, a.unitFiles()...)
	return a.turn(file, knobsFor(file, optionKnobs), quality)
}

// Place changes where a unit may be, or what becomes of it when its machine is lost.
func (a *Author) Place() string {
	file := pick(a, a.unitFiles()...)
	keys := []string{"X-Steward Replicas", "X-Steward Role", "X-Steward MachineID", "X-Steward MachineMetadata", "X-Steward Resources", "X-Steward Failover"}
	knobs := slices.DeleteFunc(knobsFor(file, optionKnobs), func(k knob) bool { return !slices.Contains(keys, k.path) })
	if len(knobs) == 0 {
		return a.Drain()
	}
	return a.turn(file, knobs, Good)
}

// EditShared changes a file that is not a unit's own.
func (a *Author) EditShared(quality Quality) string {
	switch a.random.IntN(7) {
	case 0:
		owner := pick(a, a.unitFiles(Fenced, Replicas, Global, Instances)...)
		return a.turn(pick(a, "units/service.d/x.conf", owner+".d/own.conf"), dropInKnobs, quality)
	case 1:
		return a.turn(pick(a, presetFiles...), presetKnobs, quality)
	case 2:
		return a.turn("steward.yaml", slices.Concat(configKnobs, presetKnobs[:2]), quality)
	case 3:
		return a.turn(pick(a, roleFiles...), roleKnobs, quality)
	case 4:
		return a.turn(machineFile(pick(a, a.hosts...)), machineKnobs, quality)
	}
	asset := pick(a, assets...)
	return a.turn(asset.file, []knob{asset.knob}, quality)
}

// AddUnit adds a unit, unless there are too many.
func (a *Author) AddUnit() string {
	if len(a.unitFiles()) >= mostUnits {
		return a.RemoveUnits()
	}
	file := a.add(pick(a, allKinds...))
	a.furnish(file)
	return "add " + path.Base(file)
}

// RemoveUnits now and then removes so many that the commit is held. It leaves the first unit.
func (a *Author) RemoveUnits() string {
	message, first := "remove", a.unitFiles(Fenced)[0]
	for range pick(a, 1, 1, 3, 5) {
		// Sparing the units with many copies stops most units and few copies, which is held too.
		sparesMany := a.chance(70)
		candidates := slices.DeleteFunc(a.unitFiles(), func(file string) bool { return file == first || sparesMany && strings.Contains(file, "@") })
		if len(candidates) > 0 {
			file := pick(a, candidates...)
			a.remove(file)
			message += " " + path.Base(file)
		}
	}
	return message
}

// Drain changes the state of some machine.
func (a *Author) Drain() string { return a.DrainHost(pick(a, a.hosts...)) }

// DrainHost changes the state of one machine.
func (a *Author) DrainHost(host string) string {
	return a.turn(machineFile(host), []knob{stateKnob}, Good)
}

// Comment changes nothing that steward or systemd can see.
func (a *Author) Comment() string {
	file := pick(a, "README.md", "README.md", "steward.yaml", pick(a, a.unitFiles()...))
	a.write(file, "=# "+FileText+" {n}")
	return "comment on " + file
}

// Slip returns the tree with a mistake for which it must be rejected, and does not change the author's.
func (a *Author) Slip() Tree {
	tree, slip := a.Clone(), pick(a, slips...)
	tree.spoil(slip.key, slip.value, "")
	return tree
}

package worktree

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Kind is a shape of unit that people write. The name of a unit begins with its kind.
type Kind string

// The kinds.
const (
	// Replicas serve a port.
	Replicas Kind = "web"
	// Peers are replicas that discover each other.
	Peers Kind = "peer"
	// Global is on every machine that suits it.
	Global Kind = "agent"
	// Base is a global that is on every machine, and that other units require.
	Base Kind = "base"
	// Balancer is a global that discovers the replicas.
	Balancer Kind = "lb"
	// Slice is a slice, which may be global.
	Slice Kind = "pool"
	// Handler is a oneshot that other units name in OnFailure=.
	Handler Kind = "page"
	// Tool is a global at some times, and has one copy at others.
	Tool Kind = "tool"
	// Fenced and Manual have one copy. Manual has a state directory.
	Fenced Kind = "lock"
	Manual Kind = "db"
	// Instances have names.
	Instances Kind = "shard"
	// Follower is beside a one-copy unit.
	Follower Kind = "aide"
	// Job is a oneshot.
	Job Kind = "job"
	// Timed is a timer with its oneshot, and Activated is a socket with its service.
	Timed     Kind = "tick"
	Activated Kind = "sock"
)

var allKinds = []Kind{Replicas, Replicas, Peers, Global, Base, Balancer, Slice, Tool, Fenced, Manual, Instances, Follower, Job, Timed, Activated, Handler}

// KindOf tells the kind of a unit, a copy or a family from its name.
func KindOf(name string) Kind { return Kind(name[:strings.IndexAny(name, "0123456789")]) }

// OneCopy reports whether the manual promises that such a unit never runs twice.
func (k Kind) OneCopy() bool {
	return slices.Contains([]Kind{Fenced, Manual, Instances, Follower, Job, Timed, Activated}, k)
}

// spareUnit is in a folder that steward.yaml does not always list.
const spareUnit = "spare/agent0.service"

// unitFiles lists the files in units/ that define units of some kinds, or of any.
func (t Tree) unitFiles(kinds ...Kind) []string {
	var files []string
	for key := range t.values {
		// Every unit has one line that is never removed.
		if key.Path == "Unit Description" && path.Dir(key.File) == "units" && (kinds == nil || slices.Contains(kinds, KindOf(path.Base(key.File)))) {
			files = append(files, key.File)
		}
	}
	slices.Sort(files)
	return files
}

// stemOf is the kind and the number that a unit shares with its trigger and its own files.
func stemOf(file string) string {
	name := path.Base(file)
	return name[:strings.IndexAny(name, "@.")]
}

// write sets the keys of a file. Each line is a path, "=" and a value.
func (a *Author) write(file string, lines ...string) {
	for _, line := range lines {
		path, value, _ := strings.Cut(line, "=")
		a.Set(file, path, a.fill(value, file))
	}
}

// add writes a new unit, and returns its file.
func (a *Author) add(kind Kind) string {
	stem := fmt.Sprint(kind, a.next())
	file := "units/" + stem + ".service"
	switch kind {
	case Slice:
		file = "units/" + stem + ".slice"
		a.write(file, "Unit Description="+FileText, "Slice CPUWeight=100", "X-Steward Global="+pick(a, "", "", "true"))
		a.Set(pick(a, a.unitFiles(dependent...)...), "Service Slice", path.Base(file))
		return file
	case Handler:
		return a.addHandler(stem)
	case Replicas, Peers, Instances:
		file = "units/" + stem + "@.service"
	}
	a.writeService(file)
	switch kind {
	case Replicas:
		a.write(file, "X-Steward Replicas="+pick(a, "1", "2", "3", "4"), "X-Steward Port=8000", "X-Steward HealthCheck=/bin/check")
	case Peers:
		a.write(file, "X-Steward Replicas="+pick(a, "2", "3"), "X-Steward Port=7000", "X-Steward Discover={siblings}", "X-Steward Files addresses="+addressesFile)
	case Global, Base:
		a.write(file, "X-Steward Global=true")
	case Balancer:
		a.write(file, "X-Steward Global=true", "X-Steward Discover=web*.service", "X-Steward Files addresses="+addressesFile)
		a.write(file, "Service ExecReload="+pick(a, "/bin/reload", "/bin/reload", ""))
	case Manual:
		a.write(file, "Service StateDirectory=data")
	case Instances:
		a.write(file, "X-Steward Instances="+pick(a, instanceLists...))
	case Follower:
		a.write(file, "X-Steward MachineOf={principal}")
	case Job:
		a.write(file, "Service Type=oneshot")
	case Timed:
		a.write(file, "Service Type=oneshot")
		a.write("units/"+stem+".timer", "Unit Description="+FileText, "Timer OnCalendar=daily", "Timer Persistent=true", "X-Steward HealthyAfter=2s", "X-Steward HealthDeadline=15s")
	case Activated:
		a.write("units/"+stem+".socket", "Unit Description="+FileText, "Socket ListenStream=/run/"+stem, "X-Steward HealthyAfter=2s", "X-Steward HealthDeadline=15s")
	}
	return file
}

func (a *Author) writeService(file string) {
	a.write(file, "Unit Description="+FileText, "Service ExecStart=/bin/app", "Service TimeoutStopSec="+pick(a, "2", "10", "20"))
	a.write(file, "X-Steward HealthyAfter=2s", "X-Steward HealthDeadline=15s")
}

// remove deletes a unit with its trigger, its drop-ins and its followers, and every line that names it.
func (t Tree) remove(file string) {
	stem, name := stemOf(file), path.Base(file)
	for _, follower := range t.unitFiles(Follower) {
		if t.Get(follower, "X-Steward MachineOf") == name {
			t.remove(follower)
		}
	}
	for key, value := range t.values {
		isOwn := strings.HasPrefix(key.File, "units/"+stem+".") || strings.HasPrefix(key.File, "units/"+stem+"@")
		if isOwn || value == callOf(name) || key.Path == waitKey && value == name {
			t.Set(key.File, key.Path, "")
		}
	}
}

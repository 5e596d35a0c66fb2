package sim

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"steward/internal/sim/worktree"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// lateCrash is how long a program that leaks runs.
const lateCrash = 15 * time.Second

// fate is what comes of starting a unit.
type fate int

const (
	works fate = iota
	// isSkipped has a condition that is not met.
	isSkipped
	// cannotStart fails before any of its commands is executed, and failsToStart after one has been.
	cannotStart
	failsToStart
	crashes
	crashesLate
	// isDeaf runs, and passes no health check.
	isDeaf
)

// program is a unit's files as systemd reads them.
type program struct {
	kind unitfile.Kind
	// before and command are the programs of ExecStartPre= and ExecStart=.
	before, command string
	// words has the arguments of ExecStart=, and the values in the environment.
	words                      []string
	user, directory, condition string
	oneshot, restartsItself    bool
	// requires must be started first. stopsWith has the units whose stops and restarts reach it, and
	// boundTo those that it cannot outlive.
	requires, stopsWith, boundTo []string
	// conflicts and handler are its Conflicts= and OnFailure=, as written.
	conflicts []string
	handler   string
}

// programOf reads each version of a unit once.
func (w *world) programOf(content *manifest.Content) program {
	p, known := w.programs[content.Version]
	if !known {
		p = readProgram(content)
		w.programs[content.Version] = p
	}
	return p
}

func readProgram(content *manifest.Content) program {
	entries := content.Entries()
	service := func(key string) string { return entries.Last("Service", key).Value }
	units := func(keys ...string) (names []string) {
		for _, e := range entries.WithKey(keys...) {
			if e.Section != "X-Steward" {
				names = append(names, strings.Fields(e.Value)...)
			}
		}
		return names
	}

	p := program{
		kind: unitfile.KindOf(content.Name), user: service("User"), directory: service("WorkingDirectory"),
		condition: entries.Last("Unit", "ConditionPathExists").Value,
		oneshot:   service("Type") == "oneshot", restartsItself: service("Restart") != "",
		requires: units("Requires", "BindsTo", "Slice"), stopsWith: units("Requires", "BindsTo", "Slice", "PartOf"), boundTo: units("BindsTo"),
		conflicts: units("Conflicts"), handler: entries.Last("Unit", "OnFailure").Value,
	}
	var arguments string
	p.before, _, _ = strings.Cut(service("ExecStartPre"), " ")
	p.command, arguments, _ = strings.Cut(service("ExecStart"), " ")
	environment := map[string]string{}
	for _, assignment := range units("Environment") {
		name, value, _ := strings.Cut(unitfile.Unquote(assignment), "=")
		environment[name] = value
	}
	p.words = append(strings.Fields(arguments), slices.Sorted(maps.Values(environment))...)
	return p
}

// fateOn says what would come of a start on a host, with some shipped files.
func (p program) fateOn(h *host, shipped []manifest.Shipped) fate {
	switch {
	case p.isSkippedOn(h):
		return isSkipped
	case p.cannotExecute() || p.first() == worktree.NoSuchProgram:
		return cannotStart
	case p.before == worktree.FailingCommand || p.command == worktree.NoSuchProgram:
		return failsToStart
	case slices.Contains(p.words, worktree.Crashes) || hasTypo(shipped):
		return crashes
	case slices.Contains(p.words, worktree.CrashesLate):
		return crashesLate
	case slices.Contains(p.words, worktree.Deaf):
		return isDeaf
	}
	return works
}

// cannotExecute reports whether systemd fails to set up any process of the unit, its reload's included.
func (p program) cannotExecute() bool {
	return p.user == worktree.NoSuchUser || p.directory == worktree.NoSuchPath
}

func (p program) isSkippedOn(h *host) bool { return p.condition != "" && !h.has(p.condition) }

// first is the program that a start executes first.
func (p program) first() string { return cmp.Or(p.before, p.command) }

func hasTypo(shipped []manifest.Shipped) bool {
	return slices.ContainsFunc(shipped, func(f manifest.Shipped) bool { return bytes.Contains(f.Data, []byte("pool="+worktree.BadPool)) })
}

// has reports whether a path exists on the host.
func (h *host) has(path string) bool {
	return path != worktree.NoSuchPath && (path != worktree.OnEvenHosts || h.index%2 == 0)
}

// canDecrypt reports whether the host's key is among a secret's recipients.
func (h *host) canDecrypt(secret manifest.Secret) bool {
	isFor := func(hosts string) bool { return bytes.Contains(secret.Ciphertext, []byte("-> hosts "+hosts)) }
	return !h.keyless && (isFor("all") || isFor("even") && h.index%2 == 0)
}

package preflight

import (
	"path"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

// startKeys name the commands of a start, in the order in which systemd executes them.
var startKeys = []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"}

// service is the definition of one service, as it meets the host.
type service struct {
	*Inspector
	name      unitfile.Name
	entries   unitfile.Entries
	artifacts manifest.Artifacts
	// plan is nil for a service that is installed. One that is not is held only to what is certain.
	plan *plan
}

// plan is what will be on the host by the time that a service starts.
type plan struct {
	shipped []manifest.Shipped
	near    *Neighbours
}

func (in *Inspector) newService(name string, entries unitfile.Entries, artifacts manifest.Artifacts) *service {
	return &service{Inspector: in, name: unitfile.ParseName(name), entries: entries, artifacts: artifacts.OnHost()}
}

// command is one command of an Exec…= line.
type command struct {
	key, program string
	// optional is set by the prefix "-", and privileged by "+" or "!".
	optional, privileged bool
}

// commands lists those of some keys, in order.
func (s *service) commands(keys ...string) []command {
	var commands []command
	for _, key := range keys {
		for _, e := range s.entries.List("Service", key) {
			parsed, _ := unitfile.ParseCommands(e.Value)
			for _, c := range parsed {
				commands = append(commands, commandOf(key, c))
			}
		}
	}
	return commands
}

func commandOf(key string, c unitfile.Command) command {
	if c.UsesShell() {
		c.Program = "" // The user's shell is the program.
	}
	return command{key: key, program: c.Program, optional: c.IsOptional(), privileged: c.IsPrivileged()}
}

func (s *service) value(key string) string { return s.entries.Last("Service", key).Value }

// words lists the words of a list, without their quotes.
func (s *service) words(key string) []string {
	var all []string
	for _, e := range s.entries.List("Service", key) {
		words, _ := unitfile.Words(e.Value)
		for _, word := range words {
			all = append(all, unitfile.Unquote(word))
		}
	}
	return all
}

func (s *service) setsAny(keys ...string) bool { return len(s.entries.WithKey(keys...)) > 0 }

// literal returns a value as systemd takes it. It is empty if that depends on more than the unit's name.
func (s *service) literal(value string) string {
	expanded, other := s.name.Expand(value)
	if other != "" || strings.ContainsAny(expanded, `\$`) || s.name.IsTemplate() && unitfile.UsesInstance(value) {
		return ""
	}
	return expanded
}

// mayNotRunHere reports whether the unit has a condition, which is how its author allows for a host that lacks something.
func (s *service) mayNotRunHere() bool {
	return slices.ContainsFunc(s.entries, func(e unitfile.Entry) bool { return strings.HasPrefix(e.Key, "Condition") })
}

// inertPrograms are common ahead of a service's own, and put no program in place.
var inertPrograms = strings.Fields("true echo printf logger sleep test [ mkdir rm touch chown chgrp")

// certainFault follows a start as far as the first command that could make what the later ones need.
func (s *service) certainFault() record.Reason {
	for i, c := range s.commands(startKeys...) {
		fault := s.programFault(c)
		// A privileged command is the usual way to make the account and the directory of the others.
		if i == 0 && !c.privileged {
			fault = s.fault(c)
		}
		if !fault.IsZero() && !c.optional {
			return fault
		}
		if !slices.Contains(inertPrograms, path.Base(c.program)) {
			break
		}
	}
	return record.Reason{}
}

// diagnose follows a start to the command at which it ends.
func (s *service) diagnose() Diagnosis {
	noneRan := true
	for _, c := range s.commands(startKeys...) {
		fault := s.fault(c)
		if fault.IsZero() {
			noneRan = false
		} else if !c.optional {
			return Diagnosis{Fault: fault, Total: noneRan && !s.executesAfter(c)}
		}
	}
	return Diagnosis{}
}

// executesAfter reports whether some command can be executed although an earlier one has failed.
func (s *service) executesAfter(failed command) bool {
	later := s.commands("ExecStopPost")
	// These types count as started before their program is executed.
	if failed.key == "ExecStart" && slices.Contains([]string{"", "simple", "idle"}, s.value("Type")) {
		later = append(later, s.commands("ExecStartPost")...)
	}
	return slices.ContainsFunc(later, func(c command) bool { return s.fault(c).IsZero() })
}

// fault says why a command cannot be executed, or is the zero reason.
func (s *service) fault(c command) record.Reason {
	return s.accountFault().Or(s.setUpFault(c)).Or(s.directoryFault(c)).Or(s.programFault(c))
}

func (s *service) accountFault() record.Reason {
	if s.entries.IsTrue("Service", "DynamicUser") {
		return record.Reason{}
	}
	if name := s.literal(s.value("User")); s.lacksAccount(users, name) {
		return record.Reason{Code: record.UserMissing, Detail: name}
	}
	for _, group := range append([]string{s.value("Group")}, s.words("SupplementaryGroups")...) {
		if name := s.literal(group); s.lacksAccount(groups, name) {
			return record.Reason{Code: record.GroupMissing, Detail: name}
		}
	}
	return record.Reason{}
}

func (s *service) directoryFault(c command) record.Reason {
	dir := s.literal(s.value("WorkingDirectory"))
	if s.isMadeAtStart(dir) || s.find(dir, c).presence != absent {
		return record.Reason{}
	}
	return record.Reason{Code: record.PathMissing, Value: "WorkingDirectory", Detail: dir}
}

// setUpFault names another path that systemd needs, and that is missing. Such a path often comes and goes with
// the work that the service is started for, so it is not looked for beforehand.
func (s *service) setUpFault(c command) record.Reason {
	if s.plan != nil {
		return record.Reason{}
	}
	type need struct{ key, path string }
	var needs []need
	for _, e := range s.entries.List("Service", "EnvironmentFile") {
		needs = append(needs, need{e.Key, e.Value})
	}
	for _, key := range []string{"StandardOutput", "StandardError"} {
		if _, file, isFile := strings.Cut(s.value(key), ":"); isFile {
			needs = append(needs, need{key, path.Dir(file)})
		}
	}
	if !c.privileged {
		needs = append(needs, need{"RootDirectory", s.value("RootDirectory")})
		for _, key := range []string{"ReadWritePaths", "ReadOnlyPaths", "InaccessiblePaths", "BindPaths", "BindReadOnlyPaths"} {
			for _, word := range s.words(key) {
				source, _, _ := strings.Cut(word, ":")
				needs = append(needs, need{key, source})
			}
		}
	}
	for _, n := range needs {
		// A prefix that makes a path optional also keeps it from being absolute.
		if p := s.literal(n.path); !unitfile.IsGlob(p) && !s.isMadeAtStart(p) && !s.isInArtifact(p) && findOnHost("", p).presence == absent {
			return record.Reason{Code: record.PathMissing, Value: n.key, Detail: p}
		}
	}
	return record.Reason{}
}

// managedDirectories gives the parent of the directories that each setting has systemd make.
var managedDirectories = map[string]string{
	"RuntimeDirectory": "/run/", "StateDirectory": "/var/lib/", "CacheDirectory": "/var/cache/",
	"LogsDirectory": "/var/log/", "ConfigurationDirectory": "/etc/",
}

// isMadeAtStart reports whether systemd itself may make a path, as it starts the service.
func (s *service) isMadeAtStart(p string) bool {
	for key, parent := range managedDirectories {
		if s.setsAny(key) && strings.HasPrefix(strings.Replace(p, "/var/run/", "/run/", 1), parent) {
			return true
		}
	}
	return strings.HasPrefix(p, "/run/credentials/")
}

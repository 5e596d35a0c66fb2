package quadlet

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"steward/manifest/diag"
	"steward/manifest/unitfile"
)

// GeneratedKeys are the settings of [Service] that Podman decides, and that a preset therefore does not fill in.
var GeneratedKeys = strings.Fields("Delegate DynamicUser ExecStart ExecStop ExecStopPost Group KillMode NotifyAccess PIDFile RemainAfterExit Type User")

// Outline returns the unit's entries, and after them those of the generated service that steward acts on: its type,
// its dependencies, and as much of its commands as tells what it runs and mounts. Each has the position of its cause.
func (u Unit) Outline() unitfile.Entries {
	entries := u.translated()
	add := func(at diag.Position, section, key, value string) {
		entries = append(entries, unitfile.Entry{Setting: unitfile.Setting{Section: section, Key: key, Value: value}, Position: at})
	}
	byDefault := func(key, value string) {
		if u.Entries.Last("Service", key).Value == "" {
			add(diag.Position{}, "Service", key, value)
		}
	}
	for _, e := range u.Uses() {
		key := "Requires"
		if e.Key == "Pod" {
			key = "BindsTo"
		}
		if service := u.Peer(e.Value).Service; service != "" {
			add(e.Position, "Unit", key, service)
			add(e.Position, "Unit", "After", service)
		}
	}
	command := []string{"podman", strings.ToLower(u.section()), "create"}
	switch u.Kind() {
	case unitfile.Container:
		byDefault("Type", "notify")
		command = []string{"podman", "run", "--cgroups=split", asWord(u.value("Image") + u.value("Rootfs"))}
	case unitfile.Pod:
		byDefault("Type", "forking")
	default:
		byDefault("Type", "oneshot")
		byDefault("RemainAfterExit", "yes")
	}
	for _, m := range u.mounts() {
		if isPath(m.source) {
			command = append(command, asWord("--volume="+u.hostPath(m.source)))
		}
		if strings.HasPrefix(m.source, "/") && m.Key != "PodmanArgs" {
			add(m.Position, "Unit", "RequiresMountsFor", unitfile.Quote(m.source))
		}
	}
	add(u.last("Image").Position, "Service", "ExecStart", strings.Join(command, " "))
	if e := cmp.Or(u.inForce("ReloadCmd"), u.inForce("ReloadSignal")); e.Value != "" {
		add(e.Position, "Service", "ExecReload", "podman exec")
	}
	return entries
}

// inForce is [Unit.last], but zero for a key that has been reset.
func (u Unit) inForce(key string) unitfile.Entry {
	if e := u.last(key); e.Value != "" {
		return e
	}
	return unitfile.Entry{}
}

// asWord keeps text from meaning anything in a command.
func asWord(text string) string {
	return unitfile.Quote(strings.NewReplacer("%", "%%", "$", "$$").Replace(text))
}

// StopTimeout is how long Podman lets the container take to stop, if the unit says so.
func (u Unit) StopTimeout() time.Duration {
	seconds, _ := strconv.ParseUint(plain(u.withFlag("StopTimeout", "--stop-timeout")), 10, 16) // Podman refuses what is no number.
	return time.Duration(seconds) * time.Second
}

// LeavesCgroup returns the setting that has a container run outside its service's cgroup, or the zero Entry.
func (u Unit) LeavesCgroup() unitfile.Entry {
	e := u.withFlag("CgroupsMode", "--cgroups")
	if mode := plain(e); u.Kind() != unitfile.Container || mode == "" || mode == "split" || mode == "disabled" {
		return unitfile.Entry{}
	}
	return e
}

var plainName = regexp.MustCompile(`^\w([\w.-]|%i)*$`)

// HealthCheck returns a shell command that runs the container's HealthCmd=. Its value is empty if there is none,
// and if Podman acts on failures itself, since more runs would have it act sooner.
func (u Unit) HealthCheck() unitfile.Entry {
	e := u.last("HealthCmd")
	isSet := func(key string) bool { return u.value(key) != "" && u.value(key) != "none" }
	isJob := u.Entries.Last("Service", "Type").Value == "oneshot"
	if !isSet("HealthCmd") || isSet("HealthOnFailure") || isSet("GlobalArgs") || isJob || !plainName.MatchString(u.Resource()) {
		return unitfile.Entry{}
	}
	e.Value = "podman healthcheck run " + u.Resource()
	return e
}

package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// choices holds the values of the [Service] keys that are most often mistyped.
var choices = map[string][]string{
	"Type":     {"simple", "exec", "forking", "oneshot", "dbus", "notify", "notify-reload", "idle"},
	"Restart":  {"no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog"},
	"KillMode": {"control-group", "mixed", "process", "none"},
}

// lint warns of what systemd would ignore in a file for the given type of unit.
// Where that would drop a placement option, it is an error.
func (f *unitFile) lint(r *report, suffix string) {
	sections := []string{"Unit", "Install", typeSections[suffix]}
	for _, h := range f.headers {
		if slices.Contains(sections, h.Section) || isOptions(h.Section) {
			continue
		}
		if meant := Suggest(h.Section, []string{stewardSection, fleetSection, "Steward", "Fleet"}); meant != "" {
			r.errorf(h.Position, fmt.Sprintf("did you mean [X-%s]?", strings.TrimPrefix(meant, "X-")), "unknown section %q", h.Section)
		} else if !strings.HasPrefix(h.Section, "X-") {
			r.warnf(h.Position, didYouMean(h.Section, sections, ""), "systemd ignores section %q in a %s unit", h.Section, suffix)
		}
	}
	for _, e := range f.entries {
		known := slices.Contains(sections, e.Section)
		switch _, isOption := options[optionName(e.Key)]; {
		case isOptions(e.Section):
		case isOption && (known || e.Section == "") && !isDirective(e.Section, e.Key):
			r.errorf(e.Position, "put it below an [X-Steward] line", "placement key %q is outside [X-Steward]", e.Key)
		case e.Section == "":
			r.warnf(e.Position, "put a line such as [Unit] above it", "systemd ignores %q, which is in no section", e.Key)
		case known:
			lintEntry(r, e)
		}
	}
}

func lintEntry(r *report, e entry) {
	values := choices[e.Key]
	switch {
	case strings.HasPrefix(e.Key, "X-") || r.full(true):
	case !isDirective(e.Section, e.Key):
		r.warnf(e.Position, directiveHint(r, e.Setting), "systemd ignores unknown key %q in [%s]", e.Key, e.Section)
	case e.Section == "Service" && values != nil && e.Value != "" && !slices.Contains(values, e.Value):
		r.warnf(e.Position, didYouMean(e.Value, values, oneOf(values)), "systemd ignores invalid value %q of %s=", e.Value, e.Key)
	case dependencies[e.Key] && !globDependencies[e.Key] && IsGlob(e.Value):
		r.warnf(e.Position, "globs work in After=, Before=, Wants=, Requires=, Requisite=, BindsTo= and in [X-Steward]",
			"systemd ignores the glob in %s=%s", e.Key, e.Value)
	}
}

func directiveHint(r *report, s Setting) string {
	if home := homeOf(s.Key); home != "" {
		return "it belongs in [" + home + "]"
	}
	return r.suggest(s.Key, directives()[s.Section], "")
}

// checkLoadable reports the common causes for which systemd refuses to load a unit.
// Such an edit must be rejected: no copy could be started again after it.
func (s *source) checkLoadable(r *report, suffix string) {
	if s.main.broken || slices.ContainsFunc(s.dropIns, func(f *unitFile) bool { return f.broken }) {
		return
	}
	missing := ""
	switch suffix {
	case ".service":
		starts, kind := s.list("Service", "ExecStart"), s.last("Service", "Type").Value
		if len(starts) == 0 && len(s.list("Service", "ExecStop")) == 0 && s.last("Unit", "SuccessAction").Value == "" {
			missing = "ExecStart= in [Service]"
		}
		if len(starts) > 1 && kind != "oneshot" {
			r.errorf(starts[1].Position, "to replace the first, put an empty ExecStart= before this one", "systemd refuses a second ExecStart= without Type=oneshot")
		}
		if restart := s.last("Service", "Restart"); kind == "oneshot" && (restart.Value == "always" || restart.Value == "on-success") {
			r.errorf(restart.Position, "use Restart=on-failure, or a timer", "systemd refuses Restart=%s with Type=oneshot", restart.Value)
		}
	case ".timer":
		if len(s.list("Timer", "On")) == 0 && !s.isTrue("Timer", "OnClockChange") && !s.isTrue("Timer", "OnTimezoneChange") {
			missing = "OnCalendar= or another time in [Timer]"
		}
	case ".socket":
		if len(s.list("Socket", "Listen")) == 0 {
			missing = "ListenStream= or another address in [Socket]"
		}
	case ".path":
		if len(s.list("Path", "Path")) == 0 {
			missing = "PathExists= or another path in [Path]"
		}
	}
	if missing != "" {
		r.errorf(Position{s.main.path, 1}, "add it, or list the file under ignore in steward.yaml", "systemd refuses a unit without %s", missing)
	}
}

var containerCommand = regexp.MustCompile(`\b(docker( container)? (run|start)|docker[ -]compose)\b`)

// warnOfEscape warns of processes that outlive a stop of the unit's cgroup.
func (s *source) warnOfEscape(r *report) {
	const consequence = "so it could run twice after its machine is lost"
	if mode := s.last("Service", "KillMode"); mode.Value == "process" || mode.Value == "none" {
		r.warnf(mode.Position, "use KillMode=mixed, or Failover=immediate if a second copy does no harm",
			"KillMode=%s leaves processes of this one-copy unit running, %s", mode.Value, consequence)
		return
	}
	for _, e := range s.list("Service", "ExecStart") {
		if strings.Contains(e.Value, "docker") && containerCommand.MatchString(e.Value) {
			r.warnf(e.Position, "stop the container in ExecStopPost=, or set Failover=immediate if a second copy does no harm",
				"the container of this one-copy unit runs outside its cgroup, %s", consequence)
		}
	}
}

package unitfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/manifest/diag"
)

// choices holds the values of the [Service] keys that are most often mistyped.
var choices = map[string][]string{
	"Type":     {"simple", "exec", "forking", "oneshot", "dbus", "notify", "notify-reload", "idle"},
	"Restart":  {"no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog"},
	"KillMode": {"control-group", "mixed", "process", "none"},
}

// Lint warns of what systemd would ignore in a file for the given kind of unit. Where that would drop one of
// steward's options, which isOption recognises by its key, it is an error.
func (f *File) Lint(c *diag.Collector, kind Kind, isOption func(key string) bool) {
	sections := []string{"Unit", "Install", kind.Section()}
	for _, h := range f.Headers {
		if slices.Contains(sections, h.Section) || IsOptionSection(h.Section) {
			continue
		}
		if meant := diag.Suggest(h.Section, []string{StewardSection, FleetSection, "Steward", "Fleet"}); meant != "" {
			c.Errorf(h.Position, fmt.Sprintf("did you mean [X-%s]?", strings.TrimPrefix(meant, "X-")), "unknown section %q", h.Section)
		} else if !strings.HasPrefix(h.Section, "X-") {
			c.Warnf(h.Position, diag.IgnoredSetting, diag.DidYouMean(h.Section, sections, `remove it, or start its name with "X-"`), "systemd ignores section %q in a %s unit", h.Section, kind)
		}
	}
	for _, e := range f.Entries {
		known := slices.Contains(sections, e.Section)
		switch {
		case IsOptionSection(e.Section):
		case isOption(OptionName(e.Key)) && (known || e.Section == "") && !IsDirective(e.Section, e.Key):
			c.Errorf(e.Position, "put it below an [X-Steward] line", "placement key %q is outside [X-Steward]", e.Key)
		case e.Section == "":
			c.Warnf(e.Position, diag.IgnoredSetting, "put a line such as [Unit] above it", "systemd ignores %q, which is in no section", e.Key)
		case known:
			e.Lint(c)
		}
	}
}

// Lint warns if systemd would ignore the assignment. Every check of a single value belongs here, since the
// settings of presets and overlays pass through it too.
func (e Entry) Lint(c *diag.Collector) {
	values := choices[e.Key]
	switch {
	case strings.HasPrefix(e.Key, "X-") || c.WarningsFull():
	case !IsDirective(e.Section, e.Key):
		hint := cmp.Or(DirectiveHint(c, e.Section, e.Key), "remove it, unless the hosts have a newer systemd that knows it")
		c.Warnf(e.Position, diag.IgnoredSetting, hint, "systemd ignores unknown key %q in [%s]", e.Key, e.Section)
	case e.Section == "Service" && values != nil && e.Value != "" && !slices.Contains(values, e.Value):
		c.Warnf(e.Position, diag.IgnoredSetting, diag.DidYouMean(e.Value, values, diag.OneOf(values)), "systemd ignores invalid value %q of %s=", e.Value, e.Key)
	case IsDependency(e.Key) && !TakesGlobs(e.Key) && IsGlob(e.Value):
		c.Warnf(e.Position, diag.IgnoredSetting, "globs work in After=, Before=, Wants=, Requires=, Requisite=, BindsTo= and in [X-Steward]",
			"systemd ignores the glob in %s=%s", e.Key, e.Value)
	}
}

// DirectiveHint returns the hint for a key that systemd does not know in a section. It may be empty.
func DirectiveHint(c *diag.Collector, section, key string) string {
	if other := SectionOf(key); other != "" {
		return "it belongs in [" + other + "]"
	}
	return c.DidYouMean(key, directives()[section], "")
}

// CheckLoadable reports the common causes for which systemd refuses to load a unit whose main file is at path.
// They are errors, since no copy could be started again after such an edit.
func (es Entries) CheckLoadable(c *diag.Collector, kind Kind, path string) {
	if kind == Service {
		es.checkServiceType(c)
	}
	if missing := es.missing(kind); missing != "" {
		c.Errorf(diag.Position{Path: path, Line: 1}, "add it, or list the file under ignore in steward.yaml", "systemd refuses a unit without %s", missing)
	}
}

func (es Entries) checkServiceType(c *diag.Collector) {
	oneshot := es.Last("Service", "Type").Value == "oneshot"
	if starts := es.List("Service", "ExecStart"); len(starts) > 1 && !oneshot {
		c.Errorf(starts[1].Position, "to replace the first, put an empty ExecStart= before this one", "systemd refuses a second ExecStart= without Type=oneshot")
	}
	if restart := es.Last("Service", "Restart"); oneshot && (restart.Value == "always" || restart.Value == "on-success") {
		c.Errorf(restart.Position, "use Restart=on-failure, or a timer", "systemd refuses Restart=%s with Type=oneshot", restart.Value)
	}
}

// missing describes the setting that a unit of this kind must have and lacks, or returns "".
func (es Entries) missing(kind Kind) string {
	lacks := func(list string) bool { return len(es.List(kind.Section(), list)) == 0 }
	switch {
	case kind == Service && lacks("ExecStart") && lacks("ExecStop") && es.Last("Unit", "SuccessAction").Value == "":
		return "ExecStart= in [Service]"
	case kind == Timer && lacks("On") && !es.IsTrue("Timer", "OnClockChange") && !es.IsTrue("Timer", "OnTimezoneChange"):
		return "OnCalendar= or another time in [Timer]"
	case kind == Socket && lacks("Listen"):
		return "ListenStream= or another address in [Socket]"
	case kind == Path && lacks("Path"):
		return "PathExists= or another path in [Path]"
	}
	return ""
}

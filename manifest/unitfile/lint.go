package unitfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steward/manifest/diag"
)

// Lint warns of what systemd would ignore in a file for the given kind of unit. Where that would drop one of
// steward's options, which isOption recognises by its key, it is an error.
func (f *File) Lint(c *diag.Collector, kind Kind, isOption func(key string) bool) {
	sections := []string{"Unit", "Install", kind.Section()}
	if kind.IsQuadlet() {
		sections = []string{"Unit", "Install", "Service", "Quadlet", kind.QuadletSection()}
	}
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

// Lint warns if systemd would ignore the assignment for its key, or for a glob. The settings of presets and
// overlays pass through it too. Package verify checks values.
func (e Entry) Lint(c *diag.Collector) {
	switch {
	case strings.HasPrefix(e.Key, "X-") || c.WarningsFull():
	case IsQuadletSection(e.Section):
		if !IsQuadletKey(e.Section, e.Key) {
			hint := cmp.Or(DirectiveHint(c, e.Section, e.Key), "remove it, unless the hosts have a newer Podman that knows it")
			c.Warnf(e.Position, diag.IgnoredSetting, hint, "Podman refuses a file with the unknown key %q in [%s]", e.Key, e.Section)
		}
	case !IsDirective(e.Section, e.Key):
		hint := cmp.Or(DirectiveHint(c, e.Section, e.Key), "remove it, unless the hosts have a newer systemd that knows it")
		c.Warnf(e.Position, diag.IgnoredSetting, hint, "systemd ignores unknown key %q in [%s]", e.Key, e.Section)
	case IsDependency(e.Key) && !TakesGlobs(e.Key) && IsGlob(e.Value):
		c.Warnf(e.Position, diag.IgnoredSetting, "globs work in After=, Before=, Wants=, Requires=, Requisite=, BindsTo= and in [X-Steward]",
			"systemd ignores the glob in %s=%s", e.Key, e.Value)
	}
}

// DirectiveHint returns the hint for a key that systemd or Podman does not know in a section. It may be empty.
func DirectiveHint(c *diag.Collector, section, key string) string {
	if other := SectionOf(key); other != "" {
		return "it belongs in [" + other + "]"
	}
	if IsQuadletSection(section) {
		return c.DidYouMean(key, quadletKeysOf(section), "")
	}
	return c.DidYouMean(key, directives()[section], "")
}

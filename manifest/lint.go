package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// lintDefinition checks the definition of a unit as systemd will see it.
func (l *loader) lintDefinition(b *unitBuilder) {
	l.verifyUnit(b)
	if b.State == Inactive {
		return
	}
	if b.NeedsPodman() {
		l.lintQuadlet(b)
	}
	def := b.definition
	// A pinned unit has no other machine to run a second time on.
	if !b.Replica && b.Failover != Immediate && b.MachineID == "" {
		def.once(cgroupCheck, func() { l.warnOfCgroupEscape(def.entries) })
	}
}

var (
	// containerStart matches the commands whose container only a containerStop can end.
	containerStart = regexp.MustCompile(`\b(docker( container)? (run|start)|podman( container| pod)? start|(docker|podman)[ -]compose)\b`)
	containerStop  = regexp.MustCompile(`\b(docker|podman)\b.* (stop|kill|rm|down)\b`)
	// podmanRun allows for global options before the command.
	podmanRun   = regexp.MustCompile(`\bpodman(\s+-\S+(\s+[^-\s]\S*)?)*(\s+container)?\s+run\b`)
	podmanStays = regexp.MustCompile(`\s--cgroups(=|\s+)["']?(split|disabled)\b`)
)

// warnOfCgroupEscape warns of processes that run outside the unit's cgroup, and so escape its fence.
func (l *loader) warnOfCgroupEscape(entries unitfile.Entries) {
	const (
		consequence = "so it could run twice after its machine is lost"
		orImmediate = ", or set Failover=immediate if a second copy does no harm"
		container   = "the container of this one-copy unit runs outside its cgroup, " + consequence
	)
	if pam := entries.Last("Service", "PAMName"); pam.Value != "" {
		l.Warnf(pam.Position, diag.EscapesFence, "remove PAMName="+orImmediate,
			"PAMName= can move the processes of this one-copy unit to a login session, outside its cgroup, %s", consequence)
	}
	stopsContainer := func(e unitfile.Entry) bool { return containerStop.MatchString(e.Value) }
	isStopped := slices.ContainsFunc(slices.Concat(entries.List("Service", "ExecStop"), entries.List("Service", "ExecStopPost")), stopsContainer)
	for _, e := range entries.List("Service", "ExecStart") {
		switch {
		case !strings.Contains(e.Value, "podman") && !strings.Contains(e.Value, "docker"):
		case podmanRun.MatchString(e.Value) && !podmanStays.MatchString(e.Value):
			l.Warnf(e.Position, diag.EscapesFence, "add --cgroups=split to podman run and Delegate=yes to the unit"+orImmediate, container)
		case !isStopped && containerStart.MatchString(e.Value):
			l.Warnf(e.Position, diag.EscapesFence, "stop the container in ExecStopPost="+orImmediate, container)
		}
	}
}

// lintUnused warns of what is written but has no effect.
func (l *loader) lintUnused() {
	if l.totals.Exceeded() {
		return // What looks unused may only not have been reached.
	}
	for _, name := range l.unusedTemplates() {
		l.Warnf(l.templates[name].at(), diag.NoInstances, "set Replicas=, Instances= or Global=true, here or in a preset", "template %s has no instances, so nothing runs", name)
	}
	for owner, f := range l.catalog.UnusedDropIns() {
		l.Warnf(diag.Position{Path: f.Path}, diag.NoEffect, cmp.Or(l.hintForUnknownUnit(owner), "remove it, or ship it with Files= if it is for a unit of the host's"),
			"the drop-in is for %q, which is not in the repository, so it is not installed", owner)
	}
	for _, p := range l.config.presets {
		l.lintPreset(p)
	}
}

func (l *loader) lintPreset(p *preset) {
	if !p.selectedUnit {
		hint := ""
		if len(p.globs) > 0 && len(l.matches(p.Position, p.globs[0])) == 0 {
			hint = l.hintForUnknownUnit(p.globs[0])
		}
		l.Warnf(p.Position, diag.NoEffect, cmp.Or(hint, "correct its units or labels, or remove it"), "the preset selects no unit")
		return
	}
	for _, c := range p.changes {
		if !p.selectedTemplate && isCountOption(c.Key) {
			l.Warnf(c.Position, diag.NoEffect, "a template has a name such as web@.service", "%s has no effect, since the preset selects no template", c.Key)
		}
	}
}

// roleMentions gives the first place at which each role is named in one way.
type roleMentions map[string]diag.Position

func (m roleMentions) has(role string) bool {
	_, found := m[role]
	return found
}

// lintRoles warns of a role that is named in only one of units, machines/ and roles/, and is close to one in
// another. Any other is left alone, since hosts can bring roles of their own and a role may be only a label.
func (l *loader) lintRoles() {
	wanted, given, defined := l.wantedRoles(), l.givenRoles(), roleMentions{}
	for name, o := range l.overlays.Roles {
		defined[name] = diag.Position{Path: o.Path}
	}
	// Of two spellings of one role, only the first is reported.
	suggested := map[string]bool{}
	for _, check := range []struct {
		roles  roleMentions
		others [2]roleMentions
		format string
	}{
		{wanted, [2]roleMentions{given, defined}, "role %q is in neither machines/ nor roles/"},
		{given, [2]roleMentions{wanted, defined}, "role %q has no overlay, and no unit asks for it"},
		{defined, [2]roleMentions{given, wanted}, "no machine in machines/ has role %q, and no unit asks for it"},
	} {
		candidates := slices.Concat(strs.SortedKeys(check.others[0]), strs.SortedKeys(check.others[1]))
		for _, role := range strs.SortedKeys(check.roles) {
			if check.others[0].has(role) || check.others[1].has(role) || suggested[role] {
				continue
			}
			if meant := l.Suggest(role, candidates); meant != "" {
				suggested[meant] = true
				l.Warnf(check.roles[role], diag.UnknownRole, diag.Suggestion(meant), check.format, role)
			}
		}
	}
}

// wantedRoles returns the roles that units ask for.
func (l *loader) wantedRoles() roleMentions {
	wanted := roleMentions{}
	add := func(b *unitBuilder, option string, roles []string) {
		for _, role := range roles {
			if !wanted.has(role) {
				wanted[role] = b.Position(option)
			}
		}
	}
	for _, b := range l.units {
		add(b, "Role", b.Roles)
		for _, c := range slices.Concat(b.MachineMetadata, b.PlacementMetadata) {
			if c.Key == metadata.RoleKey {
				add(b, "MachineMetadata", c.Values)
			}
		}
	}
	return wanted
}

// givenRoles returns the roles that the files in machines/ give.
func (l *loader) givenRoles() roleMentions {
	given := roleMentions{}
	for _, name := range strs.SortedKeys(l.overlays.Machines) {
		roles := l.overlays.Machines[name].Metadata[metadata.RoleKey]
		for _, role := range metadata.SplitRoles(roles.Text) {
			if !given.has(role) {
				given[role] = roles.Position
			}
		}
	}
	return given
}

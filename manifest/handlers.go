package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// Use is what the repository's other units make of a unit. It is no part of the unit's hash, which its own
// files decide, so an assignment carries it beside that.
type Use struct {
	// Handler is set for a unit that OnFailure= or OnSuccess= names, and that steward therefore does not start.
	Handler bool `json:"handler,omitempty"`
	// OnDemand is set for a handler, a slice or an image that is installed wherever a unit needs it. It is never fenced.
	OnDemand bool `json:"onDemand,omitempty"`
}

// In returns the content as it acts when it is put to a use. Its hash stays.
func (c Content) In(use Use) Content {
	if use.Handler {
		c.Start = false
	}
	if use.OnDemand {
		c.Fence = 0
	}
	return c
}

// instantiateHandlers makes the instances that lines such as OnFailure=alert@%n.service ask for. Such an
// instance makes no more in turn, or a drop-in for all services would never end.
func (l *loader) instantiateHandlers() {
	for _, b := range l.units {
		if b.State == Inactive {
			continue
		}
		links := l.linksOf(b, callsHandler)
		if b.definition.accepts {
			// No socket has its connectionTemplate yet.
			links = append(links, l.connectionLinks(l.templates[b.name.ConnectionTemplate()], callsHandler)...)
		}
		for _, link := range links {
			l.instantiateHandler(b, link)
		}
	}
}

func (l *loader) instantiateHandler(caller *unitBuilder, link Link) {
	n := unitfile.ParseName(link.Target)
	t := l.templates[n.Template()]
	if t == nil || l.byName[link.Value] != nil || caller.name.Template() == t.Name || l.tooLarge() {
		return
	}
	// A global template's instance is the machine's name, for which [Unit.NameOn] knows only this place.
	known := strings.Replace(link.Target, "@"+unknownInstance+".", "@i.", 1)
	if unitfile.CheckName(known) != nil {
		l.Warnf(link.Position, diag.UnknownUnit, "name the instance with %n or %N",
			"%s= names an instance of %s that cannot be installed, since its name is too long or not known in advance", link.Key, t.Name)
		return
	}
	b := l.readUnit(n, t.definition.main)
	b.isMadeForCaller = true
	l.addUnit(b)
}

// settleMadeHandlers takes the placement options from the instances that [loader.instantiateHandlers] has made,
// since their callers alone say where they belong.
func (l *loader) settleMadeHandlers() {
	for _, b := range l.units {
		if !b.isMadeForCaller {
			continue
		}
		b.Global, b.Failover, b.Spread, b.Resources, b.runOnce = true, "", "", nil, nil
		b.MachineOf, b.MachineOfAll, b.Conflicts, b.Replaces = nil, nil, nil, nil
		if b.State != Inactive {
			b.State = Loaded
			b.Use = Use{Handler: true, OnDemand: true}
		}
	}
}

// settleUses gives each unit its Use, and lists in Brings the units that are installed for its sake.
func (l *loader) settleUses() {
	handlers, slicesUsed, images := l.findHandlers(), l.findSlices(), l.findImages()
	if len(handlers)+len(slicesUsed)+len(images) == 0 {
		return
	}
	followed := l.followedUnits()
	for _, b := range l.units {
		if b.isMadeForCaller || b.State == Inactive || followed[b] || b.content.Triggered || b.name.Kind.IsTrigger() {
			continue
		}
		b.Use.Handler = handlers[b] && !b.isRequired && !b.IsLaunchedOnPurpose()
		b.Use.OnDemand = (b.Use.Handler || slicesUsed[b] || images[b]) && !b.hasOwnPlacement()
	}
	for _, b := range l.units {
		names := l.slicesOf(b)
		for _, name := range b.definition.usedServices() {
			names = append(names, withoutUnknownInstance(name))
		}
		for _, link := range l.linksOf(b, callsHandler) {
			names = append(names, link.Value)
		}
		b.Brings = strs.SortedSet(slices.DeleteFunc(names, func(name string) bool {
			other := l.byName[name]
			return other == nil || other == b || !other.Use.OnDemand
		}))
	}
}

// callers lists all that can name a handler or a slice. A template counts even while it has no instances, or
// Replicas=0 would make an ordinary unit of its handler, and so start it.
func (l *loader) callers() []*unitBuilder {
	callers := slices.Clip(l.units)
	for _, name := range strs.SortedKeys(l.templates) {
		if l.byName[name] == nil {
			callers = append(callers, l.templates[name])
		}
	}
	return callers
}

// findHandlers finds the units that some other unit calls, directly or through other handlers. Units that
// only call each other are none, since nothing would ever start the first.
func (l *loader) findHandlers() map[*unitBuilder]bool {
	calls, isCalled := map[*unitBuilder][]*unitBuilder{}, map[*unitBuilder]bool{}
	for _, b := range l.callers() {
		for _, link := range l.linksOf(b, callsHandler) {
			for _, name := range []string{link.Value, unitfile.ParseName(link.Value).Template()} {
				if handler := l.byName[name]; handler != nil && handler.Family() != b.Family() {
					calls[b] = append(calls[b], handler)
					isCalled[handler] = true
				}
			}
		}
	}
	var queue []*unitBuilder
	for b := range calls {
		if !isCalled[b] {
			queue = append(queue, b)
		}
	}
	handlers := map[*unitBuilder]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, handler := range calls[queue[0]] {
			if !handlers[handler] {
				handlers[handler] = true
				queue = append(queue, handler)
			}
		}
	}
	return handlers
}

// findSlices finds the slices that some other unit is in.
func (l *loader) findSlices() map[*unitBuilder]bool {
	if !slices.ContainsFunc(l.units, func(b *unitBuilder) bool { return b.name.Kind == unitfile.Slice }) {
		return nil
	}
	used := map[*unitBuilder]bool{}
	for _, b := range l.callers() {
		for _, name := range l.slicesOf(b) {
			if slice := l.byName[name]; slice != nil {
				used[slice] = true
			}
		}
	}
	return used
}

// findImages finds the units of .image files that some other unit uses.
func (l *loader) findImages() map[*unitBuilder]bool {
	used := map[*unitBuilder]bool{}
	for _, b := range l.callers() {
		for _, name := range b.definition.usedServices() {
			if image := l.byName[withoutUnknownInstance(name)]; image != nil && image.definition.isKind(unitfile.Image) {
				used[image] = true
			}
		}
	}
	return used
}

// slicesOf names the slice that a unit runs in, and those that this lies within.
func (l *loader) slicesOf(b *unitBuilder) []string {
	var names []string
	stem := strings.TrimSuffix(b.slice(), string(unitfile.Slice))
	for stem != "" && len(stem) <= unitfile.MaxNameLength {
		if name := stem + string(unitfile.Slice); name != b.Name {
			names = append(names, name)
		}
		stem = stem[:max(0, strings.LastIndexByte(stem, '-'))]
	}
	if b.connectionTemplate != nil {
		names = append(names, l.slicesOf(b.connectionTemplate)...)
	}
	return names
}

// slice names the slice that systemd puts a unit in. It is empty for a unit that has no processes.
func (b *unitBuilder) slice() string {
	switch b.name.Kind {
	case unitfile.Slice:
		return b.Name
	case unitfile.Service, unitfile.Socket, unitfile.Mount, unitfile.Swap:
		byDefault := "system.slice"
		if b.name.Templated {
			byDefault = "system-" + unit.UnitNameEscape(b.name.Prefix) + ".slice"
		}
		return cmp.Or(withoutUnknownInstance(b.name.ExpandInPath(b.definition.slice.Value)), byDefault)
	}
	return ""
}

// followedUnits finds the units that an option of another's gives a part in placement or discovery.
func (l *loader) followedUnits() map[*unitBuilder]bool {
	followed, seen := map[*unitBuilder]bool{}, map[string]bool{}
	for _, b := range l.units {
		for _, pattern := range slices.Concat(b.MachineOf, b.MachineOfAll, b.Replaces, b.content.Discover) {
			if seen[pattern] {
				continue
			}
			seen[pattern] = true
			for _, match := range l.matches(b.at(), pattern) {
				followed[match] = true
			}
		}
	}
	return followed
}

// hasOwnPlacement reports whether the unit's options say where it runs, or how many copies it has.
func (b *unitBuilder) hasOwnPlacement() bool {
	lists := len(b.Roles) + len(b.MachineMetadata) + len(b.PlacementMetadata) + len(b.Resources) +
		len(b.MachineOf) + len(b.MachineOfAll) + len(b.Conflicts) + len(b.Replaces)
	return lists > 0 || b.Global || b.notGlobal || b.Replica || b.MachineID != "" || b.Spread != ""
}

// applyUse makes a finished unit what its Use says. Its content, and so its hash, is that of its own files.
func (b *unitBuilder) applyUse() {
	if b.Use.Handler {
		b.State, b.RunOnce = Loaded, false
	}
	if b.Use.OnDemand {
		b.Global, b.Failover = true, Immediate
	}
}

// MachineTemplates lists the names that a unit may have if its copies are named after their machines, and
// one of them is called name: web@.service for web@a.service, and alert@web@.service.service for
// alert@web@a.service.service.
func MachineTemplates(name string) []string {
	first, last := strings.IndexByte(name, '@'), strings.LastIndexByte(name, '@')
	if first < 0 {
		return nil
	}
	var templates []string
	for i := last + 1; i < len(name) && last != first; i++ {
		if name[i] == '.' {
			templates = append(templates, name[:last+1]+name[i:])
		}
	}
	return append(templates, unitfile.ParseName(name).Template())
}

package manifest

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/limit"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// ChangesWith reports whether a follower may be updated in step with its principal. One that waits for a unit
// which the principal does not wait for may not: that unit might in turn be waiting for the principal.
func (u *Unit) ChangesWith(principal *Unit) bool {
	return !slices.ContainsFunc(u.WaitFor, func(name string) bool {
		_, shared := slices.BinarySearch(principal.WaitFor, name)
		return !shared
	})
}

func (b *unitBuilder) readWaitFor(word string) error {
	err := unitfile.CheckPattern(withAnyInstance(word))
	if err == nil {
		b.waitFor = append(b.waitFor, Link{Key: "WaitFor", Value: word, Target: withoutUnknownInstance(word), Position: b.optionAt})
	}
	return err
}

// shareWaits has each member of a trigger's group wait for all that any of them waits for.
func shareWaits(group []*unitBuilder) {
	var all []Link
	for _, b := range group {
		all = append(all, b.waitFor...)
	}
	for _, b := range group {
		b.waitFor = all
	}
}

// resolvePrerequisites gives each unit its WaitFor, and reports those that would wait for ever.
func (l *loader) resolvePrerequisites() {
	order := startOrder{}
	var last *unitBuilder
	for _, b := range l.units {
		switch {
		case len(b.waitFor) == 0 || b.State == Inactive:
		case last != nil && last.Family() == b.Family() && slices.Equal(last.waitFor, b.waitFor):
			b.WaitFor = last.WaitFor
		default:
			for _, link := range b.waitFor {
				for _, other := range l.prerequisites(b, link) {
					other.isAwaited = true
					b.WaitFor = append(b.WaitFor, other.Name)
					order.add(b, other, link)
				}
			}
			b.WaitFor, last = strs.SortedSet(b.WaitFor), b
		}
	}
	if len(order) > 0 {
		l.addPrincipals(order)
		l.reportCycles(order)
	}
}

// prerequisites lists the units that one word of WaitFor= stands for. A name that matches nothing is an
// error, since the unit would otherwise start with no wait at all.
func (l *loader) prerequisites(b *unitBuilder, link Link) []*unitBuilder {
	pattern := link.Target
	namesItself := pattern == b.Name || pattern == b.Template
	if namesItself && link.Path != b.Path {
		return nil // A drop-in or a preset for many units may reach the one that they wait for.
	}
	if l.byName[pattern] == nil && l.templates[pattern] != nil {
		pattern = unitfile.ParseName(pattern).WithInstance("*")
	}
	found := l.matches(link.Position, pattern)
	if !l.totals.Add(limit.Comparisons, link.Position, len(found)) {
		return nil
	}
	if len(found) == 0 && l.templates[strings.Replace(pattern, "@*.", "@.", 1)] == nil {
		hint := cmp.Or(l.hintForUnknownUnit(pattern), "name a unit of the repository; for one of the host's own, use After= in [Unit]")
		l.Errorf(link.Position, hint, "WaitFor= names %q, which matches no unit", link.Target)
		return nil
	}
	awaited := slices.DeleteFunc(slices.Clone(found), func(other *unitBuilder) bool {
		isStarted := other.State == Launched && !other.Use.OnDemand && !other.Use.Handler
		return !isStarted || unitfile.IsGlob(link.Target) && other.Family() == b.Family()
	})
	if len(awaited) == 0 {
		l.Warnf(link.Position, diag.NoEffect, "remove it, or have that unit started", "WaitFor= names %q, of which steward starts nothing, so there is no wait", link.Target)
	}
	return awaited
}

// startOrder has, by family, the families that must start before it.
type startOrder map[string][]precedence

// precedence is one family that starts before another, and the line that says so.
type precedence struct {
	first string
	link  Link
}

func (o startOrder) add(b, first *unitBuilder, link Link) {
	list := o[b.Family()]
	if len(list) == 0 || list[len(list)-1].first != first.Family() {
		o[b.Family()] = append(list, precedence{first.Family(), link})
	}
}

// addPrincipals adds the units that each is placed beside, since a follower starts only once those may.
func (l *loader) addPrincipals(order startOrder) {
	for _, b := range l.units {
		if b.State == Inactive {
			continue
		}
		links := slices.Clip(b.Ties)
		for _, pattern := range b.MachineOf {
			links = append(links, Link{Key: "MachineOf", Target: pattern})
		}
		for _, pattern := range b.MachineOfAll {
			links = append(links, Link{Key: "MachineOfAll", Target: pattern})
		}
		for _, link := range links {
			principals := l.matches(b.at(), link.Target)
			if !l.totals.Add(limit.Comparisons, b.at(), len(principals)) {
				return
			}
			for _, principal := range principals {
				order.add(b, principal, link)
			}
		}
	}
}

// reportCycles reports each WaitFor= that leads back to its own family, once for each cycle.
func (l *loader) reportCycles(order startOrder) {
	reported := map[string]bool{}
	for _, family := range strs.SortedKeys(order) {
		for _, p := range order[family] {
			if p.link.Key != "WaitFor" || reported[family] {
				continue
			}
			back, isCycle := l.findPath(order, p, family)
			if !isCycle {
				continue
			}
			text, hint := family+" waits for "+p.first, "remove one of these waits"
			reported[p.first] = true
			for _, next := range back {
				reported[next.first] = true
				if next.link.Key == "WaitFor" {
					text += ", which waits for " + next.first
				} else {
					text += ", which starts only beside " + next.first + " (" + next.link.Key + "=)"
					hint = "to keep them on one machine, have the unit that waits follow the other, and not the reverse"
				}
			}
			l.Errorf(p.link.Position, hint, "WaitFor= makes a cycle: %s", text)
		}
	}
}

// findPath finds the shortest way on from one precedence to a family.
func (l *loader) findPath(order startOrder, start precedence, goal string) (path []precedence, found bool) {
	type visit struct {
		precedence
		from int
	}
	visits, seen := []visit{{precedence: start}}, map[string]bool{start.first: true}
	for i := 0; i < len(visits); i++ {
		family := visits[i].first
		if family == goal {
			for ; i > 0; i = visits[i].from {
				path = append(path, visits[i].precedence)
			}
			slices.Reverse(path)
			return path, true
		}
		if !l.totals.Add(limit.Comparisons, start.link.Position, len(order[family])) {
			break
		}
		for _, next := range order[family] {
			if !seen[next.first] {
				seen[next.first] = true
				visits = append(visits, visit{next, i})
			}
		}
	}
	return nil, false
}

package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// noteWaivers brings each copy's Waived up to date. A waiver begins only in an assignment that was written
// with no regard to ties, for a copy that runs well. It ends once the copy is unhealthy, or keeps to the tie.
func (c *Cluster) noteWaivers(m *model.Machine) {
	knowsTies := m.Assignment.KnowsTies || !m.Assignment.Exists() && m.Report.KnowsTies
	for i := range m.Copies {
		held := &m.Copies[i]
		if knowsTies && len(held.Waived) == 0 {
			continue
		}
		spec, reported := c.Repo.Unit(held.Unit), m.Report.Copy(held.Unit)
		switch {
		case spec == nil, held.Phase != record.Run, reported.Health == record.Unhealthy:
			held.Waived = nil
		case knowsTies:
			held.Waived = slices.DeleteFunc(c.brokenLinks(m, spec), func(name string) bool { return !slices.Contains(held.Waived, name) })
		case reported.State != record.Failed:
			held.Waived = c.brokenLinks(m, spec)
			if !isServing(reported, spec) {
				held.Waived = slices.DeleteFunc(held.Waived, func(name string) bool { return name == spec.Name })
			}
		}
	}
}

// isServing reports whether a copy is a service that runs well and does not end by itself.
func isServing(reported record.CopyReport, spec *manifest.Unit) bool {
	return reported.State == record.Running && reported.Health == record.Healthy && !spec.IsOneshot()
}

// brokenLinks names the units that a copy on a machine is tied to and apart from, and its rivals beside it.
// A handler's own name stands for its running as a service.
func (c *Cluster) brokenLinks(m *model.Machine, spec *manifest.Unit) []string {
	isBeside := func(link manifest.Link) bool {
		other, _ := record.FindCopy(m.Copies, c.Repo.Unit(link.Target).NameOn(m.Name()))
		return other.Phase == record.Run
	}
	var names []string
	for _, link := range spec.Ties {
		if !isBeside(link) {
			names = append(names, link.Target)
		}
	}
	for _, link := range spec.Rivals {
		if isBeside(link) {
			names = append(names, link.Target)
		}
	}
	if spec.Use.Handler {
		names = append(names, spec.Name)
	}
	return names
}

// awaitsHandlers reports whether no machine may be given a copy with a Use yet: the first release would start
// a handler, also by rewriting another machine's assignment if it came to lead. Once some copy has one, an
// older machine that joins holds up only itself.
func awaitsHandlers(machines []*model.Machine) bool {
	hasUse := func(m *model.Machine) bool {
		return slices.ContainsFunc(m.Assignment.Copies, func(c record.Copy) bool { return c.Use != manifest.Use{} })
	}
	isOlder := func(m *model.Machine) bool { return m.Present() && runsFirstRelease(m) }
	return slices.ContainsFunc(machines, isOlder) && !slices.ContainsFunc(machines, hasUse)
}

// useFor is the Use that a copy is granted with.
func (w *work) useFor(t *task) manifest.Use {
	if w.awaitsHandlers || runsFirstRelease(t.On) || slices.Contains(t.Current.Waived, t.Spec.Name) {
		return manifest.Use{}
	}
	return t.Spec.Use
}

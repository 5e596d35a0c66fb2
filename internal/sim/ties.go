package sim

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/sim/history"
	"steward/internal/sim/worktree"
	"steward/internal/view"
	"steward/manifest/unitfile"
)

// stopRivals stops the units that one which is starting conflicts with, whichever of the two says so.
func (s *systemd) stopRivals(u *unit) {
	s.stopEach(history.Dragged, func(other *unit) bool {
		return slices.Contains(u.program.conflicts, other.Name) || slices.Contains(other.program.conflicts, u.Name)
	})
}

// callHandler starts the OnFailure= of a unit that has failed, if the host has that.
func (s *systemd) callHandler(u *unit) {
	handler := s.units[strings.Replace(u.program.handler, "%n", u.Name, 1)]
	if handler != nil && !handler.Content.Start && !handler.alive() && !handler.leaving {
		s.start(handler)
	}
}

// withTies adds to a family what its lines for systemd ask of its place.
func withTies(family history.Family, f worktree.Family) history.Family {
	family.OnDemand, family.Manual, family.Needs, family.Rival = f.OnDemand, f.IsManual(), f.Needs(), f.Rival()
	family.Brings = map[string][]string{}
	for _, unit := range f.Units {
		family.Brings[unit] = f.Brings(unit)
	}
	return family
}

// dropStuckLinks takes back each conflict and tie that cannot be rolled out, since no unit may leave its machine for it.
// So it does for a tie to a global that an operator has let leave the machine.
func (w *world) dropStuckLinks(status view.Status) {
	for _, c := range status.Units {
		isStuck := c.Code == record.RivalStays || c.Code == record.TieIsAbsent || c.Code == record.DependencyFailed && w.lacksGlobal(c, status)
		if isStuck && status.Commit == w.git.tip().ID && w.author.DropLinks(cmp.Or(unitfile.TemplateOf(c.Unit), c.Unit)) {
			w.commit(draft{mustRead(w.author.Tree), "drop links"})
			w.sync()
		}
	}
}

// lacksGlobal reports whether a copy requires a global that its machine does not have.
func (w *world) lacksGlobal(c view.Copy, status view.Status) bool {
	repo := w.accepted().Repo
	spec := repo.Unit(c.Unit)
	return spec != nil && slices.ContainsFunc(spec.Required(), func(name string) bool {
		required := repo.Unit(name)
		isThere := slices.ContainsFunc(status.Units, func(other view.Copy) bool { return other.Unit == name && other.Machine == c.Machine })
		return required != nil && required.Global && !isThere
	})
}

package view

import (
	"slices"

	"steward/internal/outcome"
	"steward/internal/record"
	"steward/manifest"
)

// evidence answers the questions about troubles that begin or that no longer show. Most observations have
// none, so each index is made on first use.
type evidence struct {
	*View
	copies []Copy
	// wanted has the copies that are not on their way out, by the name of their unit in the repository.
	wanted map[string][]*Copy
	// units and versions have each family's units and wanted versions, and rolling the families that have a rollout.
	units    map[string][]*manifest.Unit
	versions map[string]map[string]bool
	rolling  map[string]bool
	// whereabouts has the stored assignments' copies, by the name of their unit in the repository.
	whereabouts map[string]whereabouts
}

// whereabouts says which kinds of machine have a unit in their assignments.
type whereabouts struct {
	// onPresent and onLost are about copies that are granted or being prepared.
	onPresent, onLost bool
	// leftOnLost is about a copy that has been withdrawn from a lost machine.
	leftOnLost bool
}

func (e *evidence) fate(id record.TroubleID) outcome.Fate {
	switch id.Kind {
	case record.TroubleRolledBack, record.TroubleHalted, record.TroubleUnfetched:
		return e.fateOfVersion(id)
	case record.TroubleWithheld:
		return e.fateOfVersion(record.TroubleID{Unit: e.family(id.Unit), Version: id.Version})
	case record.TroubleFailed:
		return e.fateOfCopy(id)
	case record.TroubleUnplaced:
		if len(e.copiesOf(id.Unit)) > 0 {
			return outcome.Mended
		}
	case record.TroubleSkipped:
		copies := e.copiesOf(id.Unit)
		runs := slices.ContainsFunc(copies, func(c *Copy) bool { return c.State.Well() && !e.skipped(*c) })
		if len(copies) > 0 && !runs && e.Repo.Unit(id.Unit).LongRunning() {
			return outcome.Undecided
		}
	}
	return outcome.Ended
}

func (e *evidence) fateOfVersion(id record.TroubleID) outcome.Fate {
	if e.versions == nil {
		e.indexFamilies()
	}
	switch {
	case !e.versionsOf(id.Unit)[id.Version]:
		return outcome.Ended
	case e.rolling[id.Unit]:
		return outcome.Retrying
	}
	return outcome.Mended
}

func (e *evidence) indexFamilies() {
	e.units, e.versions, e.rolling = map[string][]*manifest.Unit{}, map[string]map[string]bool{}, map[string]bool{}
	for _, u := range e.Repo.Units {
		e.units[u.Family()] = append(e.units[u.Family()], u)
	}
	for _, r := range e.Next.Rollouts {
		for _, family := range r.Families {
			e.rolling[family] = true
		}
	}
}

// versionsOf lists a family's wanted versions, without overlays and with those of its copies' machines.
func (e *evidence) versionsOf(family string) map[string]bool {
	if versions, known := e.versions[family]; known {
		return versions
	}
	versions := map[string]bool{}
	for _, u := range e.units[family] {
		versions[e.wantedVersion(u)] = true
		for _, c := range e.copiesOf(u.Name) {
			versions[e.wantedVersionOn(u, c.Machine)] = true
			versions[e.wantedContentOn(u, c.Machine)] = true
			versions[e.wantedDownloadOn(u, c.Machine)] = true
		}
	}
	e.versions[family] = versions
	return versions
}

func (e *evidence) fateOfCopy(id record.TroubleID) outcome.Fate {
	fate := outcome.Ended
	for _, c := range e.copiesOf(id.Unit) {
		switch {
		case id.Machine != "" && id.Machine != c.Machine, c.version() != id.Version:
		case c.State == record.Updating:
			return outcome.Retrying
		case c.State.Well() && c.Health == record.Healthy:
			fate = outcome.Mended
		default:
			return outcome.Undecided
		}
	}
	return fate
}

func (e *evidence) copiesOf(unit string) []*Copy {
	if e.wanted == nil {
		e.wanted = map[string][]*Copy{}
		for i, c := range e.copies {
			if u := e.Repo.Unit(c.Unit); u != nil && c.State != record.Stopping {
				e.wanted[u.Name] = append(e.wanted[u.Name], &e.copies[i])
			}
		}
	}
	return e.wanted[unit]
}

func (e *evidence) loss(id record.TroubleID) outcome.Loss {
	if e.whereabouts == nil {
		e.indexWhereabouts()
	}
	is := e.whereabouts[id.Unit]
	switch id.Kind {
	case record.TroubleUnplaced:
		if is.onPresent {
			return outcome.NoLoss
		}
		if is.onLost {
			return outcome.CertainLoss
		}
		return outcome.PossibleLoss // Its machine may have been forgotten.
	case record.TroubleFailed, record.TroubleSkipped:
		if id.Machine == "" && (is.onLost || is.leftOnLost) {
			return outcome.PossibleLoss
		}
	}
	return outcome.NoLoss
}

func (e *evidence) indexWhereabouts() {
	e.whereabouts = map[string]whereabouts{}
	for i := range e.Cluster.Members {
		m := &e.Cluster.Members[i]
		for _, c := range m.Assignment.Copies {
			u := e.Repo.Unit(c.Unit)
			if u == nil {
				continue
			}
			is := e.whereabouts[u.Name]
			switch {
			case m.Present() && !m.ShuttingDown():
				is.onPresent = is.onPresent || c.Phase.NeedsContent()
			case c.Phase.NeedsContent():
				is.onLost = true
			default:
				is.leftOnLost = true
			}
			e.whereabouts[u.Name] = is
		}
	}
}

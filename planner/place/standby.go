package place

import (
	"slices"

	"steward/manifest"
)

// artifactLabels lists the labels of some units' artifacts.
func artifactLabels(units []*unit) []string {
	var labels []string
	for _, u := range units {
		if len(u.Artifacts()) > 0 {
			labels = append(labels, u.Artifacts().Label())
		}
	}
	return labels
}

// countLacking counts the labels whose artifacts the machine would have to download.
func (m *machine) countLacking(labels []string) (count int32) {
	for _, label := range labels {
		if !slices.Contains(m.Artifacts, label) {
			count++
		}
	}
	return count
}

// standbys lists, by machine, the units whose artifacts it is to fetch so that a failover needs no download. It is the
// machine that their group would fail over to. That choice prefers one that has them, so a standby stays the same,
// and as a rule serves all the replicas of a family.
func (s *state) standbys() map[string][]string {
	standbys := map[string][]string{}
	for _, u := range s.units {
		if u.global || u != u.group.units[0] || !u.isPlaced() || u.Failover == manifest.Manual {
			continue
		}
		hasArtifacts := func(member *unit) bool { return len(member.Artifacts()) > 0 }
		if !slices.ContainsFunc(u.group.units, hasArtifacts) {
			continue
		}
		units := u.group.on(u.planned)
		if m := s.nextAfter(u.planned, units); m != nil {
			for _, member := range units {
				if hasArtifacts(member) {
					standbys[m.Name] = append(standbys[m.Name], member.Name)
				}
			}
		}
	}
	for _, names := range standbys {
		slices.Sort(names)
	}
	return standbys
}

// nextAfter returns the machine that some units of a group would go to if theirs were lost, or nil if there is none.
func (s *state) nextAfter(own *machine, units []*unit) *machine {
	defer s.undo(s.checkpoint())
	for _, u := range units {
		s.remove(u, own)
	}
	c := choice{state: s, scorer: s.scorerFor(units), units: units}
	c.scorer.current, c.scorer.next = nil, nil
	c.scorer.artifacts = artifactLabels(units)
	for m := range s.loads.lightestFirst(s.candidates(firstGang(units))) {
		if m != own {
			c.consider(m)
		}
		if c.final {
			break
		}
	}
	return c.best
}

package place

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
)

// waiver lets a running copy stay on its machine in spite of its link to one unit.
type waiver struct {
	machine *machine
	target  string
}

// readLinks adds what the unit's lines for systemd ask for to its constraints.
func (s *state) readLinks(u *unit) {
	u.tieLinks, u.rivalLinks = u.Ties, u.Rivals
	for _, link := range u.Ties {
		u.follow(s.pattern(link.Target))
	}
	for _, link := range u.Rivals {
		u.rivals = append(u.rivals, s.pattern(link.Target))
	}
}

func (c *constraints) waive(target string, m *machine) {
	if c.waivers == nil {
		c.waivers = map[waiver]bool{}
	}
	c.waivers[waiver{m, target}] = true
}

// waives reports whether the unit may be on a machine whatever its link to another unit says. A copy that
// has left the machine has no claim to come back.
func (c *constraints) waives(target string, m *machine) bool {
	return len(c.waivers) > 0 && c.waivers[waiver{m, target}]
}

// waivesRivalOn reports whether the unit may stay on a machine beside some rival.
func (c *constraints) waivesRivalOn(m *machine) bool {
	return slices.ContainsFunc(c.rivals, func(p *pattern) bool { return c.waives(p.text, m) })
}

// isTiedBy reports whether the unit follows a pattern for a line of systemd's, and not for an option.
func (c *constraints) isTiedBy(p *pattern) bool {
	_, is := findLink(c.tieLinks, p.text)
	return is
}

func findLink(links []manifest.Link, target string) (manifest.Link, bool) {
	i := slices.IndexFunc(links, func(link manifest.Link) bool { return link.Target == target })
	if i < 0 {
		return manifest.Link{}, false
	}
	return links[i], true
}

// linkReason is a reason that names the link to a unit, and its line.
func linkReason(code record.Code, links []manifest.Link, target string) record.Reason {
	link, _ := findLink(links, target)
	return record.Reason{Code: code, Unit: target, Value: link.Key, At: link.Position}
}

// missingTie says what has become of the unit that another is tied to.
func missingTie(follower *unit, p *pattern) record.Reason {
	reason := linkReason(record.NeedsTied, follower.tieLinks, p.text)
	switch principal := p.only(); {
	case len(p.matches) == 1 && keptApart(follower, p.matches[0]):
		reason.Code = record.TiedConflicts
	case principal == nil:
	case !principal.isPlaced():
		reason.Code = record.TiedUnplaced
	default:
		reason.Code, reason.Machine = record.TiedElsewhere, principal.planned.Name
	}
	return reason
}

// whyWaived names a link that a placed unit does not keep to, since it ran like this before. It is zero if there is none.
func (u *unit) whyWaived() record.Reason {
	m := u.planned
	if m == nil || len(u.waivers) == 0 {
		return record.Reason{}
	}
	reason := record.Reason{Code: record.StaysAsItRan, Machine: m.Name}
	for _, p := range u.follows {
		if u.waives(p.text, m) && !m.hasOtherMatch(u, p) {
			return reason.Because(missingTie(u, p))
		}
	}
	for _, p := range u.rivals {
		if u.waives(p.text, m) && m.counts[p].matches > 0 {
			return reason.Because(linkReason(record.HasRival, u.rivalLinks, p.text))
		}
	}
	return record.Reason{}
}

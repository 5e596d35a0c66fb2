package place

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"steward/manifest"
	"steward/manifest/metadata"
)

// selectors is what a unit asks of a machine's own properties, whatever else is on the machine.
// Every field must show in key.
type selectors struct {
	machineID string
	// roles are alternatives.
	roles []string
	// metadata must hold for as long as a copy is on the machine, and placement only when it arrives.
	metadata, placement metadata.Selector
	// needsPodman counts only when a copy arrives, so that an upgrade of Podman moves nothing.
	needsPodman bool
}

// key is equal for selectors that the same machines meet.
func (sel *selectors) key() string {
	return sel.machineID + "\n" + strings.Join(sel.roles, ",") + "\n" + sel.metadata.String() + "\n" + sel.placement.String() + "\n" + strconv.FormatBool(sel.needsPodman)
}

// constraints is all that the checks know of a unit. Every field must show in key.
type constraints struct {
	selectors
	global bool
	// demands are sorted by resource.
	demands []demand
	// excludes are the patterns of its Conflicts= and Replaces=. Nothing beside it may match one.
	excludes []*pattern
	// replaces are the names among excludes that it may displace.
	replaces []string
	// follows are the patterns that each need a match beside it.
	follows []*pattern
	// rivals are the names of the units that systemd's Conflicts= keeps it from. Each of those has its name too.
	rivals []*pattern
	// tieLinks and rivalLinks are the lines behind some of follows, and behind rivals.
	tieLinks, rivalLinks []manifest.Link
	// waivers are those of its running copies.
	waivers map[waiver]bool
	// matchedBy are the patterns, of any unit, that its name matches.
	matchedBy []*pattern
	// ruledOut has the machines that do not take this very unit, each with the rule that says so.
	ruledOut map[*machine]rule
	// dataOn, unless it is empty, names the only machine that it may go to, for its own or its group's data.
	dataOn string
}

// noKey is the key of a unit that shares no work with any other.
const noKey = ""

// key is equal for constraints that the same machines have room for, and that the others reject for
// the same reasons.
func (c *constraints) key() string {
	if c.global || len(c.ruledOut) > 0 || len(c.waivers) > 0 || c.dataOn != "" {
		return noKey
	}
	key := []byte(c.selectors.key())
	for _, d := range c.demands {
		key = fmt.Appendf(key, "\n%s=%d", d.resource, d.amount)
	}
	for _, patterns := range [][]*pattern{c.excludes, c.follows, c.rivals, c.matchedBy} {
		key = append(key, '\n')
		for _, p := range patterns {
			key = append(key, p.text...)
			key = append(key, ' ')
		}
	}
	for _, links := range [][]manifest.Link{c.tieLinks, c.rivalLinks} {
		key = append(key, '\n')
		for _, link := range links {
			key = fmt.Appendf(key, "%s %s ", link.Key, link.Position)
		}
	}
	return string(key) + "\n" + strings.Join(c.replaces, " ")
}

// fitKey is the key of a unit's constraints, if they alone decide where it fits. They do not if it is
// tied to other units, or if it runs somewhere already.
func (u *unit) fitKey() string {
	if len(u.ties) > 0 || u.current != nil {
		return noKey
	}
	return u.key()
}

// demand is an amount of one resource.
type demand struct {
	resource string
	// index is the resource's place in machine.free.
	index  int
	amount int64
}

// String gives the demand as Resources= would have it.
func (d demand) String() string {
	return d.resource + "=" + metadata.FormatAmount(d.resource, d.amount)
}

// readConstraints fills in the constraints that a unit's own options give, and its ties.
func (s *state) readConstraints(u *unit) {
	u.selectors = selectors{machineID: u.MachineID, roles: u.Roles, metadata: u.MachineMetadata, placement: u.PlacementMetadata, needsPodman: u.NeedsPodman()}
	u.demands = s.demandsOf(u.Resources)
	u.replaces = u.Replaces
	for _, text := range excludedPatterns(u.Unit) {
		u.excludes = append(u.excludes, s.pattern(text))
	}

	for _, text := range u.MachineOf {
		u.follow(s.pattern(text))
	}
	for _, text := range u.MachineOfAll {
		all := s.pattern(text)
		if len(all.matches) == 0 {
			u.follow(all)
		}
		for _, match := range all.matches {
			u.follow(s.pattern(match.Name))
		}
	}
	s.readLinks(u)
}

func (s *state) demandsOf(resources metadata.Resources) []demand {
	demands := make([]demand, 0, len(resources))
	for resource, amount := range resources {
		index, known := s.resourceIndex[resource]
		if !known {
			index = len(s.resourceIndex)
			s.resourceIndex[resource] = index
		}
		demands = append(demands, demand{resource, index, amount})
	}
	slices.SortFunc(demands, func(x, y demand) int { return strings.Compare(x.resource, y.resource) })
	return demands
}

// follow makes a unit need a match of a pattern beside it. A pattern that only it matches asks nothing.
func (u *unit) follow(p *pattern) {
	if len(p.matches) == 1 && p.matches[0] == u {
		return
	}
	u.follows = append(u.follows, p)
	if principal := p.only(); principal != nil && !u.global {
		u.ties = append(u.ties, principal)
	}
}

// ruleOut keeps the unit off one machine, even if it runs there now.
func (c *constraints) ruleOut(m *machine, why rule) {
	if c.ruledOut == nil {
		c.ruledOut = map[*machine]rule{}
	}
	c.ruledOut[m] = why
}

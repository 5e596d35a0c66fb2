package manifest

import (
	"fmt"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// contest is a setting to which roles give different values for the same units.
// It is a problem only on a machine that has two of those roles.
type contest struct {
	id     string
	claims map[*overlay]claim
	units  []*draft
}

// among describes the disagreement between the host's roles, if there is one that its own overlay leaves open.
func (c contest) among(s stack) string {
	var first *overlay
	for _, role := range s.roles {
		value, set := c.claims[role]
		if !set {
			continue
		}
		if first == nil {
			first = role
		}
		if value.agrees(c.claims[first]) {
			continue
		}
		for _, unit := range c.units {
			name := unit.NameOn(s.Name)
			if !slices.ContainsFunc(s.own, func(o *overlay) bool {
				return slices.ContainsFunc(o.changesFor(name), func(own change) bool { return own.id() == c.id })
			}) {
				return disagreement(first, role, c.id+" of "+name, c.claims[first], value)
			}
		}
		break
	}
	return ""
}

// matchRules marks the units that overlays set something for, and finds the contests between roles.
func (l *loader) matchRules(repo *Repo) {
	marked := map[string][]*draft{}
	roleRules := map[*draft][]*rule{}
	for _, overlays := range []map[string]*overlay{repo.roles, repo.machines} {
		for _, name := range strs.SortedKeys(overlays) {
			for _, rule := range overlays[name].rules {
				units, known := marked[rule.glob]
				if !known {
					units = l.mark(rule)
					marked[rule.glob] = units
				}
				if len(units) == 0 && l.work <= maxWork {
					l.Warnf(rule.Position, l.nearestUnit(rule.glob), "%q matches no unit", rule.glob)
				}
				if repo.roles[name] == rule.overlay && l.spend(rule.Position, 4*len(units)) {
					for _, d := range units {
						roleRules[d] = append(roleRules[d], rule)
					}
				}
			}
		}
	}
	repo.contests = l.findContests(roleRules)
}

// mark returns the units that a rule may apply to.
func (l *loader) mark(rule *rule) []*draft {
	units := l.matches(rule.Position, rule.glob)
	if n := unitfile.ParseName(rule.glob); !unitfile.IsGlob(rule.glob) && n.IsTemplate() {
		units = l.matches(rule.Position, n.WithInstance("*"))
	} else if t := l.units[n.Template()]; t != nil && !slices.Contains(units, t) {
		units = append(slices.Clip(units), t)
	}
	for _, d := range units {
		d.overlaid = true
	}
	return units
}

// findContests looks once at each class of units that the same rules match.
func (l *loader) findContests(rules map[*draft][]*rule) []contest {
	classes := map[string][]*draft{}
	for _, d := range l.made {
		if list := rules[d]; len(list) > 1 && list[0].overlay != list[len(list)-1].overlay {
			key := []byte(d.name.Kind)
			for _, rule := range list {
				key = fmt.Appendf(key, "/%s/%s", rule.overlay.name, rule.glob)
			}
			classes[string(key)] = append(classes[string(key)], d)
		}
	}
	var contests []contest
	for _, key := range strs.SortedKeys(classes) {
		contests = append(contests, l.contestsOver(classes[key], rules[classes[key][0]])...)
	}
	return contests
}

func (l *loader) contestsOver(class []*draft, rules []*rule) []contest {
	byID := map[string]map[*overlay]claim{}
	for _, rule := range rules {
		if !l.spend(rule.Position, 20*len(rule.changes)) {
			return nil
		}
		for _, c := range rule.changes {
			if !c.appliesTo(class[0].name.Kind) {
				continue
			}
			if byID[c.id()] == nil {
				byID[c.id()] = map[*overlay]claim{}
			}
			byID[c.id()][rule.overlay] = claim{Position: c.Position, text: strings.Join(c.values, ", "), hidden: c.values == nil}
		}
	}
	var contests []contest
	for _, id := range strs.SortedKeys(byID) {
		if len(byID[id]) > 1 {
			contests = append(contests, contest{id, byID[id], class})
		}
	}
	return contests
}

// checkMachines reports roles that disagree on a machine of the repository.
func (l *loader) checkMachines(repo *Repo) {
	for _, h := range repo.Hosts() {
		s, o := repo.stack(h), repo.machines[h.Name]
		at := o.metadata[metadata.RoleKey].Position
		if len(s.roles) < 2 {
			continue
		}
		work := len(repo.contests) * len(s.roles) * (1 + len(o.rules))
		for _, role := range s.roles {
			work += len(role.metadata) + len(role.traits)
		}
		if !l.spend(at, work) {
			return
		}
		for _, text := range repo.disagreements(s) {
			l.Errorf(at, "settle it in this file, or make the roles agree", "%s", text)
		}
	}
}

// checkRoles warns of roles that nothing uses. Hosts can bring roles of their own, so a role
// that only units name is suspect only if it is close to another.
func (l *loader) checkRoles(repo *Repo) {
	wanted, held := l.wantedRoles(), map[string]diag.Position{}
	for _, name := range strs.SortedKeys(repo.machines) {
		roles := repo.machines[name].metadata[metadata.RoleKey]
		for _, role := range strs.SplitList(roles.text) {
			if _, seen := held[role]; !seen {
				held[role] = roles.Position
			}
		}
	}
	wantedNames, heldNames, fileNames := strs.SortedKeys(wanted), strs.SortedKeys(held), strs.SortedKeys(repo.roles)
	// Of two spellings, only one is reported.
	suggested := map[string]bool{}
	warn := func(at diag.Position, role string, others []string, format string, always bool) {
		if suggested[diag.Suggestion(role)] {
			return
		}
		if hint := l.DidYouMean(role, others, ""); hint != "" || always {
			suggested[hint] = true
			l.Warnf(at, hint, format, role)
		}
	}
	given, meaningful, used := slices.Concat(heldNames, fileNames), slices.Concat(wantedNames, fileNames), slices.Concat(heldNames, wantedNames)
	for _, role := range wantedNames {
		if held[role].Path == "" && repo.roles[role] == nil {
			warn(wanted[role], role, given, "role %q is in neither machines/ nor roles/", false)
		}
	}
	for _, role := range heldNames {
		if wanted[role].Path == "" && repo.roles[role] == nil {
			warn(held[role], role, meaningful, "role %q has no overlay, and no unit asks for it", true)
		}
	}
	for _, role := range fileNames {
		if wanted[role].Path == "" && held[role].Path == "" {
			warn(diag.Position{Path: repo.roles[role].path}, role, used, "no machine in machines/ has role %q, and no unit asks for it", true)
		}
	}
}

func (l *loader) wantedRoles() map[string]diag.Position {
	wanted := map[string]diag.Position{}
	for _, d := range l.made {
		note := func(key string, roles []string) {
			var at diag.Position
			for _, role := range roles {
				if wanted[role].Path == "" {
					if at.Path == "" {
						at = d.Position(key)
					}
					wanted[role] = at
				}
			}
		}
		note("Role", d.Roles)
		for _, c := range slices.Concat(d.MachineMetadata, d.PlacementMetadata) {
			if c.Key == metadata.RoleKey {
				note("MachineMetadata", c.Values)
			}
		}
	}
	return wanted
}

package step

import (
	"cmp"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/manifest/template"
	"steward/manifest/unitfile"
	"steward/planner/step/model"
)

// addAddresses gives each of the machines' next assignments the addresses that its copies ask for.
func addAddresses(sites []*site, next []record.Assignment) {
	var serving []template.Address
	lists := map[string][]template.Address{}
	drained := drainedSites(sites)
	for i := range next {
		for _, glob := range discoveredBy(next[i]) {
			if len(lists) == 0 {
				serving = servingAddresses(sites, next) // Most clusters discover nothing, and never come here.
			}
			if lists[glob] == nil {
				lists[glob] = withoutStayers(matching(serving, glob), drained)
			}
			if next[i].Addresses == nil {
				next[i].Addresses = map[string][]template.Address{}
			}
			next[i].Addresses[glob] = lists[glob]
		}
	}
}

// discoveredBy lists the Discover= entries of an assignment's granted copies. One on trial may still be
// running its last version, since its machine must first fetch the new one.
func discoveredBy(a record.Assignment) []string {
	var globs []string
	for _, c := range a.Copies {
		if c.Phase == record.Run {
			globs = append(globs, c.Discover...)
		}
		if c.Phase == record.Run && c.OnTrial() {
			globs = append(globs, c.Previous.Discover...)
		}
	}
	return globs
}

func matching(addresses []template.Address, glob string) []template.Address {
	matches := []template.Address{}
	for _, address := range addresses {
		if unitfile.Match(glob, address.Unit) {
			matches = append(matches, address)
		}
	}
	return matches
}

// drainedSites has the machines that operators have drained, by name.
func drainedSites(sites []*site) map[string]*site {
	drained := map[string]*site{}
	for _, s := range sites {
		if s.Drained {
			drained[s.Name()] = s
		}
	}
	return drained
}

// withoutStayers takes from a list the copies that stay on drained machines, so that those can be switched off at
// any moment. It leaves them in if the list has no copy of their family on another machine.
func withoutStayers(list []template.Address, drained map[string]*site) []template.Address {
	if len(drained) == 0 {
		return list
	}
	servedElsewhere := map[string]bool{}
	for _, address := range list {
		if drained[address.Machine] == nil {
			servedElsewhere[model.FamilyOf(address.Unit)] = true
		}
	}
	return slices.DeleteFunc(list, func(address template.Address) bool {
		s := drained[address.Machine]
		return s != nil && s.task(address.Unit) != nil && servedElsewhere[model.FamilyOf(address.Unit)]
	})
}

// servingAddresses lists every address that belongs in lists, by unit and machine.
func servingAddresses(sites []*site, next []record.Assignment) []template.Address {
	var addresses []template.Address
	for i, s := range sites {
		ip := s.Merged.Metadata["ip"]
		if ip == "" {
			continue
		}
		for _, c := range next[i].Copies {
			if port, does := serves(s.Machine, c); does {
				addresses = append(addresses, template.Address{Unit: c.Unit, Machine: s.Name(), IP: ip, Port: port})
			}
		}
	}
	slices.SortFunc(addresses, byCopy)
	return addresses
}

func byCopy(a, b template.Address) int {
	return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine))
}

// serves reports whether a copy's address belongs in lists, and with which port. One that cannot take
// its new version goes on serving the old.
func serves(m *model.Machine, c record.Copy) (port int, does bool) {
	if c.Phase != record.Run || c.Draining || c.Stopped || c.Turn != record.NoTurn || !m.Present() || m.Shutdown == record.WithdrawingAddresses {
		return 0, false
	}
	if !m.Damage(record.ReportKind).IsZero() {
		// Nothing says that it has stopped serving, and to drop it would reload every consumer.
		return c.Port, true
	}
	reported := m.Report.Copy(c.Unit)
	if !reported.Serves() {
		return 0, false
	}
	keepsOldVersion := model.ConditionOf(reported) == model.Obstructed || !m.Report.Problem.IsZero()
	runsOn := c.OnTrial() && reported.Restart >= c.Restart && reported.Reencrypts(*c.Previous, c.Version)
	return reported.Port, m.Health(c) == record.Healthy || keepsOldVersion || runsOn
}

package planner

import (
	"cmp"
	"slices"
	"strings"

	"steward/manifest"
)

// listings says whose addresses the running copies with Discover= may still be using.
type listings struct {
	listed map[[2]string]bool // by unit and machine
	// unconfirmed has the entries whose latest list some copy has yet to load.
	unconfirmed []string
}

func listingsOf(machines []*site) listings {
	l, seen := listings{listed: map[[2]string]bool{}}, map[string]bool{}
	for _, m := range machines {
		for _, c := range m.copies {
			// A copy that is down or cannot be reached holds nothing up.
			if len(c.Discover) == 0 || c.Phase != Run || !m.Alive || m.Report.Copy(c.Unit).State != Running {
				continue
			}
			confirmed := m.actedOn(m.Assignment.Serial) && !m.Report.Copy(c.Unit).Stale
			for _, glob := range c.Discover {
				for _, address := range m.Assignment.Addresses[glob] {
					l.listed[[2]string{address.Unit, address.Machine}] = true
				}
				if !confirmed && !seen[glob] {
					seen[glob], l.unconfirmed = true, append(l.unconfirmed, glob)
				}
			}
		}
	}
	return l
}

func (l listings) has(unit string, on *site) bool {
	return l.listed[[2]string{unit, on.Host.Name}] || matchesAny(l.unconfirmed, unit)
}

// serves reports whether a copy's address belongs in lists. One that cannot take its new version
// goes on serving the old.
func (m *Member) serves(c Copy) bool {
	reported := m.Report.Copy(c.Unit)
	if c.Phase != Run || c.Draining || !m.present() || reported.Health != Healthy || reported.Active != "active" {
		return false
	}
	return m.health(c) == Healthy || reported.State == Blocked || m.Report.Problem != ""
}

// addAddresses gives each of the machines' next assignments the addresses that its copies ask for.
func addAddresses(machines []*site, next []Assignment) {
	var serving []manifest.Address
	lists := map[string][]manifest.Address{}
	for i := range next {
		for _, c := range next[i].Copies {
			if c.Phase != Run {
				continue
			}
			for _, glob := range c.Discover {
				if len(lists) == 0 {
					serving = servingAddresses(machines, next)
				}
				if lists[glob] == nil {
					lists[glob] = []manifest.Address{}
					for _, address := range serving {
						if manifest.Match(glob, address.Unit) {
							lists[glob] = append(lists[glob], address)
						}
					}
				}
				if next[i].Addresses == nil {
					next[i].Addresses = map[string][]manifest.Address{}
				}
				next[i].Addresses[glob] = lists[glob]
			}
		}
	}
}

func servingAddresses(machines []*site, next []Assignment) (addresses []manifest.Address) {
	for i, m := range machines {
		for _, c := range next[i].Copies {
			if ip := m.machine.Metadata["ip"]; ip != "" && m.serves(c) {
				addresses = append(addresses, manifest.Address{Unit: c.Unit, Machine: m.Host.Name, IP: ip, Port: m.Report.Copy(c.Unit).Port})
			}
		}
	}
	slices.SortFunc(addresses, func(a, b manifest.Address) int {
		return cmp.Or(strings.Compare(a.Unit, b.Unit), strings.Compare(a.Machine, b.Machine))
	})
	return addresses
}

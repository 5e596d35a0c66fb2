package model

import (
	"slices"

	"steward/internal/record"
	"steward/manifest/unitfile"
)

// Listings says whose addresses the running copies with Discover= may still be using. A copy is
// neither stopped nor restarted on purpose while it is listed.
type Listings struct {
	listed map[record.CopyID]bool
	// unconfirmed has the Discover= entries whose latest list some copy has yet to load. Any of their
	// matches may be in the list that it uses meanwhile.
	unconfirmed []string
}

// ListingsOf gathers the listings. A consumer that is down, or whose machine is lost or shutting
// down, holds nothing up.
func ListingsOf(machines []*Machine) Listings {
	l := Listings{listed: map[record.CopyID]bool{}}
	for _, m := range machines {
		for _, c := range m.Copies {
			if len(c.Discover) > 0 && c.Phase == record.Run && m.Alive && !m.ShuttingDown() && m.Report.Copy(c.Unit).State == record.Running {
				l.addConsumer(m, c)
			}
		}
	}
	return l
}

func (l *Listings) addConsumer(m *Machine, c record.Copy) {
	loaded := m.ActedOn(m.Assignment.Serial) && !m.Report.Copy(c.Unit).Stale
	for _, glob := range c.Discover {
		for _, address := range m.Assignment.Addresses[glob] {
			l.listed[record.CopyID{Unit: address.Unit, Machine: address.Machine}] = true
		}
		if !loaded && !slices.Contains(l.unconfirmed, glob) {
			l.unconfirmed = append(l.unconfirmed, glob)
		}
	}
}

// Has reports whether some consumer may still send requests to a copy.
func (l Listings) Has(unit string, on *Machine) bool {
	return l.listed[record.CopyID{Unit: unit, Machine: on.Name()}] ||
		slices.ContainsFunc(l.unconfirmed, func(glob string) bool { return unitfile.Match(glob, unit) })
}

package record

import (
	"slices"
	"time"

	"steward/manifest/unitfile"
)

// DrainsAndStops is the following of [Maintenance] and of [Copy.Stopped].
const DrainsAndStops Feature = "drains-and-stops"

// Maintenance is how operators have asked the cluster to differ from Git for a while. Each entry is in force for
// as long as it is stored. The leader removes those that have run out, so no other host's clock matters.
type Maintenance struct {
	Drains []Drain `json:"drains,omitempty"`
	Stops  []Stop  `json:"stops,omitempty"`
}

// Request says who has asked for a drain or a stop, and for how long.
type Request struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
	// Until is zero for one that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

// Drain has a machine give up each copy that another machine can take.
type Drain struct {
	Machine string `json:"machine"`
	Request
}

// Reason describes the drain.
func (d Drain) Reason() Reason {
	return Reason{Code: MachineDrained, Machine: d.Machine, Value: d.By, Until: d.Until}
}

// Selection is some copies, as an operator names them.
type Selection struct {
	// Unit is a copy's name, or a template's.
	Unit string `json:"unit"`
	// Machine is empty for every machine.
	Machine string `json:"machine,omitempty"`
}

// Has reports whether a copy is among those selected.
func (s Selection) Has(id CopyID) bool { return s.Includes(Selection(id)) }

// Includes reports whether every copy of another selection is in this one.
func (s Selection) Includes(other Selection) bool {
	return (s.Machine == "" || s.Machine == other.Machine) && (s.Unit == other.Unit || s.Unit == unitfile.TemplateOf(other.Unit))
}

// String gives "web@.service", or "web@.service on a".
func (s Selection) String() string {
	if s.Machine == "" {
		return s.Unit
	}
	return s.Unit + " on " + s.Machine
}

// Stop keeps some copies stopped where they are.
type Stop struct {
	Selection
	Request
}

// Reason describes the stop.
func (s Stop) Reason() Reason {
	return Reason{Code: UnitStopped, Unit: s.String(), Value: s.By, Until: s.Until}
}

// IsZero reports whether nothing is drained or stopped.
func (m Maintenance) IsZero() bool { return len(m.Drains)+len(m.Stops) == 0 }

// IsDrained reports whether a machine has a drain.
func (m Maintenance) IsDrained(machine string) bool {
	return slices.ContainsFunc(m.Drains, func(d Drain) bool { return d.Machine == machine })
}

// WithDrain returns the record with a drain in place of any that its machine has.
func (m Maintenance) WithDrain(drain Drain) Maintenance {
	m.Drains = append(m.WithoutDrain(drain.Machine).Drains, drain)
	return m
}

// WithoutDrain returns the record without a machine's drain.
func (m Maintenance) WithoutDrain(machine string) Maintenance {
	m.Drains = slices.DeleteFunc(slices.Clone(m.Drains), func(d Drain) bool { return d.Machine == machine })
	return m
}

// WithStop returns the record with a stop in place of any of the same selection. A wider or a narrower one stays,
// since it may be somebody else's, and last longer.
func (m Maintenance) WithStop(stop Stop) Maintenance {
	m.Stops = append(slices.DeleteFunc(slices.Clone(m.Stops), func(s Stop) bool { return s.Selection == stop.Selection }), stop)
	return m
}

// WithoutStops returns the record without some of its stops.
func (m Maintenance) WithoutStops(ended []Stop) Maintenance {
	m.Stops = slices.DeleteFunc(slices.Clone(m.Stops), func(s Stop) bool { return slices.Contains(ended, s) })
	return m
}

// Renamed returns the record as it is once a machine has another name.
func (m Maintenance) Renamed(from, to string) Maintenance {
	m.Drains, m.Stops = slices.Clone(m.Drains), slices.Clone(m.Stops)
	for i := range m.Drains {
		if m.Drains[i].Machine == from {
			m.Drains[i].Machine = to
		}
	}
	for i := range m.Stops {
		if m.Stops[i].Machine == from {
			m.Stops[i].Machine = to
		}
	}
	return m
}

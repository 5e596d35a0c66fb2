package page

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/metadata"
)

type machine struct {
	Name     string `json:"name"`
	Presence label  `json:"presence"`
	// Tone is the worst of its own and its copies'.
	Tone     view.Tone   `json:"tone"`
	Tags     []string    `json:"tags,omitempty"`
	Metadata []string    `json:"metadata,omitempty"`
	Loads    []load      `json:"loads,omitempty"`
	Problems []prose     `json:"problems,omitempty"`
	Copies   []unitCopy  `json:"copies,omitempty"`
	Had      []departure `json:"had,omitempty"`
}

// load is how much of a resource the machine's copies have reserved.
type load struct {
	Name    string `json:"name"`
	Text    string `json:"text"`
	Percent int    `json:"percent"`
}

// departure is a unit that has been taken from an absent machine.
type departure struct {
	Unit string `json:"unit"`
	// Fate says where it has gone.
	Fate string `json:"fate"`
}

func departureOf(d view.Departure) departure {
	switch {
	case d.To == "":
		return departure{d.Unit, "now on no machine"}
	case d.Moving:
		return departure{d.Unit, "moving to " + d.To}
	}
	return departure{d.Unit, "now on " + d.To}
}

// machines puts the worst first, and otherwise goes by name.
func machines(s view.Status, failed failures) []machine {
	copies := map[string][]unitCopy{}
	for _, c := range s.Units {
		copies[c.Machine] = append(copies[c.Machine], failed.describe(c))
	}
	list := make([]machine, len(s.Machines))
	for i, m := range s.Machines {
		slices.SortFunc(copies[m.Name], func(a, b unitCopy) int { return compareNames(a.Unit, b.Unit) })
		list[i] = describe(m, copies[m.Name], m.Name == s.Leader)
	}
	slices.SortFunc(list, func(a, b machine) int {
		return cmp.Or(cmp.Compare(severity(b.Tone), severity(a.Tone)), compareNames(a.Name, b.Name))
	})
	return list
}

// lostNotice tells of the lost machines, which the verdict does not once their units run elsewhere.
func lostNotice(all []view.Machine) (n notice, anyLost bool) {
	var lost []string
	for _, m := range all {
		if m.Presence == view.Lost {
			lost = append(lost, m.Name)
		}
	}
	slices.SortFunc(lost, compareNames)
	reason := record.Reason{Code: record.MachinesAreLost, Names: lost, Count: len(lost)}
	if len(lost) == 1 {
		reason = record.Reason{Code: record.MachineIsAbsent, Machine: lost[0], Value: string(view.Lost)}
	}
	return notice{Tone: bad, Text: words.Public(reason)}, len(lost) > 0
}

func describe(m view.Machine, copies []unitCopy, leads bool) machine {
	d := machine{Name: m.Name, Presence: presence(m), Tags: tags(m, leads), Loads: loads(m), Problems: public(m.Causes), Copies: copies}
	tones := []view.Tone{d.Presence.Tone}
	if len(d.Problems) > 0 {
		tones = append(tones, warning)
	}
	for _, c := range copies {
		tones = append(tones, c.Tone)
	}
	d.Tone = slices.MaxFunc(tones, func(a, b view.Tone) int { return cmp.Compare(severity(a), severity(b)) })
	for _, had := range m.Had {
		d.Had = append(d.Had, departureOf(had))
	}
	slices.SortFunc(d.Had, func(a, b departure) int { return compareNames(a.Unit, b.Unit) })
	for _, key := range slices.Sorted(maps.Keys(m.Metadata)) {
		d.Metadata = append(d.Metadata, key+"="+m.Metadata[key])
	}
	return d
}

func tags(m view.Machine, leads bool) []string {
	var tags []string
	if leads {
		tags = append(tags, "leader")
	} else if m.Server {
		tags = append(tags, "server")
	}
	if m.State != "" && m.State != manifest.Active {
		tags = append(tags, string(m.State))
	}
	if len(m.Overrides) > 0 {
		tags = append(tags, "runtime overrides")
	}
	return tags
}

func loads(m view.Machine) []load {
	var list []load
	for _, name := range slices.Sorted(maps.Keys(m.Capacity)) {
		used, capacity := m.Used[name], m.Capacity[name]
		text := metadata.FormatAmount(name, used) + " of " + metadata.FormatAmount(name, capacity)
		list = append(list, load{name, text, int(min(100, 100*float64(used)/float64(max(1, capacity))))})
	}
	return list
}

func presence(m view.Machine) label { return label{string(m.Presence), m.Presence.Tone()} }

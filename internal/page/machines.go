package page

import (
	"cmp"
	"maps"
	"slices"

	"steward/internal/view"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/metadata"
)

type machine struct {
	Name     string `json:"name"`
	Presence label  `json:"presence"`
	// Tone is the worst of its own and its copies'.
	Tone     view.Tone  `json:"tone"`
	Tags     []string   `json:"tags,omitempty"`
	Metadata []string   `json:"metadata,omitempty"`
	Loads    []load     `json:"loads,omitempty"`
	Problems []prose    `json:"problems,omitempty"`
	Copies   []unitCopy `json:"copies,omitempty"`
}

// load is how much of a resource the machine's copies have reserved.
type load struct {
	Name    string `json:"name"`
	Text    string `json:"text"`
	Percent int    `json:"percent"`
}

type unitCopy struct {
	label
	Unit    string `json:"unit"`
	Systemd string `json:"systemd"`
	Commit  string `json:"commit"`
	Reason  prose  `json:"reason,omitempty"`
}

// machines puts the worst first, and otherwise keeps the order of names.
func machines(s view.Status) []machine {
	copies := map[string][]unitCopy{}
	for _, c := range s.Units {
		copies[c.Machine] = append(copies[c.Machine], unitCopy{condition(c), c.Unit, c.Active + "/" + c.Sub, words.Short(c.Commit), words.Public(c.Cause)})
	}
	list := make([]machine, len(s.Machines))
	for i, m := range s.Machines {
		list[i] = describe(m, copies[m.Name], m.Name == s.Leader)
	}
	slices.SortStableFunc(list, func(a, b machine) int { return cmp.Compare(severity(b.Tone), severity(a.Tone)) })
	return list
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
func condition(c view.Copy) label   { return label{c.Label(), c.Tone()} }

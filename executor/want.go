package executor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steward/internal/install"
	"steward/manifest"
)

// want is a copy of the goal, worked out against its neighbours and the host.
// If the goal has no content for it, Content and Extra are those installed, if any.
type want struct {
	Copy
	generated install.Generated
	asked     []manifest.Shipped // the goal's Shipped, even if it cannot be installed

	refused   string // why the goal's content is passed over for what is installed, if anything is
	invalid   string // why it cannot be installed as it is
	original  string // the host's own file for this name
	displaced string // why the host's own unit keeps it out
	unmatched string // why a required glob keeps it from starting

	principals []string // units that must be active before it starts
	leaving    []string // required units that must be gone before it starts
}

func (w *want) installable() bool { return w.Content != nil && w.invalid == "" && w.displaced == "" }

// machine is what a goal meets on the host.
type machine struct {
	records   map[string]*install.Record
	host      install.HostUnits
	holders   map[string][]string         // the copies that hold each shipped path
	placed    map[string]manifest.Shipped // and what is there
	obstacles map[string]string           // why a copy cannot have its secrets or its shipped files
}

// keepInstalled makes a copy ask for what a record has; nil stands for nothing.
func (c *Copy) keepInstalled(r *install.Record) {
	if c.Content, c.Shipped = nil, nil; r != nil {
		c.Content, c.Extra, c.Shipped, c.Restart = r.Content, r.Extra, r.Shipped, r.Restart
	}
}

// refuse falls back on what is installed. The goal's Extra still applies: fencing must not wait for a key.
func (w *want) refuse(reason string, r *install.Record) {
	if r != nil && len(r.Paths) == 0 {
		r = nil
	}
	extra := w.Extra
	w.keepInstalled(r)
	w.refused, w.Extra = reason, extra
}

// resolve works out what each copy of a goal comes to. It is pure.
func resolve(copies []Copy, m machine) map[string]*want {
	wants := make(map[string]*want, len(copies))
	for _, c := range copies {
		wants[c.Name] = newWant(c, m.records[c.Name], m.host)
		if reason := m.obstacles[c.Name]; reason != "" && wants[c.Name].installable() {
			wants[c.Name].refuse(reason, m.records[c.Name])
		}
	}
	settleShared(wants, m)

	// A unit that is on its way out still matches globs, so that what requires it stops with it, and first.
	staying := map[string]bool{}
	for name, r := range m.records {
		if len(r.Paths) > 0 {
			staying[name] = wants[name] != nil && wants[name].displaced == ""
		}
	}
	for name, w := range wants {
		if w.installable() {
			staying[name] = true
		}
	}
	near := neighbours{slices.Sorted(maps.Keys(staying)), staying, map[string][]string{}}

	pulls := installEffects(near.names, wants)
	for name, w := range wants {
		if !w.installable() {
			continue
		}
		var err error
		w.generated, err = install.Generate(w.Content, slices.Concat(w.Content.Settings, w.expand(near), pulls[name]), w.Extra)
		if err != nil {
			w.invalid = err.Error()
		}
	}
	return wants
}

func newWant(c Copy, r *install.Record, host install.HostUnits) *want {
	if c.Content == nil {
		c.keepInstalled(r)
	}
	w := &want{Copy: c, asked: c.Shipped, original: host.Find(c.Name)}
	err := install.CheckName(c.Name)
	if err == nil && c.Content != nil {
		err = install.Check(c.Name, c.Content)
	}
	if err != nil {
		w.invalid = err.Error()
	}
	if err != nil || c.Content == nil {
		return w
	}
	for _, f := range c.Content.Files {
		if !strings.Contains(f.Path, "/") {
			w.original = cmp.Or(w.original, host.Find(f.Path))
		}
	}
	switch {
	case host.Transient(c.Name):
		w.displaced = "the host has a transient unit of this name: stop it, or rename the unit"
	case w.original != "" && !c.Content.TakeOver:
		w.displaced = fmt.Sprintf("the host has its own %s: rename the unit, or set TakeOver=yes", w.original)
	}
	return w
}

// neighbours are the units that globs can match.
type neighbours struct {
	names   []string
	staying map[string]bool
	matched map[string][]string // by pattern: the instances of a template share theirs
}

func (n neighbours) match(pattern, self string) []string {
	matches, ok := n.matched[pattern]
	if !ok {
		for _, name := range n.names {
			if manifest.Match(pattern, name) {
				matches = append(matches, name)
			}
		}
		n.matched[pattern] = matches
	}
	return slices.DeleteFunc(slices.Clone(matches), func(name string) bool { return name == self })
}

// expand returns the dependencies that w's globs stand for, and notes what its start depends on.
func (w *want) expand(near neighbours) []manifest.Setting {
	var lines []manifest.Setting
	for _, glob := range w.Content.Globs {
		required := glob.Key == "Requires" || glob.Key == "Requisite" || glob.Key == "BindsTo"
		met := false
		for _, name := range near.match(glob.Value, w.Name) {
			lines = append(lines, manifest.Setting{Section: "Unit", Key: glob.Key, Value: name})
			if near.staying[name] {
				met = true
			} else if required {
				w.leaving = append(w.leaving, name)
			}
		}
		if required && !met && w.unmatched == "" {
			w.unmatched = fmt.Sprintf("%s=%s matches no unit on this machine", glob.Key, glob.Value)
		}
	}
	for _, principal := range w.Content.BoundTo {
		matches := []string{principal}
		if install.CheckName(principal) != nil {
			matches = near.match(principal, w.Name)
		}
		w.principals = append(w.principals, matches...)
	}
	return lines
}

// installEffects turns each WantedBy= and RequiredBy= into a line for the unit that it names.
func installEffects(names []string, wants map[string]*want) map[string][]manifest.Setting {
	inverse := map[string]string{"WantedBy": "Wants", "RequiredBy": "Requires"}
	pulls := map[string][]manifest.Setting{}
	for _, name := range names {
		w := wants[name]
		if w == nil || !w.installable() {
			continue
		}
		for _, s := range w.Content.Install {
			if key := inverse[s.Key]; key != "" {
				pulls[s.Value] = append(pulls[s.Value], manifest.Setting{Section: "Unit", Key: key, Value: name})
			}
		}
	}
	return pulls
}

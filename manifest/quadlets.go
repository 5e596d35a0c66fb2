package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/catalog"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// Quadlet is the source of a service that the host's Podman generates.
type Quadlet struct {
	quadlet.Source
	// Files are the Quadlet file and its drop-ins, as they are written and named in the repository.
	Files []File `json:"files"`
}

// NeedsPodman reports whether the unit comes from a Quadlet file.
func (u *Unit) NeedsPodman() bool { return u.definition != nil && u.definition.quadlet != nil }

// quadletDefinition is what the definition of a Quadlet unit has beside its outline.
type quadletDefinition struct {
	// Unit has the entries as they are written.
	quadlet.Unit
	// used has the peers whose pod, volume, network or image it uses, by reference.
	used map[string]quadlet.Unit
}

// source is nil for a definition that is no Quadlet file's.
func (def *definition) source() *quadlet.Source {
	if !def.main.Kind.IsQuadlet() {
		return nil
	}
	return &quadlet.Source{File: def.main.Name}
}

func (def *definition) isKind(kind unitfile.Kind) bool { return def.main.Kind == kind }

// outline turns the written definition of a Quadlet file into that of its service, which is called n.
// Each instance gets its own, since its peers and its image may be.
func (l *loader) outline(n unitfile.Name, written *definition) *definition {
	l.syntaxUsed[QuadletFiles] = true
	q := &quadletDefinition{Unit: quadlet.Unit{Source: *written.source(), Service: n, Entries: written.entries}, used: map[string]quadlet.Unit{}}
	def := &definition{main: written.main, dropIns: written.dropIns, selected: written.selected, presets: written.presets, quadlet: q}
	def.version = written.digest() // The outline is no part of it, so that it can change without restarting anything.
	if l.totals.Exceeded() {
		return def
	}
	l.findPeers(q)
	def.add(q.Outline())
	def.add(slices.DeleteFunc(slices.Clone(written.dependencies), func(e unitfile.Entry) bool { return e.Section != "Install" }))
	def.options = slices.Concat(l.impliedOptions(q, def.main.Path), written.options)
	def.summarize(n.Kind)
	l.countDefinition(def)
	return def
}

// findPeers sets Peers and used, and reports the references that lead nowhere.
func (l *loader) findPeers(q *quadletDefinition) {
	uses := q.Uses()
	for i, e := range slices.Concat(uses, q.Mentions()) {
		if q.Peer(e.Value).Service != "" {
			continue
		}
		peer, found := l.findPeer(q.Service, e)
		if !found {
			continue
		}
		q.Peers = append(q.Peers, quadlet.Peer{Written: e.Value, Service: peer.Service.String()})
		if i < len(uses) {
			q.Peers[len(q.Peers)-1].Resource = peer.Resource()
			q.used[e.Value] = peer
		}
	}
}

// findPeer reads the file that a service's reference names. A template's name stands for the service's own instance.
func (l *loader) findPeer(own unitfile.Name, reference unitfile.Entry) (quadlet.Unit, bool) {
	name := unitfile.ParseName(reference.Value)
	isSameInstance := name.IsTemplate() || name.Instance == unknownInstance
	if isSameInstance {
		name.Instance = own.Instance
	}
	file := cmp.Or(l.catalog.Quadlets[name.String()], l.catalog.Quadlets[name.Template()])
	refusal, isRefused := catalog.Refusals[name.Kind]
	switch {
	case isRefused:
		l.Errorf(reference.Position, refusal.Hint, "%s= names a %s file, which steward does not run: %s", reference.Key, name.Kind, refusal.Why)
	case file == nil:
		hint := l.DidYouMean(reference.Value, strs.SortedKeys(l.catalog.Quadlets), "add that file, or correct the name")
		l.Errorf(reference.Position, hint, "%s= names %q, which is not in the repository", reference.Key, reference.Value)
	case isSameInstance && !own.Templated:
		l.Errorf(reference.Position, "name an instance, as in "+name.WithInstance("1"), "%s= names a template, but the unit is no instance of one", reference.Key)
	default:
		service := unitfile.ParseName(file.Service)
		service.Instance = name.Instance
		return quadlet.Unit{Source: quadlet.Source{File: file.Name}, Service: service, Entries: l.writtenDefinitionOf(service, file).entries}, true
	}
	return quadlet.Unit{}, false
}

// impliedOptions are the options that a Quadlet file at some path has unless it says otherwise.
func (l *loader) impliedOptions(q *quadletDefinition, file string) unitfile.Entries {
	var options unitfile.Entries
	add := func(at diag.Position, key, value string) {
		options = append(options, unitfile.Entry{Setting: unitfile.Setting{Section: unitfile.StewardSection, Key: key, Value: value}, Position: at})
	}
	if q.Kind() == unitfile.Image {
		// steward pulls the new image by itself. A restart would only take the image's users with it, ahead of their turn.
		add(diag.Position{Path: file}, "OnChange", string(LeaveAsIs))
	}
	if e := q.HealthCheck(); e.Value != "" {
		add(e.Position, "HealthCheck", e.Value)
	}
	for _, c := range q.Companions() {
		source := path.Join(path.Dir(file), c.Value)
		it, err := l.tree.Resolve(tree.ItemAt(source))
		// A folder that the container writes to is its data, whatever the repository has there.
		if err == nil && !l.tree.Ignored(it) && (!it.IsDir() || !c.Writable) {
			add(c.Position, "Files", unitfile.Quote(strings.ReplaceAll(source+":"+c.Path, "%", "%%")))
		}
	}
	return options
}

// usedServices names the services of the files that the unit uses.
func (def *definition) usedServices() []string {
	if def.quadlet == nil {
		return nil
	}
	var names []string
	for _, written := range strs.SortedKeys(def.quadlet.used) {
		names = append(names, def.quadlet.used[written].Service.String())
	}
	return names
}

// finishQuadlet gives the content its source. The version also covers the names that its peers give it.
func (b *unitBuilder) finishQuadlet() {
	def, c := b.definition, &b.content
	c.Quadlet = &Quadlet{Source: def.quadlet.Source, Files: []File{{def.main.Name, def.main.Data}}}
	for _, f := range def.dropIns {
		if f.Kind.IsQuadlet() {
			c.Quadlet.Files = append(c.Quadlet.Files, File{def.main.Name + ".d/" + f.Name, f.Data})
		}
	}
	fields := digest.Fields{}.Text(c.Version).Text(def.quadlet.Resource())
	for _, peer := range def.quadlet.Peers {
		fields = fields.Text(peer.Service).Text(peer.Resource)
	}
	c.Version = fields.Sum()
}

// quadletUnit returns the content as its source has it, followed by some more entries.
func (c *Content) quadletUnit(more unitfile.Entries) quadlet.Unit {
	u := quadlet.Unit{Source: c.Quadlet.Source, Service: unitfile.ParseName(c.Name)}
	var problems diag.Collector // Load has reported them already.
	for _, f := range c.Quadlet.Files {
		u.Entries = append(u.Entries, unitfile.Parse(&problems, f.Path, f.Data).Entries...)
	}
	u.Entries = append(u.Entries, more...)
	return u
}

// GeneratorInput returns what Podman makes the service of. args are more options for "podman run".
func (c *Content) GeneratorInput(args []string) quadlet.Input {
	var settings unitfile.Entries
	for _, s := range c.Settings {
		if unitfile.IsQuadletSection(s.Section) {
			settings = append(settings, unitfile.Entry{Setting: s})
		}
	}
	return c.quadletUnit(settings).Input(args)
}

// SystemdSettings returns Settings without those that are for Podman's generator.
func (c *Content) SystemdSettings() []unitfile.Setting {
	if c.Quadlet == nil {
		return c.Settings
	}
	return slices.DeleteFunc(slices.Clone(c.Settings), func(s unitfile.Setting) bool { return unitfile.IsQuadletSection(s.Section) })
}

// IsContainer reports whether the content comes from a .container file.
func (c *Content) IsContainer() bool {
	return c.Quadlet != nil && c.Quadlet.Kind() == unitfile.Container
}

package manifest

import (
	"slices"
	"strings"

	"steward/manifest/internal/digest"
	"steward/manifest/internal/overlay"
	"steward/manifest/metadata"
	"steward/manifest/template"
	"steward/manifest/unitfile"
)

// Render returns what machine m gets for u, which must be one of the repository's units. It depends on m's name,
// ID and metadata alone, so a machine can repeat what the leader did. It is safe for concurrent use.
// The result's slices must not be changed.
func (r *Repo) Render(u *Unit, m Machine) Content {
	c, name := u.content, u.NameOn(m.Name)
	var changes []overlay.Change
	var overrides []unitfile.Setting
	if u.overridable {
		set := r.overlaySet()
		applied := overlay.Applied{Roles: set.OfRoles(m.Metadata[metadata.RoleKey]), Own: set.OfMachine(m.Name, m.ID)}
		changes = slices.DeleteFunc(applied.ChangesFor(name), func(c overlay.Change) bool { return !u.definition.source().Takes(c.Section) })
		overrides = overlay.Override(u.definition.entries, changes)
	}
	if name == c.Name && overrides == nil {
		return c
	}
	if name != c.Name {
		c = c.renamed(name, m.Name)
	}
	if overrides != nil {
		c.override(overrides)
		c.Traits = c.Traits.withOverlays(name, changes)
	}
	c.Hash = c.hash()
	return c
}

func (c *Content) override(settings []unitfile.Setting) {
	c.Settings = slices.Concat(c.Settings, settings)
	c.Version = digest.Fields{}.Text(c.Version).Settings(settings).Sum()
	if c.Fence == 0 {
		return
	}
	for _, s := range settings {
		c.Fence = stopTimeoutAfter(c.Fence, s)
	}
}

// startsByItself reports whether steward starts the unit, rather than a trigger or nothing.
func (b *unitBuilder) startsByItself() bool { return b.State == Launched && !b.content.Triggered }

// finish completes the content for machines whose overlays set nothing for the unit.
func (b *unitBuilder) finish() *Unit {
	c := &b.content
	c.Name = b.Name
	c.Files = b.definition.filesAs(b.Name)
	c.Settings = b.definition.presets
	c.Start = b.startsByItself()
	c.TakeOver = b.TakeOver
	if b.starts != nil {
		b.Starts = b.starts.Name
	}
	if b.Failover == Fenced {
		c.Fence = b.definition.stopTimeout
	}

	c.Version = b.definition.digest()
	if b.NeedsPodman() {
		b.finishQuadlet()
	}
	if t := b.connectionTemplate; t != nil {
		c.Files = append(c.Files, t.definition.filesAs(t.Name)...)
		c.Version = digest.Fields{}.Text(c.Version).Text(t.definition.digest()).Sum()
	}
	b.definedAs = c.Version
	if c.Port != 0 || b.shippedDigest != "" {
		c.Version = digest.Fields{}.Text(c.Version).Text(b.shippedDigest).Number(int64(c.Port)).Sum()
	}
	if len(c.Artifacts) > 0 {
		c.Version = digest.Fields{}.Text(c.Version).Text(c.Artifacts.version()).Sum()
	}
	c.Hash = c.hash()
	b.applyUse()
	return b.Unit
}

// filesAs returns the unit file and its drop-ins under the name of one copy. It leaves out those that are for Podman.
func (def *definition) filesAs(name string) []File {
	var files []File
	if def.quadlet == nil {
		files = append(files, File{name, def.main.Data})
	}
	for _, f := range def.dropIns {
		if !f.Kind.IsQuadlet() {
			files = append(files, File{name + ".d/" + f.Name, f.Data})
		}
	}
	return files
}

// digest hashes what systemd sees of the definition.
func (def *definition) digest() string {
	if def.version == "" {
		fields := make(digest.Fields, 0, 1024)
		for _, s := range def.entries.Canonical() {
			fields = fields.Setting(s)
		}
		def.version = fields.Sum()
	}
	return def.version
}

func (c *Content) hash() string {
	f := make(digest.Fields, 0, 256).Text(c.Name).Text(c.Version).Settings(c.Globs).Settings(c.Install)
	f = f.Flag(c.Start).Flag(c.Triggered).Flag(c.TakeOver).Flag(c.Fence != 0)
	f = f.Texts(c.BoundTo).Texts(c.Discover).Text(string(c.OnChange))
	if len(c.Artifacts) > 0 {
		f = f.Text(c.Artifacts.Label())
	}
	return f.Text(c.Health.Check).Number(int64(c.Health.After)).Number(int64(c.Health.Deadline)).Sum()
}

// renamed returns a global template's content for one of its instances. It changes none of c's slices.
func (c Content) renamed(name, instance string) Content {
	fill := func(text *string) { *text = strings.ReplaceAll(*text, unknownInstance, instance) }
	fillValue := func(s *unitfile.Setting) { fill(&s.Value) }
	c.Files = edited(c.Files, func(f *File) {
		if rest, own := strings.CutPrefix(f.Path, c.Name); own {
			f.Path = name + rest
		}
	})
	c.Globs = edited(c.Globs, fillValue)
	c.Install = edited(c.Install, fillValue)
	c.BoundTo = edited(c.BoundTo, fill)
	c.Discover = edited(c.Discover, fill)
	c.Shipped = edited(c.Shipped, func(f *Shipped) { fill(&f.Path) })
	c.Shipped = edited(c.Shipped, func(f *Shipped) { fill(&f.Owner) })
	fill(&c.Health.Check)
	c.Name = name
	return c
}

// edited returns a copy of list in which edit has been applied to each element.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// Expand returns the copy's shipped files with their templates filled in. It ends within the limits
// of templates whatever they hold. Any error is a [*template.Error].
func (c *Content) Expand(s template.Surroundings) ([]Shipped, error) {
	files := slices.Clone(c.Shipped)
	e := template.NewExpansion(c.Name, c.Env, c.Discover, s)
	for i, f := range files {
		if !f.Template {
			continue
		}
		t, fault := template.Parse(f.Source, f.Data)
		if fault != nil {
			return nil, fault
		}
		files[i].Data, fault = e.Run(t)
		if fault != nil {
			return nil, fault
		}
	}
	return files, nil
}

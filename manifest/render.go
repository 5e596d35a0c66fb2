package manifest

import (
	"slices"
	"strings"

	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

// Render returns what machine m gets for u. It depends on m's name, ID and metadata alone, so a machine
// can repeat what the leader did. It is safe for concurrent use; the result's slices must not be changed.
func (r *Repo) Render(u *Unit, m Machine) Content {
	c, name := u.content, u.NameOn(m.Name)
	if u.source == nil { // it was not loaded from files
		c.Start, c.TakeOver = u.State != Loaded, u.TakeOver
	}
	var overrides []unitfile.Setting
	if u.overlaid && r != nil {
		overrides = u.source.override(r.changesFor(name, m))
	}
	if name == c.Name && overrides == nil {
		return c
	}
	if name != c.Name {
		c = c.renamed(name, m.Name)
	}
	if overrides != nil {
		c.Settings = slices.Concat(c.Settings, overrides)
		c.Version = digest{}.text(c.Version).settings(overrides).sum()
		for _, s := range overrides {
			if c.Fence != 0 {
				c.Fence = fenceAfter(c.Fence, s)
			}
		}
	}
	c.Hash = c.hash()
	return c
}

// changesFor lists what the machine's overlays set for a copy, weakest first.
func (r *Repo) changesFor(name string, m Machine) []change {
	var changes []change
	for _, o := range append(r.roleOverlays(m.Metadata[metadata.RoleKey]), r.machineOverlays(m.Name, m.ID)...) {
		changes = append(changes, o.changesFor(name)...)
	}
	return changes
}

func (o *overlay) changesFor(name string) []change {
	if len(o.rules) == 0 {
		return nil
	}
	var changes []change
	n := unitfile.ParseName(name)
	template := n.Template()
	for _, rule := range o.rules {
		if !matchUnit(rule.glob, name, template) {
			continue
		}
		for _, c := range rule.changes {
			if c.appliesTo(n.Kind) {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// prepare completes the content for machines whose overlays set nothing for the unit.
func (d *draft) prepare() {
	c := &d.content
	c.Name, c.Version, c.Settings = d.Name, d.source.version(), d.source.presets
	c.Start, c.Triggered, c.TakeOver = d.State == Launched && !d.triggered, d.triggered, d.TakeOver
	c.Files = d.source.filesAs(d.Name)
	if d.Failover == Fenced {
		c.Fence = d.source.fence
	}
	if d.accepted != nil {
		c.Files = append(c.Files, d.accepted.source.filesAs(d.accepted.Name)...)
		c.Version = digest{}.text(c.Version).text(d.accepted.source.version()).sum()
	}
	if c.Port != 0 || d.digest != "" {
		c.Version = digest{}.text(c.Version).text(d.digest).number(int64(c.Port)).sum()
	}
	c.Hash = c.hash()
}

func (s *source) filesAs(name string) []File {
	files := []File{{name, s.main.Data}}
	for _, f := range s.dropIns {
		files = append(files, File{name + ".d/" + f.name, f.Data})
	}
	return files
}

// renamed gives a global template's content to one of its instances.
func (c Content) renamed(name, instance string) Content {
	c.Files, c.Globs, c.Install, c.BoundTo = slices.Clone(c.Files), slices.Clone(c.Globs), slices.Clone(c.Install), slices.Clone(c.BoundTo)
	for i, f := range c.Files {
		if rest, own := strings.CutPrefix(f.Path, c.Name); own {
			c.Files[i].Path = name + rest
		}
	}
	for _, settings := range [][]unitfile.Setting{c.Globs, c.Install} {
		for i, s := range settings {
			settings[i].Value = strings.ReplaceAll(s.Value, unknownInstance, instance)
		}
	}
	c.Discover, c.Shipped = slices.Clone(c.Discover), slices.Clone(c.Shipped)
	for _, names := range [][]string{c.BoundTo, c.Discover} {
		for i, other := range names {
			names[i] = strings.ReplaceAll(other, unknownInstance, instance)
		}
	}
	for i, f := range c.Shipped {
		c.Shipped[i].Path = strings.ReplaceAll(f.Path, unknownInstance, instance)
	}
	c.Health.Check = strings.ReplaceAll(c.Health.Check, unknownInstance, instance)
	c.Name = name
	return c
}

func (c *Content) hash() string {
	d := make(digest, 0, 256).text(c.Name).text(c.Version).settings(c.Globs).settings(c.Install)
	for _, flag := range []bool{c.Start, c.Triggered, c.TakeOver, c.Fence != 0} {
		d = d.flag(flag)
	}
	d = d.texts(c.BoundTo).texts(c.Discover).text(string(c.OnChange))
	return d.text(c.Health.Check).number(int64(c.Health.After)).number(int64(c.Health.Deadline)).sum()
}

// versionOf hashes what systemd sees: neither the order of unrelated keys nor the blanks between words.
func versionOf(entries unitfile.Entries) string {
	d := make(digest, 0, 1024)
	for s := range entries.Canonical() {
		d = d.text(s.Section).text(s.Key).text(s.Value)
	}
	return d.sum()
}

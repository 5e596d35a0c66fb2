package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"steward/manifest/internal/catalog"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/overlay"
	"steward/manifest/internal/strs"
	"steward/manifest/template"
	"steward/manifest/unitfile"
)

// partLength is how many hex digits name a shared part. Two parts that get one name only wait for each other.
const partLength = 8

// Traits are what the leader must know of some content to roll it out.
type Traits struct {
	// Metadata is what its templates may read of the machine's.
	Metadata template.MetadataUse
	// ListsAddresses is set if they use what Discover= finds, and RestartsForAddresses if other addresses
	// then interrupt a running copy.
	ListsAddresses, RestartsForAddresses bool
	// RestartsWith has the names and globs of the units whose restart or stop on its machine makes systemd
	// restart or stop it too. It is sorted.
	RestartsWith []string
	// Conflicts has the names in systemd's Conflicts=, whether or not the repository has those units. It is sorted.
	Conflicts []string
	// Shared has a digest of each drop-in, preset, shipped file and secret that another family has too,
	// and of each setting from an overlay. It is sorted.
	Shared []string
	// Ciphertexts is a digest of its encrypted secrets and tokens. It is empty if it has none.
	Ciphertexts string
	// Artifacts is the [Artifacts.Label] of its artifacts.
	Artifacts string
	// OnceAs labels the version of a job that runs once, and is empty for any other content. NoRetry says
	// that such a job has Restart=no.
	OnceAs  string
	NoRetry bool
	// Marks has a digest of each command line and port of a unit that must never run twice. They tell it under
	// another name. It is sorted.
	Marks []string
}

// RestartsOnEdit reports whether a running copy restarts to take this version of the unit.
func (u *Unit) RestartsOnEdit() bool { return DiffRun(Content{}, u.content) == EffectRestart }

// ReloadsOnEdit reports whether a running copy reloads to take this version of the unit, unless it had artifacts.
func (u *Unit) ReloadsOnEdit() bool { return DiffRun(Content{}, u.content) == EffectReload }

// RestartsOnRefill reports whether a running copy restarts when its templates give another result.
func (u *Unit) RestartsOnRefill() bool { return DiffTemplates(u.content) == EffectRestart }

// SameResult reports whether the content's templates are known to give the same files in two surroundings.
func (c *Content) SameResult(a, b template.Surroundings) bool {
	first, firstErr := c.Expand(a)
	second, secondErr := c.Expand(b)
	return firstErr == nil && secondErr == nil && slices.EqualFunc(first, second, func(f, g Shipped) bool { return bytes.Equal(f.Data, g.Data) })
}

// setTraits completes the content of finished units. Instances that have copied their options share one result.
func setTraits(units []*unitBuilder) {
	digests := partDigests{dropIns: map[*catalog.File]string{}, presets: map[*preset]string{}}
	parts := map[*unitBuilder][]string{}
	firstFamily, shared := map[string]string{}, map[string]bool{}
	for _, b := range units {
		if b.copiedFrom != nil {
			continue
		}
		parts[b] = digests.of(b)
		for _, part := range parts[b] {
			firstFamily[part] = cmp.Or(firstFamily[part], b.Family())
			shared[part] = shared[part] || firstFamily[part] != b.Family()
		}
	}
	for b, own := range parts {
		b.content.Traits = b.templateTraits()
		b.content.Traits.Ciphertexts = b.ciphertextDigest()
		b.content.Traits.Artifacts = b.content.Artifacts.Label()
		b.content.Traits.Shared = strs.SortedSet(slices.DeleteFunc(own, func(part string) bool { return !shared[part] }))
	}
	for _, b := range units {
		if b.copiedFrom != nil {
			b.content.Traits = b.copiedFrom.content.Traits
		}
		b.content.Traits.RestartsWith = strs.SortedSet(b.restartsWith)
		b.content.Traits.Conflicts = strs.SortedSet(b.conflictsWith)
		b.setJobTraits()
		b.content.Traits.Marks = b.marks()
	}
}

func (b *unitBuilder) templateTraits() Traits {
	var traits Traits
	for _, file := range b.files {
		if t := file.asset.Template; t != nil {
			traits.Metadata = traits.Metadata.With(t.Uses().Metadata)
			traits.ListsAddresses = traits.ListsAddresses || len(b.content.Discover) > 0 && t.Uses().ListsAddresses()
		}
	}
	traits.RestartsForAddresses = traits.ListsAddresses && !b.definition.isOneshot && b.RestartsOnRefill()
	return traits
}

// partDigests remembers the digests of the parts that many units may have.
type partDigests struct {
	dropIns map[*catalog.File]string
	presets map[*preset]string
}

// of lists the parts of a unit that come from files other than its own.
func (d partDigests) of(b *unitBuilder) []string {
	var parts []string
	for _, f := range b.definition.dropIns {
		if d.dropIns[f] == "" {
			var fields digest.Fields
			for _, s := range f.Entries.Canonical() {
				fields = fields.Setting(s)
			}
			d.dropIns[f] = fields.Sum()[:partLength]
		}
		parts = append(parts, d.dropIns[f])
	}
	for _, p := range b.definition.selected {
		if d.presets[p] == "" {
			d.presets[p] = digestOfChanges(overlay.Latest(p.changes)...)
		}
		parts = append(parts, d.presets[p])
	}
	for _, e := range slices.Concat(b.files, b.secrets) {
		parts = append(parts, e.asset.Digest[:partLength])
	}
	return parts
}

// withOverlays returns the traits of a copy for which overlays set something.
func (t Traits) withOverlays(name string, changes []overlay.Change) Traits {
	parts, restartsWith := slices.Clone(t.Shared), slices.Clone(t.RestartsWith)
	for _, c := range overlay.Latest(changes) {
		parts = append(parts, digestOfChanges(c))
		if c.Section == "Unit" && (unitfile.IsHardDependency(c.Key) || c.Key == "PartOf") {
			names, _ := unitfile.ParseName(name).Expand(strings.Join(c.Values, " "))
			restartsWith = append(restartsWith, strings.Fields(names)...)
		}
	}
	t.Shared, t.RestartsWith = strs.SortedSet(parts), strs.SortedSet(restartsWith)
	return t
}

func digestOfChanges(changes ...overlay.Change) string {
	var fields digest.Fields
	for _, c := range changes {
		fields = fields.Text(c.ID()).Texts(c.Values)
	}
	return fields.Sum()[:partLength]
}

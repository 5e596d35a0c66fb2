package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/template"
)

// VersionOf names some content, as a commit gives it.
func VersionOf(content manifest.Content, commit string) record.Version {
	return record.Version{
		Commit: commit, Hash: content.Hash, Fence: content.Fence, BasePort: content.Port, Discover: content.Discover,
		RestartsWith: content.Traits.RestartsWith, Shared: content.Traits.Shared, Marks: content.Traits.Marks, Conflicts: content.Traits.Conflicts,
		RunOnce: record.RunOnce{Version: content.Traits.OnceAs, NoRetry: content.Traits.NoRetry}, Ciphertexts: content.Traits.Ciphertexts,
		Artifacts: content.Traits.Artifacts,
	}
}

// VersionOf names some content as the machine is to have it, filled in with the machine's present metadata.
func (m *Machine) VersionOf(content manifest.Content, commit string) record.Version {
	v := VersionOf(content, commit)
	// Nothing is known of a machine whose record is damaged, and to unpin its copies would change them.
	if m.Features.Has(record.PinnedInputs) || !m.Damage(record.MachineKind).IsZero() {
		v.Reads = content.Traits.Metadata.Of(m.Merged.Metadata)
		v.RestartsForAddresses = content.Traits.RestartsForAddresses
	}
	return v
}

// Matches reports whether a version is some content, filled in with the machine's present metadata.
func (m *Machine) Matches(v record.Version, content manifest.Content) bool {
	return v.Hash == content.Hash && (v.Reads == nil || maps.Equal(v.Reads, content.Traits.Metadata.Of(m.Merged.Metadata)))
}

// SameResult reports whether a copy's templates give the same files with either of two sets of metadata.
func (m *Machine) SameResult(c record.Copy, content *manifest.Content, a, b metadata.Metadata) bool {
	with := func(reads metadata.Metadata) template.Surroundings {
		return template.Surroundings{Machine: m.Name(), Metadata: reads, Port: c.Port, Addresses: m.Assignment.AddressesOf(c)}
	}
	return maps.Equal(a, b) || content.SameResult(with(a), with(b))
}

// Labelled gives a version its filling: that of a known version with the same files, else one of its own
// if a known version has the same hash, and else none. So a copy's version is [record.Version.Same] as
// another exactly when the copy sees no difference.
func Labelled(v record.Version, sameResult func(a, b metadata.Metadata) bool, known ...*record.Version) record.Version {
	v.Filling = ""
	for _, other := range known {
		switch {
		case other == nil || other.Hash != v.Hash || v.Reads == nil:
		case sameResult(other.Reads, v.Reads):
			v.Filling = other.Filling
			return v
		default:
			sum := sha256.Sum256(fmt.Appendf(nil, "%q", map[string]string(v.Reads)))
			v.Filling = hex.EncodeToString(sum[:6])
		}
	}
	return v
}

// Heads works out the versions that one commit gives to targets. It serves for one step.
type Heads struct {
	repo   *manifest.Repo
	commit string
	// differing has the changes of metadata that are known to change a family's files. Templates then run
	// once for a rollout, and not once for each of its copies.
	differing map[familyChange]bool
}

type familyChange struct{ family, change string }

// NewHeads prepares for a commit.
func NewHeads(repo *manifest.Repo, commit string) *Heads {
	return &Heads{repo: repo, commit: commit, differing: map[familyChange]bool{}}
}

// Aim sets a target's Head. A Current that has no metadata pinned gets that which it has been using.
func (h *Heads) Aim(t *Target) {
	content := h.repo.Render(t.Spec, t.On.Merged)
	t.Head = t.On.VersionOf(content, h.commit)
	if t.Head.Reads != nil {
		h.label(t, content)
	}
	if t.Current.Same(t.Head) {
		t.Head.Commit = t.Current.Commit
		t.Current.Version = t.Head
	}
	t.AwaitsComparison = h.awaitsComparison(t)
}

func (h *Heads) awaitsComparison(t *Target) bool {
	old, next := t.Current.Ciphertexts, t.Head.Ciphertexts
	if !t.InPlace() || old == "" || next == "" || old == next || !t.On.Features.Has(record.ComparesSecrets) {
		return false
	}
	return t.On.Report.Copy(t.Unit).Comparison.Commit != h.commit
}

func (h *Heads) label(t *Target, content manifest.Content) {
	if t.Current.Hash == t.Head.Hash && t.Current.Reads == nil {
		t.Current.Reads = t.Head.Reads
		if t.On.Assignment.Exists() {
			t.Current.Reads = content.Traits.Metadata.Of(t.On.Assignment.Metadata)
		}
	}
	sameResult := func(a, b metadata.Metadata) bool {
		if maps.Equal(a, b) {
			return true
		}
		key := familyChange{t.Spec.Family(), fmt.Sprintf("%q%q", Unlike(a, b), Unlike(b, a))}
		h.differing[key] = h.differing[key] || !t.On.SameResult(t.Current, &content, a, b)
		return !h.differing[key]
	}
	current := t.Current
	t.Head = Labelled(t.Head, sameResult, &current.Version, current.Fallback())
}

// Unlike returns the values of a that b does not have.
func Unlike(a, b metadata.Metadata) map[string]string {
	unlike := map[string]string{}
	for key, value := range a {
		if other, set := b[key]; !set || other != value {
			unlike[key] = value
		}
	}
	return unlike
}

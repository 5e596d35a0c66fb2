package manifest

import (
	"reflect"
	"slices"
	"strings"

	"steward/manifest/internal/digest"
	"steward/manifest/unitfile"
)

// SameButForCiphertext reports whether two contents would have one version if their secrets had the same ciphertext.
// Only a machine that can decrypt both knows whether the plaintext is the same.
func SameButForCiphertext(old, next *Content) bool {
	sameName := func(a, b Secret) bool { return a.Name == b.Name }
	if !slices.EqualFunc(old.Secrets, next.Secrets, sameName) {
		return false
	}
	return reflect.DeepEqual(old.restOfVersion(), next.restOfVersion()) && slices.Equal(old.versionedSettings(), next.versionedSettings())
}

// SameOptions reports whether two contents that are [SameButForCiphertext] agree in the rest of their hashes too.
func SameOptions(a, b *Content) bool {
	relabelled := *b
	relabelled.Version, relabelled.Artifacts = a.Version, a.Artifacts
	return relabelled.hash() == a.hash()
}

// restOfVersion returns what the version covers besides settings and secrets. It clears the other fields and
// does not pick these, so that a field which it does not know counts as a change.
func (c Content) restOfVersion() Content {
	c.Hash, c.Version = "", ""
	c.Files, c.Settings, c.Secrets = nil, nil, nil
	c.Start, c.Triggered, c.TakeOver, c.Timed = false, false, false, false
	c.Globs, c.BoundTo, c.Install, c.Discover = nil, nil, nil, nil
	c.Fence, c.OnChange, c.Health, c.Traits = 0, "", Health{}, Traits{}
	if c.Quadlet != nil {
		c.Quadlet = &Quadlet{Source: c.Quadlet.Source}
	}
	c.Shipped = edited(c.Shipped, func(f *Shipped) { f.Source = "" })
	c.Artifacts = edited(c.Artifacts, func(a *Artifact) { a.Token = nil })
	return c
}

// versionedSettings returns the settings that the version covers, in canonical form.
func (c *Content) versionedSettings() []unitfile.Setting {
	return slices.DeleteFunc(c.Entries().Canonical(), func(s unitfile.Setting) bool {
		return strings.HasPrefix(s.Section, "X-") || s.Section == "Install"
	})
}

// ciphertextDigest is the trait Ciphertexts.
func (b *unitBuilder) ciphertextDigest() string {
	var fields digest.Fields
	for _, e := range b.secrets {
		fields = fields.Text(e.asset.Digest)
	}
	for _, a := range b.content.Artifacts {
		if a.Token != nil {
			fields = fields.Text(digest.Of(a.Token.Ciphertext))
		}
	}
	if fields == nil {
		return ""
	}
	return fields.Sum()[:partLength]
}

package manifest

import (
	"path"
	"runtime"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/digest"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// labelLength is how many hex digits tell one list of artifacts from another.
const labelLength = 12

// Artifact is a download that a copy needs: one that it sees at Path, or else a container image.
type Artifact struct {
	// Image is set for the latter, which Podman keeps. Of the other fields, it has only Token, its auth file.
	Image *quadlet.Image `json:"image,omitempty"`

	URL string `json:"url"`
	// Path is absolute and clean.
	Path string `json:"path"`
	// InContainer says that Path is a container's, and none of the host's.
	InContainer bool `json:"inContainer,omitempty"`
	// SHA256 is the digest of the download, in lower-case hex.
	SHA256 string `json:"sha256"`
	// Archive says that the download is unpacked, so that Path is a folder.
	Archive bool `json:"archive,omitempty"`
	// Arch is the only architecture that it is for, in Go's words. It is empty for all.
	Arch string `json:"arch,omitempty"`
	// Token is what the server is shown, or nil if it asks for nothing.
	Token *Secret `json:"token,omitempty"`
}

// ImageKeyPrefix begins the [Artifact.Key] of an image, and of nothing else.
const ImageKeyPrefix = "image-"

// Key names what a machine makes of the artifact. It covers the URL, so that a new one is always downloaded:
// a release that keeps the old digest by mistake must fail, and not pass with the old program.
func (a Artifact) Key() string {
	if a.Image != nil {
		return ImageKeyPrefix + digest.Fields{}.Text(a.Image.Name).Texts(a.Image.GlobalArgs).Sum()
	}
	return digest.Fields{}.Text(a.URL).Text(a.SHA256).Flag(a.Archive).Sum()
}

// IsOnHost reports whether the artifact is mounted over a path of the host's.
func (a Artifact) IsOnHost() bool { return a.Image == nil && !a.InContainer }

// Covers reports whether a path is the artifact's or lies beneath it, and gives the rest of that path.
func (a Artifact) Covers(p string) (rest string, covered bool) {
	rest, covered = strings.CutPrefix(path.Clean(p), a.Path)
	return rest, covered && (rest == "" || rest[0] == '/')
}

// Artifacts are those of one unit, sorted by path and then by architecture. Its images come last.
type Artifacts []Artifact

// For returns the artifacts that a machine of some architecture gets. unserved is a path that has an artifact
// only for others, if there is one.
func (list Artifacts) For(arch string) (own Artifacts, unserved string) {
	for _, a := range list {
		if a.Arch == "" || a.Arch == arch {
			own = append(own, a)
		}
	}
	for _, a := range list {
		if !slices.ContainsFunc(own, func(other Artifact) bool { return other.Path == a.Path }) {
			return own, a.Path
		}
	}
	return own, ""
}

// Native returns the artifacts for the architecture that this program runs on.
func (list Artifacts) Native() Artifacts {
	own, _ := list.For(runtime.GOARCH)
	return own
}

// OnHost returns those of [Artifacts.Native] that are mounted over a path of the host's.
func (list Artifacts) OnHost() Artifacts {
	return slices.DeleteFunc(list.Native(), func(a Artifact) bool { return !a.IsOnHost() })
}

// Label is the same for lists that a machine fetches in the same way. It is empty for an empty list.
func (list Artifacts) Label() string {
	if len(list) == 0 {
		return ""
	}
	fields := digest.Fields{}.Text(list.version())
	for _, a := range list {
		if a.Token != nil {
			fields = fields.Text(a.Path).Text(a.Arch).Text(digest.Of(a.Token.Ciphertext))
		}
	}
	return fields.Sum()[:labelLength]
}

// version covers all but the tokens, which make no difference to a copy. It is empty for an empty list.
func (list Artifacts) version() string {
	if len(list) == 0 {
		return ""
	}
	var fields digest.Fields
	for _, a := range list {
		fields = fields.Text(a.Path).Text(a.Arch).Text(a.Key())
	}
	return fields.Sum()
}

// Artifacts returns the unit's artifacts, which are the same on every machine.
func (u *Unit) Artifacts() Artifacts { return u.content.Artifacts }

// loadArtifacts reads the tokens of a unit's artifacts, and checks the lines against each other and the rest of the unit.
func (l *loader) loadArtifacts(b *unitBuilder) {
	if len(b.artifacts) > 0 && b.name.Kind != unitfile.Service {
		l.Errorf(b.Position("Artifact"), "put it in the service that uses it", "Artifact= needs a service, not a %s unit", b.name.Kind)
		return
	}
	if len(b.artifacts) > 0 && b.NeedsPodman() && !b.definition.isKind(unitfile.Container) {
		l.Errorf(b.Position("Artifact"), "put it in the container that uses it", "Artifact= needs a container, not a %s file", b.definition.main.Kind)
		return
	}
	slices.SortStableFunc(b.artifacts, compareArtifactLines)
	for i, line := range b.artifacts {
		for _, earlier := range b.artifacts[:i] {
			l.Check(line.at, checkApart(earlier, line))
		}
		line.InContainer = b.NeedsPodman()
		if !line.InContainer {
			l.checkMount(b, line)
		}
		line.Token = l.token(line.at, line.tokenSource)
		b.content.Artifacts = append(b.content.Artifacts, line.Artifact)
	}
	if b.NeedsPodman() {
		l.loadImages(b)
	}
}

// token reads a secret that a download needs. It returns nil if there is no source, or if that cannot be read.
func (l *loader) token(at diag.Position, source string) *Secret {
	if source == "" {
		return nil
	}
	if asset := l.assets.Secret(at, source); asset != nil {
		return &Secret{Source: source, Ciphertext: asset.Data}
	}
	return nil
}

// checkApart says why one machine cannot have the artifacts of two lines, which are in sorted order.
func checkApart(first, second artifactLine) error {
	rest, covered := first.Covers(second.Path)
	switch {
	case !covered:
		return nil
	case rest != "":
		return diag.Errorf("give them folders side by side", "the artifact at %s lies within that at %s, which is read-only", second.Path, first.Path)
	case first.Arch == "" || first.Arch == second.Arch:
		const hint = "give each its own arch=; a drop-in replaces the unit's lines after an empty Artifact="
		return diag.Errorf(hint, "two artifacts go to %s: this one, and that of %s", second.Path, first.at)
	}
	return nil
}

package record

import "slices"

// The reasons about artifacts. The first of Names is the destination.
const (
	// Downloading says that an artifact is on its way. Value may say how far it has got, and Detail what has set it back.
	Downloading Code = "downloading"
	// CannotGetArtifact has the URL and the cause in Detail. The machine goes on trying.
	CannotGetArtifact Code = "cannot-get-artifact"
	// NoArtifactForArch says that the destination has no artifact for the architecture in Value.
	NoArtifactForArch Code = "no-artifact-for-arch"
	// DestinationIsFolder and DestinationIsFile say that the host has there what the artifact cannot be mounted over.
	DestinationIsFolder Code = "destination-is-folder"
	DestinationIsFile   Code = "destination-is-file"
	// DestinationInUse says that an installed copy has an artifact of the other kind there, or a file above it.
	DestinationInUse Code = "destination-in-use"
	// CannotMakeDestination has in Value why the host can have nothing there to mount on.
	CannotMakeDestination Code = "cannot-make-destination"
	// AwaitsArtifacts says that a machine has yet to say whether it has a version's artifacts.
	AwaitsArtifacts Code = "awaits-artifacts"
)

// The reasons about Podman. The first of Names is the image, or the Quadlet file.
const (
	// Pulling and CannotPull are to an image what Downloading and CannotGetArtifact are to any other artifact.
	Pulling    Code = "pulling"
	CannotPull Code = "cannot-pull"
	// NoPodman says that the machine has no Podman with Quadlet.
	NoPodman Code = "no-podman"
	// PodmanRefuses has the generator's answer in Detail.
	PodmanRefuses Code = "podman-refuses"
	// CannotGenerate says that the generator did not get as far as an answer. Detail says why.
	CannotGenerate Code = "cannot-generate"
)

// IsFetching reports whether the reason is that an artifact is on its way.
func (r Reason) IsFetching() bool { return r.Code == Downloading || r.Code == Pulling }

// LacksArtifact reports whether the reason is that a machine cannot give a copy one of its artifacts.
func (r Reason) LacksArtifact() bool {
	switch r.Code {
	case CannotGetArtifact, CannotPull, NoArtifactForArch, DestinationIsFolder, DestinationIsFile, DestinationInUse, CannotMakeDestination:
		return true
	}
	return false
}

// IsAboutArtifacts reports whether the reason is that a machine does not have a copy's artifacts, for now or for good.
func (r Reason) IsAboutArtifacts() bool {
	return r.Code == AwaitsArtifacts || r.Code == Downloading || r.LacksArtifact()
}

// IsPreparing reports whether the reason for refusing some content is only that the machine is still getting ready for it.
func (r Reason) IsPreparing() bool { return r.Code == AwaitsUnitStart || r.IsFetching() }

// ArtifactReport says whether a machine has the artifacts that the accepted commit gives a unit.
type ArtifactReport struct {
	// Label is that of the unit's [steward/manifest.Artifacts].
	Label string `json:"label"`
	// Lack is zero if the machine has them all.
	Lack Reason `json:"lack,omitzero"`
}

// ArtifactsLack says why the machine is not known to have some artifacts. It is zero if it has them, or if the label is empty.
func (r Report) ArtifactsLack(label string) Reason {
	if label == "" {
		return Reason{}
	}
	i := slices.IndexFunc(r.Artifacts, func(a ArtifactReport) bool { return a.Label == label })
	if i < 0 {
		return Reason{Code: AwaitsArtifacts}
	}
	return r.Artifacts[i].Lack
}

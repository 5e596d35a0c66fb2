// Package artifact downloads, verifies and unpacks what Artifact= names, and keeps it on disk. It has Podman
// pull the images of containers in the same way.
//
// A [Cache] is level-triggered, like the executor that owns it: it is told what is wanted, and says how each
// artifact stands. Its folder has one entry for each artifact, named by [steward/manifest.Artifact.Key]:
//
//	KEY          the file, or the unpacked folder. It is whole, since it gets this name only once it is on the disk.
//	image-KEY    a receipt for a container image, which Podman keeps.
//	partial-*    a download, or an entry that is being deleted. What a crash leaves of these is removed.
//
// Nothing of a download is parsed before its digest has matched.
package artifact

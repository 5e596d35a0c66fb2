package manifest

import (
	"slices"

	"steward/manifest/internal/strs"
	"steward/manifest/quadlet"
)

// volumeUser is a one-copy unit, with a line by which it mounts a named volume.
type volumeUser struct {
	*unitBuilder
	mount quadlet.Storage
}

// tieVolumeUsers keeps together the one-copy units that mount a volume by its name and not by its file. Podman would
// give one that is elsewhere an empty volume of that name. A pin or a conflict says that each is meant to have its own.
func (l *loader) tieVolumeUsers() {
	users := map[string][]volumeUser{}
	for _, b := range l.units {
		if b.NeedsPodman() && b.State != Inactive && !b.Global && !b.name.Templated {
			for _, mount := range b.definition.quadlet.NamedVolumes() {
				users[mount.Volume] = append(users[mount.Volume], volumeUser{b, mount})
			}
		}
	}
	for _, volume := range strs.SortedKeys(users) {
		owner := slices.MinFunc(users[volume], func(a, b volumeUser) int { return slices.Compare(a.rank(), b.rank()) })
		for _, u := range users[volume] {
			shareFile := u.mount.Peer != "" && owner.mount.Peer != ""
			conflict := l.matchesAny(u.at(), u.Conflicts, owner.Name) || l.matchesAny(u.at(), owner.Conflicts, u.Name)
			if u.unitBuilder != owner.unitBuilder && !shareFile && !conflict && u.MachineID == "" {
				l.addTie(u.unitBuilder, Link{Key: u.mount.Key, Value: volume, Target: owner.Name, Position: u.mount.Position, kind: needsUnit})
			}
		}
	}
}

// rank is lowest for the user that the others go with. They start only once it may, so it is one that waits for
// nothing if possible, and then the likeliest to have the data.
func (u volumeUser) rank() []int {
	var rank []int
	for _, isBetter := range []bool{len(u.waitFor) == 0, u.MachineID != "", u.mount.Writable, !u.definition.isOneshot} {
		if isBetter {
			rank = append(rank, 0)
		} else {
			rank = append(rank, 1)
		}
	}
	return rank
}

package quadlet

import (
	"slices"
	"strings"

	"steward/manifest/unitfile"
)

// Peer is a Quadlet file that another refers to. In a global template, its names may hold "%i".
type Peer struct {
	// Written is the reference, such as data.volume or data@.volume.
	Written string `json:"written"`
	// Service and Resource are those of the file that is meant.
	Service  string `json:"service"`
	Resource string `json:"resource"`
}

// Peer returns the peer for a reference. It is zero if there is none.
func (s Source) Peer(written string) Peer {
	if i := slices.IndexFunc(s.Peers, func(p Peer) bool { return p.Written == written }); i >= 0 {
		return s.Peers[i]
	}
	return Peer{}
}

// Uses lists the files whose pod, volume, network, image or container the unit uses. Each entry's value is one name.
func (u Unit) Uses() unitfile.Entries {
	var uses unitfile.Entries
	add := func(e unitfile.Entry, name string, kinds ...unitfile.Kind) {
		if e.Value = name; slices.Contains(kinds, unitfile.KindOf(name)) && !isPath(name) {
			uses = append(uses, e)
		}
	}
	if u.Kind() != unitfile.Image {
		add(u.last("Image"), u.value("Image"), unitfile.Image, ".build")
	}
	add(u.last("Pod"), u.value("Pod"), unitfile.Pod)
	for _, e := range u.list("Network") {
		name, _, _ := strings.Cut(plain(e), ":")
		add(e, name, unitfile.Network, unitfile.Container)
	}
	for _, m := range u.mounts() {
		if m.Key != "PodmanArgs" {
			add(m.Entry, m.source, unitfile.Volume, unitfile.Image, ".artifact")
		}
	}
	return uses
}

// Mentions lists the Quadlet files that the dependencies in [Unit] name. Each entry's value is one name.
func (u Unit) Mentions() unitfile.Entries {
	dependencies := slices.DeleteFunc(slices.Clone(u.Entries), func(e unitfile.Entry) bool { return !namesUnits(e) })
	return slices.DeleteFunc(words(dependencies), func(e unitfile.Entry) bool { return unitfile.KindOf(e.Value).QuadletSection() == "" })
}

func namesUnits(e unitfile.Entry) bool {
	return e.Section == "Unit" && unitfile.IsDependency(e.Key) && !strings.HasSuffix(e.Key, "MountsFor")
}

// translated returns the entries, with the names of services in place of the files that dependencies name.
// Podman does the same only from release 5.5.
func (u Unit) translated() unitfile.Entries {
	entries := slices.Clone(u.Entries)
	for i, e := range entries {
		if !namesUnits(e) {
			continue
		}
		names, _ := unitfile.Words(e.Value)
		for j, name := range names {
			if peer := u.Peer(unitfile.Unquote(name)); peer.Service != "" {
				names[j] = peer.Service
			}
		}
		entries[i].Value = strings.Join(names, " ")
	}
	return entries
}

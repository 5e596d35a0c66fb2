package manifest

import (
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
	"steward/manifest/quadlet"
	"steward/manifest/unitfile"
)

// keepNamesakesApart keeps the containers or pods of one name on different machines. Podman replaces one by the
// other at each start.
func (l *loader) keepNamesakesApart() {
	namesakes := map[string][]*unitBuilder{}
	for _, b := range l.units {
		if def := b.definition; b.State != Inactive && (def.isKind(unitfile.Container) || def.isKind(unitfile.Pod)) {
			key := string(def.main.Kind) + " " + def.quadlet.Resource()
			namesakes[key] = append(namesakes[key], b)
		}
	}
	for _, key := range strs.SortedKeys(namesakes) {
		if len(namesakes[key]) > 1 {
			l.keepApart(namesakes[key])
		}
	}
}

func (l *loader) keepApart(namesakes []*unitBuilder) {
	var patterns []string
	for _, b := range namesakes {
		pattern := b.Name
		if written := b.definition.quadlet.WrittenName(); b.Template != "" && !unitfile.UsesInstance(written.Value) && written.Value != "" {
			pattern = b.name.WithInstance("*")
			l.Warnf(written.Position, diag.DoubtfulValue, "add -%i to the name, or remove the line",
				"%s= gives every instance the same name, so no two can share a machine", written.Key)
		}
		patterns = append(patterns, pattern)
	}
	patterns = strs.SortedSet(patterns)
	for _, b := range namesakes {
		b.Conflicts = slices.Concat(b.Conflicts, patterns)
	}
}

// lintQuadlet checks a Quadlet unit against its options.
func (l *loader) lintQuadlet(b *unitBuilder) {
	const instead = "Failover=manual, or Failover=immediate if a second copy does no harm"
	q := b.definition.quadlet
	q.Lint(l.Collector, b.at())
	if e := q.LeavesCgroup(); e.Value != "" && b.Failover == Fenced {
		l.Errorf(e.Position, "remove it, or set "+instead,
			"with the cgroup mode %q the container runs outside its unit's cgroup, so it cannot be fenced, and could run twice", e.Value)
	}
	if at := b.Position("Failover"); q.Kind() == unitfile.Pod && b.Failover == Fenced && at.Path == b.Path && at.Line != 0 {
		l.Errorf(at, "remove it; each container of the pod is fenced by itself", "a pod runs outside its unit's cgroup, so it cannot be fenced")
	}
	if b.content.Port != 0 && !q.ServesOnHost() {
		l.Warnf(b.Position("Port"), diag.NoEffect, "add a line such as PublishPort=${STEWARD_PORT}:8080, or Network=host", "nothing serves on the host at the port that Port= gives")
	}
}

// containerStores lists the volumes and paths that a container or pod keeps data in.
func (b *unitBuilder) containerStores() []Store {
	var stores []Store
	for _, s := range b.storage() {
		// A service that becomes a container finds its state directory again.
		if name, isState := strings.CutPrefix(s.Path, "/var/lib/"); isState {
			stores = append(stores, storeOf("StateDirectory", name))
		} else if s.Path != "" {
			store := storeOf("Path", strings.TrimPrefix(s.Path, "/"))
			stores = append(stores, Store{Name: s.Path, ID: store.ID})
		} else {
			stores = append(stores, storeOf("Volume", s.Volume))
		}
	}
	return stores
}

// storage leaves out of the unit's own what is not on its machine, and the files that it ships there.
func (b *unitBuilder) storage() []quadlet.Storage {
	q := b.definition.quadlet
	if q == nil {
		return nil
	}
	return slices.DeleteFunc(q.Storage(), func(s quadlet.Storage) bool {
		isShipped := func(e shippedEntry) bool { return e.target == s.Path && !e.toFolder }
		return q.used[s.Peer].KeepsNothingHere() || slices.ContainsFunc(b.files, isShipped)
	})
}

// loadImages adds the images that a Quadlet unit needs to its artifacts.
func (l *loader) loadImages(b *unitBuilder) {
	q := b.definition.quadlet
	owners := []quadlet.Unit{q.Unit}
	for _, written := range strs.SortedKeys(q.used) {
		if q.used[written].Kind() == unitfile.Image {
			owners = append(owners, q.used[written])
		}
	}
	for _, owner := range owners {
		if image, known := owner.Image(); known {
			b.content.Artifacts = append(b.content.Artifacts, Artifact{Image: &image, Token: l.authFile(l.find(owner.Service.String()), image)})
		}
	}
}

// authFile returns the secret with which a unit pulls an image, or nil if it needs none.
func (l *loader) authFile(b *unitBuilder, image quadlet.Image) *Secret {
	if image.Credential == "" || b == nil {
		return nil
	}
	i := slices.IndexFunc(b.secrets, func(e shippedEntry) bool { return e.target == image.Credential })
	if i < 0 {
		l.Errorf(b.Position("Image"), "add Secrets=secrets/"+image.Credential+".age to [X-Steward]",
			"the image's auth file is the credential %q, which is none of the unit's secrets", image.Credential)
		return nil
	}
	return l.token(b.secrets[i].Position, b.secrets[i].source)
}

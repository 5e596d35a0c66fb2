package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// idLength is how many hex digits stand for one name in a [StoreID], or for one of [Traits.Marks].
const idLength = 12

// Store is a place on a machine in which a unit keeps data that outlasts it: one of its state directories,
// or a volume or path that its container writes to.
type Store struct {
	// Name is as StateDirectory= gives it, or the volume or path, with the specifiers that follow from the unit's name filled in.
	Name string
	ID   StoreID
}

// StoreID names a store without repeating any text of its unit. It is a path with a digest for each element,
// so that it shows which stores lie within which. IDs are stored in etcd, so a store's ID never changes.
type StoreID string

// Overlaps reports whether two stores are the same, or one lies within the other.
func (id StoreID) Overlaps(other StoreID) bool {
	// Every element has the same length, so a prefix ends where an element does.
	return strings.HasPrefix(string(id), string(other)) || strings.HasPrefix(string(other), string(id))
}

// Parent returns the store that this one lies directly within. It is empty if there is none.
func (id StoreID) Parent() StoreID { return id[:max(0, strings.LastIndexByte(string(id), '/'))] }

// storeOf names a store. Its kind keeps it apart from stores of other kinds that have the same name.
func storeOf(kind, name string) Store {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		elements[i] = digest.Fields{}.Text(kind).Text(element).Sum()[:idLength]
	}
	return Store{Name: name, ID: StoreID(strings.Join(elements, "/"))}
}

// HasState reports whether the unit keeps data on its machine.
func (u *Unit) HasState() bool { return len(u.Stores) > 0 }

// Uses reports whether one of the unit's stores overlaps a store.
func (u *Unit) Uses(id StoreID) bool {
	return slices.ContainsFunc(u.Stores, func(s Store) bool { return s.ID.Overlaps(id) })
}

// stateDirectories lists the directories of StateDirectory=, as written.
func stateDirectories(entries unitfile.Entries) []string {
	var names []string
	for _, e := range entries.List("Service", "StateDirectory") {
		words, _ := unitfile.Words(e.Value)
		for _, word := range words {
			name, _, _ := strings.Cut(unitfile.Unquote(word), ":") // What follows names a link to the directory.
			names = append(names, name)
		}
	}
	return names
}

// readStores sets the unit's Stores. A socket has those of the service that it starts for each connection.
func (b *unitBuilder) readStores() {
	owner := b
	if b.connectionTemplate != nil {
		owner = b.connectionTemplate
	}
	b.Stores = b.containerStores()
	for _, written := range owner.definition.stateDirectories {
		b.Stores = append(b.Stores, storeOf("StateDirectory", path.Clean(owner.name.ExpandInPath(written))))
	}
	slices.SortFunc(b.Stores, func(x, y Store) int { return cmp.Or(strings.Compare(x.Name, y.Name), cmp.Compare(x.ID, y.ID)) })
	b.Stores = slices.Compact(b.Stores)
}

// warnOfStatefulReplica tells of a default that keeps a replica from failing over.
func (l *loader) warnOfStatefulReplica(b *unitBuilder) {
	if b.State == Inactive {
		return
	}
	if storage := b.storage(); len(storage) > 0 {
		l.Warnf(storage[0].Position, diag.StatefulReplicas,
			"write Failover=manual to confirm it; for data that can be lost, set Failover=immediate; or mount it with :ro",
			"replicas that can write to a volume or path have Failover=manual by default, so each waits for its machine when that is lost")
		return
	}
	b.definition.once(statefulReplicaCheck, func() {
		l.Warnf(b.Position("StateDirectory"), diag.StatefulReplicas,
			"write Failover=manual to confirm it; for data that can be lost, set Failover=immediate or use CacheDirectory=",
			"replicas with StateDirectory= have Failover=manual by default, so each waits for its machine when that is lost")
	})
}

// exclusiveKeys are the settings that two units cannot share without doing the same work.
var exclusiveKeys = []string{"ExecStart", "ListenStream", "ListenDatagram", "ListenSequentialPacket"}

// marks returns the unit's [Traits.Marks].
func (b *unitBuilder) marks() []string {
	if b.Failover == Immediate {
		return nil
	}
	var marks []string
	if port := b.content.Port; port != 0 {
		marks = append(marks, digest.Fields{}.Text("Port").Number(int64(port)).Sum()[:idLength])
	}
	for _, e := range b.definition.exclusiveSettings {
		// A rename changes what %n and %p stand for, so only the instance is filled in.
		words, _ := unitfile.Words(strings.ReplaceAll(strings.ReplaceAll(e.Value, "%I", "%i"), "%i", b.name.Instance))
		fields := digest.Fields{}.Text(e.Key).Texts(words)
		if strings.Contains(e.Value, "%n") || strings.Contains(e.Value, "%N") {
			fields = fields.Text(b.name.Instance)
		}
		marks = append(marks, fields.Sum()[:idLength])
	}
	return strs.SortedSet(marks)
}

// exclusiveSettings lists the assignments to exclusiveKeys that are in force.
func exclusiveSettings(entries unitfile.Entries) unitfile.Entries {
	listens := entries.List("Socket", unitfile.ListOf(unitfile.Setting{Section: "Socket", Key: "ListenStream"}))
	exclusive := slices.Concat(entries.List("Service", "ExecStart"), listens).WithKey(exclusiveKeys...)
	if name := entries.Last("Container", "ContainerName"); name.Value != "" {
		exclusive = append(exclusive, name)
	}
	return exclusive
}

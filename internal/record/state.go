package record

import (
	"maps"
	"slices"

	"steward/manifest"
	"steward/manifest/metadata"
)

// State is the store's records at one revision. The records in it are shared, so they must not be changed.
type State struct {
	// Store is the ID of the etcd cluster.
	Store    uint64 `json:"store"`
	Revision int64  `json:"revision"`
	Head     Head   `json:"head"`
	Intent   Intent `json:"intent"`
	// Maintenance has the operators' drains and stops.
	Maintenance Maintenance `json:"maintenance,omitzero"`
	// Outcomes is zero until a leader that supports [KeepsOutcomes] has had a commit.
	Outcomes Outcomes `json:"outcomes,omitzero"`
	// LeaderLease is the lease of the machine that leads, or 0.
	LeaderLease int64 `json:"leaderLease"`
	// Grace says that servers are being stopped cleanly, and that the store is about to lose its quorum or just has.
	Grace bool `json:"grace,omitempty"`
	// These maps are keyed by machine. Leases has the machines that are alive.
	Leases      map[string]int64      `json:"leases"`
	Machines    map[string]Machine    `json:"machines"`
	Reports     map[string]Report     `json:"reports"`
	Assignments map[string]Assignment `json:"assignments"`
	Overrides   map[string]Override   `json:"overrides"`
	// Enrolments has the machines that joined by token. One that cannot be decoded is there as a zero value.
	Enrolments map[string]Enrolment `json:"enrolments,omitempty"`
	// Holdings may have machines that an older release has forgotten.
	Holdings map[string]Holdings `json:"holdings,omitempty"`
	// Rollouts is keyed by the family that leads each.
	Rollouts map[string]Rollout `json:"rollouts"`
	Jobs     Jobs               `json:"jobs,omitempty"`
	// Tokens is keyed by name. Like all that is kept [Aside], it is read only when asked for, and given to no client.
	Tokens map[string]Token `json:"-"`
	Asks   map[string]Ask   `json:"-"`
	// Deployments and Bookmarks are keyed by their keys' names.
	Deployments map[string]Deployment `json:"-"`
	Bookmarks   map[string]Bookmark   `json:"-"`
	// Tellers has the lease of the machine that tells each audience.
	Tellers     map[Audience]int64 `json:"-"`
	ClusterName ClusterName        `json:"-"`

	// Unreadable has the records that cannot be decoded. Each is left out above, except that Machines
	// and Enrolments keep a zero value, so that the machine stays known.
	Unreadable map[Key]Unreadable `json:"unreadable,omitempty"`
	// Compressed has the keys whose values are stored compressed.
	Compressed map[Key]bool `json:"-"`
	// Modified has the revision of each key's last write.
	Modified map[Key]int64 `json:"-"`
}

// Unreadable is a record that cannot be decoded.
type Unreadable struct {
	Reason   Reason `json:"reason"`
	Revision int64  `json:"revision"`
}

// NewState returns a state with no records.
func NewState() *State {
	return &State{
		Leases: map[string]int64{}, Machines: map[string]Machine{}, Reports: map[string]Report{},
		Assignments: map[string]Assignment{}, Overrides: map[string]Override{}, Rollouts: map[string]Rollout{}, Jobs: Jobs{},
		Holdings: map[string]Holdings{}, Tokens: map[string]Token{}, Asks: map[string]Ask{}, Enrolments: map[string]Enrolment{},
		Deployments: map[string]Deployment{}, Bookmarks: map[string]Bookmark{}, Tellers: map[Audience]int64{},
		Unreadable: map[Key]Unreadable{}, Compressed: map[Key]bool{}, Modified: map[Key]int64{},
	}
}

// Clone returns a state whose maps can change without changing this one's.
func (s *State) Clone() *State {
	c := *s
	c.Leases = maps.Clone(s.Leases)
	c.Machines = maps.Clone(s.Machines)
	c.Reports = maps.Clone(s.Reports)
	c.Assignments = maps.Clone(s.Assignments)
	c.Overrides = maps.Clone(s.Overrides)
	c.Enrolments = maps.Clone(s.Enrolments)
	c.Holdings = maps.Clone(s.Holdings)
	c.Rollouts = maps.Clone(s.Rollouts)
	c.Jobs = s.Jobs.Clone()
	c.Tokens = maps.Clone(s.Tokens)
	c.Asks = maps.Clone(s.Asks)
	c.Deployments = maps.Clone(s.Deployments)
	c.Bookmarks = maps.Clone(s.Bookmarks)
	c.Tellers = maps.Clone(s.Tellers)
	c.Unreadable = maps.Clone(s.Unreadable)
	c.Compressed = maps.Clone(s.Compressed)
	c.Modified = maps.Clone(s.Modified)
	return &c
}

// Names lists the known machines in order.
func (s *State) Names() []string { return slices.Sorted(maps.Keys(s.Machines)) }

// Alive reports whether a machine holds a lease.
func (s *State) Alive(name string) bool { return s.Leases[name] != 0 }

// Joined is the revision of a machine's record, which changes at least whenever it takes a new lease.
func (s *State) Joined(name string) int64 { return s.Modified[MachineKind.Of(name)] }

// Leader names the machine that leads, if any does.
func (s *State) Leader() string {
	for name, lease := range s.Leases {
		if lease == s.LeaderLease {
			return name
		}
	}
	return ""
}

// IsRestored reports whether the store has been wiped or restored, and no operator has resumed since.
func (s *State) IsRestored() bool {
	return s.Head.Recovering || s.Head.Store != 0 && s.Head.Store != s.Store
}

// Damage says why a record cannot be decoded. It is zero for one that can, or that does not exist.
func (s *State) Damage(key Key) Reason { return s.Unreadable[key].Reason }

// Host is a machine's metadata from outside the repository.
func (s *State) Host(name string) manifest.Host {
	m := s.Machines[name]
	host := manifest.Host{Name: name, ID: m.ID, Facts: m.Facts, Settings: m.Settings, Sources: m.Sources}
	for key, v := range s.Override(name).Values {
		if v.Own {
			host.Settings = with(host.Settings, key, v.Value)
			host.Sources = with(host.Sources, key, ownSource)
			continue
		}
		if host.Runtime == nil {
			host.Runtime = metadata.Layer{}
		}
		host.Runtime[key] = v.Value
	}
	if enrolment, isEnrolled := s.Enrolments[name]; isEnrolled {
		return enrolment.grantedTo(host)
	}
	return host
}

// ownSource is the source of the values that a joined host has set for itself at run time.
const ownSource = "meta set self"

// with returns a copy of a map, with one more entry.
func with[M ~map[string]V, V any](m M, key string, value V) M {
	extended := M{}
	maps.Copy(extended, m)
	extended[key] = value
	return extended
}

// EarlyOverride is the ID, or its first 8 characters, under which a machine was given runtime
// metadata before it joined. It is empty if there is none.
func (s *State) EarlyOverride(name string) string {
	id := s.Machines[name].ID
	for _, key := range []string{id, id[:min(len(id), 8)]} {
		_, isSet := s.Overrides[key]
		_, isName := s.Machines[key]
		if isSet && !isName {
			return key
		}
	}
	return ""
}

// Override is a machine's runtime metadata, with any that was set under its ID before it joined.
func (s *State) Override(name string) Override {
	named := s.Overrides[name]
	early, found := s.Overrides[s.EarlyOverride(name)]
	if !found {
		return named
	}
	merged := Override{Values: map[string]OverrideValue{}, Touched: early.Touched}
	maps.Copy(merged.Values, early.Values)
	maps.Copy(merged.Values, named.Values)
	return merged
}

package cluster

import (
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"steward/manifest"
	"steward/planner"
)

// State is the store's records at one revision. The records in it are shared: never change them.
type State struct {
	Store    uint64 `json:"store"`
	Revision int64  `json:"revision"`
	Head     Head   `json:"head"`
	Intent   Intent `json:"intent"`
	// LeaderLease is the lease of the machine that leads, or 0.
	LeaderLease int64 `json:"leaderLease"`
	// The maps are keyed by machine. Leases has the machines that are alive.
	Leases      map[string]int64              `json:"leases"`
	Machines    map[string]Machine            `json:"machines"`
	Reports     map[string]planner.Report     `json:"reports"`
	Assignments map[string]planner.Assignment `json:"assignments"`
	Overrides   map[string]Override           `json:"overrides"`
	// Rollouts is keyed by the unit or template that leads each.
	Rollouts map[string]planner.Rollout `json:"rollouts"`

	modified map[string]int64 // each key's last revision
}

// NewState returns a state with no records.
func NewState() *State {
	return &State{
		Leases: map[string]int64{}, Machines: map[string]Machine{}, Reports: map[string]planner.Report{},
		Assignments: map[string]planner.Assignment{}, Overrides: map[string]Override{}, Rollouts: map[string]planner.Rollout{},
		modified: map[string]int64{},
	}
}

func (s *State) clone() *State {
	c := *s
	c.Leases, c.Machines, c.Reports = maps.Clone(s.Leases), maps.Clone(s.Machines), maps.Clone(s.Reports)
	c.Assignments, c.Overrides, c.modified = maps.Clone(s.Assignments), maps.Clone(s.Overrides), maps.Clone(s.modified)
	c.Rollouts = maps.Clone(s.Rollouts)
	return &c
}

// apply takes in a key's new value; a deleted key has version 0.
func (s *State) apply(kv *mvccpb.KeyValue) (err error) {
	key := string(kv.Key)
	if s.modified[key] = kv.ModRevision; kv.Version == 0 {
		delete(s.modified, key)
	}
	kind, name := key, ""
	if i := strings.IndexByte(key[len(prefix):], '/'); i >= 0 {
		kind, name = key[:len(prefix)+i+1], key[len(prefix)+i+1:]
	}
	switch kind {
	case leaderKey:
		s.LeaderLease = kv.Lease
	case headKey:
		s.Head, err = decode[Head](key, kv.Value)
	case intentKey:
		s.Intent, err = decode[Intent](key, kv.Value)
	case aliveKey:
		if s.Leases[name] = kv.Lease; kv.Version == 0 {
			delete(s.Leases, name)
		}
	case machineKey:
		err = applyTo(s.Machines, name, kv)
	case reportKey:
		err = applyTo(s.Reports, name, kv)
	case assignmentKey:
		err = applyTo(s.Assignments, name, kv)
	case rolloutKey:
		err = applyTo(s.Rollouts, name, kv)
	case overrideKey:
		err = applyTo(s.Overrides, name, kv)
	}
	return err
}

func applyTo[R record](records map[string]R, name string, kv *mvccpb.KeyValue) (err error) {
	if kv.Version == 0 {
		delete(records, name)
		return nil
	}
	records[name], err = decode[R](string(kv.Key), kv.Value)
	return err
}

// unchanged holds while a key is as this state has it.
func (s *State) unchanged(key string) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", s.modified[key])
}

// Names lists the known machines in order.
func (s *State) Names() []string { return slices.Sorted(maps.Keys(s.Machines)) }

// Alive reports whether a machine holds a lease.
func (s *State) Alive(name string) bool { return s.Leases[name] != 0 }

// Joined is the revision of a machine's record, which changes at least whenever it takes a new lease.
func (s *State) Joined(name string) int64 { return s.modified[machineKey+name] }

// Leader names the machine that leads, if any.
func (s *State) Leader() string {
	for name, lease := range s.Leases {
		if lease == s.LeaderLease {
			return name
		}
	}
	return ""
}

// Host is a machine's metadata from outside the repository.
func (s *State) Host(name string) manifest.Host {
	m := s.Machines[name]
	host := manifest.Host{Name: name, ID: m.ID, Facts: m.Facts, Settings: m.Settings, Sources: m.Sources}
	for key, v := range s.Override(name).Values {
		if host.Runtime == nil {
			host.Runtime = manifest.Layer{}
		}
		host.Runtime[key] = v.Value
	}
	return host
}

// EarlyOverride is the ID, or its first 8 characters, under which a machine was given runtime
// metadata before it joined; "" if there is none.
func (s *State) EarlyOverride(name string) string {
	id := s.Machines[name].ID
	for _, key := range []string{id, id[:min(len(id), 8)]} {
		_, set := s.Overrides[key]
		if _, isName := s.Machines[key]; set && !isName {
			return key
		}
	}
	return ""
}

// Override is a machine's runtime metadata, with any that was set under its ID before it joined.
func (s *State) Override(name string) Override {
	named := s.Overrides[name]
	early, ok := s.Overrides[s.EarlyOverride(name)]
	if !ok {
		return named
	}
	early.Values = maps.Clone(early.Values)
	maps.Copy(early.Values, named.Values)
	return early
}

// Cluster is the state as the planner takes it. It leaves the members' absences to the caller.
func (s *State) Cluster(repo *manifest.Repo) planner.Cluster {
	c := planner.Cluster{
		Repo: repo, Commit: s.Head.Accepted, Epoch: s.Head.Epoch, Revision: s.Revision,
		Recovering: s.Head.Recovering, Moves: s.Intent.Moves, Rollouts: s.Rollouts, Restarts: s.Intent.Restarts,
	}
	for _, name := range s.Names() {
		m := s.Machines[name]
		c.Members = append(c.Members, planner.Member{
			Host: s.Host(name), Alive: s.Alive(name), Stopped: m.Stopped, Left: m.Left, FenceDelay: m.FenceDelay,
			Assignment: s.Assignments[name], Report: s.Reports[name],
		})
	}
	return c
}

package embedded

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/types"
)

// Whatever mix of two lists the hosts hold, and whichever are dead or wiped, the
// leader's changes come to an end and keep a majority of the voters running.
// With one list and every listed host up, they end at that list.
func TestChangesEndAndKeepTheQuorum(t *testing.T) {
	hosts := []string{"a", "b", "c", "d", "e", "f", "g"}
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		pick := func() []string {
			r.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
			return slices.Clone(hosts[:1+r.IntN(5)])
		}
		lists, agreed := [][]string{pick(), pick()}, seed%2 == 0
		var members []member
		states := serverStates{}
		for i, url := range hosts {
			st := state{ID: types.ID(100 + i), Empty: true, Servers: lists[1]}
			if !agreed {
				st.Servers = lists[r.IntN(2)]
			}
			if slices.Contains(lists[0], url) {
				members = append(members, member{ID: types.ID(1 + i), URL: url})
				if r.IntN(6) > 0 {
					st = state{ID: types.ID(1 + i), Cluster: 1, Leader: 1, Servers: st.Servers}
				}
			}
			if r.IntN(6) == 0 && (!agreed || !slices.Contains(lists[1], url)) {
				st = state{err: errors.New("dead")}
			}
			states[url] = st
		}
		if !hasQuorum(members, states) {
			if c := nextChange(members, states); c.action != noChange {
				t.Fatalf("seed %d: %v without a quorum", seed, c)
			}
			continue
		}
		for step := 0; ; step++ {
			c := nextChange(members, states)
			if c.action == noChange {
				break
			}
			if members = simulate(c, members, states, types.ID(1000+step)); step > 3*len(hosts) || !hasQuorum(members, states) {
				t.Fatalf("seed %d: step %d, %v, left %v", seed, step, c, members)
			}
		}
		if agreed && !(state{Servers: lists[1], Members: members}).hasListedMembers() {
			t.Fatalf("seed %d: ended at %v, want %v", seed, members, lists[1])
		}
	}
}

func hasQuorum(members []member, states serverStates) bool {
	running := 0
	for _, m := range voters(members) {
		if states[m.URL].ID == m.ID {
			running++
		}
	}
	return 2*running > len(voters(members))
}

func simulate(c change, members []member, states serverStates, nextID types.ID) []member {
	m, st := c.member, states[c.member.URL]
	members = slices.DeleteFunc(members, func(other member) bool { return other.ID == m.ID })
	if c.action == removeMember {
		if st.ID == m.ID {
			states[m.URL] = state{ID: nextID, Empty: true, Servers: st.Servers}
		}
		return members
	}
	states[m.URL] = state{ID: m.ID, Cluster: 1, Leader: 1, Servers: st.Servers}
	m.Learner = c.action == addLearner
	return append(members, m)
}

package embedded

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/types"
)

func majority(voters int) int { return voters/2 + 1 }

func voters(members []member) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.Learner })
}

func urls(members []member) []string {
	var urls []string
	for _, m := range members {
		urls = append(urls, m.URL)
	}
	return urls
}

// settled reports whether the members are the listed servers, and all vote.
func (st state) settled() bool {
	return len(st.Members) == len(st.Servers) &&
		slices.Equal(slices.Sorted(slices.Values(urls(voters(st.Members)))), slices.Sorted(slices.Values(st.Servers)))
}

// nextSeed decides how a server without data begins, or what it waits for.
func nextSeed(id types.ID, self string, servers []string, states survey) (_ seed, waitFor string) {
	allEmpty, led := true, false
	for _, url := range servers {
		st := states[url]
		if slices.Contains(st.Members, member{id, self, true}) {
			return seed{cluster: st.Cluster, self: id, members: st.Members}, ""
		}
		allEmpty = allEmpty && (st.Empty || st.err != nil)
		led = led || st.Leader != 0
	}
	reasons := troubles(state{}, servers, states)
	switch {
	case led:
		waitFor = "the other servers to admit this one, which most of them must list"
	case !allEmpty:
		waitFor = "the servers that have data to reach a quorum; if most have lost theirs, restore the store"
	case len(reasons) > 0:
		waitFor = "every server to answer, with the same list, before a store is founded"
	case len(servers) > 0 && servers[0] != self:
		waitFor = describe(servers[0]) + " to found the store"
	default:
		return founder(self), ""
	}
	return seed{}, strings.Join(append([]string{waitFor}, reasons...), "; ")
}

// troubles says what is amiss with each listed server, seen from own.
func troubles(own state, servers []string, states survey) []string {
	var found []string
	for _, url := range servers {
		switch st := states[url]; {
		case st.err != nil:
			found = append(found, fmt.Sprintf("%s: %v", describe(url), st.err))
		case own.Cluster != 0 && st.Cluster != 0 && st.Cluster != own.Cluster:
			found = append(found, describe(url)+": it holds another store, so empty the folder of the one to give up")
		case !slices.Equal(st.Servers, servers):
			found = append(found, describe(url)+": its --servers differ")
		case own.Cluster != 0 && st.Empty:
			found = append(found, describe(url)+": it has no data")
		}
	}
	return found
}

// rival returns a listed server that runs another working store to which own
// must give way: one with more voters, or as many and listed earlier.
func rival(own state, self string, states survey) string {
	for i, url := range own.Servers {
		st := states[url]
		if st.Leader == 0 || st.Cluster == own.Cluster {
			continue
		}
		lead := len(voters(st.Members)) - len(voters(own.Members))
		if lead > 0 || lead == 0 && i < slices.Index(own.Servers, self) {
			return url
		}
	}
	return ""
}

type action int

const (
	nothing action = iota
	admit          // as a learner
	promote
	remove
)

// A change is one step towards the membership that most voters ask for.
type change struct {
	action action
	member member
	reason string
}

// nextChange decides the leader's next step.
//
// A server is admitted only if a majority of the voters list it, and removed
// as unlisted only if a majority do not. No such change creates a majority for
// its reverse, so old and new lists cannot undo each other's work. Every
// change leaves a majority of the voters running.
func nextChange(members []member, states survey) change {
	b := newBallot(members, states)
	if len(b.lists) < b.majority {
		return change{}
	}
	for _, m := range members {
		switch st := states[m.URL]; {
		case st.Empty && st.ID != m.ID:
			return change{remove, m, "it has lost its data"}
		case b.unlisted(m) && (m.Learner || !b.running(m)):
			return change{remove, m, "it is no longer listed"}
		}
	}
	missing := b.missing()
	next := slices.IndexFunc(missing, func(url string) bool { return states[url].Empty })
	if i := slices.IndexFunc(members, func(m member) bool { return m.Learner }); i >= 0 {
		switch learner := members[i]; {
		case b.running(learner) && states[learner.URL].Leader != 0:
			return change{promote, learner, "it has caught up"}
		case states[learner.URL].err != nil && next >= 0:
			return change{remove, learner, "it stopped answering while it joined"}
		}
		return change{}
	}
	if next >= 0 {
		return change{admit, member{states[missing[next]].ID, missing[next], true}, "it is listed and has no data"}
	}
	// A working voter stays until its successors have joined.
	for _, m := range members {
		if len(missing) == 0 && b.unlisted(m) && len(b.lists)-1 >= majority(len(members)-1) {
			return change{remove, m, "it is no longer listed"}
		}
	}
	return change{}
}

// A ballot counts the server lists of the running voters.
type ballot struct {
	members  []member
	states   survey
	lists    [][]string
	majority int
}

func newBallot(members []member, states survey) ballot {
	b := ballot{members: members, states: states, majority: majority(len(voters(members)))}
	for _, m := range voters(members) {
		if b.running(m) {
			b.lists = append(b.lists, states[m.URL].Servers)
		}
	}
	return b
}

func (b ballot) running(m member) bool {
	st := b.states[m.URL]
	return st.ID == m.ID && st.Cluster != 0
}

// names also recognises a member under another spelling of its address.
func (b ballot) names(url string, m member) bool { return url == m.URL || b.states[url].ID == m.ID }

func (b ballot) unlisted(m member) bool {
	return b.most(func(list []string) bool {
		return !slices.ContainsFunc(list, func(url string) bool { return b.names(url, m) })
	})
}

// missing returns the servers that most voters list and that are no members.
func (b ballot) missing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.states)), func(url string) bool {
		return slices.ContainsFunc(b.members, func(m member) bool { return b.names(url, m) }) ||
			!b.most(func(list []string) bool { return slices.Contains(list, url) })
	})
}

func (b ballot) most(agrees func(list []string) bool) bool {
	votes := 0
	for _, list := range b.lists {
		if agrees(list) {
			votes++
		}
	}
	return votes >= b.majority
}

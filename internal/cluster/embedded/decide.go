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

func peerURLs(members []member) []string {
	var urls []string
	for _, m := range members {
		urls = append(urls, m.URL)
	}
	return urls
}

// hasListedMembers reports whether the members are the listed servers, and all vote.
func (st state) hasListedMembers() bool {
	return len(st.Members) == len(st.Servers) &&
		slices.Equal(slices.Sorted(slices.Values(peerURLs(voters(st.Members)))), slices.Sorted(slices.Values(st.Servers)))
}

// nextSeed decides how a server without data begins, or what it waits for.
func nextSeed(id types.ID, self string, servers []string, states serverStates) (_ seed, waitFor string) {
	anyHasData := false
	anyHasLeader := false
	for _, url := range servers {
		st := states[url]
		if slices.Contains(st.Members, member{ID: id, URL: self, Learner: true}) {
			return seed{cluster: st.Cluster, self: id, members: st.Members}, ""
		}
		anyHasData = anyHasData || st.err == nil && !st.Empty
		anyHasLeader = anyHasLeader || st.Leader != 0
	}
	reasons := serverProblems(state{}, servers, states)
	switch {
	case anyHasLeader:
		waitFor = "the other servers to admit this one, which most of them must list"
	case anyHasData:
		waitFor = "the servers that have data to reach a quorum; if most have lost theirs, restore the store"
	case len(reasons) > 0:
		waitFor = "every server to answer, with the same list, before a store is founded"
	case len(servers) > 0 && servers[0] != self:
		waitFor = serverName(servers[0]) + " to found the store"
	default:
		return newClusterSeed(self), ""
	}
	return seed{}, strings.Join(append([]string{waitFor}, reasons...), "; ")
}

// serverProblems says what is wrong with each listed server, as seen from the server whose state is own.
func serverProblems(own state, servers []string, states serverStates) []string {
	var found []string
	for _, url := range servers {
		switch st := states[url]; {
		case st.err != nil:
			found = append(found, fmt.Sprintf("%s: %v", serverName(url), st.err))
		case own.Cluster != 0 && st.Cluster != 0 && st.Cluster != own.Cluster:
			found = append(found, serverName(url)+": it holds another store, so empty the folder of the one to give up")
		case !slices.Equal(st.Servers, servers):
			found = append(found, serverName(url)+": its --servers differ")
		case own.Cluster != 0 && st.Empty:
			found = append(found, serverName(url)+": it has no data")
		}
	}
	return found
}

// findConflictingStore returns a listed server that runs another working store
// which takes precedence over own: one with more voters, or with as many and
// listed earlier. It returns "" if there is none.
func findConflictingStore(own state, self string, states serverStates) string {
	for i, url := range own.Servers {
		st := states[url]
		if st.Leader == 0 || st.Cluster == own.Cluster {
			continue
		}
		extraVoters := len(voters(st.Members)) - len(voters(own.Members))
		if extraVoters > 0 || extraVoters == 0 && i < slices.Index(own.Servers, self) {
			return url
		}
	}
	return ""
}

// An action is a kind of membership change.
type action int

const (
	noChange action = iota
	addLearner
	promoteLearner
	removeMember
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
func nextChange(members []member, states serverStates) change {
	b := newBallot(members, states)
	if len(b.lists) < b.majority {
		return change{}
	}
	for _, m := range members {
		switch st := states[m.URL]; {
		case st.Empty && st.ID != m.ID:
			return change{removeMember, m, "it has lost its data"}
		case b.isUnlisted(m) && (m.Learner || !b.isRunning(m)):
			return change{removeMember, m, "it is no longer listed"}
		}
	}
	missing := b.missing()
	candidate := slices.IndexFunc(missing, func(url string) bool { return states[url].Empty })
	if i := slices.IndexFunc(members, func(m member) bool { return m.Learner }); i >= 0 {
		switch learner := members[i]; {
		case b.isRunning(learner) && states[learner.URL].Leader != 0:
			return change{promoteLearner, learner, "it has caught up"}
		case states[learner.URL].err != nil && candidate >= 0:
			return change{removeMember, learner, "it stopped answering while it joined"}
		}
		return change{}
	}
	if candidate >= 0 {
		url := missing[candidate]
		return change{addLearner, member{ID: states[url].ID, URL: url, Learner: true}, "it is listed and has no data"}
	}
	// A working voter stays until its successors have joined.
	for _, m := range members {
		if len(missing) == 0 && b.isUnlisted(m) && len(b.lists)-1 >= majority(len(members)-1) {
			return change{removeMember, m, "it is no longer listed"}
		}
	}
	return change{}
}

// A ballot counts the server lists of the running voters.
type ballot struct {
	members  []member
	states   serverStates
	lists    [][]string
	majority int
}

func newBallot(members []member, states serverStates) ballot {
	b := ballot{members: members, states: states, majority: majority(len(voters(members)))}
	for _, m := range voters(members) {
		if b.isRunning(m) {
			b.lists = append(b.lists, states[m.URL].Servers)
		}
	}
	return b
}

// isRunning reports whether m answered, and still runs under the same ID.
func (b ballot) isRunning(m member) bool {
	st := b.states[m.URL]
	return st.ID == m.ID && st.Cluster != 0
}

// refersTo reports whether url is m, even under another spelling of its address.
func (b ballot) refersTo(url string, m member) bool { return url == m.URL || b.states[url].ID == m.ID }

// isUnlisted reports whether most voters leave m out of their lists.
func (b ballot) isUnlisted(m member) bool {
	return b.hasMajority(func(list []string) bool {
		return !slices.ContainsFunc(list, func(url string) bool { return b.refersTo(url, m) })
	})
}

// missing returns the servers that most voters list and that are not members.
func (b ballot) missing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.states)), func(url string) bool {
		return slices.ContainsFunc(b.members, func(m member) bool { return b.refersTo(url, m) }) ||
			!b.hasMajority(func(list []string) bool { return slices.Contains(list, url) })
	})
}

// hasMajority reports whether a majority of all the voters, running or not, have a list that agrees.
func (b ballot) hasMajority(agrees func(list []string) bool) bool {
	votes := 0
	for _, list := range b.lists {
		if agrees(list) {
			votes++
		}
	}
	return votes >= b.majority
}

package enrol

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
)

const (
	// MaxEnrolments is for one cluster.
	MaxEnrolments = 5000
	// arrivalTime is how long a name is kept for a host that has been admitted, and has not yet recorded its machine.
	arrivalTime = time.Minute
	// maxFormerKeys is how many earlier holders of its name an enrolment recalls.
	maxFormerKeys = 8
)

// Refusal says why a host is not admitted, and what to do about it. The host may well ask again.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Applicant is a host that has proved that it has a key, and what else it has shown.
type Applicant struct {
	Name string
	// Key is the digest of its public key.
	Key string
	// Barred says that the server remembers the key as revoked or replaced, whatever the store says.
	Barred bool
	// Certified is what a good certificate for this name and key says of it, or nil.
	Certified *Grant
	// Token is the valid machine token that it has shown, or nil. TokenFault says why it is nil.
	Token      *Token
	TokenFault error
}

// Grant is what a token has given a host.
type Grant struct {
	Token    string
	Metadata map[string]string
}

// Token is a machine token with its name.
type Token struct {
	Name string
	record.Token
}

// Standing is how a host comes to be welcome.
type Standing int

// The standings.
const (
	// Member is a host that is enrolled already. Nothing need be written.
	Member Standing = iota
	// Returning is a host whose enrolment the store has lost.
	Returning
	// New is a host that a token admits. [CheckNewcomer] must pass too.
	New
	// Converting is a machine that has held the cluster key, and that a token admits. So must [CheckConversion].
	Converting
)

// Decide returns a host's enrolment, or says why it has none. Of the state it needs the head, and the enrolment,
// the record and the lease under the host's name.
func Decide(state *record.State, a Applicant, now time.Time) (record.Enrolment, Standing, error) {
	current := state.Enrolments[a.Name]
	isShutOut := a.Barred || slices.Contains(current.Former, a.Key) || current.Key == a.Key && current.IsRevoked()
	switch {
	case isShutOut:
		return current, 0, ShutOut(a.Name)
	case current.Admits(a.Key):
		return current, Member, nil
	case a.Certified != nil && mayReturn(state, a):
		restored := succeed(current, a.Key, *a.Certified, now)
		restored.Restored = true
		return restored, Returning, nil
	case a.Certified != nil && a.Token == nil:
		return current, 0, nameInUse(state, a.Name)
	case a.Token == nil:
		return current, 0, a.TokenFault
	}
	standing, err := admit(state, a, now)
	return succeed(current, a.Key, Grant{a.Token.Name, a.Token.Metadata}, now), standing, err
}

// ShutOut is the refusal of a host whose key is revoked or replaced.
func ShutOut(name string) error {
	return refuse("this host has been revoked, or another has been given its name; to let it join anew, run `stewardd forget %s` on a server, "+
		"remove %s from this host's state directory, and restart stewardd with a new token", name, IdentityFile)
}

// mayReturn reports whether a certificate is enough for its name. A restored store may be from before the host
// took the name, so there the name may have a holder that is known to be gone.
func mayReturn(state *record.State, a Applicant) bool {
	machine, isKnown := state.Machines[a.Name]
	isStale := state.IsRestored() && !state.Alive(a.Name)
	switch {
	case state.IsEnrolled(a.Name):
		return isStale && state.Enrolments[a.Name].IsRevoked()
	case isKnown:
		return !machine.Server && (machine.HostKey == a.Key || isStale)
	}
	return true
}

// admit says whether a host's token gives it its name.
func admit(state *record.State, a Applicant, now time.Time) (Standing, error) {
	current, isEnrolled := state.Enrolments[a.Name]
	machine, isKnown := state.Machines[a.Name]
	matches := func(glob string) bool { return unitfile.Match(glob, a.Name) }
	switch {
	case len(a.Token.Names) > 0 && !slices.ContainsFunc(a.Token.Names, matches):
		return 0, refuse("the token %q is for the names %s, and this host is %q; give it another --name, or another token", a.Token.Name, strings.Join(a.Token.Names, ", "), a.Name)
	case isKnown && !isEnrolled && machine.Server:
		return 0, refuse("%q is a server, which needs the cluster key; give this host another --name or, if it is that server, first take it out of --servers", a.Name)
	case isKnown && !isEnrolled && machine.HostKey == a.Key:
		return Converting, nil
	case isKnown:
		return 0, nameInUse(state, a.Name)
	case current.IsRevoked() && !a.Token.Created.After(current.Revoked):
		return 0, refuse("%q was revoked after the token %q was made, so the name takes a newer token", a.Name, a.Token.Name)
	case isEnrolled && !current.IsRevoked() && now.Sub(current.Created) < arrivalTime:
		return 0, refuse("another host has been admitted as %q within the last minute; give this one another --name", a.Name)
	}
	return New, nil
}

func nameInUse(state *record.State, name string) error {
	const inUse = "the name %q is in use; give this host another --name or, if it replaces that machine, run `stewardd forget %[1]s` on a server"
	if !state.IsEnrolled(name) && state.Machines[name].HostKey == "" {
		return refuse(inUse+". If it is that machine, run this stewardd once with the cluster key before you change to a token", name)
	}
	return refuse(inUse, name)
}

// succeed returns the enrolment that takes the place of another, which may be zero.
func succeed(earlier record.Enrolment, key string, grant Grant, now time.Time) record.Enrolment {
	former := slices.Clone(earlier.Former)
	if earlier.Key != "" {
		former = append(former, earlier.Key)
	}
	former = former[max(0, len(former)-maxFormerKeys):]
	return record.Enrolment{Key: key, Token: grant.Token, Metadata: grant.Metadata, Created: now, Former: former}
}

// CheckServers says why the servers cannot have joined hosts. The state has every machine.
func CheckServers(state *record.State) error {
	for _, name := range state.Names() {
		machine := state.Machines[name]
		if machine.Server && !state.IsEnrolled(name) && !machine.Features.Has(record.AdmitsHosts) {
			return refuse("the stewardd of the server %s is too old for hosts that join by token; upgrade it or, if it is gone, run `stewardd forget %[1]s`", name)
		}
	}
	return nil
}

// CheckNewcomer says why the cluster cannot take a host under a name that is free. If the cluster is at its limit, it
// names the enrolment that must go: the oldest whose machine is forgotten. The state has every machine and enrolment.
func CheckNewcomer(state *record.State, name string, now time.Time) (dropped string, err error) {
	if err := CheckServers(state); err != nil {
		return "", err
	}
	isIDOf := func(other string) bool {
		return other != name && manifest.Machine{ID: state.Host(other).ID}.Is(name)
	}
	if name == "self" || metadata.IsMachineID(name) || slices.ContainsFunc(state.Names(), isIDOf) {
		return "", refuse("the name %q could be taken for another machine's; give this host another --name", name)
	}
	if state.IsEnrolled(name) || len(state.Enrolments) < MaxEnrolments {
		return "", nil
	}
	oldest := now.Add(-arrivalTime)
	for other, e := range state.Enrolments {
		if _, isKnown := state.Machines[other]; !isKnown && e.Created.Before(oldest) {
			dropped, oldest = other, e.Created
		}
	}
	if dropped == "" {
		return "", refuse("%d hosts have joined by token, which is the limit; run `stewardd forget` for those that are gone", MaxEnrolments)
	}
	return dropped, nil
}

// CheckConversion says why a machine that holds the cluster key would lose a role, or what goes by its ID, with
// an enrolment. The two states differ only in that.
func CheckConversion(before, after *record.State, repo *manifest.Repo, name string) error {
	id := before.Machines[name].ID
	if repo.HasOverlayByID(id) {
		return refuse("a host that joins by token is known only by its name; rename the overlay in machines/ from %s to %s", id, name)
	}
	if early := before.EarlyOverride(name); early != "" {
		return refuse("a host that joins by token is known only by its name; set the runtime metadata of %s again for %s, and reset it for %[1]s", early, name)
	}
	had, has := repo.Machine(before.Host(name)).Metadata.Roles(), repo.Machine(after.Host(name)).Metadata.Roles()
	if !slices.ContainsFunc(had, func(role string) bool { return !slices.Contains(has, role) }) {
		return nil
	}
	return refuse("%s has role=%s, and a host that joins by token cannot give itself a role; grant that in machines/%[1]s.yaml, "+
		"with `stewardd meta set %[1]s role=%[2]s`, or with a token that has --metadata role=%[2]s", name, strings.Join(had, ","))
}

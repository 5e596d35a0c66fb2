package record

import (
	"maps"
	"regexp"
	"slices"

	"steward/manifest"
	"steward/manifest/metadata"
)

// addressKey is the metadata key whose value other machines discover.
const addressKey = "ip"

// addressPattern matches an IP address or a host name, and nothing that could mean more in another unit's file.
var addressPattern = regexp.MustCompile(`^[A-Za-z0-9._:%-]{1,253}$`)

// IsFalseAddress reports whether some metadata gives a machine an address that cannot be one.
func IsFalseAddress(key, value string) bool {
	return key == addressKey && !addressPattern.MatchString(value)
}

// grantedTo returns a joined host with no role of its own choosing, and with its token's metadata over its own.
func (e Enrolment) grantedTo(host manifest.Host) manifest.Host {
	isBarred := func(key, value string) bool {
		return key == metadata.RoleKey || IsFalseAddress(key, value)
	}
	host.Facts, host.Settings = maps.Clone(host.Facts), maps.Clone(host.Settings)
	maps.DeleteFunc(host.Facts, isBarred)
	maps.DeleteFunc(host.Settings, func(key string, value *string) bool { return value != nil && isBarred(key, *value) })
	for key, value := range e.Metadata {
		host.Settings = with(host.Settings, key, &value)
		host.Sources = with(host.Sources, key, "token "+e.Token)
	}
	return host
}

// HasAssignment reports whether a machine has an assignment that no wipe or restore has made void.
func (s *State) HasAssignment(name string) bool {
	a := s.Assignments[name]
	return a.Exists() && a.Epoch == s.Head.Epoch && s.Head.Store == s.Store
}

// Within returns what a report says of the units in an assignment. All that it has for a store which has
// lost the assignment is left out.
func (r Report) Within(a Assignment) Report {
	r.Commit, r.Metadata, r.Holdings = "", nil, nil
	return r.Without(func(unit string) bool {
		_, isAssigned := a.Copy(unit)
		return !isAssigned
	})
}

// Without returns a report that says nothing of some units. It changes nothing that r refers to.
func (r Report) Without(isLeftOut func(unit string) bool) Report {
	isCopyLeftOut := func(c CopyReport) bool { return isLeftOut(c.Unit) }
	if slices.ContainsFunc(r.Copies, isCopyLeftOut) {
		r.Copies = slices.DeleteFunc(slices.Clone(r.Copies), isCopyLeftOut)
	}
	r.Holdings = slices.DeleteFunc(slices.Clone(r.Holdings), func(h Holding) bool { return isLeftOut(h.Unit) })
	r.Jobs = maps.Clone(r.Jobs)
	maps.DeleteFunc(r.Jobs, func(unit string, _ Job) bool { return isLeftOut(unit) })
	return r
}

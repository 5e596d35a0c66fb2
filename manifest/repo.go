// Package manifest reads a steward repository.
//
// [Load] turns a tree of files into a valid [Repo], or lists every problem in it with file and line.
// [Repo.Machine] applies overlays to a host, and [Repo.Render] alone defines what a machine gets
// for a unit, and its version. Equal trees give equal results on every machine.
//
// A repository is untrusted input: reading one is bounded in time and memory, and never leaves the tree.
package manifest

import (
	"slices"
	"strings"

	"steward/manifest/internal/strs"
	"steward/manifest/unitfile"
)

// Repo is a valid repository. It never changes after [Load], and is safe for concurrent use.
type Repo struct {
	// Units is sorted by name. It has inactive units, but no templates except global ones.
	Units []*Unit

	machines, roles map[string]*overlay
	contests        []contest
	envs            []string
}

// Unit returns the unit of that name, or the global template that a copy of that name comes from, or nil.
func (r *Repo) Unit(name string) *Unit {
	if r == nil {
		return nil
	}
	if u := r.named(name); u != nil {
		return u
	}
	return r.named(unitfile.ParseName(name).Template())
}

func (r *Repo) named(name string) *Unit {
	i, found := slices.BinarySearchFunc(r.Units, name, func(u *Unit, name string) int { return strings.Compare(u.Name, name) })
	if !found {
		return nil
	}
	return r.Units[i]
}

// Hosts returns a host for each file in machines/, sorted by name, for planning without a cluster.
func (r *Repo) Hosts() []Host {
	var hosts []Host
	for _, name := range strs.SortedKeys(r.machines) {
		h := Host{Name: name}
		if isMachineID(name) {
			h.ID = name
		}
		hosts = append(hosts, h)
	}
	return hosts
}

func isMachineID(name string) bool {
	return len(name) == 32 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}

// Envs lists the names in envs/, sorted.
func (r *Repo) Envs() []string { return slices.Clone(r.envs) }

package manifest

import (
	"maps"
	"slices"
	"strings"

	"steward/manifest/diag"
	"steward/manifest/internal/overlay"
	"steward/manifest/internal/strs"
	"steward/manifest/metadata"
)

// Repo is a valid repository. It never changes after [Load], and is safe for concurrent use.
type Repo struct {
	// Units is sorted by name. It has inactive units, but no templates except global ones.
	Units []*Unit

	overlays    overlay.Set
	envs        []string
	optionsUsed []string
	syntaxUsed  map[Syntax]bool
	// env is the environment that it was read for.
	env         string
	secretFiles map[string][]byte
	silencers   diag.Silencers
	objections  diag.Problems
	// objectedFiles has, by path, the hash of each file that has objections.
	objectedFiles map[string]string
	// unusedTemplates is sorted.
	unusedTemplates []string
}

// IsUnusedTemplate reports whether the repository has a template with no instances, although neither
// Replicas= nor State= says so.
func (r *Repo) IsUnusedTemplate(name string) bool {
	_, is := slices.BinarySearch(r.unusedTemplates, name)
	return is
}

// Silencers returns the repository's comments that silence warnings, for the checks that come after [Load].
func (r *Repo) Silencers() diag.Silencers { return r.silencers.Clone() }

// OptionsUsed lists the keys of [X-Steward] that are set anywhere in the repository, whether or not they
// apply to a unit, sorted. A release that does not understand one of them rejects the repository.
func (r *Repo) OptionsUsed() []string { return slices.Clone(r.optionsUsed) }

// Unit returns the unit of that name, or the global template that a copy of that name comes from, or nil.
func (r *Repo) Unit(name string) *Unit {
	if r == nil {
		return nil
	}
	if u := r.named(name); u != nil {
		return u
	}
	for _, template := range MachineTemplates(name) {
		if u := r.named(template); u != nil {
			return u
		}
	}
	return nil
}

func (r *Repo) named(name string) *Unit {
	i, found := slices.BinarySearchFunc(r.Units, name, func(u *Unit, name string) int { return strings.Compare(u.Name, name) })
	if !found {
		return nil
	}
	return r.Units[i]
}

// Hosts returns a host for each file in machines/, sorted by name.
func (r *Repo) Hosts() []Host { return hostsOf(&r.overlays) }

// HostsOfEnv is [Repo.Hosts] for planning without a cluster. If the repository was read for an environment, it
// leaves out the machines whose overlays name another.
func (r *Repo) HostsOfEnv() []Host {
	return slices.DeleteFunc(r.Hosts(), func(h Host) bool {
		named := r.overlays.Machines[h.Name].Env
		return r.env != "" && named != nil && named.Text != r.env
	})
}

// SecretFiles returns the ciphertext of every secret by its real path: those in secrets/, and any other that a unit names.
func (r *Repo) SecretFiles() map[string][]byte { return maps.Clone(r.secretFiles) }

func hostsOf(set *overlay.Set) []Host {
	var hosts []Host
	for _, name := range strs.SortedKeys(set.Machines) {
		h := Host{Name: name}
		if metadata.IsMachineID(name) {
			h.ID = name
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// overlaySet returns the overlays. A nil repository has none.
func (r *Repo) overlaySet() *overlay.Set {
	if r == nil {
		return &overlay.Set{}
	}
	return &r.overlays
}

// Roles lists the names in roles/, sorted.
func (r *Repo) Roles() []string { return strs.SortedKeys(r.overlays.Roles) }

// Envs lists the names in envs/, sorted.
func (r *Repo) Envs() []string { return slices.Clone(r.envs) }

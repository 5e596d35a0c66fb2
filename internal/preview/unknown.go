package preview

import (
	"fmt"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step"
)

// Hosts need no overlay, so a unit that no machine in machines/ suits most likely runs on one that the
// repository does not describe. To remove it is no less of a removal.

// holdsAnywhere gives the reasons why a commit would be held if machines suited all the units of its base, and
// what it has assumed. It gives none if the known machines run them all, since those then tell more.
func (s Scenario) holdsAnywhere(proposal step.Proposal) (holds []record.Reason, assumption string) {
	if s.knowsAllCopies() {
		return nil, ""
	}
	base, next := unconstrained(s.base), unconstrained(s.Cluster.Repo)
	hosts := make([]manifest.Host, max(1, len(s.base.HostsOfEnv())))
	for i := range hosts {
		hosts[i].Name = fmt.Sprint(anyMachine, i)
	}
	cluster := step.Cluster{Repo: next, Head: s.Cluster.Head}
	members := settle(base, hosts)
	for _, host := range hosts {
		cluster.Members = append(cluster.Members, members[host.Name])
	}
	proposal.Repo, proposal.Baseline = next, step.BaselineOf(base, cluster)
	assumption = fmt.Sprintf("for the hold, every unit runs now, on a cluster of %s; --live counts the real copies", plural(len(hosts), "machine"))
	return step.Admit(cluster, proposal, s.Now), assumption
}

// knowsAllCopies reports whether each of the base's launched units has a copy on a known machine.
func (s Scenario) knowsAllCopies() bool {
	placed := map[*manifest.Unit]bool{}
	for name := range s.Baseline {
		placed[s.base.Unit(name)] = true
	}
	return !slices.ContainsFunc(s.base.Units, func(u *manifest.Unit) bool { return u.State == manifest.Launched && !placed[u] })
}

// unconstrained returns a repository whose units ask nothing of a machine.
func unconstrained(repo *manifest.Repo) *manifest.Repo {
	loose := *repo
	loose.Units = make([]*manifest.Unit, len(repo.Units))
	for i, original := range repo.Units {
		u := *original
		u.Roles, u.MachineID, u.MachineMetadata, u.PlacementMetadata = nil, "", nil, nil
		u.Resources, u.Conflicts, u.Replaces = nil, nil, nil
		loose.Units[i] = &u
	}
	return &loose
}

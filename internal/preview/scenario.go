package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/words"
	"steward/manifest"
	"steward/manifest/diag"
	"steward/manifest/metadata"
	"steward/manifest/unitfile"
	"steward/planner/place"
	"steward/planner/step"
	"steward/planner/step/model"
)

// longAgo is past every wait for a lost machine.
const longAgo = 365 * 24 * time.Hour

// Scenario is a cluster, with the repository that it would get.
type Scenario struct {
	Cluster step.Cluster
	// Baseline describes what the cluster runs now.
	Baseline step.Baseline
	// ApprovesRemoval says that the commit's message has the trailer that lets it stop most units.
	ApprovesRemoval bool
	// Now is when the commit would arrive.
	Now time.Time
	// Contents returns the present content of some of its copies, in the same order. It has nil for any that is unknown.
	Contents    func([]record.CopyID) ([]*manifest.Content, error)
	Assumptions []string

	// base is the repository that an imagined cluster runs now. It is nil if nothing runs, or the cluster is real.
	base *manifest.Repo
	// lost has the machines whose loss is only imagined, each as it was before.
	lost map[string]model.Member
}

// Offline imagines a cluster of the machines in machines/ that has settled on base, and now gets
// next. With no base, nothing runs yet.
func Offline(base, next *manifest.Repo) Scenario {
	s := Scenario{Cluster: step.Cluster{Repo: next, Head: record.Head{Epoch: 1}}, base: base}
	members := map[string]model.Member{}
	if base != nil {
		members = settle(base, base.HostsOfEnv())
		s.Contents = func(copies []record.CopyID) ([]*manifest.Content, error) {
			contents := make([]*manifest.Content, len(copies))
			for i, c := range copies {
				m := members[c.Machine]
				content := base.Render(base.Unit(c.Unit), manifest.Machine{Name: m.Host.Name, ID: m.Host.ID, Metadata: m.Assignment.Metadata})
				contents[i] = &content
			}
			return contents, nil
		}
	}
	gone := map[string]bool{}
	for name := range members {
		gone[name] = true
	}
	for _, host := range next.HostsOfEnv() {
		delete(gone, host.Name)
		if _, known := members[host.Name]; !known {
			members[host.Name] = imagined(host)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		s.Cluster.Members = append(s.Cluster.Members, members[name])
	}
	s.Baseline = step.BaselineOf(base, s.Cluster)
	which := "in machines/"
	if len(next.HostsOfEnv()) < len(next.Hosts()) {
		which = "in machines/ that name no other environment"
	}
	s.Assumptions = []string{fmt.Sprintf(
		"the machines are the %d %s, all alive, with no facts, host settings or runtime overrides, and with unlimited memory and cpu unless an overlay sets them",
		len(next.HostsOfEnv()), which)}
	switch {
	case base == nil:
	case len(members) == 0:
		s.Assumptions = []string{"machines/ names no machine, so where units run is not shown; --live shows it"}
	default:
		s.Assumptions = append(s.Assumptions, "units are now where a fresh cluster would have put them; --live starts from where they really are")
	}
	if len(gone) > 0 {
		hasOverlay := func(m model.Member) bool {
			return slices.ContainsFunc(next.Hosts(), func(h manifest.Host) bool { return h.Name == m.Host.Name })
		}
		s.lose(func(m model.Member) bool { return gone[m.Host.Name] && !hasOverlay(m) }, "have no overlay any more, so they are gone")
		s.lose(func(m model.Member) bool { return gone[m.Host.Name] && hasOverlay(m) }, "name another environment now, so they are gone")
	}
	return s
}

func imagined(host manifest.Host) model.Member {
	return model.Member{Host: host, Alive: true, Features: commits.Supported(), Report: record.Report{Fencing: true}}
}

// settle returns the members of a new cluster once its leader has planned a repository.
func settle(repo *manifest.Repo, hosts []manifest.Host) map[string]model.Member {
	c := step.Cluster{Repo: repo, Head: record.Head{Epoch: 1}, SkipPrerequisites: true}
	members := map[string]model.Member{}
	for _, host := range hosts {
		members[host.Name] = imagined(host)
		c.Members = append(c.Members, members[host.Name])
	}
	for _, w := range step.Next(c).Writes {
		m := members[w.Machine]
		m.Assignment = w.Assignment
		members[w.Machine] = m
	}
	return members
}

// Without loses, for good, the machine with a name or ID, or those that match k=v.
func (s *Scenario) Without(which string) error {
	chosen := func(m manifest.Machine) bool { return m.Is(which) }
	if strings.ContainsAny(which, "=<>") {
		selector, err := metadata.ParseSelector(which)
		if err != nil {
			return err
		}
		chosen = func(m manifest.Machine) bool { return selector.Match(m.Metadata) }
	}
	matched := s.lose(func(m model.Member) bool { return chosen(s.Cluster.Repo.Machine(m.Host)) }, "are lost, and their fences have been waited out")
	if matched {
		return nil
	}
	var names []string
	for _, m := range s.Cluster.Members {
		names = append(names, m.Host.Name)
	}
	if meant := diag.Suggest(which, names); meant != "" {
		return fmt.Errorf("no machine matches %q; did you mean %q?", which, meant)
	}
	return fmt.Errorf("no machine matches %q; give a machine's name, or metadata such as zone=a", which)
}

func (s Scenario) isLost(machine string) bool {
	_, lost := s.lost[machine]
	return lost
}

// beforeLosses is the cluster with every machine as it was before any loss was imagined.
func (s Scenario) beforeLosses() step.Cluster {
	cluster := s.Cluster
	cluster.Members = slices.Clone(cluster.Members)
	for i, m := range cluster.Members {
		if before, lost := s.lost[m.Host.Name]; lost {
			cluster.Members[i] = before
		}
	}
	return cluster
}

// lose imagines that the chosen machines are lost for good, and reports whether there is any.
func (s *Scenario) lose(chosen func(model.Member) bool, assumption string) bool {
	if s.lost == nil {
		s.lost = map[string]model.Member{}
	}
	var names []string
	for i, m := range s.Cluster.Members {
		if !chosen(m) {
			continue
		}
		if !s.isLost(m.Host.Name) {
			s.lost[m.Host.Name] = m
		}
		s.Cluster.Members[i].Alive = false
		s.Cluster.Members[i].LostFor = longAgo
		names = append(names, m.Host.Name)
	}
	if len(names) > 0 {
		s.Assumptions = append(s.Assumptions, fmt.Sprintf("these machines %s: %s", assumption, words.NameList(names)))
	}
	return len(names) > 0
}

// WithoutEtcd replaces a preview's changes with what would stop if its machines then lost etcd.
func (s Scenario) WithoutEtcd(p Preview) Preview {
	fencing := map[string]bool{}
	for _, m := range s.Cluster.Members {
		fencing[m.Host.Name] = m.Report.Fencing
	}
	p.Changes, p.Order = nil, nil
	p.Placements = slices.DeleteFunc(p.Placements, func(placed place.Placement) bool {
		stops := placed.Spec.Failover == manifest.Fenced && unitfile.KindOf(placed.Unit) != unitfile.Slice && fencing[placed.Machine]
		if stops {
			p.Changes = append(p.Changes, Change{Action: Stop, Unit: placed.Unit, Machine: placed.Machine, Explanation: because(record.StopsWithoutEtcd)})
		}
		return stops
	})
	p.Assumptions = append(p.Assumptions, "this commit is live, and then every machine loses etcd for longer than its fence delay, or for over 5 minutes if that is because servers were stopped cleanly")
	p.sort()
	return p
}

package step

import (
	"maps"
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/metadata"
	"steward/planner/step/model"
)

// A store that was wiped or restored may have lost runtime metadata, and may hold requests that are long
// past. So until an operator resumes it, each machine keeps the metadata that it last had, no move
// begins, and no granted copy is withdrawn. [Admit] holds a commit that would stop one.

// lastMetadata is the metadata that a machine's copies run with. It is nil for a machine that has had no
// assignment, and for one whose stewardd is too old to say.
func (c *Cluster) lastMetadata(m *model.Member) metadata.Metadata {
	if m.Assignment.Exists() && m.Assignment.Epoch == c.Head.Epoch {
		return m.Assignment.Metadata
	}
	return m.Report.Metadata
}

// membersAsTheyWere lays each machine's last metadata over all the layers that the store and Git give it.
func (c *Cluster) membersAsTheyWere() []model.Member {
	members := slices.Clone(c.Members)
	for i := range members {
		m := &members[i]
		last := c.lastMetadata(m)
		if last == nil {
			continue
		}
		if m.Trust != model.HoldsKey && !maps.Equal(last, c.Repo.Machine(m.Host).Metadata) {
			m.Doubt = record.Reason{Code: record.UnvouchedMetadata}
		}
		layer := metadata.Layer{metadata.RoleKey: nil}
		for key, value := range last {
			layer[key] = &value
		}
		// The roles choose overlays, so only now is it known which other keys there are to hide.
		m.Host.Runtime = layer
		for key := range c.Repo.Machine(m.Host).Metadata {
			if _, had := last[key]; !had {
				layer[key] = nil
			}
		}
	}
	return members
}

// MetadataChange is a value that a machine runs with, and that the end of a recovery would change.
type MetadataChange struct {
	Machine, Key string
	// From and To are nil for a key that is not set.
	From, To *string
}

// MetadataAtResume lists what the end of a recovery would change, by machine and then by key.
func MetadataAtResume(c Cluster) []MetadataChange {
	var changes []MetadataChange
	for i := range c.Members {
		m := &c.Members[i]
		last := c.lastMetadata(m)
		if last == nil {
			continue
		}
		next := model.MachineOf(m, c.Repo, c.Head.Needs).Merged.Metadata
		keys := slices.AppendSeq(slices.Collect(maps.Keys(last)), maps.Keys(next))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			from, to := valueOf(last, key), valueOf(next, key)
			if (from == nil) != (to == nil) || last[key] != next[key] {
				changes = append(changes, MetadataChange{m.Host.Name, key, from, to})
			}
		}
	}
	return changes
}

func valueOf(m metadata.Metadata, key string) *string {
	if value, set := m[key]; set {
		return &value
	}
	return nil
}

// LostMetadataMatters reports whether the metadata that the store now gives the machines would stop, move
// or change a copy which they run.
func LostMetadataMatters(c Cluster) bool {
	if len(MetadataAtResume(c)) == 0 {
		return false
	}
	before := c
	before.Members = c.membersAsTheyWere()
	if len(EffectsOfChange(before, c)) > 0 {
		return true
	}
	for i, m := range c.Members {
		was, is := c.Repo.Machine(before.Members[i].Host), c.Repo.Machine(m.Host)
		if slices.ContainsFunc(m.Report.Copies, func(r record.CopyReport) bool { return rendersDifferently(c.Repo, r.Unit, was, is) }) {
			return true
		}
	}
	return false
}

func rendersDifferently(repo *manifest.Repo, unit string, was, is manifest.Machine) bool {
	spec := repo.Unit(unit)
	if spec == nil {
		return false
	}
	content := repo.Render(spec, is)
	reads := content.Traits.Metadata
	return repo.Render(spec, was).Hash != content.Hash || !maps.Equal(reads.Of(was.Metadata), reads.Of(is.Metadata))
}

// waitForResume keeps a copy from taking over from one that runs, unless that one's machine is shutting down.
func (w *work) waitForResume(t *task) *wait {
	if !w.Head.Recovering || t.Source == nil || t.Source.On.ShuttingDown() {
		return nil
	}
	return &wait{reason: record.Reason{Code: record.MovesAtResume, Machine: t.Source.On.Name()}, stuck: true}
}

// keptUntilResume reports whether a copy that does not belong on its machine stays granted all the same.
// One that is a copy too many does not.
func (w *work) keptUntilResume(s *site, c record.Copy) bool {
	if !w.Head.Recovering || c.Phase != record.Run || !s.Present() {
		return false
	}
	if successor := w.byUnit[c.Unit]; successor != nil && successor.InPlace() {
		return false
	}
	if !c.Exclusive() {
		return true
	}
	first := slices.IndexFunc(w.sites, func(other *site) bool {
		held, _ := record.FindCopy(other.Copies, c.Unit)
		return held.Phase == record.Run && other.Present()
	})
	return w.sites[first] == s
}

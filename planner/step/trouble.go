package step

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// troubles tells which copies' troubles are their machines' fault. Its indexes are made on first use,
// which a settled cluster never comes to.
type troubles struct {
	*Cluster
	machines []*model.Machine

	copies    map[string][]model.Held
	witnesses map[familyVersion]*witnesses
}

// familyVersion is the replicas of one family that have the accepted commit's version, or those that do not.
type familyVersion struct {
	family   string
	accepted bool
}

// witnesses are the machines that show how one version of a family does. Two of each kind are enough to
// tell whether there is one besides any given machine.
type witnesses struct{ sound, troubled []*model.Machine }

// of says why a reported copy would be better off on another machine. It is zero if it would not.
func (t *troubles) of(m *model.Machine, reported *record.CopyReport) record.Reason {
	if reported.State.Well() && reported.Health != record.Unhealthy && !reported.Skipped() {
		return record.Reason{}
	}
	c, _ := record.FindCopy(m.Copies, reported.Unit)
	spec := t.Repo.Unit(reported.Unit)
	if !c.Phase.NeedsContent() || spec == nil || spec.Global {
		return record.Reason{}
	}
	var reason record.Reason
	switch {
	case cannotPrepare(c, reported):
		reason = record.Reason{Code: record.CannotPrepare}.Because(reported.Reason)
	case c.Phase != record.Run:
	case c.ReplacesRunning && reported.Skipped() && reported.IsOf(c.Version):
		reason = record.Reason{Code: record.SkippedHere}
	case spec.Replica && t.failsOnlyOn(m, c, spec):
		reason = record.Reason{Code: record.FailsOnlyHere}.Because(reported.Reason)
	}
	if reason.IsZero() || t.staysWithData(c, spec) || t.isAboutToChange(m, c, spec) {
		return record.Reason{}
	}
	return reason
}

// cannotPrepare reports whether a copy is down because its machine cannot get or use its content. One that
// runs, or that merely cannot take its next version, is not.
func cannotPrepare(c record.Copy, reported *record.CopyReport) bool {
	if reported.Reason.IsZero() || reported.Hash != "" && !reported.IsOf(c.Version) {
		return false
	}
	down := reported.Active == "" || reported.Active == "inactive" || reported.Active == "failed"
	return reported.State == record.Missing || reported.State == record.Blocked && reported.Reason.Unfit() && down
}

// staysWithData reports whether a copy is of a manual unit that may have data on its machine, or that an
// operator is taking there.
func (t *troubles) staysWithData(c record.Copy, spec *manifest.Unit) bool {
	if spec.Failover != manifest.Manual {
		return false
	}
	if t.copies == nil {
		t.copies = copiesByUnit(t.machines)
	}
	held := t.copies[c.Unit]
	awaitsGrant := c.Phase == record.Prepare && len(held) == 1
	return awaitsGrant || slices.ContainsFunc(held, func(other model.Held) bool { return other.HasLocalData })
}

// isAboutToChange reports whether a copy's version has just changed, which may well mend it.
func (t *troubles) isAboutToChange(m *model.Machine, c record.Copy, spec *manifest.Unit) bool {
	if t.versionOf(m, c, spec).accepted {
		return false
	}
	for _, r := range t.Rollouts {
		if slices.Contains(r.Families, spec.Family()) {
			return false
		}
	}
	return true
}

// failsOnlyOn reports whether a replica is unhealthy, while its version is sound on another machine. As
// long as a rollout may put the failure down to the version, that is left to the rollout.
func (t *troubles) failsOnlyOn(m *model.Machine, c record.Copy, spec *manifest.Unit) bool {
	beingJudged := c.OnTrial() && !c.Same(*c.Previous)
	if beingJudged || m.Health(c) != record.Unhealthy {
		return false
	}
	restartedIt := func(other record.Copy) bool { return slices.Contains(other.Dependents, c.Unit) }
	if c.Turn != record.NoTurn || slices.ContainsFunc(m.Copies, restartedIt) {
		return false // Its addresses, or the version of a unit that it requires, would be no better elsewhere.
	}
	if t.witnesses == nil {
		t.gatherWitnesses()
	}
	seen := t.witnesses[t.versionOf(m, c, spec)]
	isOther := func(other *model.Machine) bool { return other != m }
	if c.Watch.InForce(t.Now) && slices.ContainsFunc(seen.troubled, isOther) {
		return false
	}
	return slices.ContainsFunc(seen.sound, isOther)
}

func (t *troubles) gatherWitnesses() {
	t.witnesses = map[familyVersion]*witnesses{}
	for _, m := range t.machines {
		for _, c := range m.Copies {
			spec := t.Repo.Unit(c.Unit)
			if !m.Alive || c.Phase != record.Run || spec == nil || !spec.Replica {
				continue
			}
			version := t.versionOf(m, c, spec)
			if t.witnesses[version] == nil {
				t.witnesses[version] = &witnesses{}
			}
			t.witnesses[version].add(m, c)
		}
	}
}

func (w *witnesses) add(m *model.Machine, c record.Copy) {
	reported := m.Report.Copy(c.Unit)
	switch {
	case reported.Crashes > 0, reported.Health == record.Unhealthy:
		w.troubled = withWitness(w.troubled, m)
	case works(m, c) && reported.Execution == record.Executed:
		w.sound = withWitness(w.sound, m)
	}
}

func withWitness(machines []*model.Machine, m *model.Machine) []*model.Machine {
	if len(machines) == 2 || slices.Contains(machines, m) {
		return machines
	}
	return append(machines, m)
}

func (t *troubles) versionOf(m *model.Machine, c record.Copy, spec *manifest.Unit) familyVersion {
	return familyVersion{spec.Family(), m.Matches(c.Version, t.Repo.Render(spec, m.Merged))}
}

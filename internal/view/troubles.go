package view

import (
	"slices"
	"strings"

	"steward/internal/outcome"
	"steward/internal/record"
	"steward/manifest"
	"steward/planner/place"
	"steward/planner/step/model"
)

// versionDigits is enough of a digest to tell the versions of one unit apart.
const versionDigits = 12

func abbreviated(digest string) string { return digest[:min(len(digest), versionDigits)] }

// wantedVersion labels a unit's text in the accepted commit. A template's instances usually share it.
func (v *View) wantedVersion(u *manifest.Unit) string {
	return abbreviated(v.Repo.Render(u, manifest.Machine{}).Version)
}

// wantedVersionOn is wantedVersion with a machine's overlays, which a commit can change by themselves.
func (v *View) wantedVersionOn(u *manifest.Unit, machine string) string {
	return abbreviated(v.wantedOn(u, machine).Version)
}

// wantedContentOn also tells apart what differs only in its options, since a change to those can be withheld too.
func (v *View) wantedContentOn(u *manifest.Unit, machine string) string {
	return abbreviated(v.wantedOn(u, machine).Hash)
}

func (v *View) wantedOn(u *manifest.Unit, machine string) manifest.Content {
	machines := v.Next.Input.Machines
	i, found := slices.BinarySearchFunc(machines, machine, func(m place.Machine, name string) int { return strings.Compare(m.Name, name) })
	if !found {
		return v.Repo.Render(u, manifest.Machine{})
	}
	return v.Repo.Render(u, machines[i].Machine)
}

// RolloutTrouble identifies a failed rollout. It is zero for any other.
func (v *View) RolloutTrouble(r record.Rollout) record.TroubleID {
	if !r.Phase.Failed() {
		return record.TroubleID{}
	}
	return v.rolloutTrouble(r.Phase, r.Failure.Unit)
}

func (v *View) rolloutTrouble(phase record.RolloutPhase, failedUnit string) record.TroubleID {
	id := record.TroubleID{Kind: record.TroubleHalted, Unit: v.family(failedUnit)}
	if phase == record.RolledBack {
		id.Kind = record.TroubleRolledBack
	}
	if u := v.Repo.Unit(failedUnit); u != nil {
		id.Version = v.wantedVersion(u)
	}
	return id
}

// copyTrouble identifies what is wrong with a copy that has not settled. It is zero if nothing is known to be.
func (v *View) copyTrouble(c Copy, b bearing) record.TroubleID {
	u := v.Repo.Unit(c.Unit)
	switch {
	case u == nil, c.State == record.Stopping:
		return record.TroubleID{}
	case c.lacksNextArtifact():
		return record.TroubleID{Kind: record.TroubleUnfetched, Unit: u.Family(), Version: v.wantedDownloadOn(u, c.Machine)}
	case c.condition() != model.Fine && v.hasTried(c):
		id := record.TroubleID{Kind: record.TroubleFailed, Unit: u.Name, Version: c.version()}
		if u.Global {
			id.Machine = c.Machine
		}
		return id
	case c.Behind && (b == consequence || b == stuck):
		return record.TroubleID{Kind: record.TroubleWithheld, Unit: u.Family(), Version: v.wantedContentOn(u, c.Machine)}
	case c.State == record.Waiting && b == consequence:
		return record.TroubleID{Kind: record.TroubleWithheld, Unit: u.Name, Version: v.wantedContentOn(u, c.Machine)}
	}
	return record.TroubleID{}
}

// hasTried reports whether a copy's state is about the version that it is shown with, and not one before that.
func (v *View) hasTried(c Copy) bool {
	assignment, report := v.State.Assignments[c.Machine], v.State.Reports[c.Machine]
	assigned, _ := assignment.Copy(c.Unit)
	acted := report.Acted && report.Serial == assignment.Serial
	shown := record.Version{Hash: c.Hash, Filling: c.filling}
	return report.Copy(c.Unit).IsOf(shown) || assigned.Same(shown) && acted
}

// version labels the copy's content, and how its templates are filled in.
func (c Copy) version() string { return abbreviated(c.Hash) + c.filling }

func (c Copy) id() record.CopyID { return record.CopyID{Unit: c.Unit, Machine: c.Machine} }

// Observe says what is wrong and what is under way, as far as that can change a record of outcomes. The
// view must have a Repo.
func (v *View) Observe(o record.Outcomes) *outcome.Observation {
	if len(o.Troubles) == 0 && v.untroubled() {
		// Listing every copy can then tell only whether the cluster is busy, which is often known or of no account.
		latest := o.Latest()
		if latest.Settled && latest.Commit == v.State.Head.Accepted || len(v.unfinishedWrites()) > 0 {
			return &outcome.Observation{Busy: true}
		}
	}
	copies := v.Copies()
	return v.observe(copies, v.findings(copies, v.rollouts(copies)))
}

// untroubled is a quick test that there is nothing to sight. It may fail although there is nothing.
func (v *View) untroubled() bool {
	if len(v.Next.Plan.Unplaced) > 0 || v.hasGate() {
		return false
	}
	for _, r := range v.Next.Rollouts {
		if r.Phase.Failed() {
			return false
		}
	}
	for _, w := range v.Next.Behind {
		if w.Stuck || !v.State.Alive(w.Machine) || w.Reason.Code == record.UpdatesAtStart {
			return false
		}
	}
	for i := range v.Cluster.Members {
		for _, c := range v.Cluster.Members[i].Report.Copies {
			if model.ConditionOf(c) != model.Fine || c.Skipped() {
				return false
			}
		}
	}
	return true
}

func (v *View) observe(copies []Copy, findings []finding) *outcome.Observation {
	e := &evidence{View: v, copies: copies}
	seen := &outcome.Observation{Fate: e.fate, Loss: e.loss}
	for _, f := range findings {
		seen.Busy = seen.Busy || f.bearing == underWay || f.bearing == promotion
		if f.bearing == stuck && !slices.Contains(seen.Stuck, f.commit) {
			seen.Stuck = append(seen.Stuck, f.commit)
		}
		if f.trouble.Kind != "" {
			seen.Sightings = append(seen.Sightings, outcome.Sighting{
				TroubleID: f.trouble, Confirmed: f.bearing == failure, ByAnotherUnit: f.isAtGate() || f.awaitsNeighbour, Copy: f.copy, Commit: f.commit,
			})
		}
	}
	// A copy's own trouble or its start can hide that it is withheld too. That must count against the commit which
	// has asked for the version, and must not look new to a later one.
	for _, w := range v.Next.Behind {
		if u := v.Repo.Unit(w.Unit); w.Reason.Code == record.PilotFailed || w.Reason.Code == record.Quarantined {
			id := record.TroubleID{Kind: record.TroubleWithheld, Unit: u.Family(), Version: v.wantedContentOn(u, w.Machine)}
			seen.Sightings = append(seen.Sightings, outcome.Sighting{TroubleID: id, ByAnotherUnit: w.Reason.Code == record.PilotFailed, Copy: w.CopyID})
		}
	}
	return seen
}

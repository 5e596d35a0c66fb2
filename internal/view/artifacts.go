package view

import (
	"slices"

	"steward/internal/record"
	"steward/manifest"
	"steward/planner/step/model"
)

// downloadFor says how far a machine has got with a unit's artifacts, if it is fetching any.
func (v *View) downloadFor(m *model.Member, unit string) record.Reason {
	u := v.Repo.Unit(unit)
	if u == nil {
		return record.Reason{}
	}
	if lack := m.Report.ArtifactsLack(u.Artifacts().Label()); lack.IsFetching() {
		return lack
	}
	return record.Reason{}
}

// fetchingFor is downloadFor for a copy that is behind, which also counts a download that its machine has yet to
// report. It is zero for a machine that may never do so.
func (v *View) fetchingFor(m *model.Member, unit string) record.Reason {
	u := v.Repo.Unit(unit)
	if u == nil || !m.Alive || !m.Report.Problem.IsZero() {
		return record.Reason{}
	}
	if lack := m.Report.ArtifactsLack(u.Artifacts().Label()); !lack.LacksArtifact() {
		return lack
	}
	return record.Reason{}
}

// withDownload adds a copy's download to its findings, unless one of them is under way as it is. However the
// copy stands otherwise, the download can still fail the commit, or bring the cure.
func (c Copy) withDownload(found []finding) []finding {
	if c.fetching.IsZero() || slices.ContainsFunc(found, func(f finding) bool { return f.bearing == underWay }) {
		return found
	}
	c.Cause = c.fetching
	return append(found, finding{verdict: NotConverged, bearing: underWay, reason: c.summary(), copy: c.id(), commit: c.Commit})
}

// causeOfLag chooses what to say of a copy that is behind. An artifact that cannot be had fails the commit, so
// nothing that the machine notes of the old version may hide it.
func causeOfLag(own, lag record.Reason) record.Reason {
	if lag.LacksArtifact() {
		return lag
	}
	return own.Or(lag)
}

// lacksNextArtifact reports whether a copy keeps its version because its machine cannot get an artifact of the next.
func (c Copy) lacksNextArtifact() bool { return c.Behind && c.Cause.LacksArtifact() }

// wantedDownloadOn is wantedVersionOn with the tokens of the unit's artifacts, since another token is another try.
func (v *View) wantedDownloadOn(u *manifest.Unit, machine string) string {
	return v.wantedVersionOn(u, machine) + u.Artifacts().Label()
}

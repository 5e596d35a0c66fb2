package view

import (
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

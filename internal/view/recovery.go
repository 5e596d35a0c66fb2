package view

import (
	"slices"

	"steward/internal/record"
	"steward/manifest/metadata"
	"steward/planner/step"
)

// maxChangesAtResume keeps the status short when many machines have each lost a value of their own.
const maxChangesAtResume = 20

// atResume says what the end of a recovery would stop or move, and which metadata it would change.
func (v *View) atResume() []record.Reason {
	if v.Repo == nil {
		return nil
	}
	var stops, moves []string
	for _, e := range step.Effects(v.Cluster) {
		if e.Fate.Stops() {
			stops = append(stops, e.Unit)
		} else {
			moves = append(moves, e.Unit)
		}
	}
	var reasons []record.Reason
	if stops = slices.Compact(stops); len(stops) > 0 {
		reasons = append(reasons, record.Reason{Code: record.ResumeWouldStop, Names: stops, Total: len(stops)})
	}
	if moves = slices.Compact(moves); len(moves) > 0 {
		reasons = append(reasons, record.Reason{Code: record.ResumeWouldMove, Names: moves, Total: len(moves)})
	}
	if changes := step.MetadataAtResume(v.Cluster); len(changes) > 0 {
		reasons = append(reasons, describeChanges(changes)...)
		reasons = append(reasons, record.Reason{Code: record.SetAgainFirst})
	}
	return reasons
}

// describeChanges gives each change once, with its machines. Roles come first, since other keys follow from them.
func describeChanges(changes []step.MetadataChange) []record.Reason {
	var roles, others []step.MetadataChange
	for _, c := range changes {
		if c.Key == metadata.RoleKey {
			roles = append(roles, c)
		} else {
			others = append(others, c)
		}
	}
	var reasons []record.Reason
	more := 0
	for _, c := range slices.Concat(roles, others) {
		reason := describeChange(c)
		i := slices.IndexFunc(reasons, func(r record.Reason) bool {
			return r.Code == reason.Code && r.Value == reason.Value && record.EqualReasons(r.Causes, reason.Causes)
		})
		switch {
		case i >= 0:
			reasons[i].Names = append(reasons[i].Names, c.Machine)
			reasons[i].Total++
		case len(reasons) < maxChangesAtResume:
			reasons = append(reasons, reason)
		default:
			more++
		}
	}
	if more > 0 {
		reasons = append(reasons, record.Reason{Code: record.MoreAtResume, Count: more})
	}
	return reasons
}

func describeChange(c step.MetadataChange) record.Reason {
	reason := record.Reason{Names: []string{c.Machine}, Total: 1}
	if c.To == nil {
		reason.Code, reason.Value = record.ResumeWouldUnset, c.Key+"="+*c.From
		return reason
	}
	reason.Code, reason.Value = record.ResumeWouldSet, c.Key+"="+*c.To
	if c.From == nil {
		return reason
	}
	return reason.Because(record.Reason{Code: record.RunsWith, Value: c.Key + "=" + *c.From})
}

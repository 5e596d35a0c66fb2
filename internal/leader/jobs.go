package leader

import "steward/internal/record"

// changedJobs returns the records of jobs to write or delete. One that is damaged is made again from what the
// machines know, and is otherwise deleted. One that a later release has written is left alone.
func changedJobs(state *record.State, planned record.Jobs) record.Jobs {
	changed := planned.Clone()
	for key, unreadable := range state.Unreadable {
		switch {
		case key.Kind != record.JobKind:
		case unreadable.Reason.Code == record.UnreadableRecord:
			changed[key.Name] = planned[key.Name]
		default:
			delete(changed, key.Name)
		}
	}
	return changed
}

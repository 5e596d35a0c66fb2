package history

import (
	"bytes"
	"slices"
	"strings"

	"steward/internal/record"
	"steward/internal/record/codec"
)

// Writes is what it takes to store an update.
type Writes struct {
	Changed []record.Deployment
	// Dropped has the deployments that are too old or too many, and those that cannot be read.
	Dropped []record.Key
	// Events tell of the commits that have gone live or failed.
	Events []record.Event
}

// WritesOver compares the update with a state that has the history.
func (u Update) WritesOver(state *record.State) Writes {
	var w Writes
	kept := map[record.Key]bool{}
	for _, d := range u.Deployments {
		kept[d.Key()] = true
		stored := state.Deployments[d.Key().Name]
		if bytes.Equal(codec.Deployment(stored), codec.Deployment(d)) {
			continue
		}
		w.Changed = append(w.Changed, d)
		if d.Outcome != stored.Outcome {
			w.Events = append(w.Events, eventsOf(d)...)
		}
	}
	for key := range state.Modified {
		if key.Kind == record.DeploymentKind && !kept[key] && state.Damage(key).Code != record.NewerRecord {
			w.Dropped = append(w.Dropped, key)
		}
	}
	slices.SortFunc(w.Dropped, func(a, b record.Key) int { return strings.Compare(a.Name, b.Name) })
	return w
}

func eventsOf(d record.Deployment) []record.Event {
	event := record.Event{Commit: d.Commit, Subject: d.Subject}
	switch {
	case d.Outcome == record.OutcomeLive && !d.Untimed:
		event.Kind = record.CommitLive
	case d.Outcome.Failed():
		event.Kind, event.Reason = record.CommitFailed, d.FirstReason()
	default:
		return nil
	}
	return []record.Event{event}
}

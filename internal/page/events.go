package page

import (
	"context"
	"net/http"
	"slices"
	"time"

	"steward/internal/words"
)

type event struct {
	At time.Time `json:"at"`
	// Headline has no tone if the event is no trouble.
	Headline label `json:"headline"`
	// Text has the event's subjects in its first span.
	Text prose  `json:"text"`
	Unit string `json:"unit,omitempty"`
}

func (d *details) eventsPage(r *http.Request) listing[event] { return d.eventsOf(r.Context(), "") }

// eventsOf lists the latest events of a unit or, for the empty name, of the cluster. The latest is first.
func (d *details) eventsOf(ctx context.Context, unit string) listing[event] {
	found, err := d.events.get(ctx, unit)
	if err != nil {
		return failedListing[event](err)
	}
	var list listing[event]
	for _, e := range slices.Backward(found.Events) {
		list.Items = append(list.Items, event{e.At, label{e.Headline, e.Tone}, e.Prose(words.PublicIn("events", e.Cause)), e.Unit})
	}
	if found.Truncated {
		list.Note = referral("For earlier events, run ", "stewardd events -n 0")
	}
	return list
}

package codec

import (
	"encoding/json"

	"steward/internal/record"
	"steward/manifest/diag"
)

// maxReasonSize is for a reason that is kept for weeks, among thousands of others.
const maxReasonSize = 1000

// Brief returns a reason as an event or a deployment keeps it: with no quote, and as a clipped sentence if it is large.
func Brief(r record.Reason) record.Reason {
	r = r.Unquoted()
	if encoded, _ := json.Marshal(r); len(encoded) > maxReasonSize {
		return record.Reason{Code: record.Sentence, Detail: diag.Clip(sentence(r))}
	}
	return r
}

type eventForm struct {
	record.Event
	Sentence string `json:"sentence,omitempty"`
}

// Event encodes an event. Text that is too long loses its middle.
func Event(e record.Event) []byte {
	for _, text := range []*string{&e.Unit, &e.Machine, &e.Subject, &e.Command} {
		*text = diag.Clip(*text)
	}
	e.Reason = Brief(e.Reason)
	return encode(eventForm{e, diag.Clip(sentence(e.Reason))})
}

// DecodeEvent is the inverse of [Event]. It reports false for a value that is damaged, or of a later format.
func DecodeEvent(data []byte) (record.Event, bool) {
	stored, damage := decode[eventForm](record.Key{Kind: record.LoggedKind}, data)
	e := stored.Event
	e.Reason = reasonOf(e.Reason, stored.Sentence)
	return e, damage.IsZero() && e.Kind != ""
}

type deploymentForm struct {
	record.Deployment
	Sentences []string `json:"problems,omitempty"`
}

// Deployment encodes an entry of the history.
func Deployment(d record.Deployment) []byte { return encode(deploymentForm{d, sentences(d.Reasons)}) }

func (f deploymentForm) record() record.Deployment {
	d := f.Deployment
	d.Reasons = reasonsOf(d.Reasons, f.Sentences)
	return d
}

// Bookmark encodes how far a task has got.
func Bookmark(b record.Bookmark) []byte { return encode(b) }

// ClusterName encodes what the cluster is called.
func ClusterName(name record.ClusterName) []byte { return encode(name) }

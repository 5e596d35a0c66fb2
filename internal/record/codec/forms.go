package codec

import (
	"slices"

	"steward/internal/record"
	"steward/internal/words"
)

// Each reason is stored twice: as a value, and as a sentence under the name that format 1 gives it. A
// reader that does not know the value's code, or finds no value because an older leader has rewritten
// the record, takes the sentence. Neither form has the reason's quotes.

func sentence(r record.Reason) string { return words.Sentence(r.Unquoted()) }

func sentences(reasons []record.Reason) []string { return words.Sentences(record.Unquoted(reasons)) }

func reasonOf(value record.Reason, sentence string) record.Reason {
	if sentence == "" || words.Knows(value) {
		return value
	}
	return record.Reason{Code: record.Sentence, Detail: sentence}
}

func reasonsOf(values []record.Reason, sentences []string) []record.Reason {
	if len(values) != len(sentences) {
		values = make([]record.Reason, len(sentences))
	}
	var reasons []record.Reason
	for i, value := range values {
		reasons = append(reasons, reasonOf(value, sentences[i]))
	}
	return reasons
}

// machineForm has the departure as two flags. Its fence delay includes the longest time for ExecStopPost=,
// so that a leader which knows nothing of those times waits them out too.
type machineForm struct {
	record.Machine
	ProblemSentences []string `json:"problems,omitempty"`
	Stopped          bool     `json:"stopped,omitempty"`
	Left             bool     `json:"left,omitempty"`
}

func machineFormOf(m record.Machine) machineForm {
	f := machineForm{m, sentences(m.Problems), m.Departure == record.DaemonStopped, m.Departure == record.ShutDown}
	f.Departure = record.Unannounced
	f.FenceDelay += m.StopPost.Longest()
	return f
}

func (f machineForm) record() record.Machine {
	m := f.Machine
	m.FenceDelay -= m.StopPost.Longest()
	m.Problems = reasonsOf(m.Problems, f.ProblemSentences)
	switch {
	case f.Left:
		m.Departure = record.ShutDown
	case f.Stopped:
		m.Departure = record.DaemonStopped
	}
	return m
}

type headForm struct {
	record.Head
	RefusalForm   *refusalForm `json:"refusal,omitempty"`
	FetchSentence string       `json:"fetchError,omitempty"`
}

type refusalForm struct {
	record.Refusal
	Sentences []string `json:"problems"`
}

func headFormOf(h record.Head) headForm {
	f := headForm{Head: h, FetchSentence: sentence(h.FetchError)}
	if h.Refusal != nil {
		f.RefusalForm = &refusalForm{*h.Refusal, sentences(h.Refusal.Reasons)}
	}
	return f
}

func (f headForm) record() record.Head {
	h := f.Head
	h.FetchError = reasonOf(h.FetchError, f.FetchSentence)
	if stored := f.RefusalForm; stored != nil {
		h.Refusal = &record.Refusal{Held: stored.Held, Reasons: reasonsOf(stored.Reasons, stored.Sentences)}
	}
	return h
}

// ReportForm is a report as it is stored, in etcd and in the host's copy under /run.
type ReportForm struct {
	record.Report
	CopyForms       []*copyReportForm `json:"copies"`
	ProblemSentence string            `json:"problem,omitempty"`
}

// copyReportForm has the hash of an unbound copy under a name of its own. In format 1, a hash under the
// usual name tells the leader that the copy is bound to the guard.
type copyReportForm struct {
	record.CopyReport
	Sentence    string `json:"reason,omitempty"`
	UnboundHash string `json:"unboundHash,omitempty"`
}

// ReportFormOf returns a report's stored form.
func ReportFormOf(r record.Report) ReportForm {
	f := ReportForm{Report: r, ProblemSentence: sentence(r.Problem)}
	for _, c := range r.Copies {
		stored := copyReportForm{CopyReport: c, Sentence: sentence(c.Reason)}
		if c.Unbound {
			stored.UnboundHash = c.Hash
			stored.Hash = ""
		}
		f.CopyForms = append(f.CopyForms, &stored)
	}
	return f
}

// Record is the inverse of [ReportFormOf].
func (f ReportForm) Record() record.Report {
	r := f.Report
	r.Problem = reasonOf(r.Problem, f.ProblemSentence)
	r.Copies = slices.Grow([]record.CopyReport(nil), len(f.CopyForms))
	for _, stored := range f.CopyForms {
		if stored == nil {
			continue // JSON allows null, which stands for no copy.
		}
		c := stored.CopyReport
		c.Reason = reasonOf(c.Reason, stored.Sentence)
		if c.Unbound {
			c.Hash = stored.UnboundHash
		}
		r.Copies = append(r.Copies, c)
	}
	return r
}

// rolloutForm can do without the phase, which an older leader drops: the failure tells the failed
// phases, and the planner finds again whether a version is proven.
type rolloutForm struct {
	record.Rollout
	FailureForm *failureForm `json:"failure,omitempty"`
}

type failureForm struct {
	record.Failure
	Sentence   string `json:"reason"`
	RolledBack bool   `json:"rolledBack,omitempty"`
}

func rolloutFormOf(r record.Rollout) rolloutForm {
	f := rolloutForm{Rollout: r}
	if r.Failure != nil {
		f.FailureForm = &failureForm{*r.Failure, sentence(r.Failure.Reason), r.Phase == record.RolledBack}
	}
	return f
}

func (f rolloutForm) record() record.Rollout {
	r, stored := f.Rollout, f.FailureForm
	if stored == nil {
		if r.Phase != record.Rolling && r.Phase != record.AwaitingPromotion {
			r.Phase = record.Canary
		}
		return r
	}
	r.Failure = &stored.Failure
	r.Failure.Reason = reasonOf(stored.Reason, stored.Sentence)
	r.Phase = record.Halted
	if stored.RolledBack {
		r.Phase = record.RolledBack
	}
	return r
}

package record

import (
	"crypto/ed25519"
	"time"
)

// AnswersLogs is the reading of the journal for an [Ask], and the reporting of [Report.Former].
const AnswersLogs Feature = "answers-logs"

// LogQuery says which lines of a machine's journal are wanted.
type LogQuery struct {
	// Units are globs.
	Units []string `json:"units"`
	// Last, unless it is 0, leaves out all but so many of the lines that are there already.
	Last int `json:"last,omitempty"`
	// Within, unless it is 0, leaves out older lines. It is a length of time, so that clocks need not agree.
	Within time.Duration `json:"within,omitempty"`
	// After leaves out the lines up to a time that an earlier answer has given.
	After time.Time `json:"after,omitzero"`
	// Follow asks for new lines too, for as long as the reader stays.
	Follow bool `json:"follow,omitempty"`
	// Failure asks for the lines that led up to a unit's latest failure, whatever has run since.
	Failure bool `json:"failure,omitempty"`
}

// Ask has a machine connect to another and send it lines of its journal, so that no line passes through the store.
// Its key is named "MACHINE/ID", and lasts only until the machine has connected.
type Ask struct {
	Query LogQuery `json:"query"`
	// AnswerTo is where to connect. Authorities verify it if it has no pin.
	AnswerTo    Endpoint            `json:"answerTo"`
	Authorities []ed25519.PublicKey `json:"authorities,omitempty"`
}

// AskKey is the key of an ask. With no ID, it stands for all that are made of a machine.
func AskKey(machine, id string) Key { return AskKind.Of(machine + "/" + id) }

package record

// The reasons that say what waits for the end of a recovery.
const (
	// MovesAtResume says that a copy stays on Machine until then.
	MovesAtResume Code = "moves-at-resume"
	// ResumeWouldStop has in Names the first of Total units that would lose a copy.
	ResumeWouldStop Code = "resume-would-stop"
	// ResumeWouldMove has in Names the first of Total units that would move.
	ResumeWouldMove Code = "resume-would-move"
	// ResumeWouldSet says that Total machines, the first of which are in Names, would get the key=value in
	// Value. Its cause, if they have another value now, is RunsWith.
	ResumeWouldSet Code = "resume-would-set"
	// ResumeWouldUnset says that those machines would lose the key=value in Value.
	ResumeWouldUnset Code = "resume-would-unset"
	// RunsWith has a machine's present key=value in Value.
	RunsWith Code = "runs-with"
	// MoreAtResume stands for Count changes of metadata that are not listed.
	MoreAtResume Code = "more-at-resume"
	// SetAgainFirst ends a list of changes of metadata, and says how to prevent them.
	SetAgainFirst Code = "set-again-first"
)

package record

// The reasons why a host that joined by token takes nothing new.
const (
	// ShutOut says that the machine has been revoked.
	ShutOut Code = "shut-out"
	// UnvouchedMetadata says that the store has lost some of the metadata which the machine says that it had.
	UnvouchedMetadata Code = "unvouched-metadata"
)

// HasNotActed says that a host which joined by token has yet to report on its latest assignment.
const HasNotActed Code = "has-not-acted"

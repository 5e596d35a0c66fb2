package record

// OrderlyShutdown is a leader's answering of a machine that says that its host is about to shut down.
const OrderlyShutdown Feature = "orderly-shutdown"

// ShutdownStage is how far a host has got with handing over before it shuts down. The host moves from one
// stage to the next by its own clock, and keeps its copies running throughout.
type ShutdownStage string

// The stages, in the order in which a host passes through them.
const (
	// NotShuttingDown is also what a host of the first release always says.
	NotShuttingDown ShutdownStage = ""
	// StartingSuccessors asks the leader to start the machine's replicas elsewhere.
	StartingSuccessors ShutdownStage = "starting-successors"
	// WithdrawingAddresses asks the leader to take all the machine's addresses out of every list.
	WithdrawingAddresses ShutdownStage = "withdrawing-addresses"
)

// ShutdownAnswer is the leader's answer to a machine that is shutting down. It is zero for any other.
type ShutdownAnswer struct {
	// Stage is the one that the leader last saw.
	Stage ShutdownStage `json:"stage"`
	// Done says that the stage has nothing left that is worth waiting for.
	Done bool `json:"done,omitempty"`
}

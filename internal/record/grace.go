package record

import "time"

// Graces is a machine's lengthening of its fence while the store has the grace key.
const Graces Feature = "graces"

const (
	// GraceDelay is the fence delay of a machine that has taken up a grace.
	GraceDelay = 5 * time.Minute
	// GraceLease is the life of the grace key, whose lease nobody renews. No lease lapses without a quorum,
	// and each starts again with one, so the key lasts through the outage and for this long after it.
	GraceLease = 12 * time.Second
)

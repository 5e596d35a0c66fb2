package record

import "time"

// Intent holds operators' requests to the leader, which removes each when it has been met.
type Intent struct {
	// Sync counts the requests to fetch now.
	Sync  int64  `json:"sync,omitempty"`
	Moves []Move `json:"moves,omitempty"`
	// Resumed is the epoch whose recovery an operator has ended.
	Resumed int64 `json:"resumed,omitempty"`
	// Approved is a held commit that may be applied.
	Approved string `json:"approved,omitempty"`
	// Restarts are the units and templates that the leader has yet to begin restarting.
	Restarts []string `json:"restarts,omitempty"`
	// Promotions are the families whose rollouts are to go on. The leader drops one whose rollout awaits none.
	Promotions []string `json:"promotions,omitempty"`
	Pause      *Pause   `json:"pause,omitempty"`
}

// Move takes a unit from one machine to another.
type Move struct {
	Unit string `json:"unit"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Pause keeps new commits waiting.
type Pause struct {
	By string `json:"by"`
	// Note is the operator's own reason.
	Note  string    `json:"reason"`
	Since time.Time `json:"since"`
	// Until is zero for a pause that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

// InForce reports whether there is a pause that has not run out.
func (p *Pause) InForce(now time.Time) bool {
	return p != nil && (p.Until.IsZero() || now.Before(p.Until))
}

// Reason describes the pause.
func (p *Pause) Reason() Reason {
	return Reason{Code: Paused, Names: []string{p.By}, Value: p.Note, Until: p.Until}
}

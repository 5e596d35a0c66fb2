package record

import "time"

// Role is what the holder of a token may do.
type Role string

// The roles.
const (
	// ReadRole changes nothing.
	ReadRole Role = "read"
	// OperateRole also steers the cluster.
	OperateRole Role = "operate"
	// MachineRole lets hosts join, and nothing else.
	MachineRole Role = "machine"
)

// Token is what the store has of a token. Its secret cannot be found from this.
type Token struct {
	// Hash is the SHA-256 of the secret, in hex.
	Hash string `json:"hash"`
	Role Role   `json:"role"`
	// By says who made it.
	By      string    `json:"by"`
	Created time.Time `json:"created"`
	// Expires is zero for a token that lasts until it is revoked.
	Expires time.Time `json:"expires,omitzero"`
	// LastUsed is zero until the token is used, and is then brought up to date at most once a minute.
	LastUsed time.Time `json:"lastUsed,omitzero"`
	// Names are globs for the hosts that a machine token admits. With none, it admits any.
	Names []string `json:"names,omitempty"`
	// Metadata is what a machine token grants those hosts.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Expired reports whether the token has run out.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// Endpoint is where the API answers from the network, and how to tell that it is steward's.
type Endpoint struct {
	// Address is HOST:PORT.
	Address string `json:"address"`
	// Pin is the SHA-256 of the public key in the certificate of a --listen, in hex. It is empty for the port of a
	// server, whose certificate comes from the cluster key.
	Pin string `json:"pin,omitempty"`
	// Name is a name in the certificate of a --listen. Another key will do for it, if the client's system trusts its issuer.
	Name string `json:"name,omitempty"`
}

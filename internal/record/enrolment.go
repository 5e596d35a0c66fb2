package record

import "time"

// AdmitsHosts is the enrolling of hosts that show a machine token, and the confining of them to their own records.
const AdmitsHosts Feature = "admits-hosts"

// Enrolment is what the cluster says of a host that joined by token. That host cannot write it. A machine
// with no enrolment holds the cluster key. An enrolment outlasts the forgetting of its machine.
type Enrolment struct {
	// Key is the SHA-256 of the host's public key, in hex.
	Key string `json:"key"`
	// Token names the token that admitted the host, which may be long gone.
	Token string `json:"token"`
	// Metadata is what that token granted, roles included.
	Metadata map[string]string `json:"metadata,omitempty"`
	Created  time.Time         `json:"created"`
	// Restored says that the store had lost the enrolment, and has it again from the host's certificate.
	Restored bool `json:"restored,omitempty"`
	// Revoked is when the host was shut out, or zero.
	Revoked time.Time `json:"revoked,omitzero"`
	// Former has the keys of the latest hosts that had the name before. None of them may come back.
	Former []string `json:"former,omitempty"`
}

// EnrolmentChanges replace the enrolments of some names. One that is nil is deleted.
type EnrolmentChanges map[string]*Enrolment

// IsRevoked reports whether the host has been shut out.
func (e Enrolment) IsRevoked() bool { return !e.Revoked.IsZero() }

// Admits reports whether the holder of a key is this host, and still a member. A zero enrolment admits nobody.
// A host whose enrolment the store has lost asks a server's API to write it again, so etcd need not admit it meanwhile.
func (e Enrolment) Admits(key string) bool { return key != "" && e.Key == key && !e.IsRevoked() }

// IsEnrolled reports whether a machine joined by token. That holds too if its enrolment is revoked or cannot be decoded.
func (s *State) IsEnrolled(name string) bool {
	_, enrolled := s.Enrolments[name]
	return enrolled
}

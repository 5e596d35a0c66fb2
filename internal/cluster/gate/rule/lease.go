package rule

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// serialBits of a lease's ID tell one host's leases apart. The 39 bits above them say whose it is.
const serialBits = 24

// LeaseRange is the IDs that the leases of one host have.
//
// etcd records no owner for a lease, so the servers put the owner in the ID. Ownership then holds on every
// server and through a restart, with nothing stored.
type LeaseRange int64

// Leases is the host's own range. It depends on the nanosecond of the enrolment, so that a host cannot
// choose a name or a key that would give it another's.
func (h Host) Leases() LeaseRange {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", h.Name, h.Key, h.Created.UnixNano()))
	owner := binary.BigEndian.Uint64(digest[:]) >> (serialBits + 1) // etcd takes only positive IDs.
	return LeaseRange(max(owner, 1))
}

// Has reports whether a lease is in the range.
func (r LeaseRange) Has(id int64) bool { return id>>serialBits == int64(r) }

// Pick returns the ID in the range that a random number selects.
func (r LeaseRange) Pick(random uint32) int64 {
	return int64(r)<<serialBits | int64(random%(1<<serialBits))
}

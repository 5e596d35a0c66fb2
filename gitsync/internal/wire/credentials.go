package wire

import (
	"crypto/sha256"

	"steward/gitsync/internal/failure"
	"steward/gitsync/internal/hostfile"
)

// A Fingerprint stands for the content of the files that the client and the server are authenticated with.
// It changes when one is edited, replaced, added or removed, but not when one is written again as it was.
type Fingerprint [sha256.Size]byte

// Credentials reads the files and returns their fingerprint. A failure that they caused may end when that changes.
func (c *Client) Credentials() Fingerprint {
	var digests []byte
	for _, file := range c.transport.credentialFiles() {
		text, _ := hostfile.Read(file) // A pull says what is wrong with it.
		digest := sha256.Sum256([]byte(text))
		digests = append(digests, digest[:]...)
	}
	return sha256.Sum256(digests)
}

// renewTransport replaces the transport if the credentials have changed since it was made, because it
// keeps a connection, a TLS session and authorities that rest on the old ones.
func (c *Client) renewTransport() error {
	credentials := c.Credentials()
	if credentials == c.madeWith {
		return nil
	}
	renewed, err := newTransport(c.cfg)
	if err != nil {
		return failure.Errorf(failure.Settings, "%w", err)
	}
	c.transport.closeIdle()
	c.transport = renewed
	c.madeWith = credentials
	return nil
}

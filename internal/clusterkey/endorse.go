package clusterkey

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"slices"
)

// maxEndorsements is how many changes of the key a host can miss, and still recognize the servers.
const maxEndorsements = 16

// An Endorsement is the certificate of a newer key's authority, signed by an older key's. It is no secret.
type Endorsement []byte

func endorse(older, newer authority) (Endorsement, error) {
	return x509.CreateCertificate(rand.Reader, newer.cert, older.cert, newer.signer.Public(), older.signer)
}

// AddEndorsements has the API show those of earlier changes of the key, besides that of a change which is under
// way. It returns them all, oldest first, for the caller to keep. It must come before [Key.APIServerTLS].
func (k *Key) AddEndorsements(earlier []Endorsement) []Endorsement {
	all := slices.Clone(earlier)
	for _, e := range k.endorsements {
		if !slices.ContainsFunc(all, func(known Endorsement) bool { return bytes.Equal(known, e) }) {
			all = append(all, e)
		}
	}
	k.endorsements = all[max(0, len(all)-maxEndorsements):]
	return k.endorsements
}

// EndorsedAPIClientTLS is [APIClientTLS], except that it also trusts the keys which have replaced those of the authorities.
func EndorsedAPIClientTLS(authorities []ed25519.PublicKey) *tls.Config {
	settings := APIClientTLS(authorities)
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		trusted := slices.Clone(authorities)
		for _, endorsement := range state.PeerCertificates[1:] {
			newer, isEd25519 := endorsement.PublicKey.(ed25519.PublicKey)
			if isEd25519 && endorsement.IsCA && isSignedByAny(endorsement, trusted) {
				trusted = append(trusted, newer)
			}
		}
		return verifyServer(state.PeerCertificates[0], trusted)
	}
	return settings
}

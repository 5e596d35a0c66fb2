package clusterkey

import (
	"crypto/ed25519"
	"crypto/tls"
	"slices"
)

// APIName is the server name that a client asks for on a server's port when it wants the API, and not etcd.
const APIName = "api.steward.invalid"

// Authorities returns the public keys that sign the machines' certificates. They are no secret.
func (k *Key) Authorities() []ed25519.PublicKey { return slices.Clone(k.authorityKeys) }

// APIServerTLS returns the settings for clients that hold no key, and that prove themselves in each request.
func (k *Key) APIServerTLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{k.cert}, SessionTicketsDisabled: true}
}

// APIClientTLS returns the settings for asking a server for the API, given [Key.Authorities].
func APIClientTLS(authorities []ed25519.PublicKey) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         APIName,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies
		VerifyConnection: func(state tls.ConnectionState) error {
			server := state.PeerCertificates[0]
			hasSigned := func(key ed25519.PublicKey) bool {
				return ed25519.Verify(key, server.RawTBSCertificate, server.Signature)
			}
			if !slices.ContainsFunc(authorities, hasSigned) || server.VerifyHostname(ServerName) != nil {
				return ErrOtherKey
			}
			return nil
		},
	}
}

package clusterkey

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"slices"
)

// APIName is the server name that a client asks for on a server's port when it wants the API, and not etcd.
const APIName = "api.steward.invalid"

// Authorities returns the public keys that sign the machines' certificates. They are no secret.
func (k *Key) Authorities() []ed25519.PublicKey { return slices.Clone(k.authorityKeys) }

// Certificate returns the one that this process shows, in DER.
func (k *Key) Certificate() []byte { return k.cert.Certificate[0] }

// APIServerTLS returns the settings for clients that hold no key, and that prove themselves in each request.
func (k *Key) APIServerTLS() *tls.Config {
	cert := k.cert
	cert.Certificate = slices.Clone(cert.Certificate)
	for _, e := range k.endorsements {
		cert.Certificate = append(cert.Certificate, e)
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true}
}

// APIClientTLS returns the settings for asking a server for the API, given [Key.Authorities].
func APIClientTLS(authorities []ed25519.PublicKey) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         APIName,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyServer(state.PeerCertificates[0], authorities) },
	}
}

func verifyServer(server *x509.Certificate, authorities []ed25519.PublicKey) error {
	if !isSignedByAny(server, authorities) || server.VerifyHostname(ServerName) != nil {
		return ErrOtherKey
	}
	return nil
}

func isSignedByAny(cert *x509.Certificate, keys []ed25519.PublicKey) bool {
	return slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, cert.RawTBSCertificate, cert.Signature) })
}

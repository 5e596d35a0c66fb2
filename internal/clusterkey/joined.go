package clusterkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"net/url"
)

// ErrNotJoined is why a certificate does not pass for a joined host's.
var ErrNotJoined = errors.New("it is no certificate that this cluster has given to a joined host")

// Joined is what the certificate of a host that joined by token says.
type Joined struct {
	Name      string
	PublicKey ed25519.PublicKey
	// Token and Metadata repeat the host's enrolment, so that a store which has lost that can have it again.
	Token    string
	Metadata map[string]string
}

// KeyDigest stands for the host's public key in its enrolment.
func (j Joined) KeyDigest() string { return fmt.Sprintf("%x", sha256.Sum256(j.PublicKey)) }

// IssueJoined returns a joined host's certificate, in DER. Its authority is not the one that servers, peers and
// holders of the key are verified with, so it can pass for none of those. The same host gets the same bytes.
func (k *Key) IssueJoined(host Joined) ([]byte, error) {
	granted := url.Values{}
	for key, value := range host.Metadata {
		granted.Set(key, value)
	}
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes(host.PublicKey[:16]),
		Subject:      pkix.Name{CommonName: host.Name},
		URIs:         []*url.URL{{Scheme: "steward", Path: "/" + host.Token, RawQuery: granted.Encode()}},
		NotBefore:    notBefore,
		NotAfter:     notAfter,
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, k.forJoined[0].cert, host.PublicKey, k.forJoined[0].signer)
}

// VerifyJoined reads a certificate that [Key.IssueJoined] has made with any of the trusted keys. Whether the
// host is still a member is for its enrolment to say.
func (k *Key) VerifyJoined(cert *x509.Certificate) (Joined, error) {
	for _, a := range k.forJoined {
		if cert.CheckSignatureFrom(a.cert) == nil {
			return ReadJoined(cert)
		}
	}
	return Joined{}, ErrNotJoined
}

// ReadJoined says what a joined host's certificate claims, whoever has signed it.
func ReadJoined(cert *x509.Certificate) (Joined, error) {
	public, isEd25519 := cert.PublicKey.(ed25519.PublicKey)
	if !isEd25519 || len(cert.URIs) != 1 || cert.URIs[0].Path == "" {
		return Joined{}, ErrNotJoined
	}
	grant := cert.URIs[0]
	host := Joined{Name: cert.Subject.CommonName, PublicKey: public, Token: grant.Path[1:]}
	for key, values := range grant.Query() {
		if host.Metadata == nil {
			host.Metadata = map[string]string{}
		}
		host.Metadata[key] = values[0]
	}
	return host, nil
}

// IsHeldBy reports whether a certificate is that of a holder of the cluster key.
func (k *Key) IsHeldBy(cert *x509.Certificate) bool {
	_, err := cert.Verify(x509.VerifyOptions{Roots: k.authorities, DNSName: ServerName})
	return err == nil
}

// ServerTLSWithJoined returns the settings for a listener that admits joined hosts as well as holders of the key.
// Both have verified chains, so [Key.IsHeldBy] and [Key.VerifyJoined] must tell them apart.
func (k *Key) ServerTLSWithJoined() *tls.Config {
	settings := k.ServerTLS()
	settings.ClientCAs = k.authorities.Clone()
	for _, a := range k.forJoined {
		settings.ClientCAs.AddCert(a.cert)
	}
	return settings
}

// JoinedClientTLS returns the settings with which a joined host dials etcd, given [Key.Authorities].
func JoinedClientTLS(certificate []byte, private ed25519.PrivateKey, authorities []ed25519.PublicKey) *tls.Config {
	settings := APIClientTLS(authorities)
	settings.ServerName = ""
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}, nil
	}
	return settings
}

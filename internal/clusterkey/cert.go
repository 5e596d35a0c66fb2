package clusterkey

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"
)

// ServerName is the name in every certificate. Holding the key is a machine's
// whole identity, so the address that it is dialled by plays no part.
const ServerName = "steward"

// ErrOtherKey is why a handshake fails with a server whose key is not trusted here.
var ErrOtherKey = errors.New("it has another cluster key")

// Certificates are valid at any time that a wrong clock may show.
var (
	notBefore = time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC)
	notAfter  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// Key is this host's certificate and the authorities that it trusts.
type Key struct {
	cert           tls.Certificate
	authorities    *x509.CertPool
	authoritiesPEM []byte
	authorityKeys  []ed25519.PublicKey
	// forJoined has an authority for joined hosts from each secret. The first signs.
	forJoined []authority
	// endorsements lead from earlier keys to the newest, oldest first.
	endorsements []Endorsement
}

// An authority signs certificates.
type authority struct {
	cert   *x509.Certificate
	signer ed25519.PrivateKey
}

// A purpose sets one of a secret's authorities apart from the other. Its texts never change.
type purpose struct{ label, name string }

var (
	forKeyHolders  = purpose{"steward certificate authority 1", "steward cluster"}
	forJoinedHosts = purpose{"steward authority for joined hosts 1", "steward joined hosts"}
)

// ClientTLS returns the settings for dialling a server by any address or name.
func (k *Key) ClientTLS() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{k.cert},
		// gRPC overwrites ServerName with the address dialled, so the
		// standard check gives way to one that ignores the address.
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection verifies
		VerifyConnection: func(state tls.ConnectionState) error {
			if !k.IsHeldBy(state.PeerCertificates[0]) {
				return ErrOtherKey
			}
			return nil
		},
	}
}

// ServerTLS returns the settings for a listener that admits only holders of the key.
func (k *Key) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{k.cert},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    k.authorities,
	}
}

// PEM returns this host's certificate with its private key, and the trusted
// authorities, for libraries that take nothing but files.
func (k *Key) PEM() (identity, authorities []byte, err error) {
	private, err := x509.MarshalPKCS8PrivateKey(k.cert.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	identity = slices.Concat(encodePEM("CERTIFICATE", k.cert.Certificate[0]), encodePEM("PRIVATE KEY", private))
	return identity, slices.Clone(k.authoritiesPEM), nil
}

// String keeps the private key out of anything that prints a Key.
func (*Key) String() string { return "(cluster key)" }

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// derive trusts the authority of every secret, and has the first one sign a new certificate for this host.
func derive(secrets []secret) (*Key, error) {
	k := &Key{authorities: x509.NewCertPool()}
	bySerial := map[int]authority{}
	for i, s := range secrets {
		ca, holdersErr := deriveAuthority(s, forKeyHolders)
		joined, joinedErr := deriveAuthority(s, forJoinedHosts)
		err := errors.Join(holdersErr, joinedErr)
		if err == nil && i == 0 {
			k.cert, err = issueCertificate(ca)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot derive certificates from the cluster key: %w", err)
		}
		k.authorities.AddCert(ca.cert)
		k.authorityKeys = append(k.authorityKeys, ca.signer.Public().(ed25519.PublicKey))
		k.authoritiesPEM = append(k.authoritiesPEM, encodePEM("CERTIFICATE", ca.cert.Raw)...)
		k.forJoined = append(k.forJoined, joined)
		bySerial[s.serial] = ca
	}
	serials := slices.Sorted(maps.Keys(bySerial))
	for i, newer := range serials[1:] {
		e, err := endorse(bySerial[serials[i]], bySerial[newer])
		if err != nil {
			return nil, fmt.Errorf("cannot endorse the new cluster key: %w", err)
		}
		k.endorsements = append(k.endorsements, e)
	}
	return k, nil
}

// deriveAuthority gives the same certificate on every host that holds s.
func deriveAuthority(s secret, p purpose) (authority, error) {
	seed, err := hkdf.Key(sha256.New, s.bytes, nil, p.label, ed25519.SeedSize)
	if err != nil {
		return authority{}, err
	}
	signer := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		Subject:               pkix.Name{CommonName: p.name},
		NotBefore:             notBefore,
		NotAfter:              notAfter,
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
	if err != nil {
		return authority{}, err
	}
	ca, err := x509.ParseCertificate(der)
	return authority{ca, signer}, err
}

func issueCertificate(ca authority) (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return tls.Certificate{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: ServerName},
		DNSNames:    []string{ServerName},
		NotBefore:   notBefore,
		NotAfter:    notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca.cert, public, ca.signer)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

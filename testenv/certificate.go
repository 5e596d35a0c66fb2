package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// A certificate identifies [HubIP], on the word of an authority of its own.
// Its fields are PEM.
type certificate struct {
	authority, cert, key []byte
}

func (e *Env) newCertificate() certificate {
	e.t.Helper()
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	e.check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	e.check(err)

	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "testenv authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "testenv server"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.ParseIP(HubIP)}, KeyUsage: x509.KeyUsageDigitalSignature,
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	e.check(err)
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), authorityKey)
	e.check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	e.check(err)
	return certificate{
		authority: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}),
		cert:      pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leafDER}),
		key:       pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
}

// WriteCertificate gives the host a certificate that no system trusts, and its key.
func (h *Host) WriteCertificate(certFile, keyFile string) {
	h.env.t.Helper()
	c := h.env.newCertificate()
	h.WriteFile(certFile, string(c.cert), 0o644)
	h.WriteFile(keyFile, string(c.key), 0o600)
}

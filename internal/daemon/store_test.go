package daemon

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"steward/internal/config"
)

// writeKeyPair puts a new certificate and its key in one file, and returns the certificate.
func writeKeyPair(t *testing.T, path string) []byte {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	cert, certErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(keyErr, certErr, marshalErr, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return cert
}

func TestARenewedClientCertificateIsShownToEtcd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "client.pem")
	settings := &config.Config{EtcdCertFile: path, EtcdKeyFile: path}
	if _, err := externalEtcd(settings); err == nil {
		t.Error("a missing certificate is not noticed at the start")
	}
	writeKeyPair(t, path)
	etcd, err := externalEtcd(settings)
	if err != nil {
		t.Fatal(err)
	}
	renewed := writeKeyPair(t, path)
	if shown, err := etcd.TLS.GetClientCertificate(nil); err != nil || !bytes.Equal(shown.Certificate[0], renewed) {
		t.Errorf("the next connection does not get the renewed certificate: %v", err)
	}
}

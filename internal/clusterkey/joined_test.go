package clusterkey

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"reflect"
	"testing"
)

func TestJoinedCertificateSaysWhatWasGrantedAndPassesForNothingElse(t *testing.T) {
	path, _ := generate(t)
	otherPath, _ := generate(t)
	key := load(t, path)
	public, _, _ := ed25519.GenerateKey(nil)
	host := Joined{Name: ServerName, PublicKey: public, Token: "al@x", Metadata: map[string]string{"role": "a,b", "k/é": "x y&z=%", "empty": ""}}
	der, err := key.IssueJoined(host)
	must(t, err)
	cert, err := x509.ParseCertificate(der)
	must(t, err)
	if got, err := key.VerifyJoined(cert); err != nil || !reflect.DeepEqual(got, host) {
		t.Errorf("got %+v, %v", got, err)
	}
	if again, _ := load(t, path).IssueJoined(host); !bytes.Equal(der, again) {
		t.Error("another server issues other bytes")
	}
	if key.IsHeldBy(cert) || verifyServer(cert, key.Authorities()) == nil {
		t.Error("it passes for a holder of the key")
	}
	if _, err := load(t, otherPath).VerifyJoined(cert); err == nil {
		t.Error("another cluster takes it")
	}
}

func TestEndorsementsLeadOnlyForwards(t *testing.T) {
	path, _ := generate(t)
	otherPath, _ := generate(t)
	first := load(t, path)
	key := first
	var kept []Endorsement
	for range 2 {
		for _, step := range []func(string) error{Add, Promote, Retire} {
			must(t, step(path))
			key = load(t, path)
			kept = key.AddEndorsements(kept)
		}
	}
	verify := func(client *tls.Config, server *Key) error {
		chain, err := x509.ParseCertificates(bytes.Join(server.APIServerTLS().Certificates[0].Certificate, nil))
		must(t, err)
		return client.VerifyConnection(tls.ConnectionState{PeerCertificates: chain})
	}
	if len(kept) != 2 {
		t.Errorf("two changes leave %d endorsements", len(kept))
	}
	must(t, verify(EndorsedAPIClientTLS(first.Authorities()), key))
	if verify(APIClientTLS(first.Authorities()), key) == nil {
		t.Error("a token outlasts its key")
	}
	for name, server := range map[string]*Key{"a retired key": first, "a stranger": load(t, otherPath)} {
		server.AddEndorsements(kept)
		if verify(EndorsedAPIClientTLS(key.Authorities()), server) == nil {
			t.Errorf("%s passes with the endorsements", name)
		}
	}
}

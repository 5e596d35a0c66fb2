// Package enrol decides which hosts may join by token, and keeps what a server must know of them.
//
// A host sends the same request whether it is new, asks after changes, or has been lost by the store. [Decide]
// tells which it is, and the answer is always a [Welcome]. So a request whose answer is lost can be sent again.
package enrol

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"

	"steward/internal/clusterkey"
	"steward/internal/token"
	"steward/manifest/metadata"
)

const (
	// Path is where a host sends its request, with POST.
	Path = "/v1/enrolment"
	// ProofHeader holds what [Prove] returns, in every request of a host to a server's API.
	ProofHeader = "Steward-Host"
	// IdentityFile is where a host keeps its key and its certificate, in its state directory.
	IdentityFile = "identity.json"

	proofLabel = "steward joined host 1\x00"
)

// Request is the body of a host's request. A machine token, if the host has one, is sent as any token is.
type Request struct {
	// Certificate is the last that the host was given, if any.
	Certificate []byte `json:"certificate,omitempty"`
}

// Welcome is all that a host needs to reach etcd.
type Welcome struct {
	Certificate []byte        `json:"certificate"`
	Servers     token.Servers `json:"servers"`
}

type proof struct {
	Name      string            `json:"name"`
	PublicKey ed25519.PublicKey `json:"publicKey"`
	Signature []byte            `json:"signature"`
}

// Prove shows one server that the host has its private key. It signs that server's certificate, which is new
// at each of its starts, so no other server takes the proof and no clock plays a part.
func Prove(name string, private ed25519.PrivateKey, serverCertificate []byte) string {
	signature := ed25519.Sign(private, signed(name, serverCertificate))
	data, _ := json.Marshal(proof{name, private.Public().(ed25519.PublicKey), signature}) // It holds nothing that JSON cannot.
	return base64.RawURLEncoding.EncodeToString(data)
}

// Verify returns the name that a proof claims, and the key that it proves. Whether the two go together is for
// the enrolment to say.
func Verify(text string, serverCertificate []byte) (clusterkey.Joined, error) {
	var p proof
	data, err := base64.RawURLEncoding.DecodeString(text)
	isWellFormed := err == nil && json.Unmarshal(data, &p) == nil && len(p.PublicKey) == ed25519.PublicKeySize
	if !isWellFormed || !ed25519.Verify(p.PublicKey, signed(p.Name, serverCertificate), p.Signature) {
		return clusterkey.Joined{}, errors.New("the request does not prove that it comes from the holder of a host's key")
	}
	return clusterkey.Joined{Name: p.Name, PublicKey: p.PublicKey}, metadata.CheckMachineName(p.Name)
}

func signed(name string, serverCertificate []byte) []byte {
	return slices.Concat([]byte(proofLabel+name+"\x00"), serverCertificate)
}

// Package agekey reads the private and public keys that secrets are encrypted with: age's own, and Ed25519 and RSA
// keys of SSH. No error quotes its input, which may be a private key.
package agekey

import (
	"bytes"
	"errors"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// HostKey is the file of the key that a machine uses unless it is given another.
const HostKey = "/etc/ssh/ssh_host_ed25519_key"

var (
	errNoPrivateKey = errors.New("it holds neither age identities nor an Ed25519 or RSA private key of SSH")
	errNoPublicKey  = errors.New("it is no public key of age (age1…) or SSH (ssh-ed25519 …, ssh-rsa …), or is cut short")
)

// Keys are the private keys of one file.
type Keys struct {
	Identities []age.Identity
	// Public has their public keys, each as a line for a list of recipients.
	Public []string
}

// Parse reads a file of private keys. passphrase is asked if an SSH key needs one; if it is nil, such a key is an error.
func Parse(data []byte, passphrase func() ([]byte, error)) (Keys, error) {
	text := bytes.TrimLeft(data, "\ufeff \t\r\n")
	if bytes.HasPrefix(text, []byte("-----BEGIN")) {
		return parseSSH(text, passphrase)
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return Keys{}, errNoPrivateKey
	}
	keys := Keys{Identities: identities}
	for _, identity := range identities {
		switch key := identity.(type) {
		case *age.X25519Identity:
			keys.Public = append(keys.Public, key.Recipient().String())
		case *age.HybridIdentity:
			keys.Public = append(keys.Public, key.Recipient().String())
		}
	}
	return keys, nil
}

func parseSSH(text []byte, passphrase func() ([]byte, error)) (Keys, error) {
	signer, err := ssh.ParsePrivateKey(text)
	if locked, is := errors.AsType[*ssh.PassphraseMissingError](err); is && passphrase != nil && locked.PublicKey != nil {
		identity, err := agessh.NewEncryptedSSHIdentity(locked.PublicKey, text, passphrase)
		return sshKeys(identity, locked.PublicKey, err)
	} else if err != nil {
		return Keys{}, errNoPrivateKey
	}
	identity, err := agessh.ParseIdentity(text)
	return sshKeys(identity, signer.PublicKey(), err)
}

func sshKeys(identity age.Identity, public ssh.PublicKey, err error) (Keys, error) {
	if err != nil {
		return Keys{}, errNoPrivateKey
	}
	return Keys{Identities: []age.Identity{identity}, Public: []string{sshLine(public)}}, nil
}

func sshLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Recipient is a public key.
type Recipient struct {
	age.Recipient
	// Line is the key as [Keys.Public] has it, with no comment.
	Line string
}

// ParseRecipient reads one line of a list of recipients.
func ParseRecipient(line string) (Recipient, error) {
	if strings.ContainsAny(line, "\r\n") {
		return Recipient{}, errNoPublicKey
	}
	if !strings.HasPrefix(line, "ssh-") {
		parsed, err := age.ParseRecipients(strings.NewReader(line)) //nolint:staticcheck // X25519 keys are not post-quantum, but hosts decrypt with them
		if err != nil {
			return Recipient{}, errNoPublicKey
		}
		return Recipient{parsed[0], line}, nil
	}
	key, _, _, _, keyErr := ssh.ParseAuthorizedKey([]byte(line))
	parsed, err := agessh.ParseRecipient(line) //nolint:staticcheck // not post-quantum, but the SSH host key is a machine's default
	if keyErr != nil || err != nil {
		return Recipient{}, errNoPublicKey
	}
	return Recipient{parsed, sshLine(key)}, nil
}

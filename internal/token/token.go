// Package token is the string with which a client reaches the API from any computer: where the servers
// are, how to verify them, and a secret. The store has only the secret's hash.
package token

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"steward/internal/record"
)

const (
	// prefix lets people and secret scanners know a token. Its number is the version of what follows.
	prefix     = "steward1_"
	secretSize = 32
	// maxLength is ample for [maxEndpoints] with the longest names.
	maxLength = 16 << 10
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// Token is all that a client needs.
type Token struct {
	Name    string
	Servers Servers
	secret  []byte
}

// form is a token as its text holds it.
type form struct {
	Name   string `json:"name"`
	Secret []byte `json:"secret"`
	Servers
}

// CheckName says why a token cannot have a name. The error does not repeat a name that may be a token itself.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return errors.New(`a token's name is up to 64 letters, digits and any of "._@-", and begins with a letter or digit, as in ci or alice@laptop`)
	}
	return nil
}

// New makes a token with a new secret.
func New(name string, servers Servers) Token {
	secret := make([]byte, secretSize)
	_, _ = rand.Read(secret) // It is documented never to fail.
	return Token{Name: name, Servers: servers, secret: secret}
}

// Text is the token as its holder keeps it.
func (t Token) Text() string {
	data, _ := json.Marshal(form{t.Name, t.secret, t.Servers}) // It holds nothing that JSON cannot.
	return prefix + base64.RawURLEncoding.EncodeToString(data)
}

// String keeps the secret out of anything that prints a Token.
func (t Token) String() string { return "token " + t.Name }

// Parse is the inverse of [Token.Text]. It passes over what copying adds: quotes, white space and a byte order mark.
// An error quotes nothing, since a damaged token is still mostly a token.
func Parse(text string) (Token, error) {
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\ufeff\"'")
	encoded, isToken := strings.CutPrefix(text, prefix)
	if !isToken || len(encoded) > maxLength {
		return Token{}, fmt.Errorf("it is not what `stewardd token create` prints, which begins with %q", prefix)
	}
	var f form
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(data, &f) != nil || CheckName(f.Name) != nil || len(f.Secret) != secretSize || !f.valid() {
		return Token{}, errors.New("it is damaged or cut short; copy the whole of it again")
	}
	return Token{Name: f.Name, Servers: f.Servers, secret: f.Secret}, nil
}

// Hash is what the store keeps. The secret is random and long, so a quick hash is enough.
func (t Token) Hash() string { return fmt.Sprintf("%x", sha256.Sum256(t.secret)) }

// Matches reports whether this is the token that the store has.
func (t Token) Matches(stored record.Token) bool {
	return subtle.ConstantTimeCompare([]byte(t.Hash()), []byte(stored.Hash)) == 1
}

package assets

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"steward/manifest/diag"
	"steward/manifest/internal/digest"
	"steward/manifest/internal/strs"
	"steward/manifest/internal/tree"
)

// No message in this file may quote a file's content, or an error of age that does: it could be plaintext.

// MaxSecretsSize is systemd's limit for the credentials of one unit together.
const MaxSecretsSize = 1 << 20

const byteOrderMark = "\ufeff"

// Secret returns the ciphertext for an entry of Secrets= at the given position, or reports why it cannot and returns nil.
func (s *Store) Secret(at diag.Position, source string) *Asset {
	it, found := s.locate(at, source, "secret")
	if !found {
		return nil
	}
	if _, known := s.secrets[it.Real]; !known {
		s.readSecret(it, func([]byte) bool { return false })
	}
	return s.secrets[it.Real]
}

// ScanSecrets checks every file in secrets/, also hidden ones and backups, whether or not a unit uses it.
func (s *Store) ScanSecrets(dir tree.Item) {
	dir, ok := s.tree.Folder(dir)
	if !ok {
		return
	}
	s.tree.Walk(dir, func(it tree.Item) {
		it, ok := s.tree.Follow(it)
		if ok && !it.IsDir() {
			s.readSecret(it, func(data []byte) bool { return isHarmless(it, data) })
		}
	})
}

// Ciphertexts returns every secret that has been read, by its real path.
func (s *Store) Ciphertexts() map[string][]byte {
	all := map[string][]byte{}
	for path, asset := range s.secrets {
		if asset != nil {
			all[path] = asset.Data
		}
	}
	return all
}

// readSecret notes a file's ciphertext, or reports the file unless mayBePlain allows its content.
func (s *Store) readSecret(it tree.Item, mayBePlain func(data []byte) bool) {
	data, ok := s.tree.Read(it, 2*MaxSecretsSize) // This leaves room for armor.
	ciphertext, err := readAge(data)
	switch {
	case !ok:
		s.secrets[it.Real] = nil
	case holdsPrivateKey(data):
		s.tree.Errorf(it.At(), "remove it; if it was ever pushed, replace the key and all that it protects", "the file holds a private key")
		s.secrets[it.Real] = nil
	case err == nil:
		s.secrets[it.Real] = &Asset{Data: ciphertext, Digest: digest.Of(ciphertext)}
	case mayBePlain(data):
	case isNamedAsList(it):
		s.tree.Errorf(it.At(), "write one key a line, as age1… or ssh-ed25519 …, and comments on lines that start with #; if the line is a secret and was ever pushed, change it", "the list of recipients has a line that is no public key")
		s.secrets[it.Real] = nil
	default:
		s.tree.Check(it.At(), err)
		s.secrets[it.Real] = nil
	}
}

// keyMarks holds what private keys of age, SSH and PGP have, and what a README that only speaks of them lacks.
var keyMarks = []string{"AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1", "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PuTTY-User-Key-File-"}

func holdsPrivateKey(data []byte) bool {
	return slices.ContainsFunc(keyMarks, func(mark string) bool {
		// A placeholder such as AGE-SECRET-KEY-1... is no key.
		return bytes.Count(data, []byte(mark)) > bytes.Count(data, []byte(mark+"."))
	})
}

func isNamedAsList(it tree.Item) bool {
	return it.Name() == "recipients.txt" || it.Ext() == ".recipients"
}

// isHarmless reports whether a file is one that people keep beside secrets, such as a list of public keys.
func isHarmless(it tree.Item, data []byte) bool {
	if checkoutFiles[it.Name()] || strings.EqualFold(it.Name(), "README") || strings.EqualFold(it.Stem(), "README") && it.Ext() != ".age" {
		return true
	}
	isList := strings.Contains(strings.ToLower(it.Name()), "recipients")
	for line := range strings.Lines(strings.TrimPrefix(string(data), byteOrderMark)) {
		line = strings.TrimSpace(line)
		if strs.HasAnyPrefix(line, "age1", "ssh-ed25519 ", "ssh-rsa ") {
			isList = true
		} else if line != "" && line[0] != '#' {
			return false
		}
	}
	return isList
}

// readAge returns an age file in its binary form, so that armor and line endings are no part of a version.
func readAge(data []byte) ([]byte, error) {
	const intro = "age-encryption.org/v1"
	const again = "encrypt it again: stewardd secret set NAME"
	var err error
	switch text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark))); {
	case bytes.HasPrefix(text, []byte(armor.Header)):
		data, err = io.ReadAll(armor.NewReader(bytes.NewReader(text)))
		if err != nil {
			return nil, diag.Errorf(again, "the age file's armor is damaged, or has other text after it")
		}
	case bytes.HasPrefix(data, []byte(intro+"\r\n")):
		return nil, diag.Errorf(again, "the binary age file was damaged by a change of its line endings")
	case !bytes.HasPrefix(data, []byte(intro)):
		return nil, diag.Errorf("encrypt it with stewardd secret set NAME; if it was ever pushed, change the secret", "the file is not encrypted with age")
	}
	var header headerReader
	if _, err := age.Decrypt(bytes.NewReader(data), &header); !errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, diag.Errorf(again, "the age file's header is damaged")
	}
	if header.passphrase {
		return nil, diag.Errorf(again, "the file is encrypted with a passphrase, which no machine can enter")
	}
	return data, nil
}

// headerReader is an identity that only looks at whom a file is encrypted to.
type headerReader struct{ passphrase bool }

func (h *headerReader) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	h.passphrase = slices.ContainsFunc(stanzas, func(s *age.Stanza) bool { return s.Type == "scrypt" })
	return nil, age.ErrIncorrectIdentity
}

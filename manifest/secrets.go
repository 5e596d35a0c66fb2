package manifest

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"steward/manifest/diag"
	"steward/manifest/internal/strs"
)

// No message here may quote a file's content, or an error of age that does: it could be plaintext.

const byteOrderMark = "\ufeff"

func (d *draft) readSecret(word string) error {
	name := strings.TrimSuffix(path.Base(word), ".age")
	if strings.ContainsAny(word, ":=") {
		return diag.Errorf("write only the file's path; secrets/token.age becomes the credential token", "an entry of Secrets= is not a path")
	}
	if err := diag.CheckName("secret name", withAnyInstance(name), "._-@", maxKey); err != nil {
		return err
	}
	return d.addShipment(&d.secrets, "Secrets", word, shipment{target: name})
}

func (l *loader) loadSecrets(d *draft) {
	d.secrets = l.fetchAll(d.secrets, l.loadSecret, "two secrets are called %q")
	size := 0
	for _, s := range d.secrets {
		size += len(s.data)
		d.content.Secrets = append(d.content.Secrets, Secret{s.target, s.source, s.data})
		d.digest = digest{}.text(d.digest).text("secret").text(s.target).text(s.asset.digest).sum()
	}
	if size > maxSecretsSize {
		l.Errorf(d.Position("Secrets"), "systemd takes no more", "the unit's secrets have %d bytes together; the limit is %d MiB", size, maxSecretsSize>>20)
	}
}

func (l *loader) loadSecret(s shipment) *asset {
	it, found := l.locate(s, "secret")
	if !found {
		return nil
	}
	if _, known := l.ciphertexts[it.real]; !known {
		l.inspectSecret(it, true)
	}
	return l.ciphertexts[it.real]
}

// scanSecrets checks every file in secrets/, also hidden ones and backups, whether or not a unit uses it.
func (l *loader) scanSecrets(dir item) {
	if dir, ok := l.folder(dir); ok {
		l.walk(dir, 0, func(it item) {
			if it, ok := l.follow(it); ok && !it.IsDir() {
				l.inspectSecret(it, false)
			}
		})
	}
}

// inspectSecret notes a file's ciphertext. Unless it is used as a secret, it may also be harmless text.
func (l *loader) inspectSecret(it item, used bool) {
	data, ok := l.tree.read(it, 2*maxSecretsSize) // room for armor
	ciphertext, err := readAge(data)
	switch {
	case !ok:
	case holdsPrivateKey(data):
		l.Errorf(it.at(), "remove it; if it was ever pushed, replace the key and all that it protects", "the file holds a private key")
	case err == nil:
		l.ciphertexts[it.real] = &asset{data: ciphertext, digest: digest(ciphertext).sum()}
		return
	case !used && isCompanion(it, data):
		return
	default:
		l.Check(it.at(), err)
	}
	l.ciphertexts[it.real] = nil
}

// keyMarks holds what private keys of age, SSH and PGP have, and what a README that only speaks of them lacks.
var keyMarks = []string{"AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1", "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PuTTY-User-Key-File-"}

func holdsPrivateKey(data []byte) bool {
	return slices.ContainsFunc(keyMarks, func(mark string) bool {
		// A placeholder such as AGE-SECRET-KEY-1... is no key.
		return bytes.Count(data, []byte(mark)) > bytes.Count(data, []byte(mark+"."))
	})
}

var folderFiles = strs.Set(".gitkeep .keep .gitattributes .gitignore .DS_Store")

// isCompanion says whether a file is one that people keep beside secrets, such as a list of public keys.
func isCompanion(it item, data []byte) bool {
	if folderFiles[it.name()] || strings.EqualFold(it.name(), "README") || strings.EqualFold(it.stem(), "README") && it.suffix() != ".age" {
		return true
	}
	isList := strings.Contains(strings.ToLower(it.name()), "recipients")
	for line := range strings.Lines(strings.TrimPrefix(string(data), byteOrderMark)) {
		if line = strings.TrimSpace(line); strs.PrefixAmong(line, "age1", "ssh-ed25519 ", "ssh-rsa ") != "" {
			isList = true
		} else if line != "" && line[0] != '#' {
			return false
		}
	}
	return isList
}

// readAge returns an age file in its binary form, so that armor and line endings are no part of a version.
func readAge(data []byte) ([]byte, error) {
	const intro, again = "age-encryption.org/v1", "encrypt it again: age --armor -R RECIPIENTS -o NAME.age"
	var err error
	switch text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark))); {
	case bytes.HasPrefix(text, []byte(armor.Header)):
		if data, err = io.ReadAll(armor.NewReader(bytes.NewReader(text))); err != nil {
			return nil, diag.Errorf(again, "the age file's armor is damaged, or has other text after it")
		}
	case bytes.HasPrefix(data, []byte(intro+"\r\n")):
		return nil, diag.Errorf(again, "the binary age file was damaged by a change of its line endings")
	case !bytes.HasPrefix(data, []byte(intro)):
		return nil, diag.Errorf("encrypt it with age --armor -R RECIPIENTS -o NAME.age; if it was ever pushed, change the secret", "the file is not encrypted with age")
	}
	var header headerReader
	if _, err = age.Decrypt(bytes.NewReader(data), &header); !errors.Is(err, age.ErrIncorrectIdentity) {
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

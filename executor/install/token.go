package install

import (
	"cmp"

	"steward/manifest"
)

// DecryptToken returns a secret that stewardd uses itself, and writes it nowhere. identityFile is as for [Store.Decrypt].
func DecryptToken(secret manifest.Secret, identityFile string) (string, error) {
	plain, err := decrypt(secret.Ciphertext, cmp.Or(identityFile, defaultIdentity))
	if err != nil {
		return "", cannotDecrypt(secret, err)
	}
	return string(plain), nil
}

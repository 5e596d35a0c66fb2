package agekey

import (
	"bytes"
	"errors"
	"io"

	"filippo.io/age"
	"filippo.io/age/armor"
)

// MaxPlaintext is what systemd allows for all the credentials of a unit.
const MaxPlaintext = 1 << 20

// These stand for age's own errors, which quote their input. That may have been committed unencrypted.
var (
	ErrOtherRecipients = errors.New("it is not encrypted to that key")
	ErrDamaged         = errors.New("it is damaged, or not an age file")
)

// Decrypt opens an age file, with or without armor. It gives at most one byte more than [MaxPlaintext].
func (k Keys) Decrypt(ciphertext []byte) ([]byte, error) {
	var r io.Reader = bytes.NewReader(ciphertext)
	if text := bytes.TrimLeft(ciphertext, "\ufeff \t\r\n"); bytes.HasPrefix(text, []byte(armor.Header)) {
		r = armor.NewReader(bytes.NewReader(text))
	}
	var plain []byte
	r, err := age.Decrypt(r, k.Identities...)
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, MaxPlaintext+1))
	}
	switch {
	case errors.As(err, new(*age.NoIdentityMatchError)):
		return nil, ErrOtherRecipients
	case err != nil:
		return nil, ErrDamaged
	}
	return plain, nil
}

package signers

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// clockSkew is how far a signer's clock may be ahead of this machine's.
const clockSkew = 5 * time.Minute

// ErrExpired is in the error for a good signature by an OpenPGP key that has expired since.
var ErrExpired = errors.New("its OpenPGP key has expired; extend the key, and export it to --allowed-signers again")

// Verify returns no error if one of the keys signed a commit, which is given as the
// content of its object. An error always blames the commit, and calls it "it".
// expires is when the key can sign no more, or zero for never. It is also set with [ErrExpired].
//
// An SSH key must have been valid at the commit's date, as in Git. An OpenPGP
// key must be valid now.
func (s *Set) Verify(commit []byte, date time.Time) (expires time.Time, err error) {
	payload, signature := splitSignature(string(commit))
	switch {
	case signature == "":
		return time.Time{}, errors.New("it has no signature; sign it with git commit -S")
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		return s.verifySSH(payload, signature, date)
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		return s.verifyPGP(payload, signature)
	default:
		return time.Time{}, errors.New("its signature is neither SSH nor OpenPGP")
	}
}

// splitSignature takes the gpgsig header out of a commit. It works on the
// commit's own bytes: a parsed commit, encoded again, could leave out something
// that was added after signing.
func splitSignature(commit string) (payload, signature string) {
	type position int
	const (
		inHeaders position = iota
		inSignature
		inMessage
	)
	var signed, armored strings.Builder
	at := inHeaders
	for line := range strings.Lines(commit) {
		switch {
		case at == inMessage || line == "\n":
			at = inMessage
		case strings.HasPrefix(line, "gpgsig "):
			at = inSignature
		case line[0] != ' ': // A leading space would continue the header before.
			at = inHeaders
		}
		if at == inSignature {
			_, text, _ := strings.Cut(line, " ")
			armored.WriteString(text)
		} else {
			signed.WriteString(line)
		}
	}
	return signed.String(), armored.String()
}

func (s *Set) verifySSH(payload, armored string, date time.Time) (expires time.Time, err error) {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return time.Time{}, fmt.Errorf("its signature is malformed: %w", err)
	}
	key := signature.PublicKey
	if err := sshsig.Verify(strings.NewReader(payload), signature, key, signature.HashAlgorithm, namespace); err != nil {
		return time.Time{}, errors.New("its signature does not match its content")
	}
	// A key may have several lines, and one that allows it is enough.
	problem := "is not in --allowed-signers"
	for _, signer := range s.ssh {
		switch {
		case !bytes.Equal(signer.key.Marshal(), key.Marshal()):
			continue
		case signer.excludesGit:
			problem = `is not allowed for the namespace "git"`
		case !signer.validAfter.IsZero() && date.Before(signer.validAfter):
			problem = "was not yet valid at the commit's date"
		case !signer.validBefore.IsZero() && date.After(signer.validBefore):
			problem = "had expired at the commit's date"
		case signer.validBefore.IsZero():
			return time.Time{}, nil
		case signer.validBefore.After(expires):
			expires = signer.validBefore
		}
	}
	if !expires.IsZero() {
		return expires, nil
	}
	return time.Time{}, fmt.Errorf("its key, %s, %s", ssh.FingerprintSHA256(key), problem)
}

func (s *Set) verifyPGP(payload, armored string) (expires time.Time, err error) {
	block, err := armor.Decode(strings.NewReader(armored))
	if err != nil {
		return time.Time{}, fmt.Errorf("its signature is refused: %w", err)
	}
	config := &packet.Config{Time: func() time.Time { return time.Now().Add(clockSkew) }}
	signature, signer, err := openpgp.VerifyDetachedSignature(s.pgp, strings.NewReader(payload), block.Body, config)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return time.Time{}, errors.New("its OpenPGP key is not in --allowed-signers; git log --show-signature names it")
	case errors.Is(err, pgperrors.ErrKeyExpired): // The library says so only of a good signature by a key that is not revoked.
		return expiryOf(signer, signature), ErrExpired
	case err != nil:
		return time.Time{}, fmt.Errorf("its signature is refused: %w", err)
	}
	return expiryOf(signer, signature), nil
}

// expiryOf is when the key that made a signature expires, or its primary key if that is sooner. It is zero for never.
func expiryOf(signer *openpgp.Entity, signature *packet.Signature) time.Time {
	var ends []time.Time
	add := func(key *packet.PublicKey, binding *packet.Signature) {
		if binding != nil && binding.KeyLifetimeSecs != nil && *binding.KeyLifetimeSecs != 0 {
			ends = append(ends, key.CreationTime.Add(time.Duration(*binding.KeyLifetimeSecs)*time.Second))
		}
	}
	binding, _ := signer.PrimarySelfSignature()
	add(signer.PrimaryKey, binding)
	for _, subkey := range signer.Subkeys {
		if signature.CheckKeyIdOrFingerprint(subkey.PublicKey) {
			add(subkey.PublicKey, subkey.Sig)
		}
	}
	if len(ends) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

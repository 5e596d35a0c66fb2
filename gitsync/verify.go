package gitsync

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// clockSkew is how far a signer's clock may be ahead of this machine's.
const clockSkew = 5 * time.Minute

// verifyCommit checks a commit against the keys that file lists now.
func verifyCommit(from objects, id plumbing.Hash, file string) error {
	allowed, err := readSigners(file)
	if err != nil {
		return err
	}
	commit, err := readCommit(from, id)
	if err != nil {
		return err
	}
	raw, err := readContent(from, id)
	if err != nil {
		return err
	}
	switch payload, signature := splitSignature(string(raw)); {
	case signature == "":
		err = errors.New("it has no signature; sign it with git commit -S")
	case strings.HasPrefix(signature, "-----BEGIN SSH SIGNATURE-----"):
		err = allowed.verifySSH(payload, signature, commit.Committer.When)
	case strings.HasPrefix(signature, "-----BEGIN PGP SIGNATURE-----"):
		err = allowed.verifyPGP(payload, signature)
	default:
		err = errors.New("its signature is neither SSH nor OpenPGP")
	}
	if err != nil {
		return &CommitError{Kind: CommitUnsigned, Commit: id.String(), Cause: err}
	}
	return nil
}

// splitSignature works on the commit's own bytes: a parsed commit, encoded
// again, could leave out something that was added after signing.
func splitSignature(commit string) (payload, signature string) {
	var signed, sig strings.Builder
	inHeaders, inSignature := true, false
	for line := range strings.Lines(commit) {
		inHeaders = inHeaders && line != "\n"
		inSignature = inHeaders && (strings.HasPrefix(line, "gpgsig ") || inSignature && line[0] == ' ')
		if inSignature {
			_, text, _ := strings.Cut(line, " ")
			sig.WriteString(text)
		} else {
			signed.WriteString(line)
		}
	}
	return signed.String(), sig.String()
}

// verifySSH judges a key's validity by the commit's date, as Git does.
func (s *signers) verifySSH(payload, armored string, date time.Time) error {
	sig, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return fmt.Errorf("its signature is malformed: %w", err)
	}
	if sshsig.Verify(strings.NewReader(payload), sig, sig.PublicKey, sig.HashAlgorithm, namespace) != nil {
		return errors.New("its signature does not match its content")
	}
	problem := "is not in --allowed-signers"
	for _, signer := range s.ssh {
		switch {
		case !bytes.Equal(signer.key.Marshal(), sig.PublicKey.Marshal()):
		case signer.notForGit:
			problem = `is not allowed for the namespace "git"`
		case !signer.after.IsZero() && date.Before(signer.after):
			problem = "was not yet valid at the commit's date"
		case !signer.before.IsZero() && date.After(signer.before):
			problem = "had expired at the commit's date"
		default:
			return nil
		}
	}
	return fmt.Errorf("its key, %s, %s", ssh.FingerprintSHA256(sig.PublicKey), problem)
}

func (s *signers) verifyPGP(payload, armored string) error {
	config := &packet.Config{Time: func() time.Time { return time.Now().Add(clockSkew) }}
	_, err := openpgp.CheckArmoredDetachedSignature(s.pgp, strings.NewReader(payload), strings.NewReader(armored), config)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return errors.New("its OpenPGP key is not in --allowed-signers; git log --show-signature names it")
	} else if err != nil {
		return fmt.Errorf("its signature is refused: %w", err)
	}
	return nil
}

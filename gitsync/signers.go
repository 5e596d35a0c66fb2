package gitsync

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"
)

const (
	namespace = "git" // what Git's SSH signatures say they are for
	pgpBegin  = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpEnd    = "-----END PGP PUBLIC KEY BLOCK-----"
)

var (
	principals = regexp.MustCompile(`^("[^"]*"|\S+)\s+`)
	option     = regexp.MustCompile(`(?i)^(cert-authority(,|$)|(namespaces|valid-after|valid-before)=)`)
)

// signers is the content of an allowed-signers file.
type signers struct {
	ssh []sshSigner
	pgp openpgp.EntityList
}

type sshSigner struct {
	key           ssh.PublicKey
	notForGit     bool
	after, before time.Time // zero if unlimited
}

func readSigners(file string) (*signers, error) {
	text, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("--allowed-signers: %w", err)
	}
	var s signers
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line, number := strings.TrimSpace(lines[i]), i+1
		switch {
		case line == "" || line[0] == '#':
		case line == pgpBegin:
			for !strings.HasSuffix(line, pgpEnd) && i+1 < len(lines) {
				i++
				line += "\n" + strings.TrimSpace(lines[i])
			}
			err = s.addPGP(line)
		default:
			err = s.addSSH(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
	}
	if len(s.ssh)+len(s.pgp) == 0 {
		return nil, fmt.Errorf("--allowed-signers %q lists no key", file)
	}
	return &s, nil
}

func (s *signers) addPGP(block string) error {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
	if err != nil {
		return fmt.Errorf("not a valid OpenPGP public key: %w", err)
	}
	for _, key := range keys {
		// A later export may carry a revocation, which the earlier one must not hide.
		s.pgp = append(slices.DeleteFunc(s.pgp, func(earlier *openpgp.Entity) bool {
			return slices.Equal(earlier.PrimaryKey.Fingerprint, key.PrimaryKey.Fingerprint)
		}), key)
	}
	return nil
}

// addSSH takes "NAME [OPTIONS] TYPE KEY", or the line of a .pub file.
func (s *signers) addSSH(line string) error {
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if m := principals.FindStringSubmatch(line); m != nil && (err != nil || len(options) > 0) {
		if option.MatchString(m[1]) {
			return errors.New("the options need the signer's name before them")
		}
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[len(m[0]):]))
	}
	if err != nil { // the line is not quoted: it may be part of a private key
		return errors.New(`want "NAME [OPTIONS] KEY-TYPE PUBLIC-KEY" or an armored OpenPGP public key`)
	}
	if _, ok := key.(*ssh.Certificate); ok {
		return errors.New("certificates are not supported: list the signer's own key")
	}
	signer, seen := sshSigner{key: key}, map[string]bool{}
	for _, o := range options {
		name, value, _ := strings.Cut(o, "=")
		if name = strings.ToLower(name); seen[name] {
			return fmt.Errorf("the option %q is given twice", name)
		}
		seen[name] = true
		if err := signer.set(name, strings.Trim(value, `"`)); err != nil {
			return err
		}
	}
	s.ssh = append(s.ssh, signer)
	return nil
}

func (s *sshSigner) set(name, value string) (err error) {
	switch name {
	case "namespaces":
		s.notForGit = !matchesNamespace(value)
	case "valid-after":
		s.after, err = parseSignerTime(value)
	case "valid-before":
		s.before, err = parseSignerTime(value)
	default:
		err = fmt.Errorf("the option %q is not supported: only namespaces, valid-after and valid-before are", name)
	}
	return err
}

// matchesNamespace reads an OpenSSH pattern list, in which "!" rules out.
func matchesNamespace(patterns string) (matched bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		// Only * and ? are special to OpenSSH.
		if ok, _ := path.Match(pattern, namespace); ok && !strings.ContainsAny(pattern, `[\`) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func parseSignerTime(value string) (time.Time, error) {
	zone := time.Local
	digits, utc := strings.CutSuffix(strings.ToUpper(value), "Z")
	if utc {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: want YYYYMMDD[HHMM[SS]][Z]", value)
}

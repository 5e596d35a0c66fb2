// Package signers decides whether an allowed key signed a commit.
//
// The keys come from one file, in OpenSSH's allowed-signers format, which may
// also hold armored OpenPGP keys. A line that is not understood in full refuses
// the whole file, so a restriction is never ignored. An error names the file and
// the line, and quotes nothing from it: the file may be a private key by mistake.
//
// Libraries parse the keys and check the signatures. The file's syntax is ours,
// because go-git verifies only OpenPGP, and x/crypto reads only authorized_keys.
package signers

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

	"steward/gitsync/internal/hostfile"
)

const (
	// namespace is what Git's SSH signatures say that they are for.
	namespace = "git"
	pgpBegin  = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpEnd    = "-----END PGP PUBLIC KEY BLOCK-----"
)

var (
	principalsField = regexp.MustCompile(`^("[^"]*"|\S+)\s+`)
	optionsField    = regexp.MustCompile(`(?i)^(cert-authority(,|$)|(namespaces|valid-after|valid-before)=)`)
)

// A Set is the keys of an allowed-signers file.
type Set struct {
	ssh []sshSigner
	pgp openpgp.EntityList
}

// An sshSigner is one line's key, and the limits that its options put on it.
type sshSigner struct {
	key ssh.PublicKey
	// excludesGit is set if the line lists namespaces, and Git's is not among them.
	excludesGit bool
	// validAfter and validBefore are zero where there is no limit.
	validAfter  time.Time
	validBefore time.Time
}

// Read loads a file that lists at least one key.
func Read(file string) (*Set, error) {
	text, err := hostfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("--allowed-signers: %w", err)
	}
	return parse(file, text)
}

func parse(file, text string) (*Set, error) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	var set Set
	for next := 0; next < len(lines); {
		entry := firstEntry(lines[next:])
		if err := set.add(entry); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, next+1, err)
		}
		next += len(entry)
	}
	if len(set.ssh)+len(set.pgp) == 0 {
		return nil, fmt.Errorf("--allowed-signers %q lists no key", file)
	}
	return &set, nil
}

// firstEntry returns the first line or, if that begins an OpenPGP key, all the key's lines.
func firstEntry(lines []string) []string {
	if lines[0] != pgpBegin {
		return lines[:1]
	}
	end := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, pgpEnd) })
	if end < 0 {
		return lines
	}
	return lines[:end+1]
}

func (s *Set) add(entry []string) error {
	switch first := entry[0]; {
	case first == "" || first[0] == '#':
		return nil
	case first == pgpBegin:
		return s.addPGP(strings.Join(entry, "\n"))
	default:
		return s.addSSH(first)
	}
}

func (s *Set) addPGP(armored string) error {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armored))
	if err != nil {
		return errors.New("not a valid OpenPGP public key: export it again with gpg --armor --export")
	}
	for _, key := range keys {
		// A later export may carry a revocation, which the earlier one must not hide.
		s.pgp = slices.DeleteFunc(s.pgp, func(earlier *openpgp.Entity) bool {
			return slices.Equal(earlier.PrimaryKey.Fingerprint, key.PrimaryKey.Fingerprint)
		})
		s.pgp = append(s.pgp, key)
	}
	return nil
}

func (s *Set) addSSH(line string) error {
	key, options, err := parseSSHLine(line)
	if err != nil {
		return err
	}
	if _, ok := key.(*ssh.Certificate); ok {
		return errors.New("certificates are not supported: list the signer's own key")
	}
	signer := sshSigner{key: key}
	seen := map[string]bool{}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		name = strings.ToLower(name)
		if err := signer.setOption(name, strings.Trim(value, `"`)); err != nil {
			return err
		}
		if seen[name] { // setOption knows the name, so it is ours to quote.
			return fmt.Errorf("the option %q is given twice", name)
		}
		seen[name] = true
	}
	s.ssh = append(s.ssh, signer)
	return nil
}

// parseSSHLine takes "NAME [OPTIONS] TYPE KEY", or the line of a .pub file.
func parseSSHLine(line string) (ssh.PublicKey, []string, error) {
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	isPubFile := err == nil && len(options) == 0
	if principals := principalsField.FindStringSubmatch(line); principals != nil && !isPubFile {
		if optionsField.MatchString(principals[1]) {
			return nil, nil, errors.New("the options need the signer's name before them")
		}
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line[len(principals[0]):]))
	}
	if err != nil {
		return nil, nil, errors.New(`want "NAME [OPTIONS] KEY-TYPE PUBLIC-KEY" or an armored OpenPGP public key`)
	}
	return key, options, nil
}

func (s *sshSigner) setOption(name, value string) (err error) {
	switch name {
	case "namespaces":
		s.excludesGit = !matchesNamespace(value)
	case "valid-after":
		s.validAfter, err = parseTime(name, value)
	case "valid-before":
		s.validBefore, err = parseTime(name, value)
	case "cert-authority":
		err = errors.New(`the option "cert-authority" is not supported: list the signers' own keys`)
	default:
		err = errors.New("an option is not supported: only namespaces, valid-after and valid-before are")
	}
	return err
}

// matchesNamespace reads an OpenSSH pattern list, in which "!" rules out.
func matchesNamespace(patterns string) bool {
	matched := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		// Only * and ? are special to OpenSSH, so these could match only themselves.
		if strings.ContainsAny(pattern, `[\`) {
			continue
		}
		matches, _ := path.Match(pattern, namespace)
		if matches && negated {
			return false
		}
		matched = matched || matches
	}
	return matched
}

// parseTime reads an option's time, which is local unless it ends in Z.
func parseTime(option, value string) (time.Time, error) {
	zone := time.Local
	digits, isUTC := strings.CutSuffix(strings.ToUpper(value), "Z")
	if isUTC {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		parsed, err := time.ParseInLocation(layout, digits, zone)
		if err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("the value of %s is not a time: want YYYYMMDD[HHMM[SS]][Z]", option)
}

package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"steward/internal/agekey"
	"steward/manifest/diag"
)

const (
	folderList = "recipients.txt"
	ownListExt = ".recipients"
)

// list is who may read a secret.
type list struct {
	path       string
	recipients []agekey.Recipient
}

// listPaths gives the files that may list a secret's recipients, the strongest first.
func listPaths(secret string) []string {
	paths := []string{strings.TrimSuffix(secret, ext) + ownListExt}
	for dir := path.Dir(secret); dir != "."; dir = path.Dir(dir) {
		paths = append(paths, path.Join(dir, folderList))
	}
	return append(paths, path.Join(folder, folderList))
}

// listFor reads the first of a secret's lists that is there. One that is there and cannot be read is an error,
// since the next may name more readers.
func (t *Tree) listFor(secret string) (list, error) {
	for _, name := range listPaths(secret) {
		if _, err := t.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, err := t.root.ReadFile(name)
		if err != nil {
			return list{}, fmt.Errorf("cannot read the recipients of %s: %w", secret, err)
		}
		return parseList(name, string(data))
	}
	return list{}, diag.Errorf("run this at the repository's top, and put your public key and those of `stewardd machines --keys` in "+path.Join(folder, folderList),
		"no file lists who may read %s", secret)
}

// parseList reads a list in the format of `age -R`. Its errors quote no line, since that may be a private key.
func parseList(name, text string) (list, error) {
	l := list{path: name}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		recipient, err := agekey.ParseRecipient(line)
		if err != nil {
			return list{}, diag.Errorf("write one key a line, and comments on lines that start with #", "%s:%d: %v", name, i+1, err)
		}
		if !l.has(recipient.Line) {
			l.recipients = append(l.recipients, recipient)
		}
	}
	if len(l.recipients) == 0 {
		return list{}, diag.Errorf("add your public key and the machines'; `stewardd machines --keys` prints theirs", "%s lists no key", name)
	}
	return l, nil
}

func (l list) has(publicKey string) bool {
	return slices.ContainsFunc(l.recipients, func(r agekey.Recipient) bool { return r.Line == publicKey })
}

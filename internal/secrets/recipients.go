package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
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
		if !t.has(name) {
			if err := t.checkListNames(path.Dir(name)); err != nil {
				return list{}, err
			}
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

// has reports whether a name may be in the tree. In doubt it is, so that reading it gives the error.
func (t *Tree) has(name string) bool {
	_, err := t.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// namesIn lists a folder. One that cannot be listed has no names, and what must be read in it fails by itself.
func (t *Tree) namesIn(dir string) []string {
	entries, _ := fs.ReadDir(t.root.FS(), dir)
	var names []string
	for _, e := range entries {
		if !e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names
}

// listLike matches the word "recipients" with its usual slips.
var listLike = regexp.MustCompile(`(?i)rec[ei]+p[ie]+n`)

// checkListNames reports a file of a folder that is named much like a list, and would never be read as one. The
// secrets that it is meant for would go to the readers of a wider list.
func (t *Tree) checkListNames(dir string) error {
	names := t.namesIn(dir)
	isList := func(name string) bool {
		return name == folderList || strings.HasSuffix(name, ownListExt) && !strings.HasSuffix(name, ext+ownListExt)
	}
	for _, name := range names {
		isListOrBackup := slices.ContainsFunc(names, func(other string) bool { return isList(other) && strings.HasPrefix(name, other) })
		if listLike.MatchString(name) && !isListOrBackup && !strings.HasSuffix(name, ext) {
			return diag.Errorf("call it "+folderList+" for its folder or NAME"+ownListExt+" for NAME"+ext+", or move it away",
				"%s would not be read as a list of recipients", path.Join(dir, name))
		}
	}
	return nil
}

// checkNoListIsLeft reports a list of one secret that is not there, beside a secret that has no list of its own. After
// a rename or a slip it is that secret's, which must not go to the readers of a wider list.
func (t *Tree) checkNoListIsLeft(secret string, to list) error {
	if strings.HasSuffix(to.path, ownListExt) {
		return nil
	}
	dir := path.Dir(secret)
	for _, name := range t.namesIn(dir) {
		stem, isOwnList := strings.CutSuffix(path.Join(dir, name), ownListExt)
		if isOwnList && !t.has(stem+ext) && !t.has(stem) {
			return diag.Errorf("rename it after its secret, or remove it", "%s is the list of %s, which is not there", stem+ownListExt, stem+ext)
		}
	}
	return nil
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

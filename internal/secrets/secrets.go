// Package secrets encrypts the secrets of a work tree for the recipients that the tree lists.
// It writes no plaintext, and no error holds any.
package secrets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"steward/internal/agekey"
	"steward/manifest"
	"steward/manifest/diag"
)

const (
	folder = "secrets"
	ext    = ".age"
	// MaxSize leaves room for age's header and tags within what one unit's secrets may have together.
	MaxSize = 1000 << 10
)

// Tree is a work tree. Nothing outside it is read or written.
type Tree struct{ root *os.Root }

// Open opens the work tree in a folder. The caller must close it.
func Open(dir string) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	return &Tree{root}, err
}

// Close releases the folder.
func (t *Tree) Close() error { return t.root.Close() }

// Written is a secret that has been encrypted.
type Written struct {
	// Path is the secret's and List that of its recipients, both from the top of the tree.
	Path, List string
	Recipients int
	// Replaced says that there was such a file before.
	Replaced bool
}

// PathOf returns the file for a secret's name, such as token, prod/token or secrets/token.age.
// Its errors do not quote the name, which may be the secret itself by mistake.
func PathOf(name string) (string, error) {
	stem := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "./"), folder+"/"), ext)
	for part := range strings.SplitSeq(stem, "/") {
		if manifest.CheckSecretName(part) != nil || strings.HasPrefix(part, ".") {
			return "", diag.Errorf("write a name of letters, digits and . _ - @, such as token or prod/token, and give the value on standard input", "invalid name for a secret")
		}
	}
	return path.Join(folder, stem+ext), nil
}

// Set encrypts what read returns as the secret of a name. It calls read only once it knows the recipients.
func (t *Tree) Set(name string, read func() ([]byte, error)) (Written, error) {
	file, err := PathOf(name)
	if err != nil {
		return Written{}, err
	}
	to, err := t.listFor(file)
	if err != nil {
		return Written{}, err
	}
	info, err := t.root.Lstat(file)
	exists := err == nil
	if exists && !info.Mode().IsRegular() {
		return Written{}, diag.Errorf("set the secret that it leads to, or remove it", "%s is a symlink or a folder", file)
	}
	plain, err := read()
	defer clear(plain)
	switch {
	case err != nil:
		return Written{}, err
	case len(bytes.Trim(plain, "\r\n")) == 0: // That is all that echo gives for a variable which is not set.
		return Written{}, diag.Errorf("check the command that should give the secret", "standard input is empty, so %s is not written", file)
	case len(plain) > MaxSize:
		return Written{}, fmt.Errorf("a secret is limited to %d KiB, since systemd takes 1 MiB for all of a unit's", MaxSize>>10)
	}
	ciphertext, err := encrypt(plain, to)
	if err != nil {
		return Written{}, err
	}
	return Written{file, to.path, len(to.recipients), exists}, t.replaceAll(map[string][]byte{file: ciphertext})
}

// Rekey encrypts every secret again for its recipients, or changes nothing. Unless mayLockOut is set, each list
// must have one of the keys, so that they can do the next rekey too.
func (t *Tree) Rekey(keys agekey.Keys, mayLockOut bool) ([]Written, error) {
	files, err := t.secretFiles()
	if err != nil {
		return nil, err
	}
	var written []Written
	var faults []string
	ciphertexts := map[string][]byte{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		to, err := t.listFor(file)
		if err == nil {
			err = t.checkNoListIsLeft(file, to)
		}
		if err == nil {
			ciphertexts[file], err = reencrypt(file, files[file], keys, to)
		}
		if err == nil && !mayLockOut && !slices.ContainsFunc(keys.Public, to.has) {
			err = diag.Errorf("add your public key to it, or give --force", "%s lists none of your keys, so you could not read its secrets again", to.path)
		}
		if err != nil && !slices.Contains(faults, err.Error()) {
			faults = append(faults, err.Error())
		}
		written = append(written, Written{file, to.path, len(to.recipients), true})
	}
	if len(faults) > 0 {
		return nil, errors.New("nothing has changed:\n" + strings.Join(faults, "\n"))
	}
	return written, t.replaceAll(ciphertexts)
}

// secretFiles returns the ciphertext of each secret that a cluster would read in any environment, by its path.
func (t *Tree) secretFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for envs := []string{""}; len(envs) > 0; envs = envs[1:] {
		repo, problems := manifest.Load(t.root.FS(), envs[0])
		if repo == nil {
			return nil, errors.New("nothing has changed, since this tree would be rejected:\n" + problems.Errors().String())
		}
		maps.Copy(files, repo.SecretFiles())
		if envs[0] == "" {
			envs = append(envs, repo.Envs()...)
		}
	}
	return files, nil
}

func reencrypt(file string, ciphertext []byte, keys agekey.Keys, to list) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(ciphertext), keys.Identities...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, diag.Errorf("add --identity with a key that it is encrypted to, or set it anew", "none of your keys opens %s", file)
	} else if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s: %w", file, err)
	}
	plain, err := io.ReadAll(r)
	defer clear(plain)
	if err != nil {
		return nil, diag.Errorf("restore it from Git, or set it anew", "%s is damaged", file)
	}
	return encrypt(plain, to)
}

// encrypt gives an armored file, which survives editors and changes of line endings.
func encrypt(plain []byte, to list) ([]byte, error) {
	recipients := make([]age.Recipient, len(to.recipients))
	for i, r := range to.recipients {
		recipients[i] = r.Recipient
	}
	var out bytes.Buffer
	armored := armor.NewWriter(&out)
	w, err := age.Encrypt(armored, recipients...)
	if err != nil {
		return nil, fmt.Errorf("cannot encrypt for %s: %w", to.path, err)
	}
	_, err = w.Write(plain)
	err = cmp.Or(err, w.Close(), armored.Close())
	return out.Bytes(), err
}

package install

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"steward/internal/agekey"
	"steward/internal/record"
	"steward/manifest"
	"steward/manifest/unitfile"
)

const (
	secretDir       = runtimeDir + "/secrets"
	defaultIdentity = agekey.HostKey
	maxSecrets      = agekey.MaxPlaintext
)

var credentialName = regexp.MustCompile(`^[^\x00-\x20\x7f/:%\\]{1,255}$`)

// SecretPath is where a secret is once it is decrypted. It is named after the ciphertext, so a new secret is decrypted beside the one in use.
func SecretPath(secret manifest.Secret) string {
	return fmt.Sprintf("%s/%.16x", secretDir, sha256.Sum256(secret.Ciphertext))
}

// credentials returns the lines that pass a copy's secrets to its service.
func credentials(c *manifest.Content) []unitfile.Setting {
	var lines []unitfile.Setting
	for _, secret := range c.Secrets {
		lines = append(lines, unitfile.Setting{Section: "Service", Key: "LoadCredential", Value: secret.Name + ":" + SecretPath(secret)})
	}
	return lines
}

// Decrypt makes those of the secrets ready that are not, with the keys in a file; "" stands for the host's SSH key.
// They stay until [Store.PruneSecrets]. No error holds any part of a key or a secret.
func (s *Store) Decrypt(secrets []manifest.Secret, identityFile string) error {
	identityFile = cmp.Or(identityFile, defaultIdentity)
	var size int64
	for _, secret := range secrets {
		path := s.at(SecretPath(secret))
		if !s.exists(SecretPath(secret)) {
			plain, err := decrypt(secret.Ciphertext, identityFile)
			if err == nil {
				err = s.makeSecretDir()
			}
			if err == nil {
				err = write(path, plain, 0o400)
			}
			clear(plain)
			if err != nil {
				return cannotDecrypt(secret, err)
			}
		}
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	if size > maxSecrets {
		return refusal(record.SecretsTooLarge)
	}
	return nil
}

// OpenToContainer lets any user of a container read some decrypted secrets. On the host, their folder still keeps out all but root.
func (s *Store) OpenToContainer(secrets []manifest.Secret) error {
	for _, secret := range secrets {
		if err := os.Chmod(s.at(SecretPath(secret)), 0o444); err != nil {
			return cannotDecrypt(secret, err)
		}
	}
	return nil
}

// CheckSecrets says why [Store.Decrypt] would fail. It keeps no plaintext, and writes none.
func (s *Store) CheckSecrets(secrets []manifest.Secret, identityFile string) error {
	size := 0
	for _, secret := range secrets {
		plain, err := decrypt(secret.Ciphertext, cmp.Or(identityFile, defaultIdentity))
		size += len(plain)
		clear(plain)
		if err == nil {
			err = s.makeSecretDir()
		}
		if err != nil {
			return cannotDecrypt(secret, err)
		}
	}
	if size > maxSecrets {
		return refusal(record.SecretsTooLarge)
	}
	return nil
}

// SamePlaintext reports whether two lists of secrets are known to hold the same. It keeps no plaintext, and writes none.
func (s *Store) SamePlaintext(a, b []manifest.Secret, identityFile string) bool {
	return slices.EqualFunc(a, b, func(x, y manifest.Secret) bool {
		if bytes.Equal(x.Ciphertext, y.Ciphertext) {
			return true
		}
		first, firstErr := s.plaintext(x, identityFile)
		defer clear(first)
		second, secondErr := s.plaintext(y, identityFile)
		defer clear(second)
		return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
	})
}

// plaintext prefers what has been decrypted already, since the host may have been given another key since.
func (s *Store) plaintext(secret manifest.Secret, identityFile string) ([]byte, error) {
	if s.exists(SecretPath(secret)) {
		return os.ReadFile(s.at(SecretPath(secret)))
	}
	return decrypt(secret.Ciphertext, cmp.Or(identityFile, defaultIdentity))
}

func cannotDecrypt(secret manifest.Secret, err error) error {
	return reasonError{record.Reason{Code: record.CannotDecrypt, Names: []string{secret.Source}}.Because(ReasonOf(err))}
}

func (s *Store) makeSecretDir() error {
	dir := s.at(secretDir)
	var stat unix.Statfs_t
	if err := cmp.Or(os.MkdirAll(s.at(runtimeDir), 0o755), os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), unix.Statfs(dir, &stat)); err != nil {
		return failure(record.CannotMakeDir, err, secretDir)
	}
	if kind := uint32(stat.Type); kind != unix.TMPFS_MAGIC && kind != unix.RAMFS_MAGIC {
		return refusal(record.SecretsOnDisk, secretDir)
	}
	if uint32(stat.Type) == unix.TMPFS_MAGIC {
		s.keepFromSwap()
	}
	return nil
}

// keepFromSwap mounts a ramfs on the folder of secrets, since a tmpfs can be swapped out. It does not
// while that would hide secrets in use, or where systemd would not see the mount.
func (s *Store) keepFromSwap() {
	names, listErr := s.list(secretDir)
	ours, ourErr := os.Readlink("/proc/self/ns/mnt")
	systemds, systemdErr := os.Readlink(s.at("/proc/1/ns/mnt"))
	if cmp.Or(listErr, ourErr, systemdErr) != nil || len(names) > 0 || ours != systemds {
		return
	}
	// A container may not be allowed to mount, and the tmpfs serves then.
	_ = unix.Mount("ramfs", s.at(secretDir), "ramfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "mode=0700")
}

func decrypt(ciphertext []byte, identityFile string) ([]byte, error) {
	keys, err := readKeys(identityFile)
	if err != nil {
		return nil, err
	}
	plain, err := keys.Decrypt(ciphertext)
	switch {
	case errors.Is(err, agekey.ErrOtherRecipients):
		return nil, refusal(record.NoMatchingKey, identityFile)
	case err != nil:
		return nil, refusal(record.SecretDamaged)
	}
	return plain, nil
}

func readKeys(path string) (agekey.Keys, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return agekey.Keys{}, failure(record.CannotReadIdentity, err, path)
	}
	defer clear(data)
	keys, err := agekey.Parse(data, nil)
	if err != nil {
		return agekey.Keys{}, refusal(record.InvalidIdentity, path)
	}
	return keys, nil
}

// PruneSecrets deletes the plaintext of every secret but those that are installed or wanted.
func (s *Store) PruneSecrets(wanted []manifest.Secret) error {
	names, err := s.list(secretDir)
	if len(names) == 0 && !s.exists(secretDir) {
		return err
	}
	wanted = slices.Clone(wanted)
	for _, r := range s.records {
		if r.HasFiles() {
			wanted = append(wanted, r.Content.Secrets...)
		}
	}
	used := map[string]bool{}
	for _, secret := range wanted {
		used[filepath.Base(SecretPath(secret))] = true
	}
	for _, name := range append(names, tempName) {
		if !used[name] {
			err = errors.Join(err, remove(s.at(secretDir, name)))
		}
	}
	return err
}
